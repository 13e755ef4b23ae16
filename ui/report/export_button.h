#pragma once

#include <QCoreApplication>
#include <QPushButton>
#include <functional>

#include "db/exchange/csv.h"
#include "ui/report/preview.h"

namespace tensordyno {

/// Saves the runs that its page shows as a picture, a report, a table or JSON.
class ExportButton : public QPushButton {
    Q_DECLARE_TR_FUNCTIONS(ExportButton)

public:
    struct Source {
        std::function<Subject()> load;  ///< it may be called on another thread, and so must own all that it uses
        bool isQuick = true;            ///< then the menu looks at it, and offers only what it has
    };

    static Source loaded(Subject subject);

    /// `source` is called when a format is chosen, since the page may change while the dialog is open.
    explicit ExportButton(std::function<Source()> source, Preview::Listener retitled = {});

private:
    using Condition = std::function<bool(const Subject&)>;
    using Writer = std::function<void(const QString&, Subject)>;

    void addPictures();
    void addTables();
    void addData();
    void addDrawnFormat(const QString& title, const QString& name, const QString& suffix, const Writer& write);
    QAction* addTextFormat(QMenu* list, const QString& title, const QString& name, const QString& suffix,
                           const std::function<std::string(const Subject&, CsvStyle)>& textOf);
    void addCsvFormat(QMenu* list, const QString& title, CsvTable table);
    void offerWhatThereIs();
    [[nodiscard]] std::function<Subject()> sharedLoader() const;
    void withSubject(const std::function<Subject()>& load, const std::function<void(Subject)>& use);

    std::function<Source()> source_;
    Preview::Listener retitled_;
    std::vector<std::pair<QAction*, Condition>> conditions_;
    QAction* keepsIdentifiers_ = nullptr;
};

}  // namespace tensordyno
