#pragma once

#include <QProcess>

namespace tensordyno {

/// Keeps the machine from going to sleep by itself, where the system allows that. The screen may still turn off.
class Wakefulness {
public:
    Wakefulness();
    ~Wakefulness();
    Q_DISABLE_COPY_MOVE(Wakefulness)

private:
    QProcess inhibitor_;  ///< on Linux
};

}  // namespace tensordyno
