#include "ui/report/export_button.h"

#include <QMenu>

#include "db/exchange/document.h"
#include "db/exchange/trace.h"
#include "db/files.h"
#include "ui/report/html.h"
#include "ui/report/report.h"
#include "ui/report/saving.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

ReviewTable tableOf(const Subject& subject, ReviewTableKind kind) {
    const RunComparison comparison = comparisonOf(subject);
    return sortedBySpeed(reviewTable(kind, comparison, baselineOf(subject, comparison)));
}

std::function<bool(const Subject&)> hasLinesOf(CsvTable table) {
    return [table](const Subject& subject) {
        return std::ranges::any_of(subject.runs, [&](const RunRecord& run) { return hasCsvLines(run, table); });
    };
}

}  // namespace

ExportButton::Source ExportButton::loaded(Subject subject) {
    return {[subject = std::move(subject)] { return subject; }};
}

ExportButton::ExportButton(std::function<Source()> source, Preview::Listener retitled)
    : QPushButton(tr("&Export ▾")), source_(std::move(source)), retitled_(std::move(retitled)) {
    setAccessibleName(tr("Export"));
    setFocusPolicy(Qt::TabFocus);
    setMenu(new QMenu(this));
    addPictures();
    menu()->addSeparator();
    addTables();
    addData();
    menu()->addSeparator();
    keepsIdentifiers_ = menu()->addAction(tr("&Keep paths, host names and UUIDs"));
    keepsIdentifiers_->setCheckable(true);
    connect(menu(), &QMenu::aboutToShow, this, [this] { reportingErrors(this, [this] { offerWhatThereIs(); }); });
}

void ExportButton::addPictures() {
    menu()->addAction(tr("Pre&view, title and logo…"), this, [this] {
        withSubject(sharedLoader(),
                    [this](Subject subject) { (new Preview(window(), std::move(subject), retitled_))->open(); });
    });
    addDrawnFormat(tr("Chart as &PNG…"), "chart", "png",
                   [this](const QString& path, const Subject& subject) { savePoster(this, path, posterOf(subject)); });
    addDrawnFormat(tr("Chart as SV&G…"), "chart", "svg", [this](const QString& path, const Subject& subject) {
        saveFile(this, path, svgOf(posterOf(subject), chosenPictureStyle().theme));
    });
    menu()->addAction(tr("C&opy the chart"), this, [this] {
        withSubject(sharedLoader(), [this](const Subject& subject) { copyPoster(this, posterOf(subject)); });
    });
    for (QAction* action : menu()->actions()) conditions_.emplace_back(action, hasChart);
    addDrawnFormat(tr("One-page su&mmary as PNG…"), "summary", "png", [this](const QString& path, Subject subject) {
        subject.choices.chart = "summary";
        savePoster(this, path, posterOf(subject));
    });
    addDrawnFormat(tr("Report as &HTML…"), "report", "html", [this](const QString& path, const Subject& subject) {
        saveFile(this, path, htmlReport(subject, chosenPictureStyle().theme));
    });
    addDrawnFormat(tr("Report as P&DF…"), "report", "pdf", [this](const QString& path, const Subject& subject) {
        saveFile(this, path, pdfReport(subject, lightTheme()));  // it is for paper
    });
}

void ExportButton::addTables() {
    QMenu* tables = menu()->addMenu(tr("Ta&bles for an article"));
    for (const auto& [kind, title] : {std::pair(ReviewTableKind::scores, tr("&Cards and scores")),
                                      std::pair(ReviewTableKind::comparison, tr("&Test by test")),
                                      std::pair(ReviewTableKind::systems, tr("Test &systems"))}) {
        QMenu* formats = tables->addMenu(title);
        addTextFormat(
            formats, tr("As &CSV…"), toQString(nameOf(kind)), "csv",
            [kind = kind](const Subject& subject, CsvStyle style) { return reviewCsv(tableOf(subject, kind), style); });
        addTextFormat(
            formats, tr("As &Markdown…"), toQString(nameOf(kind)), "md",
            [kind = kind](const Subject& subject, CsvStyle /*style*/) { return markdownOf(tableOf(subject, kind)); });
    }
}

void ExportButton::addData() {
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
    QAction* trace =
        addTextFormat(menu(), tr("Profiles as a trace for P&erfetto…"), "trace", "json",
                      [](const Subject& subject, CsvStyle /*style*/) { return traceDocument(subject.runs); });
    conditions_.emplace_back(trace, hasLinesOf(CsvTable::profile));
    addTextFormat(menu(), tr("Everything as &JSON…"), "runs", "json",
                  [](const Subject& subject, CsvStyle /*style*/) { return exportedDocument(subject.runs); });
}

void ExportButton::offerWhatThereIs() {
    const Source source = source_();
    const Subject subject = source.isQuick ? source.load() : Subject();
    for (const auto& [action, holds] : conditions_) action->setEnabled(!source.isQuick || holds(subject));
}

std::function<Subject()> ExportButton::sharedLoader() const {
    return [load = source_().load, keeps = keepsIdentifiers_->isChecked()] {
        Subject subject = load();
        subject.identifiers = keeps ? Identifiers::kept : Identifiers::removed;
        return forSharing(std::move(subject));
    };
}

void ExportButton::withSubject(const std::function<Subject()>& load, const std::function<void(Subject)>& use) {
    const auto subject = std::make_shared<Subject>();
    inBackground(this, [subject, load] { *subject = load(); }, [subject, use] { use(std::move(*subject)); });
}

void ExportButton::addDrawnFormat(const QString& title, const QString& name, const QString& suffix,
                                  const Writer& write) {
    menu()->addAction(title, this, [this, name, suffix, write] {
        askWhereToSave(this, name, suffix, [this, write, load = sharedLoader()](const QString& path) {
            withSubject(load, [write, path](Subject subject) { write(path, std::move(subject)); });
        });
    });
}

QAction* ExportButton::addTextFormat(QMenu* list, const QString& title, const QString& name, const QString& suffix,
                                     const std::function<std::string(const Subject&, CsvStyle)>& textOf) {
    return list->addAction(title, this, [this, name, suffix, textOf] {
        const auto write = [this, textOf, load = sharedLoader()](const QString& path,
                                                                 CsvStyle style = CsvStyle::comma) {
            inBackground(
                this, [=] { writeExport(path, textOf(load(), style)); }, [this, path] { announceSaved(this, {path}); });
        };
        suffix == "csv" ? askWhereToSaveCsv(this, name, write) : askWhereToSave(this, name, suffix, write);
    });
}

void ExportButton::addCsvFormat(QMenu* list, const QString& title, CsvTable table) {
    QAction* action = addTextFormat(
        list, title, toQString(nameOf(table)), "csv",
        [table](const Subject& subject, CsvStyle style) { return resultsCsv(subject.runs, table, style); });
    conditions_.emplace_back(action, hasLinesOf(table));
}

}  // namespace tensordyno
