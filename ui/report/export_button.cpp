#include "ui/report/export_button.h"

#include <QMenu>

#include "db/exchange/document.h"
#include "db/exchange/trace.h"
#include "db/files.h"
#include "ui/report/html.h"
#include "ui/report/saving.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

ExportButton::Loader ExportButton::loaded(Subject subject) {
    return [subject = std::move(subject)] { return subject; };
}

ExportButton::ExportButton(std::function<Loader()> loader) : QPushButton(tr("&Export ▾")), loader_(std::move(loader)) {
    setAccessibleName(tr("Export"));
    setFocusPolicy(Qt::TabFocus);
    setMenu(new QMenu(this));
    addDrawnFormat(tr("Chart as &PNG…"), "chart", "png",
                   [](const QString& path, const Subject& subject) { savePoster(path, posterOf(subject)); });
    addDrawnFormat(tr("One-page su&mmary as PNG…"), "summary", "png", [](const QString& path, Subject subject) {
        subject.chart = chartNamed("summary");
        savePoster(path, posterOf(subject));
    });
    addDrawnFormat(tr("Report as &HTML…"), "report", "html", [](const QString& path, const Subject& subject) {
        writeExport(path, htmlReport(subject, chosenPictureStyle().theme));
    });
    menu()->addSeparator();
    addCsvFormat(menu(), tr("Results as &CSV…"), CsvTable::results);
    addCsvFormat(menu(), tr("Every &timed pass as CSV…"), CsvTable::samples);
    addCsvFormat(menu(), tr("&Sensor readings as CSV…"), CsvTable::sensors);
    addCsvFormat(menu(), tr("Tra&nsfers by size as CSV…"), CsvTable::transfers);
    addCsvFormat(menu(), tr("Pro&filed steps as CSV…"), CsvTable::profile);
    QMenu* teams = menu()->addMenu(tr("Devices that &worked together"));
    addCsvFormat(teams, tr("&Members as CSV…"), CsvTable::members);
    addCsvFormat(teams, tr("&Scaling as CSV…"), CsvTable::scaling);
    addCsvFormat(teams, tr("&All-reduces as CSV…"), CsvTable::allReduce);
    addCsvFormat(teams, tr("&Pairs as CSV…"), CsvTable::pairs);
    addCsvFormat(teams, tr("&Network as CSV…"), CsvTable::network);
    addJsonFormat(tr("Profiles as a trace for P&erfetto…"), "trace", traceDocument);
    addJsonFormat(tr("Everything as &JSON…"), "runs", exportedDocument);
    menu()->addSeparator();
    keepsIdentifiers_ = menu()->addAction(tr("&Keep paths, host names and UUIDs"));
    keepsIdentifiers_->setCheckable(true);
    menu()->addAction(tr("C&opy the chart"), this, [this] {
        withSubject(sharedLoader(), [](const Subject& subject) { copyPoster(posterOf(subject)); });
    });
}

ExportButton::Loader ExportButton::sharedLoader() const {
    return [load = loader_(), keeps = keepsIdentifiers_->isChecked()] {
        Subject subject = load();
        subject.identifiers = keeps ? Identifiers::kept : Identifiers::removed;
        return forSharing(std::move(subject));
    };
}

void ExportButton::withSubject(const Loader& load, const std::function<void(Subject)>& use) {
    const auto subject = std::make_shared<Subject>();
    inBackground(this, [subject, load] { *subject = load(); }, [subject, use] { use(std::move(*subject)); });
}

void ExportButton::addDrawnFormat(const QString& title, const QString& name, const QString& suffix,
                                  const std::function<void(const QString&, Subject)>& write) {
    menu()->addAction(title, this, [this, name, suffix, write] {
        askWhereToSave(this, name, suffix, [this, write, load = sharedLoader()](const QString& path) {
            withSubject(load, [write, path](Subject subject) { write(path, std::move(subject)); });
        });
    });
}

void ExportButton::addJsonFormat(const QString& title, const QString& name,
                                 std::string (*textOf)(std::span<const RunRecord>)) {
    menu()->addAction(title, this, [this, name, textOf] {
        askWhereToSave(this, name, "json", [this, textOf, load = sharedLoader()](const QString& path) {
            inBackground(this, [=] { writeExport(path, textOf(load().runs)); });
        });
    });
}

void ExportButton::addCsvFormat(QMenu* list, const QString& title, CsvTable table) {
    list->addAction(title, this, [this, table] {
        askWhereToSaveCsv(this, toQString(nameOf(table)),
                          [this, table, load = sharedLoader()](const QString& path, CsvStyle style) {
                              inBackground(this, [=] { writeExport(path, resultsCsv(load().runs, table, style)); });
                          });
    });
}

}  // namespace tensordyno
