#pragma once

#include "engine/backends/vulkan/adapter.h"

namespace tensordyno::vulkan {

/// The adapter's instance must outlive the device.
std::unique_ptr<Device> openAdapter(const Adapter& adapter, const std::filesystem::path& cacheDirectory);

}  // namespace tensordyno::vulkan
