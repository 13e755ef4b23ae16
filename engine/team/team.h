#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "engine/core/names.h"
#include "engine/team/host_channel.h"

namespace tensordyno {

/// One member's view of its team. It keeps note of what the member is doing, so that a standstill can be blamed on the
/// right one. Unless it says otherwise, each call is for all members at once.
class Team {
public:
    Team(HostChannel& channel, std::atomic<Doing>& doing) : channel_(channel), doing_(doing) {}

    HostChannel& channel() const { return channel_; }
    int rank() const { return channel_.rank(); }
    int size() const { return channel_.size(); }

    /// May take long, and costs no processor time.
    void meet() const;

    /// A meeting that all leave within microseconds.
    void align() const;

    /// By rank. All give equally many.
    template <class T>
    std::vector<T> gather(std::span<const T> own) const {
        std::vector<T> all(own.size() * size());
        during(Doing::waiting, [&] { channel_.gather(std::as_bytes(own), std::as_writable_bytes(std::span(all))); });
        return all;
    }

    template <class T>
    std::vector<T> gatherOne(const T& own) const {
        return gather(std::span(&own, 1));
    }

    /// Each does a part that needs no other, and waits for them. If any part throws a TestFailure, all members throw
    /// one, and are still in step for the next test; those who did not fail are `cancelled`.
    void inStep(const std::function<void()>& part) const;

    /// The first so many do it as a team of their own, and the others wait.
    void withFirst(int members, const std::function<void(const Team&)>& part) const;

    /// For this member alone.
    void during(Doing doing, const std::function<void()>& work) const;

private:
    HostChannel& channel_;
    std::atomic<Doing>& doing_;
};

}  // namespace tensordyno
