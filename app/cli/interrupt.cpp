#include "app/cli/interrupt.h"

#include <atomic>
#include <csignal>

namespace tensordyno {
namespace {

std::atomic<bool> interrupted = false;

void noteInterrupt(int signal) {
    interrupted = true;
    std::signal(signal, SIG_DFL);
}

}  // namespace

InterruptGuard::InterruptGuard() : previousHandler_(std::signal(SIGINT, noteInterrupt)) {}

InterruptGuard::~InterruptGuard() { std::signal(SIGINT, previousHandler_); }

bool wasInterrupted() { return interrupted; }

}  // namespace tensordyno
