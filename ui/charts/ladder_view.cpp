#include "ui/charts/ladder_view.h"

#include <QHelpEvent>
#include <QPainter>
#include <QToolTip>

#include <algorithm>

#include "engine/analysis/text/checkup_text.h"
#include "engine/core/text.h"
#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr int gap = 8;
constexpr int fewestRungs = 5;

QFont boldOf(QFont font) {
    font.setWeight(QFont::DemiBold);
    return font;
}

int widestOf(const std::vector<Rung>& rungs, const QFont& font, std::string (*textOf)(const Rung&)) {
    int widest = 0;
    for (const Rung& rung : rungs)
        widest = std::max(widest, QFontMetrics(font).horizontalAdvance(toQString(textOf(rung))));
    return widest + 2;
}

std::string figureOf(const Rung& rung) { return formatPlainFigure(rung.throughput); }

/// The series says enough, and leaves room for the model.
std::string nameOf(const Rung& rung) { return toQString(rungTitle(rung)).replace("GeForce ", "").toStdString(); }

QString describe(const Rung& rung, const std::string& unit) {
    return toQString(dotted({rungTitle(rung), figureOf(rung) + " " + unit, rungDetails(rung)}));
}

void drawElided(QPainter& painter, const QRect& box, Qt::Alignment side, const std::string& text) {
    painter.drawText(box, static_cast<int>(side | Qt::AlignVCenter),
                     painter.fontMetrics().elidedText(toQString(text).simplified(), Qt::ElideMiddle, box.width()));
}

void fillRounded(QPainter& painter, const QRectF& box, const QColor& color) {
    painter.save();
    painter.setRenderHint(QPainter::Antialiasing);
    painter.setPen(Qt::NoPen);
    painter.setBrush(color);
    painter.drawRoundedRect(box, 3, 3);
    painter.restore();
}

QColor colorOf(Owner owner, const Theme& theme) {
    QColor color = owner == Owner::published ? theme.muted : theme.accent;
    color.setAlphaF(owner == Owner::self ? 1 : owner == Owner::user ? 0.55F : 0.4F);
    return color;
}

}  // namespace

LadderView::LadderView(const Theme* theme) : theme_(theme) {
    setAccessibleName(tr("Ladder"));
    setFocusPolicy(Qt::TabFocus);  // for screen readers
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

void LadderView::setLadder(Ladder ladder, bool showsAll) {
    ladder_ = std::move(ladder);
    setMinimumHeight(leastPitch() * (showsAll ? static_cast<int>(ladder_.rungs.size()) : fewestRungs));
    QStringList lines;
    for (const Rung& rung : ladder_.neighbours(showsAll ? ladder_.rungs.size() : fewestRungs))
        lines.append(describe(rung, ladder_.unit));
    setAccessibleDescription(lines.join('\n'));
    update();
}

int LadderView::heightOfFewest() const { return leastPitch() * fewestRungs; }

int LadderView::middleOfOwnRung() const {
    const std::vector<Rung> rungs = shownRungs();
    const auto own = static_cast<int>(std::ranges::find(rungs, Owner::self, &Rung::owner) - rungs.begin());
    return pitchOf(rungs.size()) * (2 * own + 1) / 2;
}

int LadderView::leastPitch() const { return fontMetrics().height() * 7 / 4; }

std::vector<Rung> LadderView::shownRungs() const {
    return ladder_.neighbours(static_cast<std::size_t>(std::max(height() / leastPitch(), 1)));
}

int LadderView::pitchOf(std::size_t rungs) const {
    return std::min(height() / std::max(static_cast<int>(rungs), 1), leastPitch() * 5 / 4);
}

bool LadderView::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    const std::vector<Rung> rungs = shownRungs();
    QStringList lines;
    if (const auto row = static_cast<std::size_t>(help->y() / pitchOf(rungs.size())); row < rungs.size()) {
        lines.append(describe(rungs[row], ladder_.unit));
        for (const std::string& source : rungs[row].sources) lines.append(toQString(source));
    }
    QToolTip::showText(help->globalPos(), plainToolTip(lines.join('\n')), this);
    return true;
}

void LadderView::paintEvent(QPaintEvent* /*event*/) {
    const Theme& theme = theme_ != nullptr ? *theme_ : currentTheme();
    const std::vector<Rung> rungs = shownRungs();
    const QFont bold = boldOf(font());
    const int places = fontMetrics().horizontalAdvance("00");
    const int names = places + gap + std::min(widestOf(rungs, bold, nameOf), width() * 38 / 100);
    const int details = std::min(widestOf(rungs, font(), rungDetails), width() * 72 / 100 - names);
    const int figures = widestOf(rungs, bold, figureOf);
    const int longest = width() - names - details - figures - 5 * gap;
    QPainter painter(this);
    QRect row(0, 0, width(), pitchOf(rungs.size()));
    for (const Rung& rung : rungs) {
        if (rung.owner == Owner::self) fillRounded(painter, row, theme.accentWash);
        const double length = std::max(2.0, longest * rung.throughput / rungs.front().throughput);
        const QRectF bar(names + 2 * gap, row.top() + 0.2 * row.height(), length, 0.6 * row.height());
        fillRounded(painter, bar, colorOf(rung.owner, theme));
        painter.setPen(theme.text);
        painter.setFont(rung.owner == Owner::published ? font() : bold);
        drawElided(painter, {places + 2 * gap, row.top(), names - places - gap, row.height()}, Qt::AlignLeft,
                   nameOf(rung));
        drawElided(painter, {static_cast<int>(bar.right()) + gap, row.top(), figures, row.height()}, Qt::AlignLeft,
                   figureOf(rung));
        painter.setPen(theme.muted);
        painter.setFont(font());
        painter.drawText(QRect(gap / 2, row.top(), places, row.height()),
                         Qt::AlignRight | Qt::AlignVCenter | Qt::TextDontClip, QString::number(rung.place));
        drawElided(painter, {width() - details - gap, row.top(), details, row.height()}, Qt::AlignRight,
                   rungDetails(rung));
        row.translate(0, row.height());
    }
    if (!hasFocus()) return;
    painter.setPen(theme.accent);
    painter.drawRect(rect().adjusted(0, 0, -1, -1));
}

ShareMeter::ShareMeter(RatedPeak peak, const Theme* theme) : peak_(std::move(peak)), theme_(theme) {
    setMinimumWidth(3 * fontMetrics().height());
    setFixedHeight(fontMetrics().height());
    if (peak_.leastSoundShare)
        setToolTip(
            tr("The line is its rating. Under %1 % would be too slow.").arg(qRound(100 * *peak_.leastSoundShare)));
}

void ShareMeter::paintEvent(QPaintEvent* /*event*/) {
    const Theme& theme = theme_ != nullptr ? *theme_ : currentTheme();
    const double share = peak_.share().value_or(0);
    const double ofRating = width() / std::max(1.3, share);
    QPainter painter(this);
    QRectF bar(0, 0.2 * height(), width(), 0.6 * height());
    fillRounded(painter, bar, theme.border);
    bar.setWidth(share * ofRating);
    fillRounded(painter, bar, !peak_.leastSoundShare ? theme.muted : peak_.isLow() ? theme.warning : theme.good);
    painter.fillRect(QRectF(ofRating - 1, 0, 2, height()), theme.text);
}

}  // namespace tensordyno
