#pragma once

#include <filesystem>
#include <functional>
#include <iosfwd>
#include <string>
#include <string_view>
#include <vector>

namespace tensordyno {

inline std::filesystem::path pathFromUtf8(std::string_view text) { return std::u8string(text.begin(), text.end()); }

inline std::string utf8FromPath(const std::filesystem::path& path) {
    const std::u8string text = path.u8string();
    return {text.begin(), text.end()};
}

/// Sorted; none if the folder cannot be read.
std::vector<std::filesystem::path> entriesOf(const std::filesystem::path& folder);

/// Empty if the file cannot be read.
std::string readFile(const std::filesystem::path& file);

/// Makes the folder if need be. Readers see the old file or the whole new one. Throws
/// std::filesystem::filesystem_error.
void replaceFile(const std::filesystem::path& file, const std::function<void(std::ostream&)>& write);

/// The code that `compile` makes of `text`, kept in `folder` with a checksum, since drivers crash on damaged code. With
/// an empty folder, or one that cannot be written, nothing is kept.
std::string compileThroughCache(const std::filesystem::path& folder, std::string_view text,
                                const std::function<std::string()>& compile);

}  // namespace tensordyno
