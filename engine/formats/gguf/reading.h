// Language models from GGUF files. Faults are thrown as std::invalid_argument.
#pragma once

#include "engine/formats/gguf/file.h"

namespace tensordyno::gguf {

struct FileModel {
    LanguageModel model;

    /// Of the headers and the start of each tensor, since hashing gigabytes would take longer than most tests.
    std::string sha256;
    std::vector<FileStamp> files;
};

/// By its ending, or its first bytes.
bool isGguf(const std::filesystem::path& file);

/// Any part of a split model stands for them all.
FileModel readModel(const std::filesystem::path& path);

/// The tensors are those of all parts, and the keys the first one's.
LanguageModel modelIn(File file);

}  // namespace tensordyno::gguf
