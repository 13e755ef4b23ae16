// libamdhip64 of the release ROCM_MAJOR, with the prototypes and constants of AMD's own header.
#include <array>
#include <cstring>

#include "tests/stand_ins/hip_header.h"
#include "tests/stand_ins/simulated_driver.h"

namespace {

namespace gpu = tensordyno::stand_in;

constexpr auto defaultCards =
    "Stand-in CDNA 2,gfx90a,0000:b1:00.0,,8192;"
    "Stand-in CDNA 3,gfx942,0000:b2:00.0,,8192;"
    "Stand-in RDNA 2,gfx1030,0000:b3:00.0,,4096;"
    "Stand-in RDNA 3,gfx1100,0000:b4:00.0,,4096;"
    "Stand-in RDNA 4,gfx1201,0000:b5:00.0,,4096";

gpu::Card& cardOf(int device) { return gpu::cardsOf("HIP").at(device); }
hipError_t as(int code) { return static_cast<hipError_t>(code); }

template <class T>
void** out(T* handle) {
    return reinterpret_cast<void**>(handle);
}

std::string targetOf(int device) {
    const std::string& architecture = cardOf(device).architecture;
    return architecture + (architecture.starts_with("gfx9") ? ":sramecc+:xnack-" : "");
}

/// hipDeviceProp_tR0600, which older headers lack.
struct LaterProperties {
    std::array<char, 396> nameToTimeout;
    int integrated;
    std::array<char, 760> mappingToReserved;
    std::array<char, 256> gcnArchName;
    std::array<char, 56> hipOnly;
};

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

hipError_t hipRuntimeGetVersion(int* version) {
    *version = ROCM_MAJOR * 10'000'000 + 2 * 100'000 + 41134;
    return hipSuccess;
}

const char* hipGetErrorName(hipError_t error) {
    if (error == hipErrorInvalidValue) return "hipErrorInvalidValue";
    return error == hipErrorLaunchTimeOut ? "hipErrorLaunchTimeOut" : "hipErrorUnknown";
}

hipError_t hipGetLastError() { return hipSuccess; }
hipError_t hipInit(unsigned /*flags*/) { return as(gpu::start("HIP", defaultCards)); }

hipError_t hipGetDeviceCount(int* count) {
    *count = static_cast<int>(gpu::cardsOf("HIP").size());
    return *count > 0 ? hipSuccess : hipErrorNoDevice;
}

hipError_t hipDeviceGet(hipDevice_t* device, int ordinal) {
    *device = ordinal;
    return hipSuccess;
}

hipError_t hipDeviceGetName(char* text, int size, hipDevice_t device) {
    return as(gpu::copyText(cardOf(device).name, text, size));
}
hipError_t hipDeviceGetPCIBusId(char* text, int size, int device) {
    return as(gpu::copyText(cardOf(device).pciAddress, text, size));
}

hipError_t hipDeviceTotalMem(size_t* bytes, hipDevice_t device) {
    *bytes = cardOf(device).bytes;
    return hipSuccess;
}

// The fields that we leave are set, so that reading the wrong one shows.
hipError_t hipGetDeviceProperties(Rocm5Properties* properties, int device) {
    std::memset(properties, 1, sizeof *properties);
    properties->integrated = 0;
    return as(gpu::copyText(targetOf(device), std::data(properties->gcnArchName), sizeof properties->gcnArchName));
}

#if ROCM_MAJOR >= 6
hipError_t getLaterProperties(void* memory, int device) asm("hipGetDevicePropertiesR0600");
hipError_t getLaterProperties(void* memory, int device) {
    auto* properties = static_cast<LaterProperties*>(std::memset(memory, 1, sizeof(LaterProperties)));
    properties->integrated = 0;
    return as(gpu::copyText(targetOf(device), properties->gcnArchName.data(), properties->gcnArchName.size()));
}
#endif

hipError_t hipSetDevice(int device) {
    gpu::makeCurrent(&cardOf(device));
    return hipSuccess;
}

hipError_t hipMemGetInfo(size_t* free, size_t* total) { return as(gpu::memoryInfo(free, total)); }
hipError_t hipMalloc(void** address, size_t bytes) { return as(gpu::allocate(address, bytes)); }
hipError_t hipFree(void* address) { return as(gpu::release(address)); }
hipError_t hipHostMalloc(void** memory, size_t bytes, unsigned /*flags*/) {
    return as(gpu::allocatePinned(memory, bytes));
}
hipError_t hipHostFree(void* memory) { return as(gpu::releasePinned(memory)); }
hipError_t hipMemcpyHtoDAsync(hipDeviceptr_t to, UploadSource from, size_t bytes, hipStream_t stream) {
    return as(gpu::upload(to, from, bytes, stream));
}
hipError_t hipMemcpyDtoHAsync(void* to, hipDeviceptr_t from, size_t bytes, hipStream_t stream) {
    return as(gpu::download(to, from, bytes, stream));
}
hipError_t hipMemsetD8Async(hipDeviceptr_t address, unsigned char value, size_t bytes, hipStream_t stream) {
    return as(gpu::fill(address, value, bytes, stream));
}

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned /*flags*/) {
    return as(gpu::createStream(out(stream)));
}
hipError_t hipStreamDestroy(hipStream_t stream) { return as(gpu::destroyStream(stream)); }
hipError_t hipStreamSynchronize(hipStream_t stream) { return as(gpu::waitForStream(stream)); }
hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned flags) {
    return flags != hipEventDefault ? hipErrorInvalidValue : as(gpu::createEvent(out(event)));
}
hipError_t hipEventDestroy(hipEvent_t event) { return as(gpu::destroyEvent(event)); }
hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) { return as(gpu::recordEvent(event, stream)); }
hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
    return as(gpu::millisecondsBetween(milliseconds, start, end));
}

