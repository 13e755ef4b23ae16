#include "engine/team/shared_memory.h"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <system_error>

#include "engine/compile/device.h"
#include "engine/system/platform.h"

namespace tensordyno {
namespace {

// Small enough to stay in the caches, and for a container's 64 MiB of shared memory.
constexpr std::size_t slotBytes = 1 << 20;
constexpr std::size_t slotFloats = slotBytes / sizeof(float);
constexpr std::size_t cacheLine = 64;

/// The memory holds a slot for each member, one for the sums, and then counters that only ever rise.
class SharedMemoryChannel final : public HostChannel {
public:
    SharedMemoryChannel(std::string place, int rank, int size)
        : place_(std::move(place)),
          rank_(rank),
          size_(size),
          memory_(openSharedMemory(place_, (size + 1) * slotBytes + size * (1 + 2 * size) * cacheLine)) {
        meet();
        forgetSharedMemory(place_);
    }

    int rank() const override { return rank_; }
    int size() const override { return size_; }
    std::string name() const override { return "host memory"; }

    void arrive() override { ++arrivals(rank_); }

    bool haveAllArrived() override {
        for (int other = 0; other < size_; ++other) {
            if (arrivals(other) < arrivals(rank_)) return false;
        }
        return true;
    }

    void sum(std::span<const float> from, std::span<float> to) override {
        for (std::size_t done = 0; done < from.size(); done += slotFloats) {
            const std::size_t count = std::min(slotFloats, from.size() - done);
            std::copy_n(from.data() + done, count, floatsOf(rank_));
            meet();
            sumShare(count * rank_ / size_, count * (rank_ + 1) / size_);
            meet();
            std::copy_n(floatsOf(size_), count, to.data() + done);
        }
    }

    void gather(std::span<const std::byte> own, std::span<std::byte> all) override {
        for (std::size_t done = 0; done < own.size(); done += slotBytes) {
            const std::size_t count = std::min(slotBytes, own.size() - done);
            std::copy_n(own.data() + done, count, slotOf(rank_));
            meet();
            for (int other = 0; other < size_; ++other)
                std::copy_n(slotOf(other), count, all.data() + other * own.size() + done);
            meet();
        }
    }

    void send(std::span<const std::byte> bytes, int peer, int /*messages*/) override {
        const Counter sent = piecesSent(rank_, peer);
        const Counter taken = piecesTaken(rank_, peer);
        for (std::size_t done = 0; done < bytes.size(); done += pieceBytes) {
            waitUntil([&] { return sent - taken < piecesPerSlot; });
            std::copy_n(bytes.data() + done, std::min(pieceBytes, bytes.size() - done), pieceOf(rank_, sent));
            ++sent;
        }
        waitUntil([&] { return sent == taken; });
    }

    void receive(std::span<std::byte> bytes, int peer, int /*messages*/) override {
        const Counter sent = piecesSent(peer, rank_);
        const Counter taken = piecesTaken(peer, rank_);
        for (std::size_t done = 0; done < bytes.size(); done += pieceBytes) {
            waitUntil([&] { return sent > taken; });
            std::copy_n(pieceOf(peer, taken), std::min(pieceBytes, bytes.size() - done), bytes.data() + done);
            ++taken;
        }
    }

    std::unique_ptr<HostChannel> first(int members) override {
        const std::string place = fmt::format("{}-{}", place_, ++parts_);
        return rank_ < members ? joinThroughSharedMemory(place, rank_, members) : nullptr;
    }

private:
    using Counter = std::atomic_ref<std::uint64_t>;
    static constexpr std::size_t piecesPerSlot = 4;  // so that both ends copy at once
    static constexpr std::size_t pieceBytes = slotBytes / piecesPerSlot;

    void meet() {
        arrive();
        waitUntil([&] { return haveAllArrived(); });
    }

    void sumShare(std::size_t begin, std::size_t end) const {
        float* sums = floatsOf(size_);
        std::copy(floatsOf(0) + begin, floatsOf(0) + end, sums + begin);
        for (int other = 1; other < size_; ++other) {
            const float* terms = floatsOf(other);
            for (std::size_t index = begin; index < end; ++index) sums[index] += terms[index];
        }
    }

    std::byte* slotOf(int member) const { return memory_.get() + member * slotBytes; }
    float* floatsOf(int member) const { return reinterpret_cast<float*>(slotOf(member)); }
    std::byte* pieceOf(int member, std::uint64_t piece) const {
        return slotOf(member) + piece % piecesPerSlot * pieceBytes;
    }

    Counter counter(int index) const {
        return Counter(*reinterpret_cast<std::uint64_t*>(slotOf(size_ + 1) + index * cacheLine));
    }
    Counter arrivals(int member) const { return counter(member); }
    Counter piecesSent(int from, int to) const { return counter(size_ + 2 * (from * size_ + to)); }
    Counter piecesTaken(int from, int to) const { return counter(size_ + 2 * (from * size_ + to) + 1); }

    std::string place_;
    int rank_;
    int size_;
    int parts_ = 0;
    std::shared_ptr<std::byte> memory_;
};

}  // namespace

std::unique_ptr<HostChannel> joinThroughSharedMemory(const std::string& name, int rank, int size) {
    try {
        return std::make_unique<SharedMemoryChannel>(name, rank, size);
    } catch (const std::system_error& error) {
        forgetSharedMemory(name);
        throw TestFailure(
            Status::outOfMemory,
            fmt::format("The team got no shared memory ({}). In a container, raise --shm-size.", error.what()));
    }
}

}  // namespace tensordyno
