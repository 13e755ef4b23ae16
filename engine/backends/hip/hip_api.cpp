// HIP's structures and attribute numbers differ between releases, so no header of AMD's is included.
#include <fmt/format.h>

#include <array>
#include <cstring>

#include "engine/backends/hip/hiprtc.h"
#include "engine/backends/hip/miopen.h"
#include "engine/backends/hip/rocblas.h"
#include "engine/system/host.h"
#include "engine/system/platform.h"

namespace tensordyno::hip {
namespace {

using cuda_hip::Card;
using cuda_hip::Obstacle;

/// Where hipDeviceProp_t has the two fields that no other call gives. Each layout has a function of its own.
struct PropertyLayout {
    const char* function;
    std::size_t architecture;  ///< gcnArchName
    std::size_t integrated;
};

constexpr PropertyLayout rocm5Properties{"hipGetDeviceProperties", 396, 652};
constexpr PropertyLayout laterProperties{"hipGetDevicePropertiesR0600", 1160, 396};

/// ROCm 5's graphs refuse a module's kernels, or mix up the arguments of one that two graphs share. From 6.4 they lose
/// a captured fill's pattern (rocm-systems 1068), and in 7.2 some replays go wrong (clr 279).
bool hasSoundGraphs(const Runtime& runtime) {
    const std::pair release(runtime.major, runtime.minor);
    return (release >= std::pair(6, 0) && release < std::pair(6, 4)) || release >= std::pair(7, 13);
}

class HipApi final : public cuda_hip::Api {
public:
    explicit HipApi(std::vector<Component>& components)
        : runtime_(findRuntime()), layout_(runtime_.major == 5 ? rocm5Properties : laterProperties) {
        components.push_back(runtime_.component);
        const Library& library = runtime_.library;
        driver_ = cuda_hip::bindDriver(library, cuda_hip::Dialect::hip, hasSoundGraphs(runtime_));
        library.bind(getProperties_, layout_.function);
        library.bind(setDevice_, "hipSetDevice");
        library.bind(getErrorName_, "hipGetErrorName");
        library.bind(clearError_, "hipGetLastError");
        const int error = driver_.init(0);
        if (error == cuda_hip::success || error == cuda_hip::noDevice || error == cuda_hip::invalidDevice) return;
        throw Obstacle(error == cuda_hip::insufficientDriver ? ProblemKind::oldDriver : ProblemKind::noDevice,
                       fmt::format("HIP {} does not start ({})", runtime_.component.version, getErrorName_(error)),
                       "Install the AMD driver that belongs to this release, and restart.");
    }

    const cuda_hip::Driver& driver() const override { return driver_; }
    const Component& component() const override { return runtime_.component; }

    void describe(Card& card) const override {
        alignas(std::max_align_t) std::array<char, 4096> properties{};
        if (const int error = getProperties_(properties.data(), card.device); error != cuda_hip::success) {
            throw Obstacle(ProblemKind::other,
                           fmt::format("{} does not describe itself ({})", card.info.id, nameOfError(error)),
                           "Update AMD's driver, or use Vulkan.");
        }
        const std::string target(properties.data() + layout_.architecture);  // "gfx90a:sramecc+:xnack-"
        int integrated = 0;
        std::memcpy(&integrated, properties.data() + layout_.integrated, sizeof integrated);
        card.info.architecture = target.substr(0, target.find(':'));
        if (card.info.name.empty()) card.info.name = "AMD " + card.info.architecture;
        cuda_hip::adopt(card, capabilitiesOf(card.info.architecture), integrated != 0);
        card.hasWatchdog = onWindows;  // Linux preempts ROCm's queues instead
        card.info.overrides = settingsOf({"HSA_OVERRIDE_GFX_VERSION", "HSA_XNACK", "HSA_CU_MASK", "HIP_LAUNCH_BLOCKING",
                                          "AMD_SERIALIZE_KERNEL", "MIOPEN_TF32_OVERRIDE"});
    }

    cuda_hip::Compiler findCompiler(const Card& card) const override {
        return findHiprtc(runtime_, card.info.architecture);
    }

    std::vector<cuda_hip::VendorLoader> vendorLoaders() const override { return {rocblasLoader(), miopenLoader()}; }

    std::function<int()> openContext(const Card& card) const override {
        return [this, device = card.device] { return setDevice_(device); };
    }

    std::string nameOfError(int error) const override {
        clearError_();  // ROCm 7 keeps it until it is asked for, and AMD's libraries would take it for their own
        return getErrorName_(error);
    }

private:
    Runtime runtime_;
    PropertyLayout layout_;
    cuda_hip::Driver driver_{};
    int (*getProperties_)(void* properties, int device) = nullptr;
    int (*setDevice_)(int device) = nullptr;
    const char* (*getErrorName_)(int error) = nullptr;
    int (*clearError_)() = nullptr;
};

}  // namespace
}  // namespace tensordyno::hip

extern "C" tensordyno::Backend* tensordynoBackend() {
    // Never destroyed: when a process exits, its drivers may be unloaded first.
    static auto* backend = tensordyno::cuda_hip::makeBackend<tensordyno::hip::HipApi>("hip").release();
    return backend;
}
