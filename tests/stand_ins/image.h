// What the stand-in compilers make, and the stand-in drivers load.
#pragma once

#include <array>
#include <cstddef>
#include <map>
#include <string>
#include <string_view>

namespace tensordyno::stand_in {

/// It is followed by a shared library for the host, unless the kernel is empty.
struct ImageHeader {
    std::array<char, 16> magic{"stand-in image"};
    std::array<char, 16> target{};  ///< "sm_80", "compute_80", "gfx90a"
    std::size_t libraryBytes = 0;
};

/// What that library exports, as host_prelude.kernel declares it.
struct HostKernel {
    unsigned threads;
    std::size_t argumentBytes;
    void (*run)(const void* arguments);
    char* sharedBegin;
    char* sharedEnd;
    bool isSharedGivenByLaunch;
};

/// One of a stand-in compiler's programs.
struct Program {
    std::string text;
    std::string log;
    std::string image;
    std::string target;

    /// With the host's compiler. False, with a log, if that fails.
    bool compile(const std::string& forTarget, const std::string& macros);
};

/// The value of the option that starts with `prefix`; empty if there is none.
std::string optionValue(int count, const char* const* options, const std::string& prefix);

}  // namespace tensordyno::stand_in

namespace tensordyno {
const std::map<std::string_view, std::string_view>& standInTexts();
}  // namespace tensordyno
