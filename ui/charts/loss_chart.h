#pragma once

#include <QWidget>

#include <span>

#include "engine/results/verdict.h"

namespace tensordyno {

class Plot;
struct Theme;

/// The training-health results of some runs: a panel for each test, and in it a curve for each learner.
struct LossCurves {
    /// One device of one run, in one precision.
    struct Learner {
        std::string name;
        DeviceInfo device;
        HealthVerdict verdict;
    };

    struct Curve {
        std::size_t learner = 0;
        std::vector<double> loss;
        bool failed = false;
    };

    struct Panel {
        std::string title;
        std::vector<double> cpuLoss;
        std::vector<Curve> curves;
    };

    std::vector<Learner> learners;
    std::vector<Panel> panels;
};

LossCurves lossCurvesOf(std::span<const RunRecord> runs);

/// 0 if there are none.
int heightOfCurves(const LossCurves& curves, const QFont& font);

/// Draws a chart of this size into a picture, moved and scaled by `placement`.
void paintCurves(QImage& image, const QTransform& placement, const QSize& size, const LossCurves& curves,
                 const Theme& theme, const QFont& font);

/// Hides itself when it has no curves.
class LossChart : public QWidget {
public:
    LossChart();

    void setCurves(LossCurves curves);
    [[nodiscard]] const LossCurves& curves() const { return curves_; }

protected:
    void changeEvent(QEvent* event) override;

private:
    void rebuild();

    LossCurves curves_;
    Plot* plot_ = nullptr;
};

}  // namespace tensordyno
