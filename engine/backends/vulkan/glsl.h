#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include "engine/core/names.h"

namespace tensordyno::vulkan {

/// Compiles a compute shader to SPIR-V, or finds it in the cache, where a damaged entry counts as missing. Any thread
/// may call it. Throws std::logic_error with the compiler's messages.
std::vector<std::uint32_t> compileGlsl(const std::string& text, const std::filesystem::path& cacheDirectory,
                                       bool optimises = false);

/// If the shader asks for halves to be rounded to nearest, it then asks the same for these widths, which GLSL cannot.
std::vector<std::uint32_t> roundingLikeHalves(std::vector<std::uint32_t> code,
                                              const std::vector<std::uint32_t>& widths);

/// An older glslang knows neither `bf16` nor `fp8`.
bool compilesMatricesOf(Precision factors);

}  // namespace tensordyno::vulkan
