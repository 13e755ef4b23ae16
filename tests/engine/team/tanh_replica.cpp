// One of two replicas that train a small tanh network by SGD. It prints how far its weight changes are from those that
// the CPU gets alone at twice the batch, and what the product's own checks say.
//
//   tanh_replica DEVICE all-reduce|none mpi
//   tanh_replica DEVICE all-reduce|none RANK NAME
#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <cmath>

#include "engine/graph/training.h"
#include "engine/measure/together/joining.h"
#include "engine/measure/together/replica.h"
#include "engine/runtime/backends.h"
#include "engine/system/library.h"
#include "engine/team/mpi_module.h"
#include "engine/team/shared_memory.h"
#include "engine/tune/tuning_cache.h"

namespace tensordyno {
namespace {

constexpr Index batch = 4;
constexpr int steps = 3;

using Changes = std::map<std::string, std::vector<double>>;

/// Its widths are odd, so that GPUs pad their rows and the CPU does not.
Graph tanhNetwork(Index rows, Replica replica) {
    constexpr Index features = 11;
    constexpr Index classes = 5;
    Graph graph;
    graph.replica = replica;
    graph.scope.layer = "input";
    Value x = source(graph, Op::input, "x", {rows, 1, 1, features}, {.deviation = 1});
    for (const Index width : {Index{19}, Index{16}, classes}) {
        const std::string name = graph.scope.layer = fmt::format("dense{}", width);
        const Value weights =
            source(graph, Op::parameter, name + ".weights", {width, 1, 1, x.channels()}, {.deviation = 0.3});
        x = conv(x, weights, {}) + source(graph, Op::parameter, name + ".bias", {width}, {.deviation = 0.1});
        if (width != classes) x = tanh(x);
    }
    graph.outputs.push_back({Role::prediction, "logits", x.id});
    const Value labels = source(graph, Op::input, "labels", x.shape(), {.oneHot = true});
    addTraining(softmaxCrossEntropy(x, labels), {.rate = 0.1});
    return graph;
}

Changes changesOf(const Executable& executable) {
    Changes changes;
    for (const auto& [node, before] : executable.startingState()) {
        const HostTensor after = executable.download(node);
        std::vector<double>& change = changes[executable.program().graph[node].name];
        for (Index row = 0; row < before.layout().rows(); ++row) {
            for (Index channel = 0; channel < before.layout().channels(); ++channel)
                change.push_back(after.at(row, channel) - before.at(row, channel));
        }
    }
    return changes;
}

/// Of the worst tensor.
double relativeError(const Changes& changes, const Changes& expected) {
    double worst = 0;
    for (const auto& [name, right] : expected) {
        double error = 0;
        double norm = 0;
        for (std::size_t index = 0; index < right.size(); ++index) {
            error = std::hypot(error, changes.at(name).at(index) - right[index]);
            norm = std::hypot(norm, right[index]);
        }
        if (!(error / norm <= worst)) worst = error / norm;
        if (std::isnan(worst)) break;
    }
    return worst;
}

struct Trainer {
    Trainer(const std::string& id, const Graph& graph)
        : device(openDevice(id, {})),
          cache({}, device->info()),
          context{.device = *device, .cache = cache, .tuningBudgetS = 0} {
        result.work.mode = Mode::training;
        prepared = prepareGraph(context, graph, result);
    }

    std::unique_ptr<Device> device;
    TuningCache cache;
    Context context;
    Result result;
    Prepared prepared;
};

Changes trainAlone() {
    const Trainer alone("cpu:0", tanhNetwork(2 * batch, {}));
    alone.prepared.executable->restoreStartingState();
    for (int step = 0; step < steps; ++step) alone.prepared.pass->run();
    return changesOf(*alone.prepared.executable);
}

class NoCollectives final : public Collectives {
public:
    void sum(const Region& /*from*/, const Region& /*to*/) override {}
    void send(const Region& /*region*/, int /*peer*/) override {}
    void receive(const Region& /*region*/, int /*peer*/) override {}
    void finish() override {}
};

bool passes(const std::function<void()>& check) {
    try {
        check();
        return true;
    } catch (const TestFailure&) {
        return false;
    }
}

void trainAsReplica(const std::string& id, bool sums, HostChannel& channel) {
    std::atomic<Doing> doing;
    const Team team(channel, doing);
    Trainer own(id, tanhNetwork(batch, {channel.rank(), true}));
    Executable& executable = *own.prepared.executable;
    const TeamPlan plan{.members = {{.device = id}, {.device = id}}};
    const std::unique_ptr<Collectives> collectives =
        sums ? openCollectives({own.context, team, plan}, Pace::beside, own.result) : std::make_unique<NoCollectives>();
    ReplicaPass pass(executable, *collectives, team);
    // So that without the sums it is plain SGD on its own data, which fails only if the two have different data.
    if (!sums) executable.setScalar(executable.program().graph.findSource(replicaShareName).value(), 1);

    pass.run();
    const bool areSummed = passes([&] { requireSummedGradients(own.prepared, team); });
    for (int step = 1; step < steps; ++step) pass.run();
    const Changes expected = trainAlone();
    const nlohmann::json report{{"error", relativeError(changesOf(executable), expected)},
                                {"tensors", expected.size()},
                                {"buckets", executable.program().buckets.size()},
                                {"transport", own.result.transport.value_or("")},
                                {"gradients_pass", areSummed},
                                {"weights_pass", passes([&] { requireSameWeights(executable, team); })}};
    fmt::print("{}\n", report.dump());
}

void run(const std::vector<std::string>& words) {
    const bool sums = words.at(1) == "all-reduce";
    if (words.at(2) != "mpi") {
        trainAsReplica(words[0], sums, *joinThroughSharedMemory(words.at(3), std::stoi(words[2]), 2));
        return;
    }
    MpiEntry start = nullptr;
    Library(backendDirectory() / "mpi.so").bind(start, mpiEntryName);
    MpiRank& mpi = *start();
    trainAsReplica(words[0], sums, mpi.channel());
    mpi.finish();
}

}  // namespace
}  // namespace tensordyno

int main(int argc, char** argv) {
    try {
        tensordyno::run({argv + 1, argv + argc});
        return 0;
    } catch (const std::exception& error) {
        std::fputs(error.what(), stderr);
        return 1;
    }
}
