// Runs ONNX files on given inputs, which the command line cannot: onnx_cases DEVICE FOLDER...
// A folder has model.onnx, and N.input with the float64 values of each input. It gets N.npy for each output, or
// error.txt. With no arguments, it lists the operators.
#include <fmt/format.h>

#include <cstring>
#include <fstream>

#include "engine/formats/files.h"
#include "engine/formats/model_file.h"
#include "engine/formats/onnx/conversion.h"
#include "engine/formats/onnx/rewriting.h"
#include "engine/graph/evaluation.h"
#include "engine/graph/lower.h"
#include "engine/measure/prepare.h"
#include "tests/engine/devices.h"

namespace tensordyno::onnx_import {
namespace {

namespace fs = std::filesystem;

void feed(Graph& graph, const Array& input, const fs::path& file) {
    const SharedBytes contents = openFile(file);
    std::vector<double> stored(input.count());
    for (Index number = 0; number < input.count(); ++number)
        stored[input.placeOf(number)] = decode(Element::float64, contents.bytes, number);
    const Index channels = channelsOf(graph[input.value.id].shape);
    const auto given = [=](Index row, Index channel) { return stored[row * channels + channel]; };
    graph.setFill(input.value.id, {.below = graph[input.value.id].fill.below, .given = given});
}

/// The values of the graph's outputs, in their order.
std::vector<HostTensor> run(const Graph& graph, const std::string& device) {
    std::vector<HostTensor> outputs;
    const auto collect = [&](const Graph& lowered, const KnownValues& values) {
        for (const Output& output : lowered.outputs)
            outputs.push_back(values.at(output.node).convertedTo(values.at(output.node).layout()));
    };
    if (graph.outputs.empty()) return outputs;
    if (device == referenceDevice) {
        const Graph lowered = lower(graph);
        collect(lowered, evaluateGraph(lowered));
        return outputs;
    }
    testing::Bench bench(device == "cpu" ? testing::cpuDevice() : testing::softwareDevice());
    bench.context.tuningBudgetS = 0;
    Result result;
    const Prepared prepared = prepareGraph(bench.context, graph, result);
    collect(prepared.executable->program().graph, prepared.results);
    return outputs;
}

void runCase(const fs::path& folder, const std::string& device) {
    const FileModel file = readModel(folder / "model.onnx");
    requireSupported(file);
    Model model;
    model.graph.limits = limitsOfFiles;
    convert(model, file, {}, Mode::inference);
    for (int number = 0; const Port& input : model.ports->inputs) {
        if (!input.array.known) feed(model.graph, input.array, folder / fmt::format("{}.input", number));
        ++number;
    }
    const std::vector<HostTensor> values = run(model.graph, device);
    auto next = values.begin();
    for (int number = 0; const Port& output : model.ports->outputs) {
        std::ofstream stream(folder / fmt::format("{}.npy", number++), std::ios::binary);
        writeArray(stream, output.array, valuesOf(output.array, output.array.known ? nullptr : &*next++));
    }
}

}  // namespace
}  // namespace tensordyno::onnx_import

int main(int argc, char** argv) {
    using namespace tensordyno::onnx_import;
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    if (arguments.empty()) fmt::print("{}\n", fmt::join(supportedOperators(), " "));
    for (std::size_t index = 1; index < arguments.size(); ++index) {
        const fs::path folder = arguments[index];
        try {
            runCase(folder, arguments[0]);
        } catch (const std::exception& error) {
            std::ofstream(folder / "error.txt") << error.what();
        }
    }
    std::fflush(stdout);
    std::_Exit(0);
}
