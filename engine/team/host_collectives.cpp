#include "engine/team/host_collectives.h"

#include <future>
#include <utility>

#include "engine/core/microbenchmark.h"

namespace tensordyno {
namespace {

std::span<float> asFloats(std::span<std::byte> bytes) {
    return {reinterpret_cast<float*>(bytes.data()), bytes.size() / sizeof(float)};
}

class HostCollectives final : public Collectives {
public:
    HostCollectives(Device& device, HostChannel& channel, Pace pace)
        : device_(device), channel_(channel), pace_(pace) {}

    void sum(const Region& from, const Region& to) override {
        const std::span<std::byte> terms = fetch(from);
        const std::span<std::byte> sums = landingFor(to);
        queue([this, terms, sums] { channel_.sum(asFloats(terms), asFloats(sums)); }, to);
    }

    void send(const Region& region, int peer) override {
        queue([this, bytes = fetch(region), peer] { channel_.send(bytes, peer, 1); }, {});
    }

    void receive(const Region& region, int peer) override {
        queue([this, bytes = landingFor(region), peer] { channel_.receive(bytes, peer, 1); }, region);
    }

    void finish() override {
        for (std::size_t index = 0; index < queued_.size(); ++index) {
            const auto& [done, destination] = queued_[index];
            done.get();
            if (destination.bytes > 0 && needsStage(destination)) stages_[index]->transfer(Way::upload, destination);
        }
        queued_.clear();
    }

private:
    struct Queued {
        std::shared_future<void> done;
        Region destination;
    };

    bool needsStage(const Region& region) { return device_.hostView(region).empty(); }

    /// Each place in the queue keeps its pinned memory, so only the first round allocates.
    HostEnd& nextStage(Index bytes) {
        stages_.resize(std::max(stages_.size(), queued_.size() + 1));
        std::unique_ptr<HostEnd>& stage = stages_[queued_.size()];
        if (stage && std::ssize(stage->bytes()) < bytes) stage.reset();
        if (!stage) stage = device_.openHostEnd(bytes, HostMemory::pinned);
        return *stage;
    }

    std::span<std::byte> landingFor(const Region& region) {
        return needsStage(region) ? nextStage(region.bytes).bytes().first(region.bytes) : device_.hostView(region);
    }

    std::span<std::byte> fetch(const Region& region) {
        if (needsStage(region)) nextStage(region.bytes).transfer(Way::download, region);
        return landingFor(region);
    }

    void queue(std::function<void()> work, const Region& destination) {
        const auto inTurn = [work = std::move(work),
                             before = queued_.empty() ? std::shared_future<void>() : queued_.back().done] {
            if (before.valid()) before.get();
            work();
        };
        queued_.push_back(
            {std::async(pace_ == Pace::beside ? std::launch::async : std::launch::deferred, inTurn), destination});
    }

    Device& device_;
    HostChannel& channel_;
    Pace pace_;
    std::vector<std::unique_ptr<HostEnd>> stages_;
    std::vector<Queued> queued_;  // after the stages, so that its threads end before those are freed
};

}  // namespace

std::unique_ptr<Collectives> openHostCollectives(Device& device, HostChannel& channel, Pace pace) {
    return std::make_unique<HostCollectives>(device, channel, pace);
}

}  // namespace tensordyno
