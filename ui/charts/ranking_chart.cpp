#include "ui/charts/ranking_chart.h"

#include <QPainter>
#include <algorithm>
#include <span>

#include "engine/core/text.h"
#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr double mostShareOfNames = 0.36;
constexpr double leastShareOfBars = 0.4;  // of what the names leave
constexpr double mostShrinking = 0.7;

int lineOf(const QFont& font) { return QFontMetrics(font).height(); }
int headerOf(const QFont& font) { return lineOf(font) * 27 / 10; }
int pitchOf(const QFont& font) { return lineOf(font) * 3 / 2; }

QFont scaled(QFont font, double factor, QFont::Weight weight) {
    font.setPixelSize(static_cast<int>(factor * QFontInfo(font).pixelSize()));
    font.setWeight(weight);
    return font;
}

struct Words {
    QString text;
    QColor color;
    QFont::Weight weight = QFont::Normal;
};

using Line = std::vector<Words>;

double widthOf(const Line& line, const QFont& font, double factor = 1) {
    double width = 0;
    for (const auto& [text, color, weight] : line)
        width += QFontMetricsF(scaled(font, factor, weight)).horizontalAdvance(text) +
                 (width > 0 ? 0.6 * factor * lineOf(font) : 0);
    return width;
}

/// In smaller type if it does not fit, and only then shortened.
void paintLine(QPainter& painter, const Line& line, QRectF box, const QFont& font, Qt::Alignment side = Qt::AlignLeft) {
    const double factor = std::clamp(box.width() / std::max(widthOf(line, font), 1.0), mostShrinking, 1.0);
    for (const auto& [text, color, weight] : line) {
        const QFontMetricsF metrics(scaled(font, factor, weight));
        const QString shown = metrics.elidedText(text, Qt::ElideMiddle, box.width() + 2);
        const double width = metrics.horizontalAdvance(shown);
        painter.setFont(scaled(font, factor, weight));
        painter.setPen(color);
        painter.drawText(QPointF(side == Qt::AlignRight ? box.right() - width : box.left(),
                                 box.center().y() + metrics.capHeight() / 2),
                         shown);
        box.setLeft(box.left() + width + 0.6 * factor * lineOf(font));
    }
}

std::string remarkOf(const RankedBar& bar) {
    return toQString(bar.verdict + bracketed(bar.notes)).trimmed().toStdString();
}

Line nameOf(const RankedBar& bar, const Theme& theme) {
    return {{toQString(bar.name).simplified(), theme.text, bar.isHighlighted ? QFont::Bold : QFont::Normal}};
}

Line labelOf(const RankedBar& bar, const Theme& theme) {
    Line line{{toQString(bar.text), bar.value ? theme.text : theme.muted, bar.value ? QFont::Bold : QFont::Normal}};
    if (!remarkOf(bar).empty()) line.push_back({toQString(remarkOf(bar)), theme.muted});
    if (!bar.marks.empty()) line.push_back({"⚠ " + toQString(listed(bar.marks)), theme.warning});
    return line;
}

/// The scale is that of all the bars, even where only some are painted.
class RankingPainter {
public:
    RankingPainter(const Ranking& ranking, int width, const Theme& theme, const QFont& font)
        : ranking_(ranking), theme_(theme), font_(font), width_(width), gap_(0.6 * lineOf(font)) {
        double longest = 0;
        for (const RankedBar& bar : ranking.bars) {
            names_ = std::clamp(widthOf(nameOf(bar, theme), font), names_, mostShareOfNames * width);
            longest = std::max(longest, bar.value.value_or(0));
        }
        const double room = width - names_ - 2 * gap_ - 1;
        scale_ = longest > 0 ? room / longest : 0;
        for (const RankedBar& bar : ranking.bars) {
            if (bar.value > 0)
                scale_ = std::clamp((room - widthOf(labelOf(bar, theme), font)) / *bar.value,
                                    leastShareOfBars * room / longest, scale_);
        }
    }

