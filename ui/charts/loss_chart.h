#pragma once

#include <span>

#include "engine/analysis/verdict.h"
#include "ui/charts/drawing.h"

namespace tensordyno {

/// The training-health results of some runs: a panel for each test, and in it a curve for each learner.
struct LossCurves {
    /// One device of one run, in one precision.
    struct Learner {
        std::string name;
        DeviceInfo device;
        DeviceVerdict verdict;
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

/// Needs at least one panel.
Drawing lossDrawing(LossCurves curves);

}  // namespace tensordyno
