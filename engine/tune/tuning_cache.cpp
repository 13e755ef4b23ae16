#include "engine/tune/tuning_cache.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <fstream>
#include <sstream>

#include "engine/graph/fill.h"

namespace tensordyno {

TuningCache::TuningCache(const std::filesystem::path& directory, const DeviceInfo& device) {
    if (directory.empty()) return;
    const std::string identity =
        fmt::format("{}|{}|{}|{}|{}|{}", device.name, device.driver, device.library, device.threads.value_or(0),
                    fmt::join(device.overrides, " "), engineBuild());
    file_ = directory / "tuning" / fmt::format("{}-{:016x}.tsv", device.api, stableHash(identity));
    std::error_code ignored;
    std::filesystem::create_directories(file_.parent_path(), ignored);
    std::ifstream journal(file_);
    for (std::string line; std::getline(journal, line);) {
        std::vector<std::string> entry;
        std::istringstream fields(line);
        for (std::string field; std::getline(fields, field, '\t');) entry.push_back(field);
        apply(entry);
    }
}

std::optional<std::vector<std::string>> TuningCache::ranking(const std::string& step) const {
    const std::scoped_lock lock(mutex_);
    const auto found = rankings_.find(step);
    return found == rankings_.end() ? std::nullopt : std::optional(found->second);
}

void TuningCache::storeRanking(const std::string& step, const std::vector<std::string>& names) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> entry{"ranking", step};
    entry.insert(entry.end(), names.begin(), names.end());
    append(entry);
}

void TuningCache::beginTrial(const std::string& kernel) {
    const std::scoped_lock lock(mutex_);
    trial_ = kernel;
    append({"begin", kernel});
}

void TuningCache::endTrial() {
    const std::scoped_lock lock(mutex_);
    if (trial_) append({"end", *trial_});
    trial_.reset();
}

void TuningCache::close() {
    const std::scoped_lock lock(mutex_);
    if (trial_) append({"end", *trial_});
    file_.clear();
}

bool TuningCache::sitsOut(const std::string& kernel) const {
    const std::scoped_lock lock(mutex_);
    const auto found = deaths_.find(kernel);
    return found != deaths_.end() && found->second > 1;
}

void TuningCache::append(const std::vector<std::string>& entry) {
    apply(entry);
    if (!file_.empty()) std::ofstream(file_, std::ios::app) << fmt::format("\n{}", fmt::join(entry, "\t"));
}

void TuningCache::apply(const std::vector<std::string>& entry) {
    if (entry.size() < 2) return;
    if (entry[0] == "ranking") rankings_[entry[1]].assign(entry.begin() + 2, entry.end());
    if (entry[0] == "begin") ++deaths_[entry[1]];
    if (entry[0] == "end") --deaths_[entry[1]];
}

}  // namespace tensordyno