    void paint(QPainter& painter, std::span<const RankedBar> bars, int height) const {
        const double line = lineOf(font_);
        painter.setRenderHint(QPainter::Antialiasing);
        paintLine(painter, {{toQString(ranking_.title).simplified(), theme_.text, QFont::Bold}},
                  {0, 0, width_, 1.2 * line}, scaled(font_, 1.15, QFont::Normal));
        paintLine(painter, {{toQString(ranking_.subtitle).simplified(), theme_.muted}}, {0, 1.25 * line, width_, line},
                  scaled(font_, 0.93, QFont::Normal));
        QRectF row(0, headerOf(font_), width_, (height - headerOf(font_)) / static_cast<double>(bars.size()));
        for (const RankedBar& bar : bars) {
            paintBar(painter, bar, row);
            row.translate(0, row.height());
        }
    }

private:
    void paintBar(QPainter& painter, const RankedBar& bar, const QRectF& row) const {
        QRectF shape(names_ + gap_, row.top() + 0.14 * row.height(), 0, 0.72 * row.height());
        painter.setPen(Qt::NoPen);
        if (bar.value) {
            QColor color = deviceColor(bar.device, theme_);
            if (!bar.isHighlighted && std::ranges::any_of(ranking_.bars, &RankedBar::isHighlighted))
                color.setAlphaF(0.42F);
            shape.setWidth(std::max(1.0, scale_ * *bar.value));
            painter.setBrush(color);
            painter.drawRoundedRect(shape, 2, 2);
        }
        const double labelLeft = shape.right() + (bar.value ? gap_ : 0);
        paintName(painter, nameOf(bar, theme_).front(), {0, row.top(), names_, row.height()});
        paintLine(painter, labelOf(bar, theme_), {labelLeft, row.top(), width_ - labelLeft, row.height()}, font_);
    }

    /// A long one takes two lines, since its middle is the model's number.
    void paintName(QPainter& painter, const Words& name, const QRectF& box) const {
        constexpr double mostExcess = 1.2;
        const qsizetype space = name.text.lastIndexOf(' ', name.text.size() * 6 / 10);
        if (space < 0 || widthOf({name}, font_) < mostExcess * box.width()) {
            paintLine(painter, {name}, box, font_, Qt::AlignRight);
            return;
        }
        const double line = std::min<double>(box.height() / 2, lineOf(font_));
        QRectF half(0, box.center().y() - line, box.width(), line);
        for (const QString& text : {name.text.left(space), name.text.mid(space + 1)}) {
            paintLine(painter, {{text, name.color, name.weight}}, half,
                      scaled(font_, line / lineOf(font_), QFont::Normal), Qt::AlignRight);
            half.translate(0, line);
        }
    }

    const Ranking& ranking_;
    const Theme& theme_;
    const QFont& font_;
    double width_;
    double gap_;
    double names_ = 0;
    double scale_ = 0;
};

QString textOf(const Ranking& ranking, std::span<const RankedBar> bars) {
    QStringList lines{toQString(dotted({ranking.title, ranking.subtitle}))};
    for (const RankedBar& bar : bars)
        lines.append(toQString(bar.name + ": " + dotted({bar.text, remarkOf(bar), listed(bar.marks)})));
    return lines.join('\n');
}

Drawing drawingOf(const std::shared_ptr<const Ranking>& ranking, std::span<const RankedBar> bars) {
    const auto height = [bars](const QFont& font) {
        return headerOf(font) + pitchOf(font) * static_cast<int>(bars.size());
    };
    const auto paint = [ranking, bars](QPainter& painter, const QSize& size, const Theme& theme, const QFont& font) {
        RankingPainter(*ranking, size.width(), theme, font).paint(painter, bars, size.height());
    };
    const auto split = [ranking, bars](int mostHeight, const QFont& font) {
        constexpr int fewestBars = 16;  // a full comparison stays on one page, in smaller type if need be
        const auto most = static_cast<std::size_t>(std::max(fewestBars, (mostHeight - headerOf(font)) / pitchOf(font)));
        std::vector<Drawing> pieces;
        for (std::size_t first = 0; first < bars.size(); first += most)
            pieces.push_back(drawingOf(ranking, bars.subspan(first, std::min(most, bars.size() - first))));
        return pieces;
    };
    return {.height = height, .paint = paint, .split = split, .text = textOf(*ranking, bars), .gapBelow = 24};
}

}  // namespace

Drawing rankingDrawing(Ranking ranking) {
    const auto shared = std::make_shared<const Ranking>(std::move(ranking));
    return drawingOf(shared, shared->bars);
}

}  // namespace tensordyno
