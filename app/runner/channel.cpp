#include "app/runner/channel.h"

#include <cstdlib>

#include "app/exits.h"

namespace tensordyno {

void writeLine(std::FILE* stream, const std::string& line) {
    if (std::fputs((line + "\n").c_str(), stream) == EOF || std::fflush(stream) != 0) exitAtOnce(EXIT_FAILURE);
}

void Channel::send(const Event& event) {
    const std::scoped_lock lock(mutex_);
    if (const auto* progress = std::get_if<Progress>(&event); progress != nullptr && !isNews(*progress)) return;
    sink_(toLine(event));
}

/// Thins out the progress of many short steps.
bool Channel::isNews(const Progress& progress) {
    constexpr double intervalS = 0.1;
    const bool isSimilar = progress.fraction > 0 && progress.phase == last_.phase && progress.trial == last_.trial &&
                           progress.patienceS < 2 * last_.patienceS;
    if (isSimilar && sinceLast_.seconds() < intervalS) return false;
    last_ = progress;
    sinceLast_ = {};
    return true;
}

}  // namespace tensordyno
