#include "ui/pages/run_list.h"

#include <QDialog>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QFormLayout>
#include <QHeaderView>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QShortcut>
#include <QTableView>

#include "db/exchange/import.h"
#include "db/history.h"
#include "ui/models/history_model.h"
#include "ui/pages/filter_bar.h"
#include "ui/report/export_button.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

bool anySelected(std::size_t selected, const RunSummary* /*only*/) { return selected > 0; }
bool oneSelected(std::size_t /*selected*/, const RunSummary* only) { return only != nullptr; }
bool oneOfOurs(std::size_t /*selected*/, const RunSummary* only) { return only != nullptr && only->software.empty(); }
bool oneWithSpeeds(std::size_t /*selected*/, const RunSummary* only) { return only != nullptr && only->verified > 0; }

bool oneCutShort(std::size_t selected, const RunSummary* only) {
    return oneOfOurs(selected, only) && only->state != RunState::running &&
           only->verified + only->failed < only->planned;
}

void askForLabelAndNotes(QWidget* parent, const RunInfo& run,
                         const std::function<void(const std::string&, const std::string&)>& save) {
    auto* dialog = new QDialog(parent);
    auto* label = new QLineEdit(toQString(run.label));
    auto* notes = new QPlainTextEdit(toQString(run.notes));
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Save | QDialogButtonBox::Cancel);
    auto* form = new QFormLayout(dialog);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(RunList::tr("Label and notes"));
    dialog->setMinimumWidth(30 * dialog->fontMetrics().height());
    label->setAccessibleName(RunList::tr("Label"));
    notes->setAccessibleName(RunList::tr("Notes"));
    notes->setTabChangesFocus(true);
    form->addRow(RunList::tr("&Label"), label);
    form->addRow(RunList::tr("&Notes"), notes);
    form->addRow(buttons);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, [=] {
        reportingErrors(dialog, [&] {  // then the dialog stays, with what was typed
            save(label->text().trimmed().toStdString(), notes->toPlainText().toStdString());
            dialog->accept();
        });
    });
    dialog->open();
}

}  // namespace

RunList::RunList(History& history)
    : history_(history),
      model_(new HistoryModel),
      table_(makeTable(model_, tr("Runs"))),
      filters_(new FilterBar),
      emptyNote_(makeLabel("", "muted")),
      message_(makeOneLineLabel("")),
      undo_(makeButton(tr("&Undo"), "link")) {
    QVBoxLayout* page = makePageLayout(this);
    QHBoxLayout* header =
        addPageHeader(page, makeLabel(tr("History"), "title"),
                      makeLabel(tr("Every run. Select several with Ctrl or Shift to compare them."), "muted"));
    header->addWidget(message_);
    header->addWidget(undo_);
    addCommand(header, tr("&Import…"), [](auto... /*unused*/) { return true; }, [this] { askForFilesToImport(); });
    auto* exportButton = new ExportButton([this] {
        constexpr std::size_t mostLoadedAtOnce = 16;
        const std::vector<std::string> ids = selectedIds();
        return ExportButton::Source{
            [path = history_.path(), ids] { return Subject{.runs = History(path).loadAll(ids)}; },
            ids.size() <= mostLoadedAtOnce};
    });
    header->addWidget(exportButton);
    commands_.emplace_back(exportButton, anySelected);

    emptyNote_->setAlignment(Qt::AlignCenter);
    page->addWidget(filters_);
    page->addWidget(emptyNote_, 1);
    page->addWidget(table_, 1);
    auto* row = new QHBoxLayout;
    row->setSpacing(8);
    page->addLayout(row);
    addCommands(row);
    setUpTable();
    showMessage("");

    undo_->setShortcut(QKeySequence::Undo);
    connect(undo_, &QPushButton::clicked, this, [this] { reportingErrors(this, [this] { undoDeletion(); }); });
    connect(filters_, &FilterBar::changed, this,
            [this] { keepingSelection([this] { model_->setFilter(filters_->filter()); }); });
    new QShortcut(QKeySequence::Find, this, [this] { filters_->setFocus(); });
}

void RunList::setUpTable() {
    QHeaderView* header = table_->horizontalHeader();
    header->setStretchLastSection(false);
    header->setSectionResizeMode(HistoryModel::devices, QHeaderView::Stretch);
    header->setMaximumSectionSize(-1);
    for (const int column : {HistoryModel::label, HistoryModel::workload, HistoryModel::score, HistoryModel::machine}) {
        header->setSectionResizeMode(column, QHeaderView::Interactive);
        header->resizeSection(column, 15 * fontMetrics().height() / 2);
    }
    table_->setTextElideMode(Qt::ElideRight);
    table_->setWordWrap(true);
    table_->verticalHeader()->setDefaultSectionSize(fontMetrics().lineSpacing() * 11 / 4);
    table_->setObjectName("dense");
    header->setSortIndicator(HistoryModel::started, Qt::DescendingOrder);
    header->setSortIndicatorShown(true);
    setFocusProxy(table_);
    connect(header, &QHeaderView::sortIndicatorChanged, this,
            [this](int column, Qt::SortOrder order) { keepingSelection([&] { model_->sort(column, order); }); });
    connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &RunList::updateCommands);
    connect(table_, &QTableView::activated, this, [this](const QModelIndex& index) {
        select({model_->runAt(index.row()).id});
        reportingErrors(this, [this] { emit openRequested(selectedRun()); });
    });
}

