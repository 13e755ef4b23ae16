#pragma once

#include <QWidget>

#include <functional>
#include <memory>
#include <vector>

namespace tensordyno {

class Plot;
struct Theme;

/// A chart as a value, which the window and exported pictures each draw in their own theme and font.
struct Drawing {
    std::function<int(const QFont&)> height;  ///< at which no label overlaps another
    std::function<void(Plot&, const Theme&, const QFont&)> draw;
};

int heightOf(const std::vector<Drawing>& drawings, const QFont& font);

/// Into a picture, one under another, stretched to this size, and then moved and scaled by `placement`.
void paintDrawings(QImage& image, const QTransform& placement, const QSize& size, const std::vector<Drawing>& drawings,
                   const Theme& theme, const QFont& font);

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
