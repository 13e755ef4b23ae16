#include "ui/pages/history_page.h"

#include <QShortcut>

#include "ui/pages/result_view.h"
#include "ui/pages/run_list.h"
#include "ui/pages/trend_view.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

HistoryPage::HistoryPage(History& history) : list_(new RunList(history)), opened_(new ResultView) {
    auto* trend = new TrendView(history);
    addWidget(list_);
    addWidget(opened_);
    addWidget(trend);
    QPushButton* back = makeButton(tr("&Back to the list"), "primary");
    opened_->addButton(back);

    const auto showIn = [this](auto* view) {
        return [this, view](const RunRecord& run) {
            reportingErrors(this, [&] {
                view->setRun(run);
                setCurrentWidget(view);
                view->setFocus();
            });
        };
    };
    connect(list_, &RunList::openRequested, this, showIn(opened_));
    connect(list_, &RunList::trendRequested, this, showIn(trend));
    connect(list_, &RunList::compareRequested, this, &HistoryPage::compareRequested);
    connect(opened_, &ResultView::compareRequested, this,
            [this](const std::string& id) { emit compareRequested({id}); });
    connect(new QShortcut(QKeySequence::Cancel, this), &QShortcut::activated, this, &HistoryPage::showList);
    connect(back, &QPushButton::clicked, this, &HistoryPage::showList);
    connect(trend, &TrendView::backRequested, this, &HistoryPage::showList);
}

void HistoryPage::showList() {
    setCurrentWidget(list_);
    list_->setFocus();
}

}  // namespace tensordyno
