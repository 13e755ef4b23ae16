#include "ui/charts/loss_chart.h"

#include <gtest/gtest.h>

#include <QLabel>

#include "tests/made_up_health.h"
#include "ui/pages/result_view.h"
#include "ui/report/picture.h"

namespace tensordyno {
namespace {

using made_up::healthyRun;

/// In the picture's right third, where the last panel is and no legend.
int pixelsOf(const QColor& color, const QImage& picture) {
    int count = 0;
    for (int y = 0; y < picture.height(); ++y) {
        for (int x = 2 * picture.width() / 3; x < picture.width(); ++x)
            count += picture.pixel(x, y) == color.rgb() ? 1 : 0;
    }
    return count;
}

TEST(LossChart, OverlaysDevicesEvenWhereTheyCoincideAndMarksAFailure) {
    std::vector runs{healthyRun(), healthyRun("vulkan:0")};
    const LossCurves curves = lossCurvesOf(runs);
    ASSERT_EQ(curves.panels.size(), 3);
    EXPECT_EQ(curves.panels.back().curves.size(), 2);
    const Theme& theme = lightTheme();
    const QImage picture = drawPoster(posterOf({.runs = runs}), {});
    for (const QColor& color : deviceColors({curves.learners.at(0).device, curves.learners.at(1).device}, theme))
        EXPECT_GT(pixelsOf(color, picture), 200);
    EXPECT_EQ(pixelsOf(theme.bad, picture), 0);
    made_up::fallIll(runs.back().results.back(), 20, "attention");
    EXPECT_GT(pixelsOf(theme.bad, drawPoster(posterOf({.runs = runs}), {})), 20);
}

TEST(LossChart, StandsInTheResultsWithTheVerdict) {
    RunRecord run = healthyRun();
    made_up::fallIll(run.results.front(), 3, "conv14");
    ResultView view;
    view.setRun(run);
    view.show();
    bool hasVerdict = false;
    bool hasChart = false;
    for (QWidget* child : view.findChildren<QWidget*>()) {
        if (const auto* label = dynamic_cast<QLabel*>(child); label != nullptr && label->text().contains("fp32: fail"))
            hasVerdict = label->text().contains("step 3, at layer conv14");
        if (const auto* chart = dynamic_cast<ChartView*>(child)) hasChart = chart->isVisible();
    }
    EXPECT_TRUE(hasVerdict);
    EXPECT_TRUE(hasChart);
}

}  // namespace
}  // namespace tensordyno
