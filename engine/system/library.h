// Libraries that are loaded at run time, because a machine may have any version of them, or none.
#pragma once

#include <filesystem>
#include <functional>
#include <stdexcept>
#include <string>
#include <vector>

namespace tensordyno {

/// The folders to look in for vendors' libraries, listed as in PATH. An empty entry stands for the usual places.
inline constexpr const char* libraryPathVariable = "TENSORDYNO_LIBRARY_PATH";

/// Ends a remedy that has the user install a library.
inline constexpr const char* folderAdvice =
    "If it is then not found, choose its folder on the System page, or name it in TENSORDYNO_LIBRARY_PATH.";

/// Stays loaded until the process ends.
class Library {
public:
    /// Throws std::runtime_error with the system's reason.
    explicit Library(const std::filesystem::path& file);

    std::filesystem::path file() const;
    bool has(const char* symbol) const;

    /// Throws std::runtime_error if there is no such symbol.
    template <class Function>
    void bind(Function*& function, const char* symbol) const {
        function = reinterpret_cast<Function*>(require(symbol));
    }

private:
    void* require(const char* symbol) const;

    void* handle_;
};

/// No file has any of the names.
class LibraryNotFound : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// The files of these names that lie in the folders which useFirstLibrary searches, in its order. It loads none.
std::vector<std::filesystem::path> findLibraries(const std::vector<std::string>& names);

/// Loads the files of these names, the best name first, until `use` returns for one.
/// It turns one down by throwing std::runtime_error. If it takes none, the first such error is thrown.
void useFirstLibrary(const std::vector<std::string>& names, const std::function<void(const Library&)>& use);

}  // namespace tensordyno
