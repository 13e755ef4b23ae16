#include "ui/pages/history_page.h"

#include <QTableView>

#include "ui/models/history_model.h"
#include "ui/pages/result_view.h"
#include "ui/report/export_button.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

HistoryPage::HistoryPage(History& history)
    : history_(history),
      model_(new HistoryModel),
      table_(makeTable(model_, tr("Runs"))),
      emptyNote_(
          makeLabel(tr("No runs yet. Press Start on the Benchmark page, and each run will be kept here."), "muted")),
      open_(makeButton(tr("&Open"))),
      compare_(makeButton(tr("&Compare"))),
      export_(new ExportButton([this] { return ExportButton::Subject{.runs = history_.loadAll(selectedIds())}; })),
      opened_(new ResultView) {
    QWidget* list = makeList();
    addWidget(list);
    addWidget(opened_);
    QPushButton* back = makeButton(tr("&Back to the list"), "primary");
    opened_->addButton(back);

    connect(table_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &HistoryPage::updateButtons);
    connect(table_, &QTableView::activated, this, [this](const QModelIndex& index) {
        table_->selectionModel()->select(index, QItemSelectionModel::ClearAndSelect | QItemSelectionModel::Rows);
        openSelectedRun();
    });
    connect(open_, &QPushButton::clicked, this, &HistoryPage::openSelectedRun);
    connect(compare_, &QPushButton::clicked, this, [this] { emit compareRequested(selectedIds()); });
    connect(opened_, &ResultView::compareRequested, this,
            [this](const std::string& id) { emit compareRequested({id}); });
    connect(back, &QPushButton::clicked, this, [this, list] {
        setCurrentWidget(list);
        table_->setFocus();
    });
}

QWidget* HistoryPage::makeList() {
    auto* list = new QWidget;
    QVBoxLayout* page = makePageLayout(list);
    QHBoxLayout* header = addPageHeader(
        page, makeLabel(tr("History"), "title"),
        makeLabel(tr("Every run, newest first. Select several with Ctrl or Shift to compare them."), "muted"));
    for (QPushButton* button : {open_, compare_, export_}) header->addWidget(button);
    emptyNote_->setAlignment(Qt::AlignCenter);
    page->addWidget(emptyNote_, 1);
    page->addWidget(table_, 1);
    return list;
}

void HistoryPage::showEvent(QShowEvent* /*event*/) { reload(); }

void HistoryPage::reload() {
    reportingErrors(this, [this] { model_->setRuns(history_.list(), selectedIds(), *table_->selectionModel()); });
    const bool empty = model_->rowCount({}) == 0;
    emptyNote_->setVisible(empty);
    table_->setVisible(!empty);
    updateButtons();
}

std::vector<std::string> HistoryPage::selectedIds() const { return model_->selectedIds(*table_->selectionModel()); }

void HistoryPage::updateButtons() {
    const std::size_t selected = selectedIds().size();
    open_->setEnabled(selected == 1);
    compare_->setEnabled(selected > 0);
    export_->setEnabled(selected > 0);
}

void HistoryPage::openSelectedRun() {
    const std::vector<std::string> ids = selectedIds();
    if (ids.size() != 1) return;
    reportingErrors(this, [&] {
        opened_->setRun(history_.load(ids.front()));
        setCurrentWidget(opened_);
        opened_->setFocus();
    });
}

}  // namespace tensordyno
