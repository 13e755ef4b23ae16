#pragma once

#include "engine/measure/prepare.h"

namespace tensordyno {

/// Prepares, verifies and times one test. A failure of the test is its result; a test that makes no sense throws a
/// UsageError.
Result runBenchmark(const Context& context, const Test& test);

/// Without allocating anything.
Fit fitOfBenchmark(const Context& context, const Test& test);

}  // namespace tensordyno
