// Streams, events and graphs.
#include <chrono>
#include <csignal>
#include <queue>
#include <set>
#include <thread>
#include <utility>

#include "tests/stand_ins/simulated_driver.h"

namespace tensordyno::stand_in {
namespace {

using Work = std::vector<std::function<void()>>;
using Event = std::optional<std::chrono::steady_clock::time_point>;

/// A node's handle is its place, counted from 1.
struct Capture {
    struct Node {
        std::function<void()> work;
        std::vector<void*> dependencies;
    };
    std::vector<Node> nodes;
    std::vector<void*> dependencies;  ///< of the next node

    void add(std::function<void()> work) {
        nodes.push_back({std::move(work), dependencies});
        dependencies = {reinterpret_cast<void*>(nodes.size())};
    }

    /// Takes the last node that is ready first, so that a missing dependency gives wrong numbers.
    Work inOrder() const {
        std::vector<std::size_t> awaited(nodes.size());
        std::vector<std::vector<std::size_t>> followers(nodes.size());
        std::priority_queue<std::size_t> ready;
        for (std::size_t index = 0; index < nodes.size(); ++index) {
            for (void* node : nodes[index].dependencies)
                followers.at(reinterpret_cast<std::size_t>(node) - 1).push_back(index);
            awaited[index] = nodes[index].dependencies.size();
            if (awaited[index] == 0) ready.push(index);
        }
        Work work;
        while (!ready.empty()) {
            const std::size_t index = ready.top();
            ready.pop();
            work.push_back(nodes[index].work);
            for (const std::size_t follower : followers[index]) {
                if (--awaited[follower] == 0) ready.push(follower);
            }
        }
        return work;
    }
};

struct Stream {
    Card* card = nullptr;
    Work queued;
    std::optional<Capture> captured;
};

std::set<Stream*>& streams() {
    static auto& live = *new std::set<Stream*>;
    return live;
}

Stream* findStream(void* handle) {
    auto* stream = static_cast<Stream*>(handle);
    if (streams().contains(stream) && stream->card == currentCard()) return stream;
    reportMisuse("a stream that is not one of the current device's");
    return nullptr;
}

void drain(Stream& stream) {
    for (const auto& work : std::exchange(stream.queued, {})) {
        if (stream.card->lostWith == ok) work();
    }
}

}  // namespace

bool isCapturing(void* stream) {
    const Stream* found = findStream(stream);
    return found != nullptr && found->captured.has_value();
}

bool enqueue(void* stream, std::function<void()> work) {
    Stream* found = findStream(stream);
    if (found == nullptr) return false;
    if (found->captured) {
        found->captured->add(std::move(work));
    } else {
        found->queued.push_back(std::move(work));
    }
    return true;
}

Code createStream(void** stream) {
    if (const Code code = health(); code != ok) return code;
    *stream = *streams().insert(new Stream{currentCard()}).first;
    return ok;
}

Code destroyStream(void* stream) {
    Stream* found = findStream(stream);
    if (found == nullptr) return invalidHandle;
    drain(*found);
    streams().erase(found);
    delete found;
    return ok;
}

Code waitForStream(void* stream) {
    Stream* found = findStream(stream);
    if (found == nullptr) return invalidHandle;
    if (found->captured) return refuse(captureUnsupported, "waiting for a stream that is capturing");
    if (strikes("killed")) std::ignore = std::raise(SIGKILL);
    if (strikes("hang")) std::this_thread::sleep_for(std::chrono::hours(1));
    if (strikes("lost")) found->card->lostWith = launchTimeout;
    drain(*found);
    return health();
}

void drainStreams() {
    for (Stream* stream : streams()) drain(*stream);
}

Code createEvent(void** event) {
    if (const Code code = health(); code != ok) return code;
    *event = new Event;
    return ok;
}

Code destroyEvent(void* event) {
    drainStreams();
    delete static_cast<Event*>(event);
    return ok;
}

Code recordEvent(void* event, void* stream) {
    if (const Code code = health(); code != ok) return code;
    if (isCapturing(stream)) return refuse(captureUnsupported, "a captured event, which takes no time");
    auto* time = static_cast<Event*>(event);
    time->reset();
    return enqueue(stream,
                   [time, card = currentCard()] {
                       *time = setting("CLOCK") ? std::chrono::steady_clock::time_point(card->madeUpClock)
                                                : std::chrono::steady_clock::now();
                   })
               ? ok
               : invalidHandle;
}

Code millisecondsBetween(float* milliseconds, void* start, void* end) {
    const Event& from = *static_cast<Event*>(start);
    const Event& to = *static_cast<Event*>(end);
    if (!from || !to) return refuse(notReady, "the time of an event that has not happened");
    *milliseconds = std::chrono::duration<float, std::milli>(*to - *from).count();
    return ok;
}

Code beginCapture(void* stream) {
    Stream* found = findStream(stream);
    if (found == nullptr) return invalidHandle;
    if (found->captured) return refuse(illegalState, "a capture within a capture");
    found->captured.emplace();
    return health();
}

std::vector<void*>* captureDependencies(void* stream) {
    return isCapturing(stream) ? &findStream(stream)->captured->dependencies : nullptr;
}

Code endCapture(void* stream, void** graph) {
    if (!isCapturing(stream)) return refuse(illegalState, "ending a capture that has not begun");
    *graph = new Work(std::exchange(findStream(stream)->captured, std::nullopt)->inOrder());
    return ok;
}

Code instantiateGraph(void** executable, void* graph) {
    *executable = new Work(*static_cast<Work*>(graph));
    return ok;
}

Code launchGraph(void* executable, void* stream) {
    if (const Code code = health(); code != ok) return code;
    logLine("graph " + currentCard()->pciAddress);
    static int graphsSinceFault = 0;
    if (strikes("flipped-bit") && ++graphsSinceFault == 3) flipOneBit();
    for (const auto& work : *static_cast<Work*>(executable)) {
        if (!enqueue(stream, work)) return invalidHandle;
    }
    return ok;
}

Code destroyGraph(void* graph) {
    delete static_cast<Work*>(graph);
    return ok;
}

}  // namespace tensordyno::stand_in
