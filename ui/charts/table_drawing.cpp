#include "ui/charts/table_drawing.h"

#include <QPainter>
#include <algorithm>
#include <numeric>

#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr int padding = 8;

QFont smaller(QFont font) {
    font.setPixelSize(QFontInfo(font).pixelSize() * 9 / 10);
    return font;
}

class TableLayout {
public:
    TableLayout(const ReviewTable& table, int width, const QFont& font) : texts_(table.texts()), font_(smaller(font)) {
        for (std::size_t column = 0; column < table.headings.size(); ++column) {
            int widest = 0;
            const auto makeRoomFor = [&](const QString& text) {
                widest = std::max(widest, QFontMetrics(font_).horizontalAdvance(text));
            };
            std::ranges::for_each(toQString(table.headings[column]).split(' '), makeRoomFor);  // headings wrap first
            for (const std::vector<TableCell>& row : table.rows) makeRoomFor(toQString(row[column].markedText()));
            widths_.push_back(std::min(width, widest + 2 * padding + 2));
            flags_.push_back(Qt::TextWordWrap |
                             static_cast<int>(table.hasNumbers(column) ? Qt::AlignRight : Qt::AlignLeft));
        }
        int spare = width - std::reduce(widths_.begin(), widths_.end());
        for (; spare < 0; ++spare) --*std::ranges::max_element(widths_);
        for (int& each : widths_) each += spare / static_cast<int>(widths_.size());
    }

    /// The headings are row 0.
    [[nodiscard]] int heightOf(std::size_t row) const {
        int height = 0;
        for (std::size_t column = 0; column < widths_.size(); ++column) {
            const QRect room(0, 0, widths_[column] - 2 * padding, 0);
            height = std::max(
                height,
                QFontMetrics(font_).boundingRect(room, flags_[column], toQString(texts_[row][column])).height());
        }
        return height + padding;
    }

    [[nodiscard]] int height() const {
        int sum = 0;
        for (std::size_t row = 0; row < texts_.size(); ++row) sum += heightOf(row);
        return sum;
    }

    void paint(QPainter& painter, const Theme& theme) const {
        painter.setFont(font_);
        QRect cell;
        for (std::size_t row = 0; row < texts_.size(); ++row) {
            cell = {0, cell.y() + cell.height(), 0, heightOf(row)};
            painter.setPen(row == 0 ? theme.muted : theme.text);
            for (std::size_t column = 0; column < widths_.size(); ++column) {
                cell.setRect(cell.x() + cell.width(), cell.y(), widths_[column], cell.height());
                painter.drawText(cell.adjusted(padding, padding / 2, -padding, 0), flags_[column] | Qt::TextDontClip,
                                 toQString(texts_[row][column]));
            }
            painter.fillRect(0, cell.bottom(), cell.right(), 1, theme.border);
        }
    }

private:
    std::vector<std::vector<std::string>> texts_;
    QFont font_;
    std::vector<int> widths_;
    std::vector<int> flags_;
};

std::vector<Drawing> splitTable(const ReviewTable& table, int width, int mostHeight, const QFont& font) {
    const TableLayout layout(table, width, font);
    std::vector<Drawing> pieces;
    for (std::size_t row = 0; row < table.rows.size();) {
        ReviewTable piece{table.title, table.headings};
        int height = layout.heightOf(0);
        while (row < table.rows.size() && ((height += layout.heightOf(row + 1)) <= mostHeight || piece.rows.empty()))
            piece.rows.push_back(table.rows[row++]);
        pieces.push_back(tableDrawing(std::move(piece), width));
    }
    return pieces;
}

}  // namespace

Drawing tableDrawing(ReviewTable table, int width) {
    const auto shared = std::make_shared<const ReviewTable>(std::move(table));
    return {.height = [=](const QFont& font) { return TableLayout(*shared, width, font).height(); },
            .paint = [=](QPainter& painter, const QSize& /*size*/, const Theme& theme,
                         const QFont& font) { TableLayout(*shared, width, font).paint(painter, theme); },
            .split = [=](int mostHeight, const QFont& font) { return splitTable(*shared, width, mostHeight, font); },
            .gapBelow = 24};
}

}  // namespace tensordyno