void RunList::addCommands(QBoxLayout* row) {
    addCommand(row, tr("&Open"), oneSelected, [this] { emit openRequested(selectedRun()); });
    addCommand(row, tr("&Compare"), anySelected, [this] { emit compareRequested(selectedIds()); });
    addCommand(row, tr("&Trend"), oneWithSpeeds, [this] { emit trendRequested(selectedRun()); });
    addCommand(row, tr("&Label and notes…"), oneSelected, [this] { editSelected(); });
    addCommand(row, tr("Run &again"), oneOfOurs, [this] { emit runAgainRequested(selectedRun()); });
    addCommand(row, tr("Run on the &fitted card"), oneOfOurs, [this] { emit runOnFittedCardRequested(selectedRun()); });
    addCommand(row, tr("&Resume"), oneCutShort, [this] { emit resumeRequested(selectedRun()); });
    row->addStretch();
    QPushButton* remove = addCommand(row, tr("&Delete"), anySelected, [this] { deleteSelected(); });
    new QShortcut(QKeySequence::Delete, table_, remove, &QPushButton::click, Qt::WidgetShortcut);
}

QPushButton* RunList::addCommand(QBoxLayout* row, const QString& title, Condition isPossible,
                                 const std::function<void()>& action) {
    QPushButton* button = makeButton(title);
    row->addWidget(button);
    connect(button, &QPushButton::clicked, this, [this, action] { reportingErrors(this, action); });
    commands_.emplace_back(button, std::move(isPossible));
    return button;
}

void RunList::showEvent(QShowEvent* /*event*/) { reload(); }

void RunList::reload() {
    keepingSelection([this] {
        reportingErrors(this, [this] { model_->setRuns(history_.list()); });
        filters_->offer(model_->allRuns());
        model_->setFilter(filters_->filter());
    });
}

void RunList::keepingSelection(const std::function<void()>& change) {
    const std::vector<std::string> ids = selectedIds();
    change();
    const bool hasRuns = !model_->allRuns().empty();
    const bool showsRuns = model_->rowCount({}) > 0;
    emptyNote_->setText(hasRuns ? tr("No run matches. Change the search or the filters.")
                                : tr("No runs yet. Press Start on the Benchmark page, and each run will be kept here.\n"
                                     "Or drop exported JSON files and AI Benchmark logs on this window."));
    emptyNote_->setHidden(showsRuns);
    table_->setVisible(showsRuns);
    filters_->setVisible(hasRuns);
    select(ids);
}

std::vector<std::string> RunList::selectedIds() const { return model_->idsOf(table_->selectionModel()->selection()); }

RunRecord RunList::selectedRun() const { return history_.load(selectedIds().at(0)); }

void RunList::select(const std::vector<std::string>& ids) {
    table_->selectionModel()->select(model_->selectionOf(ids), QItemSelectionModel::ClearAndSelect);
    updateCommands();
}

void RunList::updateCommands() {
    const std::size_t selected = selectedIds().size();
    const RunSummary* only =
        selected == 1 ? &model_->runAt(table_->selectionModel()->selection().front().top()) : nullptr;
    for (const auto& [button, isPossible] : commands_) button->setEnabled(isPossible(selected, only));
}

void RunList::showMessage(const QString& text) {
    message_->setText(text);
    undo_->setHidden(deletions_.empty());
}

void RunList::editSelected() {
    const RunInfo run = selectedRun().info;
    askForLabelAndNotes(this, run, [this, id = run.id](const std::string& label, const std::string& notes) {
        history_.annotate(id, label, notes);
        reload();
    });
}

void RunList::deleteSelected() {
    const auto ids = std::make_shared<std::vector<std::string>>(selectedIds());
    select({});
    inBackground(
        this, [ids, path = history_.path()] { History(path).remove(*ids); },
        [this, ids] {
            deletions_.push_back(*ids);
            showMessage(ids->size() == 1 ? tr("Deleted 1 run.") : tr("Deleted %1 runs.").arg(ids->size()));
            reload();
        });
}

void RunList::undoDeletion() {
    const std::vector<std::string> ids = std::move(deletions_.back());
    deletions_.pop_back();
    showMessage("");
    inBackground(
        this, [ids, path = history_.path()] { History(path).restore(ids); },
        [this, ids] {
            reload();
            select(ids);
        });
}

void RunList::askForFilesToImport() {
    auto* dialog =
        new QFileDialog(window(), tr("Import"), {}, tr("Results and logs (*.json *.txt *.log);;All files (*)"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::ExistingFiles);
    connect(dialog, &QFileDialog::filesSelected, this, &RunList::importFiles);
    showFileDialog(dialog);
}

void RunList::importFiles(const QStringList& paths) {
    struct Outcome {
        std::vector<std::string> ids;
        qsizetype known = 0;
    };
    const auto outcome = std::make_shared<Outcome>();
    const auto work = [outcome, paths, historyPath = history_.path()] {
        const std::vector<RunRecord> runs = readRuns(paths);
        outcome->known = std::ranges::count(History(historyPath).importRuns(runs), Arrival::known);
        for (const RunRecord& run : runs) outcome->ids.push_back(run.info.id);
    };
    inBackground(this, work, [this, outcome] {
        showMessage(tr("Imported: %1 new, %2 already here.")
                        .arg(std::ssize(outcome->ids) - outcome->known)
                        .arg(outcome->known));
        filters_->clear();
        reload();
        select(outcome->ids);
    });
}

}  // namespace tensordyno
