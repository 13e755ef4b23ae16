#include <cuda.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <bit>

#include "engine/backends/cuda/cublaslt.h"
#include "engine/backends/cuda/cudnn.h"
#include "engine/backends/cuda/nvrtc.h"
#include "engine/system/files.h"
#include "engine/system/host.h"
#include "engine/system/platform.h"

namespace tensordyno::cuda {
namespace {

using cuda_hip::Card;
using cuda_hip::Obstacle;

constexpr int oldestMajor = 12;
constexpr auto driverRemedy = "Install NVIDIA's driver, release 525 or later.";

Library findDriver() {
    try {
        std::optional<Library> found;
        useFirstLibrary({onWindows ? "nvcuda.dll" : "libcuda.so.1"}, [&](const Library& library) { found = library; });
        return *found;
    } catch (const std::runtime_error& error) {
        throw Obstacle(ProblemKind::noDriver, fmt::format("there is no NVIDIA driver: {}", error.what()), driverRemedy);
    }
}

/// "580.65.06 (CUDA 13.0)". The driver's own release is known only on Linux, from the name of its file.
std::string versionOf(const Library& library, int cudaVersion) {
    constexpr std::string_view stem = "libcuda.so.";
    std::error_code ignored;
    const std::string name = utf8FromPath(std::filesystem::canonical(library.file(), ignored).filename());
    const std::string cuda = fmt::format("CUDA {}.{}", cudaVersion / 1000, cudaVersion % 1000 / 10);
    const bool namesRelease = name.starts_with(stem) && !name.starts_with("libcuda.so.1");
    return namesRelease ? fmt::format("{} ({})", name.substr(stem.size()), cuda) : "for " + cuda;
}

class CudaApi final : public cuda_hip::Api {
public:
    explicit CudaApi(std::vector<Component>& components) {
        const Library library = findDriver();
        decltype(&cuDriverGetVersion) getVersion = nullptr;
        library.bind(getVersion, "cuDriverGetVersion");
        if (getVersion(&version_) == CUDA_ERROR_STUB_LIBRARY) refuseStub(library);
        component_ = {"cuda", "NVIDIA driver", versionOf(library, version_), utf8FromPath(library.file())};
        components.push_back(component_);
        if (version_ / 1000 < oldestMajor) {
            throw Obstacle(
                ProblemKind::oldDriver,
                fmt::format("the NVIDIA driver {} is too old: CUDA {} is needed", component_.version, oldestMajor),
                driverRemedy);
        }
        bind(library);
        start(library);
    }

    const cuda_hip::Driver& driver() const override { return driver_; }
    const Component& component() const override { return component_; }

    void describe(Card& card) const override {
        const int capability = capabilityOf(card);
        cuda_hip::adopt(card, capabilitiesOf(capability), attribute(card, CU_DEVICE_ATTRIBUTE_INTEGRATED) != 0);
        card.hasWatchdog = attribute(card, CU_DEVICE_ATTRIBUTE_KERNEL_EXEC_TIMEOUT) != 0;
        card.info.architecture = fmt::format("sm_{}", capability);
        card.info.overrides =
            settingsOf({"NVIDIA_TF32_OVERRIDE", "CUDA_LAUNCH_BLOCKING", "CUDA_MPS_ACTIVE_THREAD_PERCENTAGE"});
        if (CUuuid uuid{}; getUuid_(&uuid, card.device) == CUDA_SUCCESS)
            card.info.uuid = fmt::format("{:02x}", fmt::join(std::bit_cast<std::array<std::uint8_t, 16>>(uuid), ""));
    }

    cuda_hip::Compiler findCompiler(const Card& card) const override {
        return findNvrtc(capabilityOf(card), version_ / 1000);
    }

    // cuDNN looks for cuBLASLt by name, and finds the one that is already loaded.
    std::vector<cuda_hip::VendorLoader> vendorLoaders() const override { return {cublasLtLoader(), cudnnLoader()}; }

