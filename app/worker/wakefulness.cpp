#include "app/worker/wakefulness.h"

#ifdef _WIN32
#include <windows.h>
#endif

namespace tensordyno {

#ifdef _WIN32

Wakefulness::Wakefulness() { SetThreadExecutionState(ES_CONTINUOUS | ES_SYSTEM_REQUIRED); }

Wakefulness::~Wakefulness() { SetThreadExecutionState(ES_CONTINUOUS); }

#else

// The lock lasts as long as `cat` does, which ends when its input closes: so also if this program is killed.
Wakefulness::Wakefulness() {
    inhibitor_.start("systemd-inhibit", {"--what=sleep", "--who=Tensordyno", "--why=A benchmark is running", "cat"});
    inhibitor_.waitForStarted();
}

Wakefulness::~Wakefulness() {
    constexpr int graceMs = 500;
    inhibitor_.closeWriteChannel();
    inhibitor_.waitForFinished(graceMs);
}

#endif

}  // namespace tensordyno
