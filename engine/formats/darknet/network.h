#pragma once

#include "engine/formats/darknet/cfg.h"
#include "engine/graph/model.h"
#include "engine/graph/net.h"

namespace tensordyno::darknet {

/// Names all the sections, activations and settings that we lack at once, by throwing std::invalid_argument.
void requireSupported(const std::vector<Section>& sections);

/// The batch of one pass, and the size, that [net] gives.
Batch batchOf(const std::vector<Section>& sections);

/// With seeded weights, and a line in the table for each section. Returns its detecting layers, or else the last.
std::vector<Value> buildNetwork(Net& net, const std::vector<Section>& sections, const Batch& batch,
                                std::vector<std::string>& notes);

}  // namespace tensordyno::darknet
