#include "ui/charts/bar_chart.h"

#include <algorithm>

#include "engine/analysis/ranking.h"
#include "engine/analysis/text/wording.h"
#include "ui/charts/plot.h"

namespace tensordyno {
namespace {

constexpr int labelGap = 8;
constexpr double bytesPerGib = 1 << 30;

bool countsBytes(const Bars& bars) { return bars.metric.unit == "bytes"; }
bool needsEnergy(const Bars& bars) { return bars.metric.unit.ends_with("per watt"); }

/// The vertical axis counts pixels from the top, as they are when the chart has its natural height.
/// A lone bar has its titles beside it. A group has them above, which leaves the width to its longer labels.
struct BarMetrics {
    bool isGrouped;
    int line;
    int barPitch;
    int group;
    int row;
    int legend;

    BarMetrics(const Bars& bars, const QFont& font)
        : isGrouped(bars.comparison.contenders.size() > 1),
          line(QFontMetrics(font).height()),
          barPitch(isGrouped ? line + 2 : line + 9),
          group(barPitch * static_cast<int>(bars.comparison.contenders.size())),
          row((isGrouped ? line + 2 + group : 2 * line) + line * 3 / 4),
          legend(Plot::legendPitch(font) * static_cast<int>(bars.comparison.contenders.size() + 1) + labelGap) {}

    [[nodiscard]] double groupTop(std::size_t index) const {
        return static_cast<double>(index + 1) * row - group - (isGrouped ? line * 3 / 8.0 : (row - group) / 2.0);
    }

    [[nodiscard]] double barCenter(std::size_t rowIndex, std::size_t contender) const {
        return groupTop(rowIndex) + (static_cast<double>(contender) + 0.5) * barPitch;
    }
};

class BarDrawing {
    Q_DECLARE_TR_FUNCTIONS(BarChart)

public:
    BarDrawing(Plot& plot, const Bars& bars, const Theme& theme, const QFont& font)
        : plot_(plot), bars_(bars), rows_(bars.comparison.rows), theme_(theme), font_(font), metrics_(bars, font) {}

    void draw() {
        plot_.setLook(theme_, font_);
        const std::vector<Contender>& contenders = bars_.comparison.contenders;
        const std::vector<QColor> colors = contenderColors(contenders, theme_);
        for (std::size_t contender = 0; contender < colors.size(); ++contender) {
            plot_.addLegendLine(contender, colors[contender],
                                toQString(legendNameOf(bars_.comparison, contenders[contender])), theme_.text, font_);
            addBarsOf(contender, colors[contender]);
        }
        // Also under the legend, since the axis of a long chart is out of sight.
        plot_.addLegendLine(contenders.size(), std::nullopt, tr("Bars: %1").arg(axisTitle()), theme_.muted, font_);
        const int left = metrics_.isGrouped ? addTitlesAbove() : addTitlesBeside();
        plot_.axisRect()->setAutoMargins(QCP::msBottom);
        plot_.axisRect()->setMargins({left, metrics_.legend, widestValue_ + 2 * labelGap, 0});
        setUpAxes();
    }

    static QString describe(const Bars& bars, const QFont& font, double y) {
        const BarMetrics metrics(bars, font);
        for (std::size_t row = 0; row < bars.comparison.rows.size(); ++row) {
            const ComparedWork& work = bars.comparison.rows[row];
            for (std::size_t contender = 0; contender < work.cells.size(); ++contender) {
                const Spread* value = work.cells[contender].valueOf(bars.metric);
                if (!value || std::abs(y - metrics.barCenter(row, contender)) > metrics.barPitch / 2.0) continue;
                const auto exact = [](double number) { return QString::number(number, 'g', number < 1e6 ? 6 : 15); };
                QString text = QString("%1\n%2\n%3 %4")
                                   .arg(toQString(work.title), toQString(bars.comparison.contenders[contender].name),
                                        exact(value->median), toQString(bars.metric.unitFor(work.unit)));
                if (value->lowest < value->highest)
                    text += tr(", repeats from %1 to %2").arg(exact(value->lowest), exact(value->highest));
                return text;
            }
        }
        return {};
    }

private:
    /// What a row's values are divided by. Nothing if they are relative to a value that is missing.
    [[nodiscard]] std::optional<double> divisorOf(const ComparedWork& work) const {
        if (!bars_.baseline) return countsBytes(bars_) ? bytesPerGib : 1;
        const Spread* baseline = work.cells.at(*bars_.baseline).valueOf(bars_.metric);
        return baseline ? std::optional(baseline->median) : std::nullopt;
    }

