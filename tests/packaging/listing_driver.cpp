// A CUDA driver that lists one card, accepts real machine code, and runs nothing. With it, `doctor` loads NVIDIA's own
// libraries from a package. It needs nothing of the system, so it works in a bare root and under Wine.
#include <cstring>
#include <string_view>

#include "engine/backends/cuda_hip/driver.h"

namespace {

using namespace tensordyno::cuda_hip;

template <class T>
int give(void* place, const T& value) {
    std::memcpy(place, &value, sizeof value);
    return success;
}

int giveAttribute(void* place, int attribute) {
    constexpr int capabilityMajor = 75;
    constexpr int capabilityMinor = 76;
    return give(place, attribute == capabilityMajor ? 8 : attribute == capabilityMinor ? 6 : 0);
}

/// All arguments that matter here are passed in the registers of the first two.
int answer(std::string_view call, void* first, void* second) {
    constexpr std::size_t memoryBytes = std::size_t{8} << 30;
    if (call == "cuDriverGetVersion") return give(first, 12090);
    if (call == "cuDeviceGetCount") return give(first, 1);
    if (call == "cuDeviceGetName") return give(first, "Listed card");
    if (call == "cuDeviceGetAttribute")
        return giveAttribute(first, static_cast<int>(reinterpret_cast<std::intptr_t>(second)));
    if (call == "cuDeviceTotalMem_v2") return give(first, memoryBytes);
    if (call == "cuMemGetInfo_v2") return give(first, memoryBytes) | give(second, memoryBytes);
    if (call == "cuModuleLoadData") return std::memcmp(second, "\177ELF", 4) == 0 ? success : invalidValue;
    if (call == "cuGetErrorName" || call == "cuGetExportTable") return invalidValue;
    return success;
}

}  // namespace

#define DEFINE(call, inCuda, ...) \
    extern "C" int inCuda(void* first, void* second) { return answer(#inCuda, first, second); }

// NOLINTBEGIN(readability-identifier-naming): CUDA's names
TENSORDYNO_DEVICE_CALLS(DEFINE)
TENSORDYNO_GRAPH_CALLS(DEFINE)
TENSORDYNO_CUDA_CALLS(DEFINE)
DEFINE(, cuDriverGetVersion)
DEFINE(, cuDeviceGetAttribute)
DEFINE(, cuDeviceGetUuid_v2)
DEFINE(, cuDevicePrimaryCtxRetain)
DEFINE(, cuDevicePrimaryCtxRelease_v2)
DEFINE(, cuCtxSetCurrent)
DEFINE(, cuGetErrorName)
DEFINE(, cuGetExportTable)  // NVRTC 12.9 asks for the driver's cache, and crashes if it cannot ask
// NOLINTEND(readability-identifier-naming)
