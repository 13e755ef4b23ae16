#pragma once

namespace tensordyno {

/// While one lives, the first Ctrl-C only asks for a stop, so that what has finished can be kept. A second ends the
/// program.
class InterruptGuard {
public:
    InterruptGuard();
    ~InterruptGuard();
    InterruptGuard(const InterruptGuard&) = delete;
    InterruptGuard& operator=(const InterruptGuard&) = delete;
    InterruptGuard(InterruptGuard&&) = delete;
    InterruptGuard& operator=(InterruptGuard&&) = delete;

private:
    void (*previousHandler_)(int);
};

/// Safe to call from any thread.
bool wasInterrupted();

}  // namespace tensordyno
