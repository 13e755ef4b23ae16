// What surrounds a network: its inputs, its outputs and its loss.
#pragma once

#include "engine/graph/model.h"
#include "engine/graph/net.h"

namespace tensordyno {

/// Adds a model's inputs, layers and outputs, and returns its loss.
using Task = std::function<Value(Net&, const Batch&)>;

using ImageNetwork = Value (*)(Net&, Value images);

/// What AI Benchmark's variant of a classifier gives.
enum class Ending : std::uint8_t { logits, softmax };

/// For a network from normalised images to logits.
Task classification(ImageNetwork network, Ending ending = Ending::logits);

/// For a network from pixels, which run from 0 to 255, to another picture.
Task pictureToPicture(ImageNetwork network);

inline constexpr double whitePixel = 255;
inline constexpr double pixelDeviation = 73.6;

/// A layer that maps pixels to the range from `low` to 1.
Value scalePixels(Net& net, Value pixels, double low);

/// What follows is part of the loss.
void beginLoss(Net& net);

/// Against the one-hot input "labels".
Value classifierLoss(Net& net, Value logits);

/// AI Benchmark's variant sums it. Otherwise it is the mean, in units of `range`, which any optimizer can descend.
Value squaredError(Net& net, Value output, const std::string& targetName, const Fill& target, double range);

/// Has a row for each number.
Value oneHot(Value numbers, Shape shape);

}  // namespace tensordyno
