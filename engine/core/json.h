// The JSON form of the plain values. Field names are a public interface: add freely, rename nothing.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include "engine/core/protocol.h"

namespace tensordyno {

using Json = nlohmann::ordered_json;

// Defined for every struct of inventory.h, result.h, test.h and protocol.h, and for RunInfo.
// A missing field keeps its default.
template <class T>
Json toJson(const T& value);
template <class T>
T fromJson(const Json& json);

/// Replaces bytes that are not UTF-8, so that an oddly named driver cannot lose a result.
std::string jsonText(const Json& json, int indent = -1);

}  // namespace tensordyno
