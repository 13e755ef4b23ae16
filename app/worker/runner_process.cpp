#include "app/worker/runner_process.h"

#include <fmt/core.h>

namespace tensordyno {
namespace {

constexpr int pollMs = 50;
constexpr int finishGraceMs = 2000;

}  // namespace

RunnerProcess::RunnerProcess(const QString& program, const Job& job)
    : process_(program, {}), silenceLimitS_(job.silenceLimitS) {
    process_.send(job);
}

Event RunnerProcess::nextEvent(const CancelCheck& cancelled) {
    // Silence is counted in polls and not by the clock, so that a suspended program does not wake to a time-out.
    for (;; silentS_ += pollMs / 1000.0) {
        requireNotCancelled(cancelled);
        if (const double limitS = silenceLimitS_.value_or(patienceS_); silentS_ > limitS) {
            throw process_.lost(
                Status::timedOut,
                fmt::format("The runner gave no sign of life for {:g} s; the device or its driver has hung. {}", limitS,
                            retryAdvice));
        }
        if (const std::optional<QByteArray> line = process_.nextLine(pollMs)) {
            Event event = process_.eventIn(*line);
            notice(event);
            return event;
        }
        if (process_.hasEnded()) throw process_.died("The runner");
    }
}

void RunnerProcess::letFinish() { process_.waitForEnd(finishGraceMs); }

void RunnerProcess::notice(const Event& event) {
    if (const auto* progress = std::get_if<Progress>(&event)) {
        patienceS_ = progress->patienceS;
        trial_ = progress->trial;
    }
    if (std::holds_alternative<Result>(event)) patienceS_ = defaultPatienceS;
    if (!std::holds_alternative<Reading>(event)) silentS_ = 0;  // sensors go on answering when a device has hung
}

}  // namespace tensordyno
