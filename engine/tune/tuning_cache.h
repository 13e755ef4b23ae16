#pragma once

#include <filesystem>
#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/inventory.h"

namespace tensordyno {

/// What the tuner has learnt about one device, driver, library and build of the engine. The file is a journal
/// that is only appended to, so a crash or a second process can spoil at most a line, which is then ignored.
class TuningCache {
public:
    /// With an empty directory, or one that cannot be written, it remembers only while it lives.
    TuningCache(const std::filesystem::path& directory, const DeviceInfo& device);

    /// The names of a step's sound candidates, fastest first.
    std::optional<std::vector<std::string>> ranking(const std::string& step) const;
    void storeRanking(const std::string& step, const std::vector<std::string>& names);

    /// A trial that begins and never ends took its process down with it.
    void beginTrial(const std::string& kernel);

    void endTrial();

    /// Ends any trial, and writes nothing more. A process that is told to stop calls it, from any thread, so that no
    /// candidate is blamed.
    void close();

    /// After two deaths. One proves nothing, since the process may have been killed, or still be running.
    bool sitsOut(const std::string& kernel) const;

private:
    void append(const std::vector<std::string>& entry);
    void apply(const std::vector<std::string>& entry);

    std::filesystem::path file_;
    std::map<std::string, std::vector<std::string>> rankings_;
    std::map<std::string, int> deaths_;
    std::optional<std::string> trial_;
    mutable std::mutex mutex_;
};

}  // namespace tensordyno
