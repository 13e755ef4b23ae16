#pragma once

#include <string>
#include <vector>

#include "db/files.h"
#include "engine/planning/selection.h"

namespace tensordyno {

/// What --device asks for.
class DeviceChoice {
public:
    /// Surveys the machine. Throws a UsageError if it lacks one of the devices.
    DeviceChoice(Locations locations, std::vector<std::string> names);

    /// As they are before `settle`, which changes routes but not hardware.
    [[nodiscard]] DeviceSelection selection() const { return selectDevices(names_, inventory_); }
    [[nodiscard]] std::vector<std::string> ids() const { return selection().ids; }
    [[nodiscard]] const Inventory& inventory() const { return inventory_; }

    /// Probes where a GPU's API was left open, and tells the user on standard error what will run, what will not, and
    /// why.
    void settle(const Job& job);

private:
    void chooseRoutes(const Job& job);
    void announceDefaults() const;

    Locations locations_;
    std::vector<std::string> names_;
    Inventory inventory_;
};

}  // namespace tensordyno
