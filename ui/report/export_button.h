#pragma once

#include <QCoreApplication>
#include <QPushButton>

#include <functional>

#include "db/exchange/csv.h"
#include "ui/report/picture.h"

namespace tensordyno {

/// Saves the runs that its page shows as a picture, a report, CSV or JSON.
class ExportButton : public QPushButton {
    Q_DECLARE_TR_FUNCTIONS(ExportButton)

public:
    /// It is called on another thread, and so must own all that it uses.
    using Loader = std::function<Subject()>;

    static Loader loaded(Subject subject);

    /// `loader` is called when a format is chosen, since the page may change while the dialog is open.
    explicit ExportButton(std::function<Loader()> loader);

private:
    void addDrawnFormat(const QString& title, const QString& name, const QString& suffix,
                        const std::function<void(const QString&, Subject)>& write);
    void addJsonFormat(const QString& title, const QString& name, std::string (*textOf)(std::span<const RunRecord>));
    void addCsvFormat(QMenu* list, const QString& title, CsvTable table);
    [[nodiscard]] Loader sharedLoader() const;
    void withSubject(const Loader& load, const std::function<void(Subject)>& use);

    std::function<Loader()> loader_;
    QAction* keepsIdentifiers_ = nullptr;
};

}  // namespace tensordyno
