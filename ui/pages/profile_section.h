#pragma once

#include "engine/core/run.h"

class QVBoxLayout;

namespace tensordyno {

/// Adds a profiled result's summary, charts and table.
void addProfileSection(QVBoxLayout* layout, const RunInfo& run, const Result& result);

}  // namespace tensordyno
