// What the axes of a file's inputs are taken to mean.
#pragma once

#include "engine/formats/onnx/file.h"

namespace tensordyno::onnx_import {

/// A decoder with a cache takes some new `tokens`. The cache has a `length`, and the mask the `total` of both. A `sum`
/// is named after its parts, as in "past + 1".
enum class Meaning : std::uint8_t { batch, channels, height, width, length, tokens, total, sum, other };

std::vector<Meaning> meaningsOf(const FileModel& model, const FileInput& input);

struct MeantAxis {
    const FileAxis& axis;
    Meaning meaning;
    std::optional<Index> size;  ///< the file's or the user's
    std::size_t input;
    std::size_t rank;  ///< of that input
};

/// Of all inputs, in order. A symbol means what it does where it first appears.
std::vector<MeantAxis> meantAxes(const FileModel& model);

/// The terms between its plus signs.
std::vector<std::string> termsOf(const std::string& symbol);

/// Whether it holds a decoder's keys or values, by Hugging Face's and ONNX Runtime's names.
bool isCache(const FileInput& input);

/// Whether it has the shape of a recurrent layer's state, with a batch that is not named.
bool mayBeState(const FileModel& model, const FileInput& input);

/// Whether an axis is taken for the batch by its place alone, and may hold several items.
bool hasDoubtfulBatch(const FileModel& model);

}  // namespace tensordyno::onnx_import
