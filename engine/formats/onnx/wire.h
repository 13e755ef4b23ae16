// Protobuf's parser would copy every weight. This walks the fields that lead to large ones, and leaves the rest to it.
#pragma once

#include "engine/formats/onnx/proto.h"

namespace tensordyno::onnx_import {

/// The raw data of the main graph's large tensors stay in the file, which has less than 2 GiB. False if it is damaged.
bool parseAroundWeights(const SharedBytes& file, onnx::ModelProto& model, MappedValues& values);

}  // namespace tensordyno::onnx_import
