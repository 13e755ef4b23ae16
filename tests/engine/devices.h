// The devices that the engine's tests run on.
#pragma once

#include <functional>

#include "engine/backends/vulkan/adapter.h"
#include "engine/runtime/context.h"
#include "engine/tune/tuning_cache.h"

namespace tensordyno::testing {

Device& cpuDevice();

/// The software driver. Throws if it is missing, or if the validation layer is asked for and missing.
vulkan::Adapter softwareAdapter();
Device& softwareDevice();

/// The same with the least that Vulkan guarantees, and less: few blocks per dispatch, small buffers and chunks.
Device& crampedDevice();

/// A real device that plays faults.
class FaultyDevice final : public Device {
public:
    explicit FaultyDevice(Device& real) : real_(real) {}

    /// Runs after each launch, and may change the first output. `isAlone` is false within a whole pass.
    std::function<void(const Launch& launch, bool isAlone, HostTensor& output)> spoil;
    std::function<bool(const Launch& launch, bool isAlone)> skips;
    std::function<void(std::vector<Candidate>&)> editCandidates;
    std::function<void(Index bytes)> beforeAllocating;
    std::function<void(const Launch& launch)> beforeRecording;
    std::function<double(const Launch& launch, int run)> clock;  ///< what a launch claims to take
    std::function<std::string(const Step& step)> source;
    std::optional<DeviceLimits> forcedLimits;
    Index downloadedBytes = 0;

    const DeviceInfo& info() const override { return real_.info(); }
    DeviceLimits limits() const override { return forcedLimits.value_or(real_.limits()); }
    std::string sourceOf(const Step& step, const Candidate& /*candidate*/) const override {
        return source ? source(step) : "";
    }
    std::vector<Candidate> candidates(const Step& step, KernelSet kernels) override;
    void pack(const Step& step, const Candidate& candidate, const HostTensor& filters, const Region& packed) override {
        real_.pack(step, candidate, filters, packed);
    }
    std::unique_ptr<Buffer> allocate(Index bytes) override;
    void upload(const Region& region, std::span<const std::byte> bytes) override { real_.upload(region, bytes); }
    void download(const Region& region, std::span<std::byte> bytes) override {
        downloadedBytes += std::ssize(bytes);
        real_.download(region, bytes);
    }
    void poison(const Region& region) override { real_.poison(region); }
    std::optional<PeakLoop> peakLoop(Units units, Precision precision) const override {
        return real_.peakLoop(units, precision);
    }
    std::unique_ptr<Pass> record(std::span<const Launch> launches) override;

private:
    Device& real_;
};

/// A context with a tuning cache of its own, no warm-up, and one check after timing.
struct Bench {
    explicit Bench(Device& device, const std::filesystem::path& cacheDirectory = {})
        : cache(cacheDirectory, device.info()),
          context{.device = device, .cache = cache, .warmUpS = 0, .recheckS = 0} {}

    TuningCache cache;
    Context context;
};

/// MobileNet-V2 on tiny images, for three passes.
Test smallTest(Mode mode);

/// The language suite; and for one model also several sequences, and fp16 and fp32.
std::vector<Test> languageTestsToCompile();

/// That suite, in fp16 and in fp32.
std::vector<Test> generativeTestsToCompile();

/// The checksum, a loop of each peak instruction, and a scan of each type of float.
std::vector<Step> utilityKernelsOf(const kernels::Target& target);

/// An empty folder, with a name that is not ASCII, which is removed with this object.
struct TemporaryFolder {
    TemporaryFolder();
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder();

    std::filesystem::path path;
};

}  // namespace tensordyno::testing
