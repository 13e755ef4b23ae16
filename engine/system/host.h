// What a Linux host tells of its GPUs, and no driver can: a driver that finds nothing does not know why.
#pragma once

#include <filesystem>
#include <string>

#include "engine/results/inventory.h"

namespace tensordyno {

/// Names the folder that holds `sys`, `proc` and `dev`, if that is not `/`.
inline constexpr const char* hostRootVariable = "TENSORDYNO_HOST_ROOT";

std::filesystem::path hostRoot();

/// Adds to one API's survey the cards on the PCI bus, and what keeps that API from them, which takes the place of its
/// driver's guess. It adds nothing where `root` has none of those folders.
void addHostFindings(const std::filesystem::path& root, const std::string& api, Inventory& survey);

}  // namespace tensordyno
