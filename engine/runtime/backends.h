// Finds devices through the backend modules, so that one build starts on every machine, whatever drivers it has.
#pragma once

#include "engine/compile/device.h"

namespace tensordyno {

/// The folder of the modules: `backends`, beside the program.
std::filesystem::path backendDirectory();

/// Loads only that API, and adds what the host tells. Throws a UsageError if there is no such API.
Inventory surveyApi(const std::string& api);

/// Loads only that device's API. Throws a UsageError if there is no such device.
std::unique_ptr<Device> openDevice(const std::string& id, const std::filesystem::path& cacheDirectory);

}  // namespace tensordyno
