#pragma once

#include <QWidget>

#include <functional>
#include <memory>
#include <vector>

class QCPPainter;

namespace tensordyno {

class Plot;
struct Theme;

/// A chart as a value, which the window and exported pictures each draw in their own theme and font.
struct Drawing {
    std::function<int(const QFont&)> height;  ///< at which no label overlaps another
    std::function<void(Plot&, const Theme&, const QFont&)> draw;
    std::function<void(QPainter&, const QSize&, const Theme&, const QFont&)> paint;  ///< instead, if it has no axes
    std::function<std::vector<Drawing>(int mostHeight, const QFont&)> split;         ///< if it can be
    QString text;  ///< what it says, for screen readers
    int gapBelow = 16;
    bool leadsTheNext = false;  ///< so no page ends with it
};

int heightOf(const std::vector<Drawing>& drawings, const QFont& font);

/// Itself, unless it is too high and can be split.
std::vector<Drawing> piecesOf(const Drawing& drawing, int mostHeight, const QFont& font);

/// In their order. A page may be too high if a drawing cannot be split.
std::vector<std::vector<Drawing>> fillPages(const std::vector<Drawing>& drawings, int height, const QFont& font);

/// Paints on an image, an SVG or a PDF. The last two are finished by their first painter, so there is only this one.
class ChartPainter {
public:
    explicit ChartPainter(QPaintDevice& device);
    ~ChartPainter();
    Q_DISABLE_COPY_MOVE(ChartPainter)

    [[nodiscard]] QPainter& painter();

    /// One under another, stretched to the box.
    void paint(const std::vector<Drawing>& drawings, const QRect& box, const Theme& theme, const QFont& font);

private:
    std::unique_ptr<QCPPainter> painter_;
};

/// Shows drawings one under another, and hides itself when it has none. It keeps no pixels, so a chart that is many
/// screens long costs no memory, and is sharp at any scale.
class ChartView : public QWidget {
public:
    explicit ChartView(const QString& accessibleName);
    ~ChartView() override;
    Q_DISABLE_COPY_MOVE(ChartView)

    void setDrawings(std::vector<Drawing> drawings);

    /// The exact values there, as hovering shows them.
    [[nodiscard]] QString describe(const QPoint& position);

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    struct Part {
        Drawing drawing;
        int top = 0;
        int height = 0;
        std::unique_ptr<Plot> plot;  ///< made when it is first seen
    };

    Plot& plotOf(Part& part);

    std::vector<Part> parts_;
    const Theme* theme_ = nullptr;  ///< of the plots
};

}  // namespace tensordyno
