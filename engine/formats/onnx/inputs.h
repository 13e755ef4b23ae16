// What a file's inputs are taken to be, and the sizes that their symbolic axes get.
#pragma once

#include "engine/core/inventory.h"
#include "engine/formats/onnx/array.h"

namespace tensordyno::onnx_import {

struct InputSizes {
    Index batch = 1;
    Sizes size;
    std::vector<Dimension> named;
};

/// All but its title and its file. Throws std::invalid_argument for a dimension that it does not have.
ModelInfo infoOf(const FileModel& model, const std::vector<Dimension>& named);

/// Throws std::invalid_argument if the inputs would get another batch or size than these.
void requireHonoured(const FileModel& model, const InputSizes& sizes);

/// Whether an axis is taken for the batch by its place alone, and may hold several items.
bool hasDoubtfulBatch(const FileModel& model);

/// One for each input.
std::vector<Shape> inputShapes(const FileModel& model, const InputSizes& sizes);

/// Images are stored channels last. Whole numbers are zeros until a lookup gives them a range, or see
/// fillOtherIntegers.
Array addInput(Graph& graph, const FileModel& model, const FileInput& input, const Shape& shape);

/// Those that name no rows are masks of ones, or pixels.
void fillOtherIntegers(const Array& input);

}  // namespace tensordyno::onnx_import
