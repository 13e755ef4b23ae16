#include "engine/backends/vulkan/vulkan_device.h"

#include "engine/backends/vulkan/recorded_pass.h"
#include "engine/kernels/compiled_kernels.h"
#include "engine/system/platform.h"

namespace tensordyno::vulkan {
namespace {

class VulkanDevice final : public Device {
public:
    VulkanDevice(const Adapter& adapter, const std::filesystem::path& cacheDirectory)
        : gpu_(adapter), pipelines_(gpu_, cacheDirectory) {}

    const DeviceInfo& info() const override { return gpu_.adapter().info; }
    DeviceLimits limits() const override {
        return {gpu_.budgetBytes(), gpu_.adapter().largestBufferBytes, true, hostMemoryBudget()};
    }

    std::vector<Candidate> candidates(const Step& step, KernelSet /*kernels*/) override {
        return kernels::portableCandidates(step, gpu_.adapter().target);
    }

    void anticipate(const Step& step, std::span<const Candidate> candidates) override {
        kernels::compileAhead(step, candidates, gpu_.adapter().target,
                              [&](const auto& sources) { pipelines_.prepare(sources); });
    }

    std::unique_ptr<Buffer> allocate(Index bytes) override { return gpu_.allocate(bytes); }
    void upload(const Region& region, std::span<const std::byte> bytes) override { gpu_.upload(region, bytes); }
    void download(const Region& region, std::span<std::byte> bytes) override { gpu_.download(region, bytes); }
    void poison(const Region& region) override { gpu_.fill(region, ~0U); }
    std::unique_ptr<Pass> record(std::span<const Launch> launches) override {
        return recordPass(gpu_, pipelines_, launches);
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
