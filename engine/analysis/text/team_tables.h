// The details of teams' results and of an acceptance, as tables for the terminal, the window and reports.
#pragma once

#include "engine/core/run.h"

namespace tensordyno {

struct TitledTable {
    std::string title;
    std::string alignment;                       ///< a letter for each column: 'l' for left, 'r' for right
    std::vector<std::vector<std::string>> rows;  ///< the first holds the headings
};

/// Those that it has figures for.
std::vector<TitledTable> teamTablesOf(const RunRecord& run);

}  // namespace tensordyno
