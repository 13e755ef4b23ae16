#pragma once

#include <cstdio>
#include <functional>
#include <mutex>

#include "engine/core/protocol.h"
#include "engine/runtime/trial.h"

namespace tensordyno {

/// Ends the process if nobody reads any more.
void writeLine(std::FILE* stream, const std::string& line);

/// The way to the worker, for any thread.
class Channel {
public:
    explicit Channel(std::function<void(const std::string& line)> sink) : sink_(std::move(sink)) {}
    void send(const Event& event);

private:
    bool isNews(const Progress& progress);

    std::function<void(const std::string&)> sink_;
    std::mutex mutex_;
    Progress last_;
    Stopwatch sinceLast_;
};

}  // namespace tensordyno
