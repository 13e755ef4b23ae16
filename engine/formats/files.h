// What the importers share. Faults are thrown as std::invalid_argument, and name no file.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "engine/core/spelling.h"
#include "engine/graph/shape.h"

struct sha256_ctx;  // NOLINT(readability-identifier-naming): Nettle's

namespace tensordyno {

Index sizeOfPlainFile(const std::filesystem::path& file);
std::string readPart(const std::filesystem::path& file, Index offset, Index length);

/// Refuses what is often taken for a model: a Git LFS pointer, a web page, another framework's file.
std::string readModelFile(const std::filesystem::path& file, Index mostBytes);

class Sha256 {
public:
    Sha256();
    void add(std::string_view bytes);
    std::string finish();

private:
    std::shared_ptr<sha256_ctx> state_;
};

/// A name from a file, cut short and without control characters.
std::string printable(std::string_view name);

/// With commas. Beyond a hundred, the rest are counted.
std::string listOf(std::vector<std::string> items);

inline constexpr std::string_view groupsNote =
    "Its grouped convolutions run one group at a time, so a library's kernel for them may be faster.";

}  // namespace tensordyno
