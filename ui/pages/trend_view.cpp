#include "ui/pages/trend_view.h"

#include <QComboBox>

#include "engine/analysis/text/wording.h"
#include "ui/report/line_charts.h"
#include "ui/report/picture.h"
#include "ui/report/saving.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

TrendView::TrendView(History& history)
    : history_(history), choice_(new QComboBox), chart_(new ChartView(tr("Chart of the trend"))) {
    QVBoxLayout* page = makePageLayout(this);
    QHBoxLayout* header =
        addPageHeader(page, makeLabel(tr("Trend"), "title"),
                      makeLabel(tr("Every run of one test on these devices, with changes of driver marked."), "muted"));
    QPushButton* save = makeButton(tr("Save as &PNG…"));
    QPushButton* back = makeButton(tr("&Back to the list"), "primary");
    header->addWidget(save);
    header->addWidget(back);
    choice_->setAccessibleName(tr("Test"));
    page->addWidget(choice_);
    QVBoxLayout* body = addScrollArea(page);
    addPanel(body)->addWidget(chart_);
    body->addStretch();
    setFocusProxy(choice_);

    offerAsPicture(chart_, [this] { return trendPoster(history_, run_, chosenWork()); });
    connect(save, &QPushButton::clicked, chart_->actions().front(), &QAction::trigger);
    connect(back, &QPushButton::clicked, this, &TrendView::backRequested);
    connect(choice_, &QComboBox::activated, this, [this] { reportingErrors(this, [this] { draw(); }); });
}

void TrendView::setRun(RunRecord run) {
    std::vector<Result> works = trendWorksOf(run);
    if (works.empty()) throw UsageError(tr("the run has no verified speed").toStdString());
    works_ = std::move(works);
    run_ = std::move(run);
    choice_->clear();
    for (const Result& work : works_)
        choice_->addItem(toQString(dotted({workTitle(run_.info, work), workDetails(work)})));
    draw();
}

const Result& TrendView::chosenWork() const { return works_.at(static_cast<std::size_t>(choice_->currentIndex())); }

void TrendView::draw() { chart_->setDrawings({trendDrawing(history_, run_, chosenWork())}); }

}  // namespace tensordyno
