#include "ui/pages/compare_page.h"

#include <QComboBox>
#include <QListView>
#include <QPainter>
#include <QStyledItemDelegate>

#include <algorithm>

#include "engine/results/score_wording.h"
#include "ui/charts/bar_chart.h"
#include "ui/charts/loss_chart.h"
#include "ui/models/history_model.h"
#include "ui/report/export_button.h"
#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr std::size_t mostRuns = 16;

/// Draws a run as a tick and three lines. The tick is the item's selection.
class RunDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& /*index*/) const override {
        return {0, 3 * option.fontMetrics.lineSpacing() + 2 * padding};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const auto textOf = [&](HistoryModel::Column column) {
            return index.siblingAtColumn(column).data().toString();
        };
        const bool ticked = option.state.testFlag(QStyle::State_Selected);
        const bool focused = option.state.testFlag(QStyle::State_HasFocus);
        if (ticked || focused)
            paintCard(*painter, option.rect.adjusted(0, 2, 0, -2), {.chosen = ticked, .focused = focused});
        paintCheckMark(*painter, QRectF(option.rect.topLeft() + QPoint(padding, padding), QSize(16, 16)), ticked,
                       MarkShape::square);

        QRect line = option.rect.adjusted(2 * padding + 16, padding, -padding, 0);
        const auto drawLine = [&](const QString& text, const QColor& color) {
            painter->setPen(color);
            painter->drawText(line, Qt::TextSingleLine,
                              option.fontMetrics.elidedText(text, Qt::ElideRight, line.width()));
            line.translate(0, option.fontMetrics.lineSpacing());
        };
        const QString label = textOf(HistoryModel::label);
        drawLine((label.isEmpty() ? "" : label + " · ") + textOf(HistoryModel::workload), currentTheme().text);
        drawLine(textOf(HistoryModel::devices), currentTheme().muted);
        drawLine(textOf(HistoryModel::started) + " · " + textOf(HistoryModel::id).left(shortIdLength),
                 currentTheme().muted);
    }

private:
    static constexpr int padding = 10;
};

QString scoresText(const RunComparison& comparison) {
    QStringList lines;
    QStringList meanings;
    for (const Contender& contender : comparison.contenders) {
        for (const Score& score : contender.scores) {
            if (!score.hasFigures()) continue;
            lines.append(toQString(scoreLine(score) + " · " + contender.name));
            meanings.append(toQString(scoreMeaning(score.formula)));
        }
    }
    meanings.removeDuplicates();
    return (lines + meanings).join('\n');
}

}  // namespace

ComparePage::ComparePage(History& history)
    : history_(history),
      model_(new HistoryModel),
      list_(new QListView),
      scale_(new QComboBox),
      export_(new ExportButton([this] { return ExportButton::Subject{.runs = runs_, .baseline = baseline()}; })),
      hint_(makeLabel("", "muted")),
      scores_(makeLabel("")),
      caveats_(makeLabel("", "warning")),
      losses_(new LossChart),
      chart_(new BarChart) {
    QVBoxLayout* page = makePageLayout(this);
    QHBoxLayout* header = addPageHeader(page, makeLabel(tr("Compare"), "title"),
                                        makeLabel(tr("Tick runs to see them side by side."), "muted"));
    scale_->setAccessibleName(tr("Scale of the bars"));
    scale_->setSizeAdjustPolicy(QComboBox::AdjustToMinimumContentsLengthWithIcon);
    scale_->setMinimumContentsLength(36);
    header->addWidget(scale_);
    header->addWidget(export_);

    model_->setParent(this);
    list_->setModel(model_);
    list_->setItemDelegate(new RunDelegate(list_));
    list_->setSelectionMode(QAbstractItemView::MultiSelection);
    list_->setSelectionBehavior(QAbstractItemView::SelectRows);
    list_->setUniformItemSizes(true);
    list_->setAccessibleName(tr("Runs to compare"));
    list_->setProperty("role", "panel");
    list_->setFixedWidth(19 * fontMetrics().height());

    auto* columns = new QHBoxLayout;
    page->addLayout(columns, 1);
    columns->addWidget(list_);
    QVBoxLayout* body = addScrollArea(columns);
    hint_->setAlignment(Qt::AlignCenter);
    QVBoxLayout* panel = addPanel(body, 1);
    panel->addWidget(scores_);
    panel->addWidget(caveats_);
    panel->addWidget(losses_);
    panel->addWidget(chart_);
    panel->addWidget(hint_, 1);

    connect(list_->selectionModel(), &QItemSelectionModel::selectionChanged, this, &ComparePage::loadTickedRuns);
    connect(scale_, &QComboBox::activated, this, &ComparePage::drawChart);
}

