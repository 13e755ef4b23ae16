// What the importers share. Faults are thrown as std::invalid_argument, and name no file.
#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "engine/core/spelling.h"
#include "engine/graph/graph.h"

struct sha256_ctx;  // NOLINT(readability-identifier-naming): Nettle's

namespace tensordyno {

/// Tells whether a file has been written to, replaced or removed since.
class FileStamp {
public:
    explicit FileStamp(std::filesystem::path file);
    const std::filesystem::path& file() const { return file_; }
    bool holds() const { return *this == FileStamp(file_); }
    bool operator==(const FileStamp&) const = default;

private:
    std::filesystem::path file_;
    std::uintmax_t size_ = 0;
    std::filesystem::file_time_type written_;
};

/// Maps it, so that its bytes cost no private memory.
SharedBytes openFile(const std::filesystem::path& file);

/// Also refuses what is often taken for a model: a Git LFS pointer, a web page, another framework's file.
SharedBytes openModelFile(const std::filesystem::path& file, Index mostBytes);

inline std::string_view textOf(std::span<const std::byte> bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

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

/// A source's values, as they lie in these bytes.
Fill fillFrom(const SharedBytes& stored, const Layout& layout);

}  // namespace tensordyno
