#pragma once

#include <QCoreApplication>
#include <QPushButton>

#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "engine/results/run.h"

namespace tensordyno {

/// Saves the runs that its page shows as a chart, CSV or JSON.
class ExportButton : public QPushButton {
    Q_DECLARE_TR_FUNCTIONS(ExportButton)

public:
    struct Subject {
        std::vector<RunRecord> runs;  ///< at least one, while the button is enabled
        std::optional<std::size_t> baseline;
    };

    explicit ExportButton(std::function<Subject()> subject);

private:
    using Writer = std::function<void(const QString& path, const Subject&)>;

    void addFormat(const QString& title, const QString& suffix, const Writer& write);
    void askForPath(const QString& suffix, const Writer& write);

    std::function<Subject()> subject_;
};

}  // namespace tensordyno
