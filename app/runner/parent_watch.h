#pragma once

#include <cstdlib>
#include <functional>
#include <iostream>
#include <mutex>
#include <thread>

#include "app/exits.h"
#include "engine/tune/tuning_cache.h"

namespace tensordyno {

/// Ends the process from any thread, whatever the others are stuck in. It must live as long as the process.
class ParentWatch {
public:
    TuningCache& openCache(const std::filesystem::path& directory, const DeviceInfo& device) {
        const std::scoped_lock lock(mutex_);
        return cache_.emplace(directory, device);
    }

    void closeCache() {
        const std::scoped_lock lock(mutex_);
        if (cache_) cache_->close();
    }

    [[noreturn]] void pull(int exitCode = EXIT_SUCCESS) {
        closeCache();
        exitAtOnce(exitCode);
    }

private:
    std::mutex mutex_;
    std::optional<TuningCache> cache_;
};

/// Hears the rest of standard input, and its end, on a thread of its own.
inline void watchInput(std::function<void(std::string)> heard, std::function<void()> closed) {
    std::thread([heard = std::move(heard), closed = std::move(closed)] {
        for (std::string line; std::getline(std::cin, line);) heard(line);
        closed();
    }).detach();
}

}  // namespace tensordyno
