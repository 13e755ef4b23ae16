#pragma once

#include "engine/measure/prepare.h"

namespace tensordyno {

/// Prepares, verifies and times one test. A failure of the test is its result; a test that makes no sense throws a
/// UsageError.
Result runBenchmark(const Context& context, const Test& test);

/// The part after the preparation, for a pass that has run once from the starting state. Throws TestFailure.
void timeModel(const Context& context, const Prepared& prepared, const PassRule& rule, Result& result);

}  // namespace tensordyno
