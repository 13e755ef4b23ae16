#include "engine/system/library.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <optional>

#include "engine/system/files.h"
#include "engine/system/platform.h"

namespace tensordyno {
namespace {

/// By name and then by place, but all that the user has named before the usual places. A bare name is left to the
/// system.
std::vector<std::filesystem::path> filesToTry(const std::vector<std::string>& names) {
    const std::string list = utf8FromPath(pathFromEnvironment(libraryPathVariable));
    std::vector<std::filesystem::path> named;
    std::vector<std::filesystem::path> usual;
    for (std::size_t begin = 0; begin <= list.size();) {
        const std::size_t end = std::min(list.find(onWindows ? ';' : ':', begin), list.size());
        if (begin < end) {
            named.push_back(pathFromUtf8(list.substr(begin, end - begin)));
        } else {
            usual = vendorFolders();
            usual.insert(usual.begin(), {"", programDirectory() / "nvidia"});  // some packages bring the second
        }
        begin = end + 1;
    }
    std::vector<std::filesystem::path> files;
    for (const auto* folders : {&named, &usual}) {
        for (const std::string& name : names) {
            for (const std::filesystem::path& folder : *folders) files.push_back(folder / pathFromUtf8(name));
        }
    }
    return files;
}

/// A file that exists and does not load is worth an error; a name that the system does not know is not.
std::optional<Library> loadIfPresent(const std::filesystem::path& file) {
    try {
        return Library(file);
    } catch (const std::runtime_error&) {
        std::error_code ignored;
        if (file.has_parent_path() && std::filesystem::exists(file, ignored)) throw;
        return std::nullopt;
    }
}

}  // namespace

Library::Library(const std::filesystem::path& file) : handle_(openLibrary(file)) {}

std::filesystem::path Library::file() const { return fileOfLibrary(handle_); }

bool Library::has(const char* symbol) const { return findSymbol(handle_, symbol) != nullptr; }

void* Library::require(const char* symbol) const {
    if (!has(symbol)) throw std::runtime_error(fmt::format("{} has no function {}", utf8FromPath(file()), symbol));
    return findSymbol(handle_, symbol);
}

std::vector<std::filesystem::path> findLibraries(const std::vector<std::string>& names) {
    std::vector<std::filesystem::path> files = filesToTry(names);
    std::erase_if(files, [](const std::filesystem::path& file) {
        std::error_code ignored;
        return !file.has_parent_path() || !std::filesystem::exists(file, ignored);
    });
    return files;
}

void useFirstLibrary(const std::vector<std::string>& names, const std::function<void(const Library&)>& use) {
    std::exception_ptr firstFailure;
    for (const std::filesystem::path& file : filesToTry(names)) {
        try {
            const std::optional<Library> library = loadIfPresent(file);
            if (!library) continue;
            use(*library);
            return;
        } catch (const std::runtime_error&) {
            if (!firstFailure) firstFailure = std::current_exception();
        }
    }
    if (firstFailure) std::rethrow_exception(firstFailure);
    throw LibraryNotFound(fmt::format("{} was not found", fmt::join(names, " or ")));
}

}  // namespace tensordyno
