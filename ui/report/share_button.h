#pragma once

#include <QCoreApplication>
#include <QPushButton>

#include <functional>

#include "engine/analysis/checkup/checkup.h"

namespace tensordyno {

/// Saves or copies the checkup that its page shows, as a picture or as text for a forum.
class ShareButton : public QPushButton {
    Q_DECLARE_TR_FUNCTIONS(ShareButton)

public:
    ShareButton();

    /// `device` counts the run's devices from 0.
    void setCheckup(const RunRecord& run, std::size_t device);

private:
    [[nodiscard]] QImage picture() const;
    void confirmCopy();

    Checkup checkup_;
    std::string engine_;
};

}  // namespace tensordyno
