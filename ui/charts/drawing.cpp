#include "ui/charts/drawing.h"

#include "ui/charts/plot.h"

namespace tensordyno {

int heightOf(const std::vector<Drawing>& drawings, const QFont& font) {
    int height = 0;
    for (const Drawing& drawing : drawings) height += drawing.height(font) + drawing.gapBelow;
    return drawings.empty() ? 0 : height - drawings.back().gapBelow;
}

std::vector<Drawing> piecesOf(const Drawing& drawing, int mostHeight, const QFont& font) {
    return drawing.split && drawing.height(font) > mostHeight ? drawing.split(mostHeight, font) : std::vector{drawing};
}

std::vector<std::vector<Drawing>> fillPages(const std::vector<Drawing>& drawings, int height, const QFont& font) {
    std::vector<std::vector<Drawing>> pages(1);
    std::vector<Drawing> group;
    int used = 0;
    const auto placeGroup = [&] {
        const int needed = heightOf(group, font);
        if (used > 0 && used + needed > height) {
            pages.emplace_back();
            used = 0;
        }
        used += needed + group.back().gapBelow;
        std::ranges::move(std::exchange(group, {}), std::back_inserter(pages.back()));
    };
    for (const Drawing& drawing : drawings) {
        const int taken = group.empty() ? 0 : heightOf(group, font) + group.back().gapBelow;
        for (Drawing& piece : piecesOf(drawing, height - taken, font)) {
            group.push_back(std::move(piece));
            if (!drawing.leadsTheNext || &drawing == &drawings.back()) placeGroup();
        }
    }
    return pages;
}

ChartPainter::ChartPainter(QPaintDevice& device) : painter_(std::make_unique<QCPPainter>(&device)) {
    painter_->setMode(QCPPainter::pmVectorized, device.devType() != QInternal::Image);
}

ChartPainter::~ChartPainter() = default;

QPainter& ChartPainter::painter() { return *painter_; }

void ChartPainter::paint(const std::vector<Drawing>& drawings, const QRect& box, const Theme& theme,
                         const QFont& font) {
    const double stretch = 1.0 * box.height() / std::max(1, heightOf(drawings, font));
    double top = box.top();
    for (const Drawing& drawing : drawings) {
        const int height = drawing.height(font);
        const QSize size(box.width(), static_cast<int>(stretch * height));
        painter_->save();
        painter_->translate(box.left(), std::round(top));
        if (drawing.paint) {
            drawing.paint(*painter_, size, theme, font);
        } else {
            Plot plot;
            drawing.draw(plot, theme, font);
            plot.paintWith(*painter_, size);
        }
        painter_->restore();
        top += stretch * (height + drawing.gapBelow);
    }
}

ChartView::ChartView(const QString& accessibleName) {
    setAccessibleName(accessibleName);
    setFocusPolicy(Qt::TabFocus);  // for its menu
}

ChartView::~ChartView() = default;

void ChartView::setDrawings(std::vector<Drawing> drawings) {
    setFixedHeight(heightOf(drawings, font()));
    setHidden(drawings.empty());
    parts_.clear();
    int top = 0;
    QStringList texts;
    for (Drawing& drawing : drawings) {
        const int partHeight = drawing.height(font());
        const Part& part = parts_.emplace_back(Part{std::move(drawing), top, partHeight});
        top += partHeight + part.drawing.gapBelow;
        texts.append(part.drawing.text);
    }
    setAccessibleDescription(texts.join('\n').trimmed());
    update();
}

Plot& ChartView::plotOf(Part& part) {
    if (std::exchange(theme_, &currentTheme()) != &currentTheme()) {
        for (Part& each : parts_) each.plot.reset();
    }
    if (!part.plot) {
        part.plot = std::make_unique<Plot>();
        part.drawing.draw(*part.plot, *theme_, font());
    }
    return *part.plot;
}

QString ChartView::describe(const QPoint& position) {
    for (Part& part : parts_) {
        if (position.y() < part.top || position.y() >= part.top + part.height) continue;
        if (part.drawing.paint) return part.drawing.text;
        Plot& plot = plotOf(part);
        plot.layOut({width(), part.height});
        return plot.describePoint ? plot.describePoint(position - QPoint(0, part.top)) : QString();
    }
    return {};
}

bool ChartView::event(QEvent* event) {
    if (event->type() != QEvent::ToolTip) return QWidget::event(event);
    const auto* help = static_cast<QHelpEvent*>(event);
    QToolTip::showText(help->globalPos(), plainToolTip(describe(help->pos())), this);
    return true;
}

void ChartView::paintEvent(QPaintEvent* event) {
    for (Part& part : parts_) {
        if (!event->rect().intersects({0, part.top, width(), part.height})) continue;
        QCPPainter painter(this);
        painter.translate(0, part.top);
        if (part.drawing.paint) {
            part.drawing.paint(painter, {width(), part.height}, currentTheme(), font());
        } else {
            plotOf(part).paintWith(painter, {width(), part.height});
        }
    }
    if (!hasFocus()) return;
    QPainter painter(this);
    painter.setPen(currentTheme().accent);
    painter.drawRect(rect().adjusted(0, 0, -1, -1));
}

}  // namespace tensordyno
