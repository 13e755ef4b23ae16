// libcuda, with the prototypes and constants of NVIDIA's own header.
#include <cuda.h>

#include <map>

#include "tests/stand_ins/simulated_driver.h"

namespace {

namespace gpu = tensordyno::stand_in;

constexpr auto defaultCards =
    "Stand-in Ampere,sm_80,0000:A1:00.0,a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1a1,8192;"
    "Stand-in Turing,sm_75,0000:A2:00.0,a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2a2,4096;"
    "Stand-in Pascal,sm_61,0000:A3:00.0,a3a3a3a3a3a3a3a3a3a3a3a3a3a3a3a3,4096";

// A CUdevice need not be its ordinal.
constexpr CUdevice firstDevice = 40;

gpu::Card& cardOf(CUdevice device) { return gpu::cardsOf("CUDA").at(device - firstDevice); }
CUresult as(int code) { return static_cast<CUresult>(code); }
void* pointer(CUdeviceptr address) { return reinterpret_cast<void*>(address); }

template <class T>
void** out(T* handle) {
    return reinterpret_cast<void**>(handle);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
extern "C" {

CUresult cuDriverGetVersion(int* version) {
    *version = std::stoi(gpu::setting("CUDA_VERSION").value_or("13000"));
    return CUDA_SUCCESS;
}

CUresult cuGetErrorName(CUresult error, const char** name) {
    static const std::map<CUresult, const char*> names{
        {CUDA_ERROR_INVALID_VALUE, "CUDA_ERROR_INVALID_VALUE"},
        {CUDA_ERROR_OUT_OF_MEMORY, "CUDA_ERROR_OUT_OF_MEMORY"},
        {CUDA_ERROR_UNSUPPORTED_PTX_VERSION, "CUDA_ERROR_UNSUPPORTED_PTX_VERSION"},
        {CUDA_ERROR_LAUNCH_TIMEOUT, "CUDA_ERROR_LAUNCH_TIMEOUT"},
        {CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"}};
    *name = names.contains(error) ? names.at(error) : nullptr;
    return *name != nullptr ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuInit(unsigned flags) { return flags != 0 ? CUDA_ERROR_INVALID_VALUE : as(gpu::start("CUDA", defaultCards)); }

CUresult cuDeviceGetCount(int* count) {
    *count = static_cast<int>(gpu::cardsOf("CUDA").size());
    return *count > 0 ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED;
}

CUresult cuDeviceGet(CUdevice* device, int ordinal) {
    *device = firstDevice + ordinal;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char* text, int size, CUdevice device) {
    return as(gpu::copyText(cardOf(device).name, text, size));
}
CUresult cuDeviceGetPCIBusId(char* text, int size, CUdevice device) {
    return as(gpu::copyText(cardOf(device).pciAddress, text, size));
}

CUresult cuDeviceGetUuid_v2(CUuuid* uuid, CUdevice device) {
    for (std::size_t index = 0; index < sizeof uuid->bytes; ++index)
        uuid->bytes[index] = static_cast<char>(std::stoi(cardOf(device).uuid.substr(2 * index, 2), nullptr, 16));
    return CUDA_SUCCESS;
}

CUresult cuDeviceTotalMem(size_t* bytes, CUdevice device) {
    *bytes = cardOf(device).bytes;
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int* value, CUdevice_attribute attribute, CUdevice device) {
    const int capability = std::stoi(cardOf(device).architecture.substr(3));
    const std::map<CUdevice_attribute, int> values{
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, capability / 10},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, capability % 10},
        {CU_DEVICE_ATTRIBUTE_INTEGRATED, 0},
        {CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT, gpu::setting("WATCHDOG") ? 1 : 0}};
    *value = values.at(attribute);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext* context, CUdevice device) {
    *out(context) = &cardOf(device);
    return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
    if (gpu::currentCard() == &cardOf(device)) gpu::makeCurrent(nullptr);
    return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext context) {
    gpu::makeCurrent(reinterpret_cast<gpu::Card*>(context));
    return CUDA_SUCCESS;
}

CUresult cuMemGetInfo(size_t* free, size_t* total) { return as(gpu::memoryInfo(free, total)); }

CUresult cuMemAlloc(CUdeviceptr* address, size_t bytes) {
    void* memory = nullptr;
    const gpu::Code code = gpu::allocate(&memory, bytes);
    *address = reinterpret_cast<CUdeviceptr>(memory);
    return as(code);
}

CUresult cuMemFree(CUdeviceptr address) { return as(gpu::release(pointer(address))); }
CUresult cuMemHostAlloc(void** memory, size_t bytes, unsigned /*flags*/) {
    return as(gpu::allocatePinned(memory, bytes));
}
CUresult cuMemFreeHost(void* memory) { return as(gpu::releasePinned(memory)); }
CUresult cuMemcpyHtoDAsync(CUdeviceptr to, const void* from, size_t bytes, CUstream stream) {
    return as(gpu::upload(pointer(to), from, bytes, stream));
}
CUresult cuMemcpyDtoHAsync(void* to, CUdeviceptr from, size_t bytes, CUstream stream) {
    return as(gpu::download(to, pointer(from), bytes, stream));
}
CUresult cuMemsetD8Async(CUdeviceptr address, unsigned char value, size_t bytes, CUstream stream) {
    return as(gpu::fill(pointer(address), value, bytes, stream));
}

CUresult cuStreamCreate(CUstream* stream, unsigned /*flags*/) { return as(gpu::createStream(out(stream))); }
CUresult cuStreamDestroy(CUstream stream) { return as(gpu::destroyStream(stream)); }
CUresult cuStreamSynchronize(CUstream stream) { return as(gpu::waitForStream(stream)); }
CUresult cuEventCreate(CUevent* event, unsigned flags) {
    return flags != CU_EVENT_DEFAULT ? CUDA_ERROR_INVALID_VALUE : as(gpu::createEvent(out(event)));
}
CUresult cuEventDestroy(CUevent event) { return as(gpu::destroyEvent(event)); }
CUresult cuEventRecord(CUevent event, CUstream stream) { return as(gpu::recordEvent(event, stream)); }

#undef cuEventElapsedTime  // CUDA 13's header renames it
CUresult cuEventElapsedTime(float* milliseconds, CUevent start, CUevent end) {
    return as(gpu::millisecondsBetween(milliseconds, start, end));
}

CUresult cuModuleLoadData(CUmodule* module, const void* code) { return as(gpu::loadModule(out(module), code)); }
CUresult cuModuleUnload(CUmodule module) { return as(gpu::unloadModule(module)); }
CUresult cuModuleGetFunction(CUfunction* function, CUmodule module, const char* name) {
    return as(gpu::findFunction(out(function), module, name));
}

CUresult cuFuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value) {
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES) return CUDA_ERROR_INVALID_VALUE;
    return as(gpu::allowSharedBytes(function, value));
}

CUresult cuLaunchKernel(CUfunction function, unsigned blocksX, unsigned blocksY, unsigned blocksZ, unsigned threadsX,
                        unsigned threadsY, unsigned threadsZ, unsigned sharedBytes, CUstream stream, void** arguments,
                        void** /*extra*/) {
    return as(gpu::launch(function, {blocksX, blocksY, blocksZ}, {threadsX, threadsY, threadsZ}, sharedBytes, stream,
                          arguments));
}

CUresult cuStreamBeginCapture(CUstream stream, CUstreamCaptureMode /*mode*/) { return as(gpu::beginCapture(stream)); }

CUresult cuStreamGetCaptureInfo(CUstream stream, CUstreamCaptureStatus* status, cuuint64_t* /*id*/, CUgraph* /*graph*/,
                                const CUgraphNode** nodes, size_t* count) {
    std::vector<void*>* dependencies = gpu::captureDependencies(stream);
    *status = dependencies == nullptr ? CU_STREAM_CAPTURE_STATUS_NONE : CU_STREAM_CAPTURE_STATUS_ACTIVE;
    if (dependencies == nullptr) return CUDA_SUCCESS;
    *nodes = reinterpret_cast<const CUgraphNode*>(dependencies->data());
    *count = dependencies->size();
    return CUDA_SUCCESS;
}

CUresult cuStreamUpdateCaptureDependencies(CUstream stream, CUgraphNode* nodes, size_t count, unsigned flags) {
    std::vector<void*>* dependencies = gpu::captureDependencies(stream);
    if (dependencies == nullptr) return CUDA_ERROR_ILLEGAL_STATE;
    if (flags == CU_STREAM_SET_CAPTURE_DEPENDENCIES) dependencies->clear();
    dependencies->insert(dependencies->end(), nodes, nodes + count);
    return CUDA_SUCCESS;
}

CUresult cuStreamEndCapture(CUstream stream, CUgraph* graph) { return as(gpu::endCapture(stream, out(graph))); }
CUresult cuGraphInstantiateWithFlags(CUgraphExec* executable, CUgraph graph, unsigned long long /*flags*/) {
    return as(gpu::instantiateGraph(out(executable), graph));
}
CUresult cuGraphLaunch(CUgraphExec executable, CUstream stream) { return as(gpu::launchGraph(executable, stream)); }
CUresult cuGraphDestroy(CUgraph graph) { return as(gpu::destroyGraph(graph)); }
CUresult cuGraphExecDestroy(CUgraphExec executable) { return as(gpu::destroyGraph(executable)); }
}
// NOLINTEND(readability-identifier-naming, readability-inconsistent-declaration-parameter-name)
