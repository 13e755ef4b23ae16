// The sizes that a file's open axes get, and the values that its inputs hold.
#pragma once

#include "engine/core/inventory.h"
#include "engine/formats/onnx/array.h"

namespace tensordyno::onnx_import {

struct InputSizes {
    Index batch = 1;
    Sizes size;
};

/// All but its title and its file.
ModelInfo infoOf(const FileModel& model);

/// Throws std::invalid_argument if the inputs would get another batch or size than these.
void requireHonoured(const FileModel& model, const InputSizes& sizes);

// One for each input.
std::vector<Shape> inputShapes(const FileModel& model, const InputSizes& sizes);
std::vector<InputInfo> inputInfosOf(const FileModel& model, const InputSizes& sizes);

/// "x [batch, 3, ?, ?]"
std::string describe(const FileInput& input);

/// Whether it holds a few whole numbers, such as a flag or a sampling rate. Values that are given for it are constants,
/// so that branches and shapes may follow from them.
bool isSwitch(const FileModel& model, const FileInput& input);

/// Images are stored channels last.
Array addInput(Graph& graph, const FileModel& model, const FileInput& input, const Shape& shape);

/// Fills in its values, once lookups have given it a range. Whole numbers that name no rows are ones, or pixels.
void finishInput(const FileInput& input, const Array& array);

}  // namespace tensordyno::onnx_import
