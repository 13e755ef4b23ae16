// One pass, written out for other engines to check: model.onnx, and folders of .npy files.
#pragma once

#include "engine/runtime/context.h"

namespace tensordyno {

/// By the plan that a benchmark would time, after the same checks. Throws a UsageError if it cannot write.
Result dumpFromDevice(const Context& context, const Test& test, const std::filesystem::path& directory);

/// By the float64 reference, with nothing folded or fused.
Result dumpFromReference(const Test& test, const std::filesystem::path& directory,
                         const std::function<void(const Event&)>& listener);

}  // namespace tensordyno
