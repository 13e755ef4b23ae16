#include "ui/charts/loss_chart.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/analysis/comparison.h"
#include "engine/analysis/loss_curve.h"
#include "engine/planning/recorded_curve.h"
#include "ui/charts/plot.h"

namespace tensordyno {
namespace {

constexpr int panelLines = 17;
constexpr double legendPitchInLines = 1.35;

class CurveDrawing {
    Q_DECLARE_TR_FUNCTIONS(CurveDrawing)

public:
    CurveDrawing(Plot& plot, const LossCurves& curves, const Theme& theme, const QFont& font)
        : plot_(plot), curves_(curves), theme_(theme), font_(font), band_(theme.muted) {
        std::vector<DeviceInfo> devices;
        devices.reserve(curves.learners.size());
        for (const LossCurves::Learner& learner : curves.learners) devices.push_back(learner.device);
        colors_ = deviceColors(devices, theme);
        band_.setAlphaF(0.2F);
    }

    void draw() {
        plot_.setBackground(theme_.surface);
        // The plot's own axes make way for the legend.
        plot_.plotLayout()->insertRow(0);
        auto* panels = new QCPLayoutGrid;
        plot_.plotLayout()->addElement(0, 0, panels);
        for (const LossCurves::Panel& panel : curves_.panels) drawPanel(*panels, panel);
        drawLegend();
    }

    static int legendHeight(const LossCurves& curves, const QFont& font) {
        return static_cast<int>(static_cast<double>(curves.learners.size() + 1) * legendPitchInLines *
                                QFontMetrics(font).height());
    }

    static QString describe(const Plot& plot, const QPoint& position) {
        QStringList lines;
        for (int index = 0; index < plot.graphCount(); ++index) {
            const QCPGraph& curve = *plot.graph(index);
            if (!curve.objectName().isEmpty() && curve.keyAxis()->axisRect()->rect().contains(position)) {
                const int step = qRound(curve.keyAxis()->pixelToCoord(position.x()));
                if (step < 1 || step > curve.dataCount()) continue;
                lines.append(tr("%1: %2 at step %3")
                                 .arg(curve.objectName(), QString::number(curve.dataMainValue(step - 1)),
                                      QString::number(step)));
            }
        }
        return lines.join('\n');
    }

private:
    /// Healthy curves coincide, so each is thinner than the one beneath it.
    [[nodiscard]] QPen penOf(std::size_t learner) const {
        const auto above = static_cast<double>(curves_.learners.size() - 1 - learner);
        return {colors_[learner], 1.75 + std::min(3 * above, 9.0), Qt::SolidLine, Qt::RoundCap, Qt::RoundJoin};
    }

    QCPGraph* addCurve(QCPAxisRect& axes, const std::vector<double>& values, const QPen& pen, double shift = 0) {
        QCPGraph* graph = plot_.addGraph(axes.axis(QCPAxis::atBottom), axes.axis(QCPAxis::atLeft));
        graph->setPen(pen);
        for (std::size_t index = 0; index < values.size() && std::isfinite(values[index]); ++index)
            graph->addData(static_cast<double>(index + 1), values[index] + shift);
        return graph;
    }

    /// Where a curve ends; one that never began is marked where it would have.
    void markFailure(QCPAxisRect& axes, const QCPGraph& curve, double firstLoss) {
        const QCPGraphData end = curve.dataCount() > 0 ? *(curve.data()->constEnd() - 1) : QCPGraphData(1, firstLoss);
        QCPGraph* mark = addCurve(axes, {}, Qt::NoPen);
        mark->setScatterStyle({QCPScatterStyle::ssCross, QPen(theme_.bad, 2.5), Qt::NoBrush, 12});
        mark->addData(end.key, end.value);
    }

    QCPAxisRect& addAxes(QCPLayoutGrid& panels, const std::string& title) {
        const int column = panels.columnCount();
        QFont bold = font_;
        bold.setWeight(QFont::DemiBold);
        auto* heading = new QCPTextElement(&plot_, toQString(title), bold);
        heading->setTextColor(theme_.text);
        auto* axes = new QCPAxisRect(&plot_);
        panels.addElement(0, column, heading);
        panels.addElement(1, column, axes);
        for (QCPAxis* axis : {axes->axis(QCPAxis::atBottom), axes->axis(QCPAxis::atLeft)})
            Plot::setLook(*axis, theme_, font_);
        axes->axis(QCPAxis::atBottom)->grid()->setVisible(false);
        axes->axis(QCPAxis::atBottom)->setLabel(tr("training step"));
        if (column == 0)
            axes->axis(QCPAxis::atLeft)->setLabel(tr("loss (mean of %1), lower is better").arg(smoothingSteps));
        return *axes;
    }

