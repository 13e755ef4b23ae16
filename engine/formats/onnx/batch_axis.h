// An axis is the batch only if its items never mix. Otherwise it is an image's height, say, or a sequence's time.
#pragma once

#include "engine/formats/onnx/file.h"

namespace tensordyno::onnx_import {

/// Sets `mixes` on the inputs' axes, from a trial conversion. It leaves them alone where the batch is not in doubt, or
/// the file does not convert with several items.
void findMixingAxes(FileModel& file);

}  // namespace tensordyno::onnx_import
