// What each kind of section computes. Faults are thrown as std::invalid_argument.
#pragma once

#include <span>

#include "engine/formats/darknet/cfg.h"
#include "engine/graph/net.h"

namespace tensordyno::darknet {

/// A section that is being built, and what came before it.
struct Layer {
    Net& net;
    const Section& section;
    Value input;
    std::span<const Value> earlierOutputs;
    std::span<const Section> earlierSections;
    double gain = 1;  ///< of its output, with the seeded weights
    std::vector<std::string>& notes;

    /// The layer that a value of this key names: from the start, or backwards if it is negative.
    Index numberOf(const std::string& key, Index reference) const;
    Value earlier(const std::string& key, Index reference) const { return earlierOutputs[numberOf(key, reference)]; }

    /// By the section's activation, which is linear unless it says otherwise.
    Value activated(Value x) const;
};

std::string nameOfLayer(Index number);

/// [batch, 1, 1, all of an image's values], channel after channel as Darknet stores them.
Value flattened(Value x);

/// Every so many rows and columns of a map, so as to give those of `like`.
Strides everyNth(const Shape& map, Index strideY, Index strideX, const Shape& like);

/// With the section's strides. The padding is that of both sides together.
Window windowOf(const Section& section, Index size, Index totalPadding, Index dilation = 1);

/// Slides the window. With antialiasing it moves by 1, and a blur takes its stride.
Value antialiased(const Layer& layer, const Window& window, const std::function<Value(const Window&)>& slide);

// weighted.cpp
Value convolutional(const Layer& layer);
Value connected(const Layer& layer);
Value locallyConnected(const Layer& layer);
Value normalisation(const Layer& layer);
Value implicit(const Layer& layer);

// maps.cpp
Value maximumPool(const Layer& layer);
Value localMean(const Layer& layer);
Value globalMean(const Layer& layer);
Value upsample(const Layer& layer);
Value crop(const Layer& layer);
Value reorg(const Layer& layer);
Value reorg3d(const Layer& layer);
Value dropOut(const Layer& layer);

// joins.cpp
Value route(const Layer& layer);
Value shortcut(const Layer& layer);
Value spatialAttention(const Layer& layer);
Value scaleChannels(const Layer& layer);

// heads.cpp
Value probabilities(const Layer& layer);
Value yolo(const Layer& layer);
Value gaussianYolo(const Layer& layer);
Value region(const Layer& layer);
Value detection(const Layer& layer);

}  // namespace tensordyno::darknet
