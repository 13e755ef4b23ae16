#include "ui/charts/bar_chart.h"

#include <algorithm>

#include "engine/results/wording.h"
#include "ui/charts/plot.h"

namespace tensordyno {
namespace {

constexpr int labelGap = 8;
constexpr double flopsPerGflop = 1e9;
constexpr int longestNameInLines = 48;  // a width, in line heights so that it follows the font

/// That is the one measure which speeds in different units share.
bool isInGflops(const Bars& bars) { return !bars.baseline && mixesUnits(bars.comparison); }

/// The vertical axis counts pixels from the top, as they are when the chart has its natural height.
struct BarMetrics {
    int line;
    int barPitch;
    int group;
    int row;
    int legend;

    BarMetrics(const Bars& bars, const QFont& font)
        : line(QFontMetrics(font).height()),
          barPitch(bars.comparison.contenders.size() == 1 ? line + 9 : line + 3),
          group(barPitch * static_cast<int>(bars.comparison.contenders.size())),
          row(std::max(group, 2 * line) + line * 3 / 4),
          legend((line + 4) * static_cast<int>(bars.comparison.contenders.size() + (isInGflops(bars) ? 1 : 0)) +
                 labelGap) {}

    [[nodiscard]] double rowCenter(std::size_t index) const { return (static_cast<double>(index) + 0.5) * row; }

    [[nodiscard]] double barCenter(std::size_t rowIndex, std::size_t contender) const {
        return rowCenter(rowIndex) - group / 2.0 + (static_cast<double>(contender) + 0.5) * barPitch;
    }
};

class BarDrawing {
    Q_DECLARE_TR_FUNCTIONS(BarChart)

public:
    BarDrawing(Plot& plot, const Bars& bars, const Theme& theme, const QFont& font)
        : plot_(plot),
          bars_(bars),
          rows_(bars.comparison.rows),
          theme_(theme),
          font_(font),
          metrics_(bars, font),
          inGflops_(isInGflops(bars)) {}

    void draw() {
        plot_.setLook(theme_, font_);
        std::vector<DeviceInfo> devices;
        devices.reserve(bars_.comparison.contenders.size());
        for (const Contender& contender : bars_.comparison.contenders) devices.push_back(contender.device);
        const std::vector<QColor> colors = deviceColors(devices, theme_);
        for (std::size_t contender = 0; contender < colors.size(); ++contender) {
            addLegendLine(contender, colors[contender]);
            addBarsOf(contender, colors[contender]);
        }
        if (inGflops_) addNoteOnUnits();
        const int titlesWidth = addRowTitles();
        plot_.axisRect()->setAutoMargins(QCP::msBottom);
        plot_.axisRect()->setMargins({titlesWidth + 2 * labelGap, metrics_.legend, widestValue_ + 2 * labelGap, 0});
        setUpAxes();
    }

    static QString describe(const Bars& bars, const QFont& font, double y) {
        const BarMetrics metrics(bars, font);
        for (std::size_t row = 0; row < bars.comparison.rows.size(); ++row) {
            const ComparedWork& work = bars.comparison.rows[row];
            for (std::size_t contender = 0; contender < work.cells.size(); ++contender) {
                const std::optional<SpeedRange>& speed = work.cells[contender].speed;
                if (!speed || std::abs(y - metrics.barCenter(row, contender)) > metrics.barPitch / 2.0) continue;
                QString text = toQString(bars.comparison.contenders[contender].name) +
                               QString("\n%1 ").arg(speed->median) + toQString(work.unit);
                if (speed->lowest < speed->highest)
                    text += tr(", repeats from %1 to %2").arg(speed->lowest).arg(speed->highest);
                return text;
            }
        }
        return {};
    }

private:
    QCPItemText* addText(const QString& text, const QColor& color, Qt::Alignment alignment) {
        auto* item = new QCPItemText(&plot_);
        item->setText(text);
        item->setColor(color);
        item->setFont(font_);
        item->setPositionAlignment(alignment);
        item->setClipToAxisRect(false);
        return item;
    }

    void addLegendLine(std::size_t contender, const QColor& color) {
        const double middle = (static_cast<double>(contender) + 0.5) * (metrics_.line + 4);
        const double side = 0.7 * metrics_.line;
        auto* swatch = new QCPItemRect(&plot_);
        swatch->setPen(Qt::NoPen);
        swatch->setBrush(color);
        swatch->setClipToAxisRect(false);
        const QString title =
            QFontMetrics(font_).elidedText(toQString(bars_.comparison.contenders[contender].name).simplified(),
                                           Qt::ElideMiddle, longestNameInLines * metrics_.line);
        QCPItemText* name = addText(title, theme_.text, Qt::AlignLeft | Qt::AlignVCenter);
        for (QCPItemPosition* position : {swatch->topLeft, swatch->bottomRight, name->position}) {
            position->setType(QCPItemPosition::ptAbsolute);
        }
        swatch->topLeft->setCoords(0, middle - side / 2);
        swatch->bottomRight->setCoords(side, middle + side / 2);
        name->position->setCoords(side + labelGap, middle);
    }

    /// Under the legend, since the axis of a long chart is out of sight.
    void addNoteOnUnits() {
        QCPItemText* note = addText(tr("The tests' units differ, so the bars show GFLOP/s."), theme_.muted,
                                    Qt::AlignLeft | Qt::AlignBottom);
        note->position->setType(QCPItemPosition::ptAbsolute);
        note->position->setCoords(0, metrics_.legend - labelGap);
    }

