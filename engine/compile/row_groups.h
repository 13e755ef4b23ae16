#pragma once

#include "engine/compile/fusion.h"

namespace tensordyno {

/// Joins each reduction over channels with the neighbouring groups that work on the same rows. A softmax or a layer
/// norm then crosses memory once. `lastReader` has the last group that reads each stored node, or a larger number.
Fusion joinRowGroups(const Graph& graph, Fusion fusion, const std::map<NodeId, std::size_t>& lastReader);

}  // namespace tensordyno
