#pragma once

#include <deque>
#include <mutex>
#include <optional>
#include <string>

namespace tensordyno {

/// From one thread to another.
class LineQueue {
public:
    void push(std::string line) {
        const std::scoped_lock lock(mutex_);
        lines_.push_back(std::move(line));
    }

    std::optional<std::string> pop() {
        const std::scoped_lock lock(mutex_);
        if (lines_.empty()) return std::nullopt;
        std::string line = std::move(lines_.front());
        lines_.pop_front();
        return line;
    }

private:
    std::mutex mutex_;
    std::deque<std::string> lines_;
};

}  // namespace tensordyno
