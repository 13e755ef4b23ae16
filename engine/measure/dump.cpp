#include "engine/measure/dump.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "engine/graph/lower.h"
#include "engine/graph/training.h"
#include "engine/measure/checked_pass.h"
#include "engine/measure/prepare.h"
#include "engine/system/files.h"
#include "engine/system/platform.h"
#include "engine/zoo/formats/npy.h"
#include "engine/zoo/formats/onnx_export.h"
#include "engine/zoo/zoo.h"

namespace tensordyno {
namespace {

namespace fs = std::filesystem;

HostTensor dividedBy(const HostTensor& tensor, double divisor) {
    HostTensor result(Layout::dense(std::max(tensor.layout().type, DataType::float32), tensor.layout().shape));
    forEachRun(tensor.layout().shape, [&](const Run& run) {
        std::array<double, longestRun> scratch{};
        const double* values = tensor.read(run, scratch.data());
        std::transform(values, values + run.count, scratch.begin(), [&](double value) { return value / divisor; });
        result.write(run, scratch.data());
    });
    return result;
}

void saveArray(const fs::path& folder, const OnnxTensor& tensor, const HostTensor& value) {
    replaceFile(folder / (tensor.name + ".npy"), [&](std::ostream& stream) {
        (tensor.isInteger ? writeIntegerNpy : writeNpy)(stream, arrange(value, tensor.layout));
    });
}

/// In the first pass, for one of the file's inputs or one of the loss's.
HostTensor inputValue(const Graph& model, NodeId id) {
    const Layout layout = Layout::dense(DataType::float32, model[id].shape);
    if (model[id].op != Op::stopGradient) return startingValue(model, id, layout);
    Graph part = model;
    part.outputs = {{.node = id}};
    part.updates.clear();
    part = lower(part);
    return evaluateGraph(part).at(part.outputs[0].node).convertedTo(layout);
}

/// The inputs that only the loss reads. One that has a prediction's shape is laid out like it.
void writeTargets(const Graph& model, const OnnxBuilder& exported, const fs::path& folder) {
    const std::vector<bool> live = model.liveNodes();
    for (NodeId id = 0; id < model.size(); ++id) {
        const Node& node = model[id];
        if (!live[id] || node.op != Op::input || node.name == lossScaleName || exported.tensors().contains(id))
            continue;
        OnnxTensor tensor{node.name, {node.shape}, node.fill.below > 0};
        for (const Output& output : model.outputs) {
            if (output.role == Role::prediction && model[output.node].shape == node.shape)
                tensor.layout = exported.tensors().at(output.node).layout;
        }
        saveArray(folder, tensor, inputValue(model, id));
    }
}

/// `model` and `lowered` list the same outputs; the results belong to the nodes of `lowered`.
void writeFiles(const Graph& model, const Graph& lowered, const KnownValues& results, double lossScale,
                const fs::path& directory) {
    const OnnxBuilder exported = exportOnnx(model);
    const auto save = [&](std::string_view folder, NodeId node, const HostTensor& value) {
        saveArray(directory / folder, exported.tensors().at(node), value);
    };
    replaceFile(directory / "model.onnx", [&](std::ostream& stream) { writeOnnx(stream, exported.file()); });
    for (const NodeId input : exported.inputs()) save("inputs", input, inputValue(model, input));
    writeTargets(model, exported, directory / "targets");
    for (std::size_t index = 0; index < model.outputs.size(); ++index) {
        const auto& [role, name, node] = model.outputs[index];
        const HostTensor& value = results.at(lowered.outputs[index].node);
        if (role == Role::prediction) save("outputs", node, value);
        if (role == Role::gradient) save("gradients", model.findSource(name).value(), value);
        if (role == Role::predictionGradient) {
            save("output_gradients", std::ranges::find(model.outputs, name, &Output::name)->node,
                 dividedBy(value, lossScale));
        }
    }
}

/// Files left by an earlier dump of another model or mode would pass for part of this one.
void removeEarlierDump(const fs::path& directory) {
    if (!fs::exists(directory / "model.onnx")) return;
    for (const char* folder : {"inputs", "targets", "outputs", "output_gradients", "gradients"}) {
        std::error_code missing;
        for (const fs::path& file : std::set<fs::path>(fs::directory_iterator(directory / folder, missing), {})) {
            if (file.extension() == ".npy") fs::remove(file);
        }
    }
}

/// Makes the folder first, so that a bad one is refused before the work is done.
Result dumpInto(const fs::path& directory, const Test& test, const std::string& device,
                const std::function<void(Result&)>& work) {
    try {
        fs::create_directories(directory);
        if (std::ifstream model(directory / "model.onnx", std::ios::binary); model && !isOwnOnnx(model)) {
            throw UsageError("that folder holds another program's model.onnx; choose another folder");
        }
        return reportFailures(test, device, work);
    } catch (const fs::filesystem_error& error) {
        const std::u8string path = error.path1().u8string();
        throw UsageError(
            fmt::format("cannot write '{}': {}", std::string(path.begin(), path.end()), error.code().message()));
    }
}

}  // namespace

Result dumpFromDevice(const Context& context, const Test& test, const fs::path& directory) {
    return dumpInto(directory, test, context.device.info().id, [&](Result& result) {
        const Prepared prepared = prepareTest(context, test, result);
        Test settled = test;
        settled.batch = result.batch;
        removeEarlierDump(directory);
        writeFiles(buildModel(settled).graph, prepared.executable->program().graph,
                   downloadResults(*prepared.executable), result.lossScale.value_or(1), directory);
    });
}

Result dumpFromReference(const Test& test, const fs::path& directory,
                         const std::function<void(const Event&)>& listener) {
    return dumpInto(directory, test, std::string(referenceDevice), [&](Result& result) {
        const Model model = buildModel(test);
        const Graph lowered = lower(model.graph);
        result.size = model.size;
        result.flops = 2 * lowered.totalMacs();
        result.memoryBytes = evaluationBytes(lowered);
        if (*result.memoryBytes > hostMemoryBudget()) {
            throw TestFailure(Status::outOfMemory,
                              fmt::format("Needs {} of memory, and {} is available. Try a smaller batch or size.",
                                          formatBytes(*result.memoryBytes), formatBytes(hostMemoryBudget())));
        }
        constexpr double slowestFlops = 1e8;
        const double patienceS = defaultPatienceS + static_cast<double>(*result.flops) / slowestFlops;
        const KnownValues results = evaluateGraph(
            lowered, {}, [&](double fraction) { listener(Progress{Phase::checking, fraction, patienceS}); });
        removeEarlierDump(directory);
        writeFiles(model.graph, lowered, results, 1, directory);
    });
}

}  // namespace tensordyno
