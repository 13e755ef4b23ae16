// One result in one line, as the benchmark whose method measured it would print it.
#pragma once

#include <string>

#include "engine/core/result.h"

namespace tensordyno {

/// "1.1 - inference | batch=50, size=224x224: 56.2 ± 7.3 ms"
std::string aiBenchmarkLine(const Result& result);

/// "images/sec: 95.8 +/- 0.0 (jitter = 0.4)", by tf_cnn_benchmarks' method; by the others, "95.8 images/s".
/// A result with no speed gives its status.
std::string speedLine(const Result& result);

}  // namespace tensordyno