void ComparePage::showEvent(QShowEvent* /*event*/) { reload(); }

void ComparePage::reload() {
    reportingErrors(this, [this] {
        model_->setRuns(history_.list(), model_->selectedIds(*list_->selectionModel()), *list_->selectionModel());
    });
    list_->setVisible(model_->rowCount({}) > 0);
    if (!list_->selectionModel()->hasSelection()) loadTickedRuns();
}

void ComparePage::compare(std::vector<std::string> runIds) {
    reportingErrors(this, [&] {
        std::vector<RunSummary> runs = history_.list();
        const auto only = runIds.size() == 1 ? std::ranges::find(runs, runIds.front(), &RunSummary::id) : runs.end();
        if (only != runs.end()) {
            const auto peer = std::ranges::find_if(runs, [&](const RunSummary& run) {
                return run.id != only->id && run.workload == only->workload && run.verified > 0;
            });
            if (peer != runs.end()) runIds.push_back(peer->id);
        }
        model_->setRuns(std::move(runs), runIds, *list_->selectionModel());
    });
}

void ComparePage::loadTickedRuns() {
    const std::vector<std::string> ids = model_->selectedIds(*list_->selectionModel());
    runs_.clear();
    if (ids.size() <= mostRuns) reportingErrors(this, [&] { runs_ = history_.loadAll(ids); });

    const std::vector<Contender> contenders = compareRuns(runs_).contenders;
    const QString scale = scale_->currentText();
    scale_->clear();
    scale_->addItem(tr("Absolute speed"));
    for (const Contender& contender : contenders) scale_->addItem(tr("Relative to %1").arg(toQString(contender.name)));
    scale_->setCurrentText(scale);
    scale_->setEnabled(contenders.size() > 1);
    export_->setEnabled(!runs_.empty());

    hint_->setText(contenders.size() > 1 ? "" : tr("Tick two or more runs in the list."));
    if (ids.size() > mostRuns) hint_->setText(tr("Tick at most %1 runs.").arg(mostRuns));
    if (model_->rowCount({}) == 0) hint_->setText(tr("Nothing to compare yet. Press Start on the Benchmark page."));
    drawChart();
}

std::optional<std::size_t> ComparePage::baseline() const {
    return scale_->currentIndex() > 0 ? std::optional<std::size_t>(scale_->currentIndex() - 1) : std::nullopt;
}

void ComparePage::drawChart() {
    chart_->setBars({.comparison = compareRuns(runs_), .baseline = baseline()});
    const RunComparison& comparison = chart_->bars().comparison;
    scores_->setText(scoresText(comparison));
    scores_->setVisible(!scores_->text().isEmpty());
    QStringList caveats;
    for (const std::string& caveat : comparison.caveats) caveats.append("⚠ " + toQString(caveat));
    caveats_->setText(caveats.join('\n'));
    caveats_->setVisible(!caveats.isEmpty());
    losses_->setCurves(lossCurvesOf(runs_));
    chart_->setVisible(!comparison.rows.empty() && !std::ranges::all_of(runs_, isAllAboutHealth));
}

}  // namespace tensordyno
