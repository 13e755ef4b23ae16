#include "engine/runtime/transfers.h"

#include "engine/graph/training.h"

namespace tensordyno {
namespace {

constexpr Index elementsWorthThreads = Index{1} << 16;

/// This is timed, and HostTensor's own conversion spends more on an image's rows of three than on their values.
void narrow(const HostTensor& given, HostTensor& converted) {
    const Layout& layout = converted.layout();
    const Index rows = layout.rows();
    const Index channels = layout.channels();
    const Index pitch = layout.pitch;
    const bool isFloat = layout.type == DataType::float32;
    const auto* values = reinterpret_cast<const double*>(given.bytes().data());
    auto* floats = reinterpret_cast<float*>(converted.bytes().data());
#pragma omp parallel for if (rows * channels > elementsWorthThreads)
    for (Index row = 0; row < rows; ++row) {
        if (isFloat) {
            for (Index channel = 0; channel < channels; ++channel)
                floats[row * pitch + channel] = static_cast<float>(values[row * channels + channel]);
        } else {
            converted.write({row, 0, channels}, values + row * channels);
        }
    }
}

}  // namespace

Transfers::Transfers(const Executable& executable, Mode mode) : device_(executable.device()) {
    const Program& program = executable.program();
    for (TensorId id = 0; id < program.tensors.size(); ++id) {
        const NodeId node = program.tensors[id].node;
        const Layout& layout = program.tensors[id].layout;
        if (program.graph[node].op != Op::input || isSetting(program.graph[node].name)) continue;
        inputs_.push_back({executable.regionOf(node),
                           program.startingValue(id).convertedTo(Layout::dense(DataType::float64, layout.shape)),
                           HostTensor::zeros(layout)});
    }
    for (const Output& output : program.graph.outputs) {
        if (mode == Mode::inference && output.role == Role::prediction)
            answers_.push_back({executable.regionOf(output.node), executable.download(output.node)});
    }
    convert();
}

void Transfers::convert() {
    for (Input& input : inputs_) narrow(input.given, input.converted);
}

void Transfers::upload() {
    for (Input& input : inputs_) device_.upload(input.region, input.converted.bytes());
}

void Transfers::download() {
    for (Answer& answer : answers_) device_.download(answer.region, answer.values.bytes());
}

}  // namespace tensordyno
