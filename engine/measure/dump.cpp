#include "engine/measure/dump.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/compile/types.h"
#include "engine/formats/dump_folder.h"
#include "engine/formats/npy.h"
#include "engine/formats/onnx/export/export.h"
#include "engine/formats/onnx/rewriting.h"
#include "engine/graph/attention_operators.h"
#include "engine/graph/evaluation.h"
#include "engine/graph/lower.h"
#include "engine/graph/routines.h"
#include "engine/graph/training.h"
#include "engine/measure/language_dump.h"
#include "engine/measure/prepare.h"
#include "engine/models/zoo.h"
#include "engine/system/files.h"
#include "engine/system/platform.h"
#include "engine/verify/checked_pass.h"

namespace tensordyno {
namespace {

namespace fs = std::filesystem;

HostTensor dividedBy(const HostTensor& tensor, double divisor) {
    HostTensor result(Layout::dense(widenedForExport(tensor.layout().type), tensor.layout().shape));
    forEachSegment(tensor.layout().shape, [&](const Segment& segment) {
        std::array<double, longestSegment> scratch{};
        const double* values = tensor.read(segment, scratch.data());
        std::transform(values, values + segment.count, scratch.begin(), [&](double value) { return value / divisor; });
        result.write(segment, scratch.data());
    });
    return result;
}

void saveArray(const fs::path& folder, const OnnxTensor& tensor, const HostTensor& value) {
    replaceFile(folder / (tensor.name + ".npy"), [&](std::ostream& stream) {
        const HostTensor arranged = arrange(value, tensor.layout);
        tensor.isInteger ? writeIntegerNpy(stream, arranged) : writeNpy(stream, arranged);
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

/// `lowered` lists the same outputs as the model does, and the results belong to its nodes.
struct PassResults {
    const Graph& lowered;
    const KnownValues& values;
    double lossScale = 1;

    const HostTensor& ofOutput(std::size_t index) const { return values.at(lowered.outputs[index].node); }
};

void writeExported(const Graph& model, Index batch, const PassResults& results, const fs::path& directory) {
    const OnnxBuilder exported = exportOnnx(model);
    const auto save = [&](std::string_view folder, NodeId node, const HostTensor& value) {
        saveArray(directory / folder, exported.tensors().at(node), value);
    };
    replaceFile(directory / "model.onnx", [&](std::ostream& stream) { writeOnnx(stream, exported.file(), batch); });
    for (const NodeId input : exported.inputs()) save("inputs", input, inputValue(model, input));
    writeTargets(model, exported, directory / "targets");
    for (std::size_t index = 0; index < model.outputs.size(); ++index) {
        const auto& [role, name, node] = model.outputs[index];
        const HostTensor& value = results.ofOutput(index);
        if (role == Role::prediction) save("outputs", node, value);
        if (role == Role::gradient) save("gradients", model.findSource(name).value(), value);
        if (role == Role::predictionGradient) {
            save("output_gradients", std::ranges::find(model.outputs, name, &Output::name)->node,
                 dividedBy(value, results.lossScale));
        }
    }
}

/// For a user's ONNX file, whose own tensors are written.
void writeImported(const Model& model, const ModelFile& file, const PassResults& results, const fs::path& directory) {
    using namespace onnx_import;
    const Ports& ports = *model.ports;
    const Graph& graph = model.graph;
    const std::map<std::string, std::string> names = safeNamesOf(ports);
    const auto save = [&](std::string_view folder, const std::string& name, const Array& array,
                          const HostTensor* node) {
        replaceFile(directory / folder / (names.at(name) + ".npy"),
                    [&](std::ostream& stream) { writeArray(stream, array, valuesOf(array, node)); });
    };
    const auto saveInput = [&](const std::string& name, const Array& array) {
        const auto value = array.known ? std::nullopt : std::optional(inputValue(graph, array.value.id));
        save("inputs", name, array, value ? &*value : nullptr);
    };
    replaceFile(directory / "model.onnx",
                [&](std::ostream& stream) { writeAsRun(stream, pathFromUtf8(file.path), ports); });
    for (const Port& input : ports.inputs) saveInput(input.name, input.array);
    for (const Port& mask : ports.masks) saveInput(maskNameOf(mask), mask.array);
    for (const Port& output : ports.outputs) {
        if (output.array.known) save("outputs", output.name, output.array, nullptr);
    }
    for (std::size_t index = 0; index < graph.outputs.size(); ++index) {
        const auto& [role, name, node] = graph.outputs[index];
        if (role == Role::loss) continue;
        const NodeId subject = role == Role::gradient ? graph.findSource(name).value()
                                                      : std::ranges::find(graph.outputs, name, &Output::name)->node;
        const HostTensor value =
            dividedBy(results.ofOutput(index), role == Role::predictionGradient ? results.lossScale : 1);
        const char* folder = role == Role::gradient     ? "gradients"
                             : role == Role::prediction ? "outputs"
                                                        : "output_gradients";
        for (const Port& port : role == Role::gradient ? ports.weights : ports.outputs) {
            if (!port.array.known && port.array.value.id == subject) save(folder, port.name, port.array, &value);
        }
    }
}

void writeFiles(const Model& model, const Test& test, const PassResults& results, const DumpFolder& folder) {
    if (model.ports) {
        writeImported(model, *test.file, results, folder.draft());
    } else {
        writeExported(spellAttention(unrolled(model.graph)), test.batch, results, folder.draft());
    }
    folder.commit();
}

/// Makes the folder first, so that a bad one is refused before the work is done.
Result dumpInto(const fs::path& directory, const Test& test, const std::string& device,
                const std::function<void(const DumpFolder&, Result&)>& work) {
    try {
        for (const char* name : {"model.onnx", "model.gguf"}) {
            if (std::error_code missing;
                test.file && fs::equivalent(pathFromUtf8(test.file->path), directory / name, missing))
                throw UsageError("the dump would replace the model itself; choose another folder");
        }
        const DumpFolder folder(directory);
        return reportFailures(test, device, [&](Result& result) { work(folder, result); });
    } catch (const fs::filesystem_error& error) {
        const std::u8string path = error.path1().u8string();
        throw UsageError(
            fmt::format("cannot write '{}': {}", std::string(path.begin(), path.end()), error.code().message()));
    }
}

}  // namespace

Result dumpFromDevice(const Context& context, const Test& test, const fs::path& directory) {
    return dumpInto(directory, test, context.device.info().id, [&](const DumpFolder& folder, Result& result) {
        if (test.language) {
            dumpLanguageModel(context, test, folder.draft(), result);
            folder.commit();
            return;
        }
        const Prepared prepared = prepareTest(context, test, result);
        Test settled = test;
        settled.batch = result.work.batch;
        const KnownValues results = downloadResults(*prepared.executable);
        const Model model = buildModel(settled);
        if (needsQuantising(model.graph, test.precision))
            result.notes.push_back(fmt::format(
                "The outputs are those of {}, but model.onnx is the model in floating point.", nameOf(test.precision)));
        writeFiles(model, settled, {prepared.executable->program().graph, results, result.lossScale.value_or(1)},
                   folder);
    });
}

Result dumpFromReference(const Test& test, const fs::path& directory,
                         const std::function<void(const Event&)>& listener) {
    return dumpInto(directory, test, std::string(referenceDevice), [&](const DumpFolder& folder, Result& result) {
        const Model model = buildModel(test);
        if (needsQuantising(model.graph, test.precision))
            throw UsageError(
                fmt::format("the reference computes in float64, and does not quantise; choose a device for {}",
                            nameOf(test.precision)));
        const Graph lowered = lower(unrolled(model.graph));
        result.work.size = model.size;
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
        writeFiles(model, test, {lowered, results}, folder);
    });
}

}  // namespace tensordyno
