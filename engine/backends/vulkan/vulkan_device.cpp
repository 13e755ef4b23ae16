#include "engine/backends/vulkan/vulkan_device.h"

#include "engine/backends/vulkan/recorded_pass.h"
#include "engine/compile/packed_weights.h"
#include "engine/kernels/compiled_kernels.h"
#include "engine/system/platform.h"

namespace tensordyno::vulkan {
namespace {

class PinnedEnd final : public HostEnd {
public:
    PinnedEnd(const Gpu& gpu, Index bytes) : gpu_(gpu), memory_(gpu.allocateMapped(bytes)), bytes_(bytes) {}
    std::span<std::byte> bytes() override { return {memory_->mapped, bytes_}; }
    void transfer(Way way, const Region& region) override { gpu_.copy(way, *memory_, region); }

private:
    const Gpu& gpu_;
    std::unique_ptr<Allocation> memory_;
    std::size_t bytes_;
};

/// Vulkan leaves it to the program to stage pageable memory.
class PageableEnd final : public HostEnd {
public:
    PageableEnd(const Gpu& gpu, Index bytes) : gpu_(gpu), memory_(bytes) {}
    std::span<std::byte> bytes() override { return memory_; }

    void transfer(Way way, const Region& region) override {
        if (way == Way::upload) {
            gpu_.upload(region, bytes().first(region.bytes));
        } else {
            gpu_.download(region, bytes().first(region.bytes));
        }
    }

private:
    const Gpu& gpu_;
    std::vector<std::byte> memory_;
};

class VulkanDevice final : public Device {
public:
    VulkanDevice(const Adapter& adapter, const std::filesystem::path& cacheDirectory)
        : gpu_(adapter), pipelines_(gpu_, cacheDirectory) {}

    const DeviceInfo& info() const override { return gpu_.adapter().info; }
    DeviceLimits limits() const override {
        CompileOptions options = kernels::compileOptions();
        options.masksGates = gpu_.adapter().storesBytes;
        return {gpu_.budgetBytes(), gpu_.adapter().largestBufferBytes, options, hostMemoryBudget()};
    }

    std::vector<std::string> notes(KernelSet /*kernels*/) const override {
        if (info().overrides.empty()) return {};
        return {
            "Matrix units are turned off, so this may be slower than the card can go. If you did not ask for that, "
            "'doctor' says why."};
    }

    std::string features() const override { return kernels::describeTarget(gpu_.adapter().target); }

    std::string sourceOf(const Step& step, const Candidate& candidate) const override {
        std::string text;
        for (const kernels::Source& source : kernels::sourcesOf(step, {&candidate, 1}, gpu_.adapter().target))
            text += glslOf(source, gpu_.adapter());
        return text;
    }

    std::vector<Candidate> candidates(const Step& step, KernelSet /*kernels*/) override {
        return kernels::portableCandidates(step, gpu_.adapter().target);
    }

    void anticipate(std::span<const Launch> launches) override {
        const auto addSources = [&](const Launch& launch, std::vector<kernels::Source>& sources) {
            std::ranges::move(kernels::sourcesOf(*launch.step, {&launch.candidate, 1}, gpu_.adapter().target),
                              std::back_inserter(sources));
        };
        kernels::compileAhead(launches, addSources, [&](const auto& sources) { pipelines_.prepare(sources); });
    }

    std::unique_ptr<HostEnd> openHostEnd(Index bytes, HostMemory memory) override {
        if (memory == HostMemory::pinned) return std::make_unique<PinnedEnd>(gpu_, bytes);
        return std::make_unique<PageableEnd>(gpu_, bytes);
    }

    std::optional<PeakLoop> peakLoop(Units units, Precision precision) const override {
        return kernels::peakLoopOf(gpu_.adapter().target, units, precision);
    }

    void pack(const Step& /*step*/, const Candidate& /*candidate*/, const HostTensor& weights,
              const Region& packed) override {
        uploadPackedWeights(*this, weights, 1, packed);
    }

    std::unique_ptr<Buffer> allocate(Index bytes) override { return gpu_.allocate(bytes); }
    void upload(const Region& region, std::span<const std::byte> bytes) override { gpu_.upload(region, bytes); }
    void download(const Region& region, std::span<std::byte> bytes) override { gpu_.download(region, bytes); }
    void poison(const Region& region) override { gpu_.fill(region, ~0U); }
    std::unique_ptr<Pass> record(std::span<const Launch> launches) override {
        return recordPass(gpu_, pipelines_, listCommands(launches, gpu_.adapter().target), describeRunning(launches));
    }

private:
    Gpu gpu_;
    Pipelines pipelines_;
};

}  // namespace

std::unique_ptr<Device> openAdapter(const Adapter& adapter, const std::filesystem::path& cacheDirectory) {
    return std::make_unique<VulkanDevice>(adapter, cacheDirectory);
}

}  // namespace tensordyno::vulkan