hipError_t hipModuleLoadData(hipModule_t* module, const void* code) { return as(gpu::loadModule(out(module), code)); }
hipError_t hipModuleUnload(hipModule_t module) { return as(gpu::unloadModule(module)); }
hipError_t hipModuleGetFunction(hipFunction_t* function, hipModule_t module, const char* name) {
    return as(gpu::findFunction(out(function), module, name));
}

hipError_t hipModuleLaunchKernel(hipFunction_t function, unsigned blocksX, unsigned blocksY, unsigned blocksZ,
                                 unsigned threadsX, unsigned threadsY, unsigned threadsZ, unsigned sharedBytes,
                                 hipStream_t stream, void** arguments, void** /*extra*/) {
    if (ROCM_MAJOR == 5 && gpu::isCapturing(stream))
        return as(gpu::refuse(gpu::invalidValue, "a module's kernel in a graph of ROCm 5"));
    return as(gpu::launch(function, {blocksX, blocksY, blocksZ}, {threadsX, threadsY, threadsZ}, sharedBytes, stream,
                          arguments));
}

hipError_t hipStreamBeginCapture(hipStream_t stream, hipStreamCaptureMode /*mode*/) {
    return as(gpu::beginCapture(stream));
}
hipError_t hipStreamEndCapture(hipStream_t stream, hipGraph_t* graph) {
    return as(gpu::endCapture(stream, out(graph)));
}
hipError_t hipGraphInstantiateWithFlags(hipGraphExec_t* executable, hipGraph_t graph, unsigned long long /*flags*/) {
    return as(gpu::instantiateGraph(out(executable), graph));
}
hipError_t hipGraphLaunch(hipGraphExec_t executable, hipStream_t stream) {
    return as(gpu::launchGraph(executable, stream));
}
hipError_t hipGraphDestroy(hipGraph_t graph) { return as(gpu::destroyGraph(graph)); }
hipError_t hipGraphExecDestroy(hipGraphExec_t executable) { return as(gpu::destroyGraph(executable)); }
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
