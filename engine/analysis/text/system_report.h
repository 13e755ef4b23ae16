// What `doctor` prints and the System page shows.
#pragma once

#include <string>
#include <vector>

#include "engine/core/inventory.h"

namespace tensordyno {

struct SystemSection {
    std::string heading;
    std::vector<std::string> lines;
    std::vector<Problem> problems;  ///< those that matter
};

/// The host, and then each API.
std::vector<SystemSection> systemSections(const Inventory& inventory);

/// The same as lines of plain text.
std::vector<std::string> systemReport(const Inventory& inventory);

}  // namespace tensordyno