    [[nodiscard]] QString missingText(const ComparedCell& cell) const {
        if (cell.speed) return needsEnergy(bars_) ? tr("no energy reading") : tr("not reported");
        return toQString(cell.absence);
    }

    [[nodiscard]] QString ratioText(const ComparedWork& work, std::size_t contender, double value) const {
        if (contender == bars_.baseline) return tr("baseline");
        const std::optional<double> divisor = divisorOf(work);
        if (!divisor) return tr("no baseline");
        if (!bars_.showsSpeed()) return QString::number(value / *divisor, 'f', 2) + "×";
        return toQString(judgementText(*judge(bars_.comparison, work, contender, *bars_.baseline)));
    }

    [[nodiscard]] QString valueText(const ComparedWork& work, std::size_t contender) const {
        const ComparedCell& cell = work.cells[contender];
        const Spread* value = cell.valueOf(bars_.metric);
        if (!value) return missingText(cell);
        QString text = toQString(formatFigure(value->median));
        if (countsBytes(bars_)) {
            text = toQString(formatBytes(std::llround(value->median)));
        } else if (bars_.baseline) {
            text += " " + toQString(bars_.metric.unitFor(work.unit));
        }
        if (needsEnergy(bars_) && cell.roughEnergy) text = tr("roughly %1").arg(text);
        if (bars_.baseline) text = ratioText(work, contender, value->median) + " · " + text;
        return text + toQString(marksText(cell, bars_.comparison.across));
    }

    void addBarsOf(std::size_t contender, const QColor& color) {
        auto* bars = new QCPBars(plot_.yAxis, plot_.xAxis);
        bars->setPen(Qt::NoPen);
        bars->setBrush(color);
        bars->setWidth(metrics_.barPitch - 3);
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            const ComparedCell& cell = rows_[row].cells[contender];
            const Spread* value = cell.valueOf(bars_.metric);
            const std::optional<double> divisor = divisorOf(rows_[row]);
            const double y = metrics_.barCenter(row, contender);
            double end = 0;
            if (value && divisor) {
                end = value->highest / *divisor;
                bars->addData(y, value->median / *divisor);
                if (value->lowest < value->highest) addWhisker(y, value->lowest / *divisor, end);
            }
            const QColor missingColor = cell.status && wentWrong(*cell.status) ? theme_.bad : theme_.muted;
            QCPItemText* label = plot_.addText(valueText(rows_[row], contender), value ? theme_.text : missingColor,
                                               font_, Qt::AlignLeft | Qt::AlignVCenter);
            label->position->setCoords(end, y);
            label->setPadding({labelGap, 0, 0, 0});
            widestValue_ = std::max(widestValue_, QFontMetrics(font_).horizontalAdvance(label->text()));
            longest_ = std::max(longest_, end);
        }
    }

    void addWhisker(double y, double from, double to) {
        auto* whisker = new QCPItemLine(&plot_);
        const QCPLineEnding cap(QCPLineEnding::esBar, metrics_.line / 2.0);
        whisker->setPen(QPen(theme_.text));
        whisker->setHead(cap);
        whisker->setTail(cap);
        whisker->start->setCoords(from, y);
        whisker->end->setCoords(to, y);
        hasWhiskers_ = true;
    }

    /// Returns where it ends.
    int addTitle(const std::string& text, const QColor& color, Qt::Alignment side, int x, double y) {
        QCPItemText* title = plot_.addText(toQString(text), color, font_, Qt::AlignLeft | side);
        title->position->setTypeX(QCPItemPosition::ptAbsolute);
        title->position->setCoords(x, y);
        title->setBrush(theme_.surface);
        return x + QFontMetrics(font_).horizontalAdvance(title->text());
    }

