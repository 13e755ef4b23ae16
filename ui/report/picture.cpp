#include "ui/report/picture.h"

#include <fmt/core.h>

#include <QBuffer>
#include <QGuiApplication>
#include <QPainter>

#include <algorithm>
#include <cmath>
#include <set>

#include "db/files.h"
#include "engine/results/score_wording.h"
#include "engine/results/wording.h"
#include "ui/charts/bar_chart.h"
#include "ui/charts/loss_chart.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

// The picture is laid out on a page of this width, which is then scaled to its pixels.
constexpr int pageWidth = 1280;
constexpr int margin = 40;
constexpr int gap = 18;
constexpr int defaultPixelWidth = 1920;
constexpr int mostPixelHeight = 30'000;  // QPainter's coordinates end at 2^15
constexpr double leastReadableScale = 0.4;
constexpr double mostChartStretch = 1.6;

QFont fontOf(int pixels, QFont::Weight weight = QFont::Normal) {
    QFont font = QGuiApplication::font();
    font.setPixelSize(pixels);
    font.setWeight(weight);
    font.setHintingPreference(QFont::PreferNoHinting);  // hinted widths would not survive scaling
    font.setStyleStrategy(QFont::NoSubpixelAntialias);
    return font;
}

struct Paragraph {
    QString text;
    QFont font;
    QColor color;

    [[nodiscard]] int height() const {
        return QFontMetrics(font).boundingRect(0, 0, pageWidth - 2 * margin, 0, Qt::TextWordWrap, text).height() + 4;
    }
};

int heightOf(const std::vector<Paragraph>& paragraphs) {
    int height = 0;
    for (const Paragraph& paragraph : paragraphs) height += paragraph.height();
    return height;
}

void paint(QPainter& painter, const std::vector<Paragraph>& paragraphs, int top) {
    for (const Paragraph& paragraph : paragraphs) {
        painter.setFont(paragraph.font);
        painter.setPen(paragraph.color);
        painter.drawText(QRect(margin, top, pageWidth - 2 * margin, paragraph.height()),
                         Qt::TextWordWrap | Qt::TextDontClip, paragraph.text);
        top += paragraph.height();
    }
}

class Captions {
    Q_DECLARE_TR_FUNCTIONS(Captions)

public:
    static std::vector<Paragraph> above(std::span<const RunRecord> runs, const Bars& bars, const Theme& theme) {
        QStringList workloads;
        QStringList days;
        for (const RunRecord& run : runs) {
            workloads.append(toQString(workloadTitle(run.info)));
            days.append(toQString(run.info.started).section('T', 0, 0));
        }
        workloads.removeDuplicates();
        days.sort();
        const QString date = days.first() == days.last() ? days.first() : tr("%1 to %2").arg(days.first(), days.last());
        QStringList facts{workloads.join("; "), date};
        if (runs.size() == 1) facts.append(toQString(outcomeOf(runs.front())));
        if (bars.baseline)
            facts.append(tr("baseline: %1").arg(toQString(bars.comparison.contenders.at(*bars.baseline).name)));

        QString title = runs.size() == 1 ? tr("Deep-learning speed") : tr("Deep-learning speed, compared");
        if (std::ranges::all_of(runs, isAllAboutHealth)) title = tr("Does it learn?");
        if (runs.size() == 1 && !runs.front().info.label.empty()) title += ": " + toQString(runs.front().info.label);
        std::vector<Paragraph> lines{{title, fontOf(26, QFont::DemiBold), theme.text},
                                     {facts.join(" · "), fontOf(15), theme.muted}};
        addScores(lines, bars.comparison.contenders, theme);
        return lines;
    }

    static void addScores(std::vector<Paragraph>& lines, const std::vector<Contender>& contenders, const Theme& theme) {
        std::set<ScoreFormula> formulas;
        for (const Contender& contender : contenders) {
            if (contenders.size() > 1 && !contender.scores.empty())
                lines.push_back({toQString(contender.name), fontOf(15), theme.text});
            for (const Score& score : contender.scores) {
                lines.push_back({toQString(scoreLine(score)), fontOf(18, QFont::DemiBold), theme.text});
                for (const std::string& remark : remarksOn(score))
                    lines.push_back({toQString(remark), fontOf(13), theme.muted});
                if (score.hasFigures()) formulas.insert(score.formula);
            }
        }
        for (const ScoreFormula formula : formulas)
            lines.push_back({toQString(scoreMeaning(formula)), fontOf(15), theme.muted});
    }