    /// What a row's speeds are divided by. Nothing if they are relative to a speed that is missing.
    [[nodiscard]] std::optional<double> divisorOf(const ComparedWork& work) const {
        if (inGflops_) return work.flopsPerItem ? std::optional(flopsPerGflop / *work.flopsPerItem) : std::nullopt;
        if (!bars_.baseline) return 1;
        const std::optional<SpeedRange>& baseline = work.cells.at(*bars_.baseline).speed;
        return baseline ? std::optional(baseline->median) : std::nullopt;
    }

    [[nodiscard]] QString valueText(const ComparedWork& work, const ComparedCell& cell) const {
        if (!cell.speed) return cell.status ? toQString(nameOf(*cell.status)) : tr("not run");
        QString text = toQString(formatFigure(cell.speed->median));
        if (bars_.baseline) {
            const std::optional<double> divisor = divisorOf(work);
            const QString ratio =
                divisor ? QString::number(cell.speed->median / *divisor, 'f', 2) + "×" : tr("no baseline");
            text = QString("%1 · %2 %3").arg(ratio, text, toQString(work.unit));
        }
        if (inGflops_) text += " " + toQString(work.unit);
        return cell.speed->noisy ? tr("%1 (noisy)").arg(text) : text;
    }

    void addBarsOf(std::size_t contender, const QColor& color) {
        auto* bars = new QCPBars(plot_.yAxis, plot_.xAxis);
        bars->setPen(Qt::NoPen);
        bars->setBrush(color);
        bars->setWidth(metrics_.barPitch - 3);
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            const ComparedCell& cell = rows_[row].cells[contender];
            const std::optional<double> divisor = divisorOf(rows_[row]);
            const double y = metrics_.barCenter(row, contender);
            double end = 0;
            if (cell.speed && divisor) {
                end = cell.speed->highest / *divisor;
                bars->addData(y, cell.speed->median / *divisor);
                if (cell.speed->lowest < cell.speed->highest) addWhisker(y, cell.speed->lowest / *divisor, end);
            }
            const bool failed = cell.status && wentWrong(*cell.status);
            const QColor missingColor = failed ? theme_.bad : theme_.muted;
            QCPItemText* value = addText(valueText(rows_[row], cell), cell.speed ? theme_.text : missingColor,
                                         Qt::AlignLeft | Qt::AlignVCenter);
            value->position->setCoords(end, y);
            value->setPadding({labelGap, 0, 0, 0});
            if (end > 0) widestValue_ = std::max(widestValue_, QFontMetrics(font_).horizontalAdvance(value->text()));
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

    /// Returns the width that they take.
    int addRowTitles() {
        int width = 0;
        for (std::size_t row = 0; row < rows_.size(); ++row) {
            for (QCPItemText* line :
                 {addText(toQString(rows_[row].title), theme_.text, Qt::AlignLeft | Qt::AlignBottom),
                  addText(toQString(rows_[row].details), theme_.muted, Qt::AlignLeft | Qt::AlignTop)}) {
                line->position->setTypeX(QCPItemPosition::ptAbsolute);
                line->position->setCoords(0, metrics_.rowCenter(row));
                width = std::max(width, QFontMetrics(font_).horizontalAdvance(line->text()));
            }
        }
        return width;
    }

    void setUpAxes() {
        plot_.yAxis->setRange(0, std::max<double>(1, static_cast<double>(rows_.size())) * metrics_.row);
        plot_.yAxis->setRangeReversed(true);
        plot_.yAxis->setTicks(false);
        plot_.yAxis->setTickLabels(false);
        plot_.yAxis->grid()->setVisible(false);
        plot_.xAxis->setRange(0, longest_ > 0 ? 1.01 * longest_ : 1);
        QString unit = toQString(rows_.empty() ? "" : rows_.front().unit);
        if (bars_.baseline) unit = tr("times the baseline's speed");
        if (inGflops_) unit = "GFLOP/s";
        plot_.xAxis->setLabel(hasWhiskers_ ? tr("%1 (longer is better; whiskers span the repeats)").arg(unit)
                                           : tr("%1 (longer is better)").arg(unit));
    }

    Plot& plot_;
    const Bars& bars_;
    const std::vector<ComparedWork>& rows_;
    const Theme& theme_;
    const QFont& font_;
    BarMetrics metrics_;
    bool inGflops_;
    double longest_ = 0;
    int widestValue_ = 0;
    bool hasWhiskers_ = false;
};

}  // namespace

int heightOfBars(const Bars& bars, const QFont& font) {
    const BarMetrics metrics(bars, font);
    const int axis = 2 * metrics.line + 2 * labelGap;
    return metrics.legend + metrics.row * static_cast<int>(bars.comparison.rows.size()) + axis;
}

void paintBars(QImage& image, const QTransform& placement, const QSize& size, const Bars& bars, const Theme& theme,
               const QFont& font) {
    Plot plot;
    BarDrawing(plot, bars, theme, font).draw();
    plot.paintInto(image, placement, size);
}

BarChart::BarChart() {
    makeSectionLayout(this);
    setAccessibleName(BarDrawing::tr("Chart of speeds"));
}

void BarChart::setBars(Bars bars) {
    bars_ = std::move(bars);
    rebuild();
}

void BarChart::changeEvent(QEvent* event) {
    // Later, since a style change walks a list of widgets that the present plot is in.
    if (event->type() == QEvent::StyleChange) QTimer::singleShot(0, this, [this] { rebuild(); });
}

void BarChart::rebuild() {
    delete plot_;
    plot_ = new Plot;
    BarDrawing(*plot_, bars_, currentTheme(), font()).draw();
    plot_->describePoint = [this](const QPoint& position) {
        return BarDrawing::describe(bars_, font(), plot_->yAxis->pixelToCoord(position.y()));
    };
    layout()->addWidget(plot_);
    setFixedHeight(heightOfBars(bars_, font()));
}

}  // namespace tensordyno
