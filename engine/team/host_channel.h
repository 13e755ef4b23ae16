// How the members of a team, each a process, reach one another's host memory.
#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <thread>

namespace tensordyno {

/// All members make the same calls in the same order, but for `send` and `receive`. The calls wait without limit: the
/// worker sees a standstill, and ends the processes.
class HostChannel {
public:
    virtual ~HostChannel() = default;

    virtual int rank() const = 0;
    virtual int size() const = 0;
    virtual std::string name() const = 0;

    // The two halves of a barrier. Neither waits.
    virtual void arrive() = 0;
    virtual bool haveAllArrived() = 0;

    /// All get the same bits. The two may be the same memory.
    virtual void sum(std::span<const float> from, std::span<float> to) = 0;

    /// `all` gets every member's `own`, by rank.
    virtual void gather(std::span<const std::byte> own, std::span<std::byte> all) = 0;

    /// As so many equal messages, all under way at once.
    virtual void send(std::span<const std::byte> bytes, int peer, int messages) = 0;
    virtual void receive(std::span<std::byte> bytes, int peer, int messages) = 0;

    /// A host channel between the first so many members; null for the others.
    virtual std::unique_ptr<HostChannel> first(int members) = 0;
};

/// Answers within microseconds at first, and later leaves the processor to those who are being timed.
template <class Condition>
void waitUntil(Condition holds) {
    using namespace std::chrono_literals;
    const auto start = std::chrono::steady_clock::now();
    while (!holds()) {
        if (std::chrono::steady_clock::now() - start < 2ms) {
            std::this_thread::yield();
        } else {
            std::this_thread::sleep_for(500us);
        }
    }
}

}  // namespace tensordyno
