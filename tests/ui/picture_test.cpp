#include "ui/report/picture.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "tests/made_up.h"

namespace tensordyno {
namespace {

using made_up::finishedRun;
using made_up::work;

QImage drawPicture(const std::vector<RunRecord>& runs, const PictureStyle& style) {
    return drawPoster(posterOf({.runs = runs, .choices = {.chart = "speed"}}), style);
}

/// As WCAG defines it.
double contrast(const QColor& first, const QColor& second) {
    const auto luminance = [](const QColor& color) {
        const auto linear = [](double level) {
            return level <= 0.03928 ? level / 12.92 : std::pow((level + 0.055) / 1.055, 2.4);
        };
        return 0.2126 * linear(color.redF()) + 0.7152 * linear(color.greenF()) + 0.0722 * linear(color.blueF());
    };
    const auto [darker, lighter] = std::minmax({luminance(first), luminance(second)});
    return (lighter + 0.05) / (darker + 0.05);
}

int longestStretchOf(const QColor& color, const QImage& picture) {
    int longest = 0;
    for (int y = 0; y < picture.height(); ++y) {
        for (int x = 0, length = 0; x < picture.width(); ++x) {
            length = picture.pixel(x, y) == color.rgb() ? length + 1 : 0;
            longest = std::max(longest, length);
        }
    }
    return longest;
}

TEST(Themes, KeepAllTextReadable) {
    for (const Theme& theme : {lightTheme(), darkTheme()}) {
        for (const QColor& text : {theme.text, theme.muted, theme.accent, theme.good, theme.warning, theme.bad}) {
            for (const QColor& ground : {theme.window, theme.surface, theme.accentWash}) {
                EXPECT_GE(contrast(text, ground), 4.5) << text.name().toStdString() << ground.name().toStdString();
            }
        }
        EXPECT_GE(contrast(theme.onAccent, theme.accent), 4.5);
    }
}

TEST(Themes, KeepADevicesColourUnlessItComesTwice) {
    const std::vector<DeviceInfo> devices = made_up::machine(true).devices;
    EXPECT_EQ(deviceColors({devices[2]}, lightTheme())[0], deviceColors(devices, lightTheme())[2]);
    const std::vector<QColor> twice = deviceColors({devices[0], devices[0]}, lightTheme());
    EXPECT_NE(twice[0], twice[1]);
}

TEST(Picture, IsOpaqueAtTheSizeAskedForWithBarsInProportion) {
    const std::vector runs{finishedRun({work("vgg-16")}, 10), finishedRun({work("vgg-16")}, 40, "vulkan:0")};
    for (const Theme& theme : {lightTheme(), darkTheme()}) {
        const QImage picture = drawPicture(runs, {.theme = theme, .size = ImageSize{.height = 1080, .width = 1920}});
        EXPECT_EQ(picture.size(), QSize(1920, 1080));
        EXPECT_FALSE(picture.hasAlphaChannel());
        EXPECT_EQ(picture.pixelColor(0, 0), theme.surface);
        EXPECT_NEAR(1.0 * longestStretchOf(theme.series[1], picture) / longestStretchOf(theme.series[0], picture), 4,
                    0.1);
    }
}

TEST(Picture, BarsAreAsLongAsTheirNumbersWithAChartForEachUnit) {
    std::vector runs{finishedRun({work("vgg-16"), work("opennmt")}, 10),
                     finishedRun({work("resnet-50")}, 30, "vulkan:0")};
    runs[0].results[1].unit = "source tokens/s";
    *runs[1].results[0].flops /= 100;
    const RunComparison comparison = compareRuns(runs);
    const std::vector<Drawing> drawings = chartNamed("speed").draw({runs, comparison});
    ASSERT_EQ(drawings.size(), 2U);
    const QImage picture = drawPoster({.drawings = {drawings[0]}}, {});
    const auto& colors = lightTheme().series;
    EXPECT_NEAR(1.0 * longestStretchOf(colors[1], picture) / longestStretchOf(colors[0], picture), 3, 0.1);
}

TEST(Picture, RankedBarsAreAsLongAsTheirNumbers) {
    const std::vector runs{finishedRun({work("vgg-16")}, 10), finishedRun({work("vgg-16")}, 40, "vulkan:0")};
    const QImage picture = drawPoster(posterOf({.runs = runs}), {});
    EXPECT_EQ(picture.size(), QSize(1920, 1080));
    const auto& colors = lightTheme().series;
    EXPECT_NEAR(1.0 * longestStretchOf(colors[1], picture) / longestStretchOf(colors[0], picture), 4, 0.1);
}

TEST(Picture, PagesLoseNoChartAndNoneIsTooFull) {
    const Subject subject{.runs = {made_up::runOnCards(6)}};
    for (const char* chart : {"tests", "speed"}) {
        const std::vector<Poster> pages = picturesOf(posterOf({subject.runs, {.chart = chart}}), {.hasPages = true});
        std::size_t charts = 0;
        for (const Poster& page : pages) {
            EXPECT_LE(naturalHeightOf(page), chart == std::string("tests") ? 720 : 1200);
            charts += page.drawings.size();
        }
        EXPECT_GT(pages.size(), 10U);
        EXPECT_TRUE(charts == 42 || chart == std::string("speed"));
    }
}

TEST(Picture, TheSummaryStaysOnePage) {
    EXPECT_EQ(posterOf({{made_up::runOnCards(1)}, {.chart = "summary"}}).above.at(2).text,
              "The bars show 8 of 42 tests.");
    const QImage page = drawPoster(posterOf({.runs = {made_up::runOnCards(8)}, .choices = {.chart = "summary"}}), {});
    EXPECT_LE(page.height(), page.width() * 297 / 210);
}

TEST(ChartView, FillsItsPixelsAndHoversTheRightBarAtEveryScale) {
    const std::vector runs{finishedRun({work("vgg-16")}, 10), finishedRun({work("vgg-16")}, 40, "vulkan:0")};
    ChartView chart("");
    chart.setDrawings(chartNamed("speed").draw({runs, compareRuns(runs)}));
    chart.resize(800, chart.height());
    const QColor color = currentTheme().series[1];
    std::optional<double> length;
    for (const double scale : {1.0, 1.25, 1.5, 2.0, 1.0}) {
        QImage buffer(chart.size() * scale, QImage::Format_RGB32);
        buffer.setDevicePixelRatio(scale);
        chart.render(&buffer);
        const double drawn = longestStretchOf(color, buffer) / scale;
        EXPECT_NEAR(drawn, length.value_or(drawn), 2) << scale;
        length = drawn;
        int top = 0;
        while (top < buffer.height() && buffer.pixel(buffer.width() / 2, top) != color.rgb()) ++top;
        EXPECT_TRUE(chart.describe({400, static_cast<int>(top / scale) + 3}).endsWith("40 images/s")) << scale;
    }
}

TEST(Picture, GrowsWithItsRowsAndRefusesASizeTooSmallToRead) {
    std::vector<tensordyno::Test> sweep;
    for (int batch = 1; batch <= 42; ++batch) sweep.push_back(work("vgg-16", batch));
    const std::vector runs{finishedRun(sweep, 10)};
    EXPECT_GT(drawPicture(runs, {}).height(), 42 * 50);
    EXPECT_THROW(drawPicture(runs, {.size = ImageSize{.height = 300, .width = 1920}}), UsageError);
}

}  // namespace
}  // namespace tensordyno
