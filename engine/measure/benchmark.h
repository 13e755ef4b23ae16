#pragma once

#include "engine/measure/context.h"

namespace tensordyno {

/// Prepares, verifies and times one test. A failure of the test is its result; a test that makes no sense throws a
/// UsageError.
Result runBenchmark(const Context& context, const Test& test);

}  // namespace tensordyno