    // Both return where the bars can begin.
    int addTitlesBeside() {
        int width = 0;
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            const double y = metrics_.barCenter(row, 0);
            width = std::max({width, addTitle(rows_[row].title, theme_.text, Qt::AlignBottom, 0, y),
                              addTitle(rows_[row].details, theme_.muted, Qt::AlignTop, 0, y)});
        }
        return width + 2 * labelGap;
    }

    int addTitlesAbove() {
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            const double y = metrics_.groupTop(row) - 1;
            const int end = addTitle(rows_[row].title, theme_.text, Qt::AlignBottom, 0, y);
            addTitle(rows_[row].details, theme_.muted, Qt::AlignBottom, end + labelGap, y);
        }
        return labelGap;
    }

    [[nodiscard]] QString axisUnit() const {
        if (bars_.baseline) return tr("times the baseline's %1").arg(toQString(bars_.metric.title));
        if (countsBytes(bars_)) return "GiB";
        return rows_.empty() ? QString() : toQString(bars_.metric.unitFor(rows_.front().unit));
    }

    [[nodiscard]] QString axisTitle() const {
        const QString better =
            bars_.metric.direction == Direction::lowerIsBetter ? tr("shorter is better") : tr("longer is better");
        return (hasWhiskers_ ? tr("%1 (%2; whiskers span the repeats)") : tr("%1 (%2)")).arg(axisUnit(), better);
    }

    void setUpAxes() {
        plot_.yAxis->setRange(0, std::max<double>(1, static_cast<double>(rows_.size())) * metrics_.row);
        plot_.yAxis->setRangeReversed(true);
        plot_.yAxis->setVisible(false);
        plot_.xAxis->setRange(0, longest_ > 0 ? 1.01 * longest_ : 1);
        plot_.xAxis->setLabel(axisUnit());
    }

    Plot& plot_;
    const Bars& bars_;
    const std::vector<ComparedWork>& rows_;
    const Theme& theme_;
    const QFont& font_;
    BarMetrics metrics_;
    double longest_ = 0;
    int widestValue_ = 0;
    bool hasWhiskers_ = false;
};

}  // namespace

bool hasAnyValue(const Bars& bars) {
    return std::ranges::any_of(bars.comparison.rows, [&](const ComparedWork& work) {
        return std::ranges::any_of(work.cells,
                                   [&](const ComparedCell& cell) { return cell.valueOf(bars.metric) != nullptr; });
    });
}

Drawing barDrawing(Bars bars) {
    const auto shared = std::make_shared<const Bars>(std::move(bars));
    const auto height = [shared](const QFont& font) {
        const BarMetrics metrics(*shared, font);
        const int axis = 2 * metrics.line + 2 * labelGap;
        return metrics.legend + metrics.row * static_cast<int>(shared->comparison.rows.size()) + axis;
    };
    const auto draw = [shared](Plot& plot, const Theme& theme, const QFont& font) {
        BarDrawing(plot, *shared, theme, font).draw();
        plot.describePoint = [shared, font, &plot](const QPoint& position) {
            return BarDrawing::describe(*shared, font, plot.yAxis->pixelToCoord(position.y()));
        };
    };
    const auto split = [shared, height](int mostHeight, const QFont& font) {
        const std::vector<ComparedWork>& rows = shared->comparison.rows;
        const int pitch = BarMetrics(*shared, font).row;
        const int frame = height(font) - pitch * static_cast<int>(rows.size());
        const std::ptrdiff_t perPiece = std::max(1, (mostHeight - frame) / pitch);
        std::vector<Drawing> pieces;
        for (auto first = rows.begin(); first != rows.end();) {
            const auto last = std::ranges::next(first, perPiece, rows.end());
            pieces.push_back(barDrawing(
                {{shared->comparison.across, shared->comparison.contenders, {std::exchange(first, last), last}},
                 shared->baseline,
                 shared->metric}));
        }
        return pieces;
    };
    return {.height = height, .draw = draw, .split = split};
}

}  // namespace tensordyno
