#pragma once

#include "engine/core/inventory.h"
#include "engine/core/result.h"

namespace tensordyno {

/// Whether every kernel that it had time for was right.
bool passedSelfTest(const Result& result);

/// "vulkan:0 in fp16: passed", and the like.
std::string selfTestHeadline(const Result& result);

/// Plain text that is safe to post: what `doctor` prints, each self-test's outcome, and the kernels that crashed.
std::string selfTestReport(Inventory inventory, const std::vector<Result>& results);

}  // namespace tensordyno
