#include "engine/backends/cuda_hip/recorded_pass.h"

#include <cstring>
#include <deque>
#include <set>
#include <utility>

namespace tensordyno::cuda_hip {
namespace {

// HIP counts a launch's threads in 32 bits.
constexpr Index mostThreadsPerLaunch = (Index{1} << 32) - 1;

// Its runtime recurses once for each node, and overflows the stack on long chains.
constexpr std::size_t mostCallsInHipGraph = 4096;

constexpr std::string_view capturing = "capturing a graph";

struct Call {
    std::function<void()> enqueue;
    Follows follows = Follows::everything;
};

/// Calls that put work on the stream, which the device is then left to finish.
struct Submission {
    std::vector<Call> calls;
    double seconds = 0;
    Owned graph;
};

/// Lets the steps between two barriers overlap, by telling a capturing stream what its next work waits for. Many steps
/// are too small to fill a large card.
class Branches {
public:
    explicit Branches(const Gpu& gpu) : gpu_(gpu) {}

    void start(Follows follows) {
        if (follows == Follows::lastCommand || gpu_.driver().updateDependencies == nullptr) return;
        ends_.push_back(currentEnd());
        if (follows == Follows::everything) {
            barrier_.clear();
            for (const Nodes& end : std::exchange(ends_, {})) barrier_.insert(end.begin(), end.end());
        }
        Nodes awaited = barrier_;
        if (ends_.size() == mostBranches) {
            awaited = ends_.front();
            ends_.pop_front();
        }
        std::vector<Handle> nodes(awaited.begin(), awaited.end());
        gpu_.check(gpu_.driver().updateDependencies(gpu_.stream(), nodes.data(), nodes.size(), replacingDependencies),
                   capturing);
    }

private:
    using Nodes = std::set<Handle>;
    static constexpr std::size_t mostBranches = 8;

    Nodes currentEnd() const {
        int status = 0;
        const Handle* nodes = nullptr;
        std::size_t count = 0;
        gpu_.check(gpu_.driver().captureInfo(gpu_.stream(), &status, nullptr, nullptr, &nodes, &count), capturing);
        return {nodes, nodes + count};
    }

    const Gpu& gpu_;
    Nodes barrier_;
    std::deque<Nodes> ends_;  // of the branches since the barrier, but for the current one
};

class RecordedPass final : public Pass {
public:
    RecordedPass(const Gpu& gpu, const Modules& modules, const std::vector<TimedCommand>& commands, std::string action)
        : gpu_(gpu), action_(std::move(action)) {
        gpu.makeCurrent();
        start_ = createEvent();
        end_ = createEvent();
        for (const auto& [command, expected, follows] : commands) {
            const double seconds = gpu.card().hasWatchdog ? expected : 0;
            if (const auto* dispatch = std::get_if<kernels::Dispatch>(&command)) {
                addDispatch(modules.functionFor(dispatch->source), *dispatch, seconds, follows);
            } else {
                add({std::get<LibraryCall>(command), follows}, seconds);
            }
        }
        if (gpu.driver().beginCapture == nullptr) return;
        for (Submission& submission : submissions_) submission.graph = capture(submission);
    }

    std::optional<double> run() override {
        const Driver& driver = gpu_.driver();
        gpu_.makeCurrent();
        gpu_.check(driver.recordEvent(start_.get(), gpu_.stream()), action_);
        for (const Submission& submission : submissions_) {
            if (&submission != submissions_.data()) gpu_.wait(action_);  // or the driver might batch them again
            if (submission.graph) {
                gpu_.check(driver.launchGraph(submission.graph.get(), gpu_.stream()), action_);
            } else {
                for (const Call& call : submission.calls) call.enqueue();
            }
        }
        gpu_.check(driver.recordEvent(end_.get(), gpu_.stream()), action_);
        gpu_.wait(action_);
        float milliseconds = 0;
        gpu_.check(driver.millisecondsBetween(&milliseconds, start_.get(), end_.get()), action_);
        return milliseconds * 1e-3;
    }

private:
    Owned createEvent() const {
        Handle event = nullptr;
        gpu_.check(gpu_.driver().createEvent(&event, 0), "recording commands");
        return gpu_.own(event, gpu_.driver().destroyEvent);
    }

    void add(Call call, double seconds) {
        if (submissions_.empty() ||
            (gpu_.card().info.api == "hip" && submissions_.back().calls.size() == mostCallsInHipGraph) ||
            (submissions_.back().seconds > 0 && submissions_.back().seconds + seconds > secondsPerSubmission))
            submissions_.emplace_back();
        submissions_.back().calls.push_back(std::move(call));
        submissions_.back().seconds += seconds;
    }

    void addDispatch(Handle function, const kernels::Dispatch& dispatch, double seconds, Follows follows) {
        const auto threads = static_cast<unsigned>(dispatch.threads);
        const auto sharedBytes = static_cast<unsigned>(dispatch.source.launchSharedBytes);
        for (const kernels::Cut& cut : kernels::cutDispatch(dispatch.blocks, seconds, mostThreadsPerLaunch / threads)) {
            // The driver reads the whole struct, with the padding at its end.
            std::vector<std::byte> arguments = dispatch.arguments;
            arguments.resize(roundUp(std::ssize(arguments), sizeof(Address)));
            const auto firstBlock = static_cast<std::uint32_t>(cut.firstBlock);
            std::memcpy(arguments.data(), &firstBlock, sizeof firstBlock);
            const auto launch = [this, function, threads, sharedBytes, arguments,
                                 blocks = static_cast<unsigned>(cut.blocks)]() mutable {
                void* only = arguments.data();
                gpu_.check(gpu_.driver().launch(function, blocks, 1, 1, threads, 1, 1, sharedBytes, gpu_.stream(),
                                                &only, nullptr),
                           action_);
            };
            add({launch, std::exchange(follows, Follows::lastCommand)}, cut.seconds);
        }
    }

    Owned capture(const Submission& submission) const {
        const Driver& driver = gpu_.driver();

        gpu_.check(driver.beginCapture(gpu_.stream(), relaxedCapture), capturing);
        std::exception_ptr failure;
        try {
            Branches branches(gpu_);
            for (const Call& call : submission.calls) {
                branches.start(call.follows);
                call.enqueue();
            }
        } catch (...) {
            failure = std::current_exception();  // the stream is of no use until its capture has ended
        }
        Handle handle = nullptr;
        const int error = driver.endCapture(gpu_.stream(), &handle);
        const Owned graph = gpu_.own(handle, driver.destroyGraph);
        if (failure) std::rethrow_exception(failure);
        gpu_.check(error, capturing);
        gpu_.check(driver.instantiateGraph(&handle, graph.get(), 0), capturing);
        return gpu_.own(handle, driver.destroyExecutable);
    }

    const Gpu& gpu_;
    std::string action_;
    Owned start_;
    Owned end_;
    std::vector<Submission> submissions_;
};

}  // namespace

std::unique_ptr<Pass> recordPass(const Gpu& gpu, const Modules& modules, const std::vector<TimedCommand>& commands,
                                 std::string action) {
    return std::make_unique<RecordedPass>(gpu, modules, commands, std::move(action));
}

}  // namespace tensordyno::cuda_hip
