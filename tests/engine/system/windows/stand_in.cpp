// Stands in for vendors' libraries under Wine. The name of its file says which it is.
#include <windows.h>

// NOLINTBEGIN(readability-identifier-naming): HIP's name
extern "C" __declspec(dllexport) int hipRuntimeGetVersion(int* version) {
    *version = 60'400'000;
    return 0;
}
// NOLINTEND(readability-identifier-naming)

/// As cuDNN loads its parts: by name, and only when they are needed.
extern "C" __declspec(dllexport) bool loadsPart() { return LoadLibraryW(L"part.dll") != nullptr; }