    static std::vector<Paragraph> below(const RunComparison& comparison, const Theme& theme) {
        std::vector<Paragraph> lines;
        lines.reserve(comparison.caveats.size() + comparison.contenders.size());
        for (const std::string& caveat : comparison.caveats)
            lines.push_back({toQString(caveat), fontOf(13), theme.warning});
        for (const Contender& contender : comparison.contenders) {
            lines.push_back({tr("%1: %2 · %3 kernels · Tensordyno %4")
                                 .arg(toQString(contender.name), toQString(deviceDetails(contender.device)),
                                      toQString(nameOf(contender.kernels)), toQString(contender.engine)),
                             fontOf(13), theme.muted});
        }
        return lines;
    }
};

QSize pixelSizeOf(const std::optional<ImageSize>& asked, int pageHeight) {
    if (asked) return {static_cast<int>(asked->width), static_cast<int>(asked->height)};
    const double height = std::ceil(1.0 * pageHeight * defaultPixelWidth / pageWidth);
    if (height > mostPixelHeight) throw UsageError("the chart is too long for one picture; choose fewer runs");
    return {defaultPixelWidth, static_cast<int>(height)};
}

}  // namespace

QImage drawPicture(std::span<const RunRecord> runs, const PictureOptions& options) {
    const Bars bars{.comparison = compareRuns(runs), .baseline = options.baseline};
    const std::vector<Paragraph> above = Captions::above(runs, bars, options.theme);
    const std::vector<Paragraph> below = Captions::below(bars.comparison, options.theme);
    const QFont chartFont = fontOf(15);
    const int naturalChartHeight = std::ranges::all_of(runs, isAllAboutHealth) ? 0 : heightOfBars(bars, chartFont);
    const LossCurves curves = lossCurvesOf(runs);
    const int curvesHeight = heightOfCurves(curves, chartFont);
    const int frameHeight = 2 * margin + 2 * gap + heightOf(above) + curvesHeight + heightOf(below);

    const QSize pixels = pixelSizeOf(options.size, frameHeight + naturalChartHeight);
    const double scale =
        std::min(1.0 * pixels.width() / pageWidth, 1.0 * pixels.height() / (frameHeight + naturalChartHeight));
    if (scale < leastReadableScale) {
        throw UsageError(fmt::format("this chart needs a size of at least {}x{} to be readable",
                                     std::ceil(leastReadableScale * (frameHeight + naturalChartHeight)),
                                     std::ceil(leastReadableScale * pageWidth)));
    }
    const int chartHeight =
        static_cast<int>(std::min(pixels.height() / scale - frameHeight, mostChartStretch * naturalChartHeight));
    QTransform page = QTransform::fromScale(scale, scale);
    page.translate((pixels.width() / scale - pageWidth) / 2, (pixels.height() / scale - frameHeight - chartHeight) / 2);

    QImage picture(pixels, QImage::Format_RGB32);
    picture.fill(options.theme.surface);
    const int curvesTop = margin + heightOf(above) + gap;
    paintCurves(picture, QTransform(page).translate(margin, curvesTop), {pageWidth - 2 * margin, curvesHeight}, curves,
                options.theme, chartFont);
    const int chartTop = curvesTop + curvesHeight;
    if (chartHeight > 0)
        paintBars(picture, QTransform(page).translate(margin, chartTop), {pageWidth - 2 * margin, chartHeight}, bars,
                  options.theme, chartFont);
    QPainter painter(&picture);
    painter.setTransform(page);
    paint(painter, above, margin);
    paint(painter, below, chartTop + chartHeight + gap);
    painter.end();
    return picture;
}

void savePicture(const QString& path, const QImage& picture) {
    QBuffer png;
    if (!picture.save(&png, "PNG")) throw std::runtime_error("the picture could not be encoded");
    writeExport(path, png.data());
}

}  // namespace tensordyno
