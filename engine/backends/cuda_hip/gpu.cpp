#include "engine/backends/cuda_hip/gpu.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensordyno::cuda_hip {
namespace {

constexpr std::size_t stagingBytes = 32 << 20;

struct Allocation final : Buffer {
    Owned memory;
};

/// The driver stages pageable memory by itself.
class DirectEnd final : public HostEnd {
public:
    DirectEnd(const Gpu& gpu, Owned memory, Index bytes) : gpu_(gpu), memory_(std::move(memory)), bytes_(bytes) {}

    std::span<std::byte> bytes() override { return {static_cast<std::byte*>(memory_.get()), bytes_}; }

    void transfer(Way way, const Region& region) override {
        constexpr std::string_view action = "copying memory";
        const Driver& driver = gpu_.driver();
        gpu_.check(way == Way::upload ? driver.upload(addressOf(region), memory_.get(), region.bytes, gpu_.stream())
                                      : driver.download(memory_.get(), addressOf(region), region.bytes, gpu_.stream()),
                   action);
        gpu_.wait(action);
    }

private:
    const Gpu& gpu_;
    Owned memory_;
    std::size_t bytes_;
};

/// The driver refused the call, and the context lives on.
bool isRefusal(int error) {
    return error == invalidValue || error == launchOutOfResources || error == notSupported ||
           (error >= firstCaptureError && error <= lastCaptureError);
}

}  // namespace

Address addressOf(const Region& region) {
    return reinterpret_cast<Address>(dynamic_cast<Allocation&>(*region.buffer).memory.get()) + region.offset;
}

Gpu::Gpu(const Api& api, Card card) : api_(api), card_(std::move(card)), makeCurrent_(api.openContext(card_)) {
    makeCurrent();
    Handle handle = nullptr;
    check(driver().createStream(&handle, nonBlockingStream), "opening the device");
    stream_ = own(handle, driver().destroyStream);
    check(driver().allocatePinned(&handle, stagingBytes, 0), "opening the device");
    staging_ = own(handle, driver().releasePinned);
}

void Gpu::makeCurrent() const { check(makeCurrent_(), "selecting the device"); }

void Gpu::check(int error, std::string_view action) const {
    if (error == success) return;
    const std::string name = api_.nameOfError(error);
    if (error == outOfMemory) {
        std::size_t free = 0;
        std::size_t total = 0;
        const bool knows = driver().memoryInfo(&free, &total) == success;
        throw TestFailure(
            Status::outOfMemory,
            fmt::format("The driver ran out of memory while {}{}. Close other programs that use the GPU, "
                        "or try a smaller batch.",
                        action, knows ? ", with " + formatBytes(static_cast<Index>(free)) + " available" : ""));
    }
    if (isRefusal(error)) {
        throw TestFailure(
            Status::unsupported,
            fmt::format("The driver answered {} while {}. Try another driver version, or Vulkan.", name, action));
    }
    throw TestFailure(
        Status::crashed,
        fmt::format("Device lost while {} ({}). Undo any overclocking, check the cooling, or try another driver.",
                    action, name));
}

void Gpu::wait(std::string_view action) const { check(driver().waitForStream(stream()), action); }

Owned Gpu::own(Handle handle, int (*destroy)(Handle)) const {
    return {handle, [this, destroy](Handle owned) {
                tryToMakeCurrent();
                destroy(owned);
            }};
}

Index Gpu::freeBytes() const {
    makeCurrent();
    std::size_t free = 0;
    std::size_t total = 0;
    check(driver().memoryInfo(&free, &total), "asking for its free memory");
    return static_cast<Index>(free);
}

std::unique_ptr<Buffer> Gpu::allocate(Index bytes) const {
    makeCurrent();
    Address address = 0;
    check(driver().allocate(&address, bytes), "allocating " + formatBytes(bytes));
    auto allocation = std::make_unique<Allocation>();
    allocation->memory = {reinterpret_cast<Handle>(address), [this](Handle owned) {
                              tryToMakeCurrent();
                              driver().release(reinterpret_cast<Address>(owned));
                          }};
    return allocation;
}

void Gpu::upload(const Region& region, std::span<const std::byte> bytes) const {
    makeCurrent();
    for (std::size_t done = 0; done < bytes.size(); done += stagingBytes) {
        const std::size_t count = std::min(stagingBytes, bytes.size() - done);
        copyInParallel(bytes.subspan(done, count), static_cast<std::byte*>(staging_.get()));
        check(driver().upload(addressOf(region) + done, staging_.get(), count, stream()), "uploading");
        wait("uploading");
    }
}

void Gpu::download(const Region& region, std::span<std::byte> bytes) const {
    makeCurrent();
    for (std::size_t done = 0; done < bytes.size(); done += stagingBytes) {
        const std::size_t count = std::min(stagingBytes, bytes.size() - done);
        check(driver().download(staging_.get(), addressOf(region) + done, count, stream()), "downloading");
        wait("downloading");
        copyInParallel({static_cast<const std::byte*>(staging_.get()), count}, bytes.data() + done);
    }
}

void Gpu::fill(const Region& region, unsigned char value) const {
    makeCurrent();
    check(driver().fill(addressOf(region), value, region.bytes, stream()), "filling memory");
    wait("filling memory");
}

std::unique_ptr<HostEnd> Gpu::openHostEnd(Index bytes, HostMemory memory) const {
    makeCurrent();
    if (memory == HostMemory::pageable)
        return std::make_unique<DirectEnd>(
            *this, Owned(operator new(bytes), [](Handle owned) { operator delete(owned); }), bytes);
    Handle pinned = nullptr;
    check(driver().allocatePinned(&pinned, bytes, 0), "pinning " + formatBytes(bytes));
    return std::make_unique<DirectEnd>(*this, own(pinned, driver().releasePinned), bytes);
}

}  // namespace tensordyno::cuda_hip