    // The primary context is the one that NVIDIA's libraries expect.
    std::function<int()> openContext(const Card& card) const override {
        CUcontext context = nullptr;
        if (const CUresult error = retainContext_(&context, card.device); error != CUDA_SUCCESS) {
            throw Obstacle(ProblemKind::other,
                           fmt::format("{} cannot be opened ({})", card.info.name, nameOfError(error)),
                           "Another program may hold it exclusively, or all of its memory; nvidia-smi lists them.");
        }
        const std::shared_ptr<CUctx_st> held(context,
                                             [this, device = card.device](CUcontext) { releaseContext_(device); });
        return [this, held] { return setContext_(held.get()); };
    }

    std::string nameOfError(int error) const override {
        const char* name = nullptr;
        return getErrorName_(static_cast<CUresult>(error), &name) == CUDA_SUCCESS ? name
                                                                                  : fmt::format("error {}", error);
    }

private:
    [[noreturn]] static void refuseStub(const Library& library) {
        throw Obstacle(ProblemKind::noDriver, utf8FromPath(library.file()) + " is the toolkit's stub, and not a driver",
                       fmt::format("{} Take the folder of stubs off the library path.", driverRemedy));
    }

    void bind(const Library& library) {
        driver_ = cuda_hip::bindDriver(library, cuda_hip::Dialect::cuda, true);
        library.bind(getAttribute_, "cuDeviceGetAttribute");
        library.bind(getUuid_, "cuDeviceGetUuid_v2");  // this one tells a partitioned card's slices apart
        library.bind(retainContext_, "cuDevicePrimaryCtxRetain");
        library.bind(releaseContext_, "cuDevicePrimaryCtxRelease_v2");
        library.bind(setContext_, "cuCtxSetCurrent");
        library.bind(getErrorName_, "cuGetErrorName");
    }

    void start(const Library& library) const {
        const int error = driver_.init(0);
        if (error == CUDA_SUCCESS || error == CUDA_ERROR_NO_DEVICE) return;
        if (error == CUDA_ERROR_STUB_LIBRARY) refuseStub(library);
        const std::string cause =
            fmt::format("the NVIDIA driver {} does not start ({})", component_.version, nameOfError(error));
        if (error == CUDA_ERROR_SYSTEM_DRIVER_MISMATCH || error == CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE) {
            throw Obstacle(ProblemKind::oldDriver, cause,
                           "Its library and its kernel module differ in version. Restart after a driver update; in a "
                           "container, remove the cuda-compat package.");
        }
        throw Obstacle(ProblemKind::noDevice, cause,
                       "See whether nvidia-smi works. If not, restart, or install the driver again.");
    }

    int attribute(const Card& card, CUdevice_attribute which) const {
        int value = 0;
        getAttribute_(&value, which, card.device);
        return value;
    }

    int capabilityOf(const Card& card) const {
        return 10 * attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
               attribute(card, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    }

    int version_ = 0;
    Component component_;
    cuda_hip::Driver driver_{};
    decltype(&cuDeviceGetAttribute) getAttribute_ = nullptr;
    decltype(&cuDeviceGetUuid) getUuid_ = nullptr;
    decltype(&cuDevicePrimaryCtxRetain) retainContext_ = nullptr;
    decltype(&cuDevicePrimaryCtxRelease) releaseContext_ = nullptr;
    decltype(&cuCtxSetCurrent) setContext_ = nullptr;
    decltype(&cuGetErrorName) getErrorName_ = nullptr;
};

}  // namespace
}  // namespace tensordyno::cuda

extern "C" tensordyno::Backend* tensordynoBackend() {
    // Never destroyed: when a process exits, its drivers may be unloaded first.
    static auto* backend = tensordyno::cuda_hip::makeBackend<tensordyno::cuda::CudaApi>("cuda").release();
    return backend;
}
