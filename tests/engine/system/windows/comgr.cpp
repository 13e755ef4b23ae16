// A stand-in for the compiler behind hipRTC, which knows one target.
#include <cstddef>

// NOLINTBEGIN(readability-identifier-naming): AMD's names
extern "C" __declspec(dllexport) int amd_comgr_get_isa_count(std::size_t* count) {
    *count = 1;
    return 0;
}

extern "C" __declspec(dllexport) int amd_comgr_get_isa_name(std::size_t /*index*/, const char** name) {
    *name = "amdgcn-amd-amdhsa--gfx1100";
    return 0;
}
// NOLINTEND(readability-identifier-naming)
