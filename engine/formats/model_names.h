// How a user's file is named in the history, and titled for people.
#pragma once

#include <filesystem>

#include "engine/core/file_settings.h"

namespace tensordyno {

/// Its own name. One that says nothing, as Hugging Face's "model.onnx", follows its folder's.
std::string fileTitleOf(const std::filesystem::path& file);

/// "+length=16+sr=8000". An .npy file is left out, since its contents are in the hash.
std::string suffixOf(const FileSettings& settings);

}  // namespace tensordyno