    void drawPanel(QCPLayoutGrid& panels, const LossCurves::Panel& panel) {
        QCPAxisRect& axes = addAxes(panels, panel.title);
        const std::vector<double> cpu = smoothed(panel.cpuLoss);
        const double allowed = allowedDistance(panel.cpuLoss);
        QCPGraph* upper = addCurve(axes, cpu, Qt::NoPen, allowed);
        upper->setBrush(band_);
        upper->setChannelFillGraph(addCurve(axes, cpu, Qt::NoPen, -allowed));
        for (const LossCurves::Curve& curve : panel.curves) {
            QCPGraph* graph = addCurve(axes, smoothed(curve.loss), penOf(curve.learner));
            graph->setObjectName(toQString(curves_.learners[curve.learner].name));
            if (curve.failed) markFailure(axes, *graph, cpu.front());
        }
        axes.axis(QCPAxis::atBottom)->setRange(0, 1.03 * static_cast<double>(cpu.size()));
        axes.axis(QCPAxis::atLeft)->setRange(0, std::ranges::max(cpu) + 2 * allowed);
    }

    void addLegendLine(int row, const QPen& pen, const QString& text, const QColor& color) {
        const double line = QFontMetrics(font_).height();
        const double y = (row + 0.5) * legendPitchInLines * line;
        const auto place = [&](QCPItemPosition* position, double x) {
            position->setType(QCPItemPosition::ptAbsolute);
            position->setParentAnchor(legendCorner_->position);
            position->setCoords(x * line, y);
        };
        auto* swatch = new QCPItemLine(&plot_);
        swatch->setPen(pen);
        place(swatch->start, 0.5);
        place(swatch->end, 2);
        auto* label = new QCPItemText(&plot_);
        label->setText(text);
        label->setFont(font_);
        label->setColor(color);
        label->setPositionAlignment(Qt::AlignLeft | Qt::AlignVCenter);
        place(label->position, 2.6);
        QObject::connect(&plot_, &QCustomPlot::afterLayout, label, [label, text, room = qRound(4 * line)] {
            label->setText(QFontMetrics(label->font())
                               .elidedText(text, Qt::ElideMiddle, label->parentPlot()->viewport().width() - room));
        });
    }

    void drawLegend() {
        QCPAxisRect* area = plot_.xAxis->axisRect();
        for (QCPAxis* axis : area->axes()) axis->setVisible(false);
        area->setAutoMargins(QCP::msNone);
        area->setMargins({});
        area->setMinimumSize(0, legendHeight(curves_, font_));
        area->setMaximumSize(QWIDGETSIZE_MAX, legendHeight(curves_, font_));
        legendCorner_ = new QCPItemText(&plot_);
        legendCorner_->setVisible(false);
        legendCorner_->position->setType(QCPItemPosition::ptAxisRectRatio);
        legendCorner_->position->setAxisRect(area);
        legendCorner_->position->setCoords(0, 0);
        int row = 0;
        for (const LossCurves::Learner& learner : curves_.learners) {
            addLegendLine(row, penOf(row), toQString(learner.name + ", " + verdictText(learner.verdict)),
                          learner.verdict.passes.value_or(true) ? theme_.text : theme_.bad);
            ++row;
        }
        addLegendLine(row, QPen(band_, 10, Qt::SolidLine, Qt::FlatCap),
                      tr("The range allowed around the CPU backend's recorded curve"), theme_.muted);
    }

    Plot& plot_;
    const LossCurves& curves_;
    const Theme& theme_;
    QFont font_;
    QColor band_;
    std::vector<QColor> colors_;
    QCPItemText* legendCorner_ = nullptr;
};

/// Results share a panel only if they have one yardstick, which another version's may not.
void addCurves(LossCurves& curves, const RunRecord& run, const DeviceVerdict& verdict) {
    for (const Result& result : run.results) {
        if (result.device != verdict.device || result.work.precision != verdict.precision || result.cpuLoss.empty())
            continue;
        auto panel = std::ranges::find(curves.panels, result.cpuLoss, &LossCurves::Panel::cpuLoss);
        if (panel == curves.panels.end())
            panel = curves.panels.insert(panel, {modelOf(run.info, result.work.model).title, result.cpuLoss, {}});
        panel->curves.push_back({curves.learners.size() - 1, result.loss, result.failedStep.has_value()});
    }
}

}  // namespace

LossCurves lossCurvesOf(std::span<const RunRecord> runs) {
    LossCurves curves;
    const std::vector<Contender> contenders = compareRuns(runs).contenders;
    for (const RunRecord& run : runs) {
        for (const DeviceVerdict& verdict : verdictsOf(run)) {
            const auto contender = std::ranges::find_if(contenders, [&](const Contender& each) {
                return each.run == run.info.id && each.device.id == verdict.device;
            });
            if (verdict.suite != healthSuite || contender == contenders.end()) continue;
            curves.learners.push_back({contender->name, contender->device, verdict});
            addCurves(curves, run, verdict);
        }
    }
    return curves;
}

Drawing lossDrawing(LossCurves curves) {
    const auto shared = std::make_shared<const LossCurves>(std::move(curves));
    const auto height = [shared](const QFont& font) {
        return panelLines * QFontMetrics(font).height() + CurveDrawing::legendHeight(*shared, font);
    };
    const auto draw = [shared](Plot& plot, const Theme& theme, const QFont& font) {
        CurveDrawing(plot, *shared, theme, font).draw();
        plot.describePoint = [&plot](const QPoint& position) { return CurveDrawing::describe(plot, position); };
    };
    return {height, draw};
}

}  // namespace tensordyno
