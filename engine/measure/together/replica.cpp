#include "engine/measure/together/replica.h"

#include <fmt/format.h>
#include <omp.h>

#include <array>
#include <cmath>
#include <limits>

#include "engine/graph/fill.h"
#include "engine/graph/training.h"
#include "engine/measure/sampling.h"
#include "engine/runtime/trial.h"
#include "engine/verify/step_check.h"
#include "engine/verify/summary.h"

namespace tensordyno {
namespace {

/// A tensor's sums with random signs. Sketches add up as their tensors do, and lie about as far apart; so members can
/// compare all of their tensors by a few numbers, on another path than the one being checked.
struct Sketch {
    std::array<double, 8> sums{};
    double norm = 0;

    void add(const Sketch& other, double factor) {
        for (std::size_t index = 0; index < sums.size(); ++index) sums[index] += factor * other.sums[index];
        norm += other.norm;
    }

    /// Estimates the norm of the tensor that the sums stand for.
    double length() const {
        double squares = 0;
        for (const double sum : sums) squares += sum * sum;
        return std::sqrt(squares / static_cast<double>(sums.size()));
    }
};

constexpr double sketchError = 3;  // a factor that eight sums all but never exceed

Sketch sketchOf(const HostTensor& tensor) {
    std::vector<Sketch> parts(omp_get_max_threads());
    const Index channels = tensor.layout().channels();
    forEachSegment(tensor.layout().shape, [&](const Segment& segment) {
        std::array<double, longestSegment> scratch{};
        const double* values = tensor.read(segment, scratch.data());
        Sketch own;
        for (Index i = 0; i < segment.count; ++i) {
            const std::uint64_t signs = randomBits(0, segment.row * channels + segment.channel + i);
            for (std::size_t index = 0; index < own.sums.size(); ++index)
                own.sums[index] += values[i] * (2 * static_cast<double>(signs >> index & 1U) - 1);
        }
        parts[omp_get_thread_num()].add(own, 1);
    });
    Sketch whole{.norm = summarise(tensor).norm};
    for (const Sketch& part : parts) whole.add(part, 1);
    return whole;
}

std::vector<Output> gradientsOf(const Program& program) {
    std::vector<Output> gradients = program.graph.outputs;
    std::erase_if(gradients, [&](const Output& output) {
        return output.role != Role::gradient || program.tensors[program.tensorOf.at(output.node)].isUploaded();
    });
    return gradients;
}

}  // namespace

ReplicaPass::ReplicaPass(Executable& executable, Collectives& collectives, const Team& team)
    : collectives_(collectives), team_(team) {
    const Program& program = executable.program();
    std::size_t done = 0;
    for (std::size_t bucket = 0; bucket < program.buckets.size(); ++bucket) {
        const auto steps = executable.launches().first(program.buckets[bucket].stepsBefore).subspan(done);
        pieces_.push_back({steps.empty() ? nullptr : executable.device().record(steps),
                           executable.regionOf(executable.plan().buckets[bucket])});
        done += steps.size();
    }
    updates_ = executable.device().record(executable.launches().subspan(done));
    executable.setScalar(program.graph.findSource(replicaShareName).value(), 1.0 / team.size());
    executable.restoreStartingState();
}

std::optional<double> ReplicaPass::run() {
    double waitS = 0;
    const auto exchange = [&](const std::function<void()>& work) {
        const Stopwatch watch;
        team_.during(Doing::exchanging, work);
        waitS += watch.seconds();
    };
    for (const Piece& piece : pieces_) {
        if (piece.steps) piece.steps->run();
        exchange([&] { collectives_.sum(piece.bucket, piece.bucket); });
    }
    exchange([&] { collectives_.finish(); });
    updates_->run();
    waitsMs_.push_back(waitS * msPerSecond);
    return std::nullopt;
}

void requireSummedGradients(const Prepared& prepared, const Team& team) {
    const Program& program = prepared.executable->program();
    const std::vector<Output> gradients = gradientsOf(program);
    std::vector<Sketch> own;
    own.reserve(gradients.size());
    for (const Output& gradient : gradients) own.push_back(sketchOf(prepared.results.at(gradient.node)));
    const std::vector<Sketch> all = team.gather<Sketch>(own);
    team.inStep([&] {
        for (std::size_t index = 0; index < gradients.size(); ++index) {
            Sketch error{sketchOf(prepared.executable->download(gradients[index].node)).sums};
            for (int member = 0; member < team.size(); ++member) error.add(all[member * own.size() + index], -1);
            if (error.length() <= sketchError * toleranceOf(program.precision) * error.norm) continue;
            throw TestFailure(
                Status::invalid,
                fmt::format("the gradient of {} is not the sum of the members', by a relative error of {:.2g}",
                            gradients[index].name, error.length() / error.norm));
        }
    });
}

void requireSameWeights(const Executable& executable, const Team& team) {
    // Unlike devices round an update differently now and then, by the weight's last bit.
    constexpr double rounding = 4 * std::numeric_limits<float>::epsilon();
    const Graph& graph = executable.program().graph;
    const std::vector<Output> gradients = gradientsOf(executable.program());
    std::vector<Sketch> own;
    own.reserve(gradients.size());
    for (const Output& gradient : gradients)
        own.push_back(sketchOf(executable.download(*graph.findSource(gradient.name))));
    const std::vector<Sketch> all = team.gather<Sketch>(own);
    team.inStep([&] {
        for (std::size_t index = 0; index < gradients.size(); ++index) {
            Sketch error = own[index];
            error.add(all[index], -1);
            if (error.length() <= sketchError * rounding * own[index].norm) continue;
            throw TestFailure(
                Status::invalid,
                fmt::format("after training, {} differs from the first member's, by a relative error of {:.2g}",
                            gradients[index].name, error.length() / own[index].norm));
        }
    });
}

}  // namespace tensordyno
