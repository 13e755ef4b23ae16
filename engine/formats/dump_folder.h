#pragma once

#include <filesystem>
#include <set>

namespace tensordyno {

/// A folder of the user's that takes a dump. A list of checksums in it says which files an earlier dump wrote, and only
/// those are ever replaced or removed, and only if they are unchanged. No link is followed. Throws a UsageError for a
/// clash, before anything of the folder's is touched, and std::filesystem::filesystem_error.
class DumpFolder {
public:
    explicit DumpFolder(std::filesystem::path directory);
    DumpFolder(const DumpFolder&) = delete;
    DumpFolder& operator=(const DumpFolder&) = delete;
    ~DumpFolder();

    /// Where the new dump is written.
    std::filesystem::path draft() const;

    /// Puts that in the earlier dump's place, whose other files would pass for a part of it.
    void commit() const;

private:
    std::set<std::filesystem::path> earlierFiles() const;
    void requireFree(const std::filesystem::path& name, const std::set<std::filesystem::path>& earlier) const;

    std::filesystem::path directory_;
};

}  // namespace tensordyno
