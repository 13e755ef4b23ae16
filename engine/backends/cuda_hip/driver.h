// The calls that CUDA's driver API and HIP share, under neutral names. Each returns an error code, or 0.
#pragma once

#include <cstddef>
#include <cstdint>

#include "engine/system/library.h"

namespace tensordyno::cuda_hip {

using Handle = void*;
using Address = std::uint64_t;

/// The codes that we tell apart. Both APIs give them the same numbers.
enum Error : int {
    success = 0,
    invalidValue = 1,
    outOfMemory = 2,
    insufficientDriver = 35,
    noDevice = 100,
    invalidDevice = 101,
    launchOutOfResources = 701,
    notSupported = 801,
    firstCaptureError = 900,
    lastCaptureError = 908,
};

inline constexpr unsigned nonBlockingStream = 1;
inline constexpr int relaxedCapture = 2;
inline constexpr int launchSharedBytesAttribute = 8;
inline constexpr unsigned replacingDependencies = 1;

struct Driver {
    int (*init)(unsigned flags);
    int (*countDevices)(int* count);
    int (*deviceAt)(int* device, int ordinal);
    int (*deviceName)(char* text, int size, int device);
    int (*pciAddress)(char* text, int size, int device);
    int (*totalMemory)(std::size_t* bytes, int device);

    int (*memoryInfo)(std::size_t* free, std::size_t* total);
    int (*allocate)(Address* address, std::size_t bytes);
    int (*release)(Address address);
    int (*allocatePinned)(void** memory, std::size_t bytes, unsigned flags);
    int (*releasePinned)(void* memory);
    int (*upload)(Address to, const void* from, std::size_t bytes, Handle stream);
    int (*download)(void* to, Address from, std::size_t bytes, Handle stream);
    int (*fill)(Address address, unsigned char value, std::size_t bytes, Handle stream);

    int (*createStream)(Handle* stream, unsigned flags);
    int (*destroyStream)(Handle stream);
    int (*waitForStream)(Handle stream);
    int (*createEvent)(Handle* event, unsigned flags);
    int (*destroyEvent)(Handle event);
    int (*recordEvent)(Handle event, Handle stream);
    int (*millisecondsBetween)(float* milliseconds, Handle start, Handle end);

    int (*loadModule)(Handle* module, const void* code);
    int (*unloadModule)(Handle module);
    int (*findFunction)(Handle* function, Handle module, const char* name);
    int (*launch)(Handle function, unsigned blocksX, unsigned blocksY, unsigned blocksZ, unsigned threadsX,
                  unsigned threadsY, unsigned threadsZ, unsigned sharedBytes, Handle stream, void** arguments,
                  void** extra);

    int (*beginCapture)(Handle stream, int mode);
    int (*endCapture)(Handle stream, Handle* graph);
    int (*instantiateGraph)(Handle* executable, Handle graph, unsigned long long flags);
    int (*launchGraph)(Handle executable, Handle stream);
    int (*destroyGraph)(Handle graph);
    int (*destroyExecutable)(Handle executable);

    // These are null on HIP.
    int (*setFunctionAttribute)(Handle function, int attribute, int value);
    int (*captureInfo)(Handle stream, int* status, std::uint64_t* id, Handle* graph, const Handle** dependencies,
                       std::size_t* count);
    int (*updateDependencies)(Handle stream, Handle* dependencies, std::size_t count, unsigned flags);
};

// Each call with its names in CUDA and in HIP. CUDA's are the oldest exports with these prototypes, which newer headers
// hide behind macros. The tests hold this list against both vendors' headers.
#define TENSORDYNO_DEVICE_CALLS(CALL)                                  \
    CALL(init, cuInit, hipInit)                                        \
    CALL(countDevices, cuDeviceGetCount, hipGetDeviceCount)            \
    CALL(deviceAt, cuDeviceGet, hipDeviceGet)                          \
    CALL(deviceName, cuDeviceGetName, hipDeviceGetName)                \
    CALL(pciAddress, cuDeviceGetPCIBusId, hipDeviceGetPCIBusId)        \
    CALL(totalMemory, cuDeviceTotalMem_v2, hipDeviceTotalMem)          \
    CALL(memoryInfo, cuMemGetInfo_v2, hipMemGetInfo)                   \
    CALL(allocate, cuMemAlloc_v2, hipMalloc)                           \
    CALL(release, cuMemFree_v2, hipFree)                               \
    CALL(allocatePinned, cuMemHostAlloc, hipHostMalloc)                \
    CALL(releasePinned, cuMemFreeHost, hipHostFree)                    \
    CALL(upload, cuMemcpyHtoDAsync_v2, hipMemcpyHtoDAsync)             \
    CALL(download, cuMemcpyDtoHAsync_v2, hipMemcpyDtoHAsync)           \
    CALL(fill, cuMemsetD8Async, hipMemsetD8Async)                      \
    CALL(createStream, cuStreamCreate, hipStreamCreateWithFlags)       \
    CALL(destroyStream, cuStreamDestroy_v2, hipStreamDestroy)          \
    CALL(waitForStream, cuStreamSynchronize, hipStreamSynchronize)     \
    CALL(createEvent, cuEventCreate, hipEventCreateWithFlags)          \
    CALL(destroyEvent, cuEventDestroy_v2, hipEventDestroy)             \
    CALL(recordEvent, cuEventRecord, hipEventRecord)                   \
    CALL(millisecondsBetween, cuEventElapsedTime, hipEventElapsedTime) \
    CALL(loadModule, cuModuleLoadData, hipModuleLoadData)              \
    CALL(unloadModule, cuModuleUnload, hipModuleUnload)                \
    CALL(findFunction, cuModuleGetFunction, hipModuleGetFunction)      \
    CALL(launch, cuLaunchKernel, hipModuleLaunchKernel)

#define TENSORDYNO_GRAPH_CALLS(CALL)                                                  \
    CALL(beginCapture, cuStreamBeginCapture_v2, hipStreamBeginCapture)                \
    CALL(endCapture, cuStreamEndCapture, hipStreamEndCapture)                         \
    CALL(instantiateGraph, cuGraphInstantiateWithFlags, hipGraphInstantiateWithFlags) \
    CALL(launchGraph, cuGraphLaunch, hipGraphLaunch)                                  \
    CALL(destroyGraph, cuGraphDestroy, hipGraphDestroy)                               \
    CALL(destroyExecutable, cuGraphExecDestroy, hipGraphExecDestroy)

#define TENSORDYNO_CUDA_CALLS(CALL)                \
    CALL(setFunctionAttribute, cuFuncSetAttribute) \
    CALL(captureInfo, cuStreamGetCaptureInfo_v2)   \
    CALL(updateDependencies, cuStreamUpdateCaptureDependencies)

enum class Dialect : std::uint8_t { cuda, hip };

/// Without `graphs`, those calls stay null. Throws std::runtime_error if the library lacks a call.
Driver bindDriver(const Library& library, Dialect dialect, bool graphs);

}  // namespace tensordyno::cuda_hip
