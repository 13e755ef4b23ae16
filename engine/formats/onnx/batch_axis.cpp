#include "engine/formats/onnx/batch_axis.h"

#include <algorithm>

#include "engine/formats/model_file.h"
#include "engine/formats/onnx/axes.h"
#include "engine/formats/onnx/conversion.h"
#include "engine/graph/dependence.h"

namespace tensordyno::onnx_import {
namespace {

bool mixesAlong(const Stride& axis, NodeId input, const std::vector<Sources>& samples) {
    const auto differ = [&](Index first, Index second) {
        return first / axis.step % axis.extent != second / axis.step % axis.extent;
    };
    return std::ranges::any_of(samples, [&](const Sources& sources) {
        const auto found = sources.find(input);
        return found != sources.end() && std::ranges::adjacent_find(found->second, differ) != found->second.end();
    });
}

void markAxes(FileModel& file, const Model& model) {
    // A file that was exported for training takes statistics over its batch, which is one all the same.
    if (!model.ports->usesBatchMoments.empty()) return;
    const std::vector<Sources> samples = sampleDependence(model.graph);
    for (std::size_t index = 0; index < file.inputs.size(); ++index) {
        const Array& array = model.ports->inputs[index].array;
        const auto byAxis = stridesByAxis(array, array.shape);
        for (std::size_t axis = 0; byAxis && !array.known && axis < array.rank(); ++axis) {
            file.inputs[index].axes[axis].mixes = std::ranges::any_of(
                (*byAxis)[axis], [&](const Stride& stride) { return mixesAlong(stride, array.value.id, samples); });
        }
    }
}

}  // namespace

void findMixingAxes(FileModel& file) {
    const ModelInfo guess = infoOf(file);
    if (!hasDoubtfulBatch(file)) return;
    // The second is for an open axis that is really an image's side, and too short at the first.
    for (const Index items : {3, 224}) {
        Model model;
        model.graph.limits = limitsOfFiles;
        try {
            convert(model, file, {items, guess.size}, Mode::inference);
        } catch (const std::logic_error&) {
            if (guess.hasFixedBatch) return;
            continue;
        }
        markAxes(file, model);
        return;
    }
}

}  // namespace tensordyno::onnx_import
