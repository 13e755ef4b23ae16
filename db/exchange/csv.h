#pragma once

#include <span>
#include <string>

#include "engine/results/run.h"

namespace tensordyno {

/// One line per result, as in RFC 4180: UTF-8, and the same bytes in every locale. What was not measured is empty.
std::string resultsCsv(std::span<const RunRecord> runs);

}  // namespace tensordyno
