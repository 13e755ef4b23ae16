#include "engine/formats/dump_folder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "engine/core/names.h"
#include "engine/formats/files.h"
#include "engine/system/files.h"

namespace tensordyno {
namespace {

namespace fs = std::filesystem;

// As sha256sum writes and checks it.
constexpr auto listName = "tensordyno-dump.sha256";
constexpr std::size_t hashDigits = 64;
constexpr std::string_view gap = "  ";

std::string hashOf(const fs::path& file) {
    Sha256 hash;
    std::ifstream stream(file, std::ios::binary);
    std::string piece(1 << 20, '\0');
    while (stream.read(piece.data(), std::ssize(piece)).gcount() > 0)
        hash.add(std::string_view(piece).substr(0, stream.gcount()));
    return hash.finish();
}

/// A list may have been edited, so it can name nothing but what a dump holds.
bool isNameInDump(const fs::path& name) {
    constexpr std::array folders{"inputs", "targets", "outputs", "output_gradients", "gradients"};
    return name == "model.onnx" || name == "model.gguf" ||
           (name.extension() == ".npy" && std::ranges::count(folders, name.parent_path()) > 0);
}

fs::file_type typeOf(const fs::path& path) { return fs::symlink_status(path).type(); }

[[noreturn]] void refuse(const fs::path& name, std::string_view why) {
    throw UsageError(
        fmt::format("that folder's '{}' {}; move it away, or choose another folder", utf8FromPath(name), why));
}

}  // namespace

DumpFolder::DumpFolder(fs::path directory) : directory_(std::move(directory)) {
    fs::create_directories(directory_);
    const fs::file_type list = typeOf(directory_ / listName);
    if (list != fs::file_type::not_found && list != fs::file_type::regular) refuse(listName, "is no plain file");
    requireFree("model.onnx", earlierFiles());
    fs::remove_all(draft());  // of a dump that was killed
}

DumpFolder::~DumpFolder() {
    std::error_code ignored;
    fs::remove_all(draft(), ignored);
}

fs::path DumpFolder::draft() const { return directory_ / "tensordyno-dump.draft"; }

std::set<fs::path> DumpFolder::earlierFiles() const {
    std::set<fs::path> names;
    std::istringstream list(readFile(directory_ / listName));
    for (std::string line; std::getline(list, line);) {
        const fs::path name = pathFromUtf8(line.substr(std::min(line.size(), hashDigits + gap.size())));
        const bool isInside =
            isNameInDump(name) &&
            (!name.has_parent_path() || typeOf(directory_ / name.parent_path()) == fs::file_type::directory);
        if (isInside && typeOf(directory_ / name) == fs::file_type::regular &&
            line.starts_with(hashOf(directory_ / name)))
            names.insert(name);
    }
    return names;
}

void DumpFolder::requireFree(const fs::path& name, const std::set<fs::path>& earlier) const {
    if (name.has_parent_path()) {
        const fs::file_type folder = typeOf(directory_ / name.parent_path());
        if (folder != fs::file_type::not_found && folder != fs::file_type::directory)
            refuse(name.parent_path(), "is a link or a file");
    }
    if (typeOf(directory_ / name) != fs::file_type::not_found && !earlier.contains(name))
        refuse(name, "would be replaced, and is not as a dump left it");
}

void DumpFolder::commit() const {
    const std::set<fs::path> earlier = earlierFiles();
    std::set<fs::path> names;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(draft())) {
        if (entry.is_regular_file()) names.insert(entry.path().lexically_relative(draft()));
    }
    std::string list;
    for (const fs::path& name : names) {
        requireFree(name, earlier);
        const std::u8string text = name.generic_u8string();
        list += fmt::format("{}{}{}\n", hashOf(draft() / name), gap, std::string(text.begin(), text.end()));
    }
    for (const fs::path& name : earlier) fs::remove(directory_ / name);
    replaceFile(directory_ / listName, [&](std::ostream& stream) { stream << list; });
    for (const fs::path& name : names) {
        fs::create_directories((directory_ / name).parent_path());
        fs::rename(draft() / name, directory_ / name);
    }
}

}  // namespace tensordyno
