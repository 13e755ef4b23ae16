#include "engine/system/files.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <fstream>
#include <random>
#include <sstream>

#include "engine/core/hash.h"

namespace tensordyno {

std::vector<std::filesystem::path> entriesOf(const std::filesystem::path& folder) {
    std::error_code ignored;
    std::vector<std::filesystem::path> entries(std::filesystem::directory_iterator(folder, ignored), {});
    std::ranges::sort(entries);
    return entries;
}

std::string readFile(const std::filesystem::path& file) {
    std::ostringstream text;
    text << std::ifstream(file, std::ios::binary).rdbuf();
    return std::move(text).str();
}

void replaceFile(const std::filesystem::path& file, const std::function<void(std::ostream&)>& write) {
    std::filesystem::create_directories(file.parent_path());
    std::filesystem::path draft = file;
    draft += "." + std::to_string(std::random_device()());
    std::ofstream stream(draft, std::ios::binary);
    write(stream);
    stream.close();
    std::error_code error(errno, std::generic_category());
    if (stream) std::filesystem::rename(draft, file, error);
    if (stream && !error) return;
    std::error_code ignored;
    std::filesystem::remove(draft, ignored);
    throw std::filesystem::filesystem_error("cannot write", file, error);
}

std::string compileThroughCache(const std::filesystem::path& folder, std::string_view text,
                                const std::function<std::string()>& compile) {
    if (folder.empty()) return compile();
    const auto hexHash = [](std::string_view bytes) { return fmt::format("{:016x}", stableHash(bytes)); };
    const std::filesystem::path file = folder / hexHash(text);
    const std::string entry = readFile(file);
    std::string code = entry.substr(std::min(entry.size(), hexHash("").size()));
    if (!code.empty() && entry.starts_with(hexHash(code))) return code;
    code = compile();
    try {
        replaceFile(file, [&](std::ostream& stream) { stream << hexHash(code) << code; });
    } catch (const std::filesystem::filesystem_error&) {  // NOLINT(bugprone-empty-catch): a cache is only a convenience
    }
    return code;
}

}  // namespace tensordyno
