#include "ui/pages/run_chooser.h"

#include <QLineEdit>
#include <QListView>
#include <QPainter>
#include <QScopedValueRollback>
#include <QStyledItemDelegate>

#include <set>

#include "engine/analysis/comparison.h"
#include "engine/analysis/text/wording.h"
#include "ui/models/history_model.h"
#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

/// Draws a run as a tick and three lines. The tick is the item's selection.
class RunDelegate : public QStyledItemDelegate {
public:
    using QStyledItemDelegate::QStyledItemDelegate;

    [[nodiscard]] QSize sizeHint(const QStyleOptionViewItem& option, const QModelIndex& /*index*/) const override {
        return {0, 3 * option.fontMetrics.lineSpacing() + 2 * padding};
    }

    void paint(QPainter* painter, const QStyleOptionViewItem& option, const QModelIndex& index) const override {
        const bool ticked = option.state.testFlag(QStyle::State_Selected);
        const bool focused = option.state.testFlag(QStyle::State_HasFocus);
        if (ticked || focused)
            paintCard(*painter, option.rect.adjusted(0, 2, 0, -2), {.chosen = ticked, .focused = focused});
        paintCheckMark(*painter, QRectF(option.rect.topLeft() + QPoint(padding, padding), QSize(16, 16)), ticked);

        QRect line = option.rect.adjusted(2 * padding + 16, padding, -padding, 0);
        const auto drawLine = [&](const QString& text, const QColor& color) {
            painter->setPen(color);
            painter->drawText(line, Qt::TextSingleLine,
                              option.fontMetrics.elidedText(text, Qt::ElideRight, line.width()));
            line.translate(0, option.fontMetrics.lineSpacing());
        };
        const RunSummary& run = static_cast<const HistoryModel*>(index.model())->runAt(index.row());
        const QString day = (run.imported ? RunChooser::tr("Imported · ") : "") + localTimeText(run.started);
        const QString source =
            run.started.empty() ? RunChooser::tr("Other software, published") : RunChooser::tr("Other software");
        const QString id = run.started.empty() ? "" : " · " + toQString(run.id.substr(0, shortIdLength));
        drawLine(toQString(dotted({run.nicknames, run.label, run.devices})), currentTheme().text);
        drawLine(toQString(run.workload), currentTheme().muted);
        drawLine((run.software.empty() ? day : source) + id, currentTheme().muted);
    }

private:
    static constexpr int padding = 10;
};

}  // namespace

RunChooser::RunChooser() : model_(new HistoryModel), list_(new QListView) {
    auto* search = new QLineEdit;
    search->setAccessibleName(tr("Search"));
    search->setPlaceholderText(tr("Search"));
    QVBoxLayout* layout = makeSectionLayout(this);
    layout->addWidget(search);
    layout->addWidget(list_);
    setFixedWidth(18 * fontMetrics().height());

    model_->setParent(this);
    list_->setModel(model_);
    list_->setItemDelegate(new RunDelegate(list_));
    list_->setSelectionMode(QAbstractItemView::MultiSelection);
    list_->setSelectionBehavior(QAbstractItemView::SelectRows);
    list_->setUniformItemSizes(true);
    list_->setAccessibleName(tr("Runs to compare"));
    list_->setProperty("role", "panel");

    connect(search, &QLineEdit::textChanged, this, [this](const QString& words) {
        model_->setFilter({.words = words});
        showTicks();
    });
    connect(list_->selectionModel(), &QItemSelectionModel::selectionChanged, this,
            [this](const QItemSelection& selected, const QItemSelection& deselected) {
                if (isShowingTicks_) return;
                for (const std::string& id : model_->idsOf(deselected)) std::erase(ticked_, id);
                std::ranges::copy(model_->idsOf(selected), std::back_inserter(ticked_));
                emit changed();
            });
}

const std::vector<RunSummary>& RunChooser::runs() const { return model_->allRuns(); }

void RunChooser::setRuns(std::vector<RunSummary> runs) {
    model_->setRuns(std::move(runs));
    setTicked(ticked_);
}

void RunChooser::setTicked(std::vector<std::string> ids) {
    std::set<std::string> missing(ids.begin(), ids.end());
    for (const RunSummary& run : runs()) missing.erase(run.id);
    std::erase_if(ids, [&](const std::string& id) { return missing.contains(id); });
    ticked_ = std::move(ids);
    showTicks();
}

void RunChooser::showTicks() {
    const QScopedValueRollback showing(isShowingTicks_, true);
    list_->selectionModel()->select(model_->selectionOf(ticked_), QItemSelectionModel::ClearAndSelect);
}

}  // namespace tensordyno
