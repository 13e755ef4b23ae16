#include "ui/models/cards_model.h"

#include <numeric>

#include "db/exchange/published.h"
#include "engine/core/stable_sort.h"
#include "engine/core/text.h"
#include "ui/models/table_model.h"
#include "ui/theme.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

void CardsModel::setComparison(const RunComparison& comparison, std::optional<std::size_t> baseline) {
    beginResetModel();
    contenders_ = comparison.contenders;
    table_ = reviewTable(ReviewTableKind::scores, comparison, baseline);
    order_.resize(table_.rows.size());
    std::iota(order_.begin(), order_.end(), 0);
    endResetModel();
}

int CardsModel::rowCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(order_.size());
}

int CardsModel::columnCount(const QModelIndex& parent) const {
    return parent.isValid() ? 0 : static_cast<int>(table_.headings.size());
}

QVariant CardsModel::headerData(int section, Qt::Orientation orientation, int role) const {
    if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) return {};
    if (role == Qt::TextAlignmentRole)
        return ((section == 0 ? Qt::AlignLeft : Qt::AlignRight) | Qt::AlignVCenter).toInt();
    QString heading = toQString(table_.headings[static_cast<std::size_t>(section)]);
    if (role == exportRole) return heading;
    if (const qsizetype comma = heading.indexOf(", "); comma >= 0)
        heading.replace(comma, 2, '\n');  // for narrow columns
    return role == Qt::DisplayRole ? heading : QVariant();
}

std::optional<CardsModel::Field> CardsModel::fieldOf(const QModelIndex& index) const {
    if (!index.isValid() || findPublished(contenders_[placeOf(index)].run) != nullptr) return std::nullopt;
    if (index.column() == 0) return Field::name;
    return table_.headings[static_cast<std::size_t>(index.column())] == priceHeading ? std::optional(Field::price)
                                                                                     : std::nullopt;
}

QVariant CardsModel::data(const QModelIndex& index, int role) const {
    if (!index.isValid()) return {};
    const TableCell& cell = table_.rows[placeOf(index)][static_cast<std::size_t>(index.column())];
    const QString whole = toQString(cell.markedText());
    const std::optional<Field> field = fieldOf(index);
    switch (role) {
        case Qt::DisplayRole: return whole + (field ? " ✎" : "");
        case Qt::EditRole:
            return toQString(field == Field::name ? plainNameOf(contenders_[placeOf(index)].device) : cell.text);
        case Qt::ToolTipRole: return field ? tr("Double-click, or press F2, to change it") : plainToolTip(whole);
        case Qt::TextAlignmentRole: return headerData(index.column(), Qt::Horizontal, role);
        case Qt::DecorationRole:
            return index.column() == 0 ? deviceColor(contenders_[placeOf(index)].device, currentTheme()) : QVariant();
        case Qt::AccessibleTextRole:
        case exportRole: return whole;
        default: return {};
    }
}

Qt::ItemFlags CardsModel::flags(const QModelIndex& index) const {
    return QAbstractTableModel::flags(index).setFlag(Qt::ItemIsEditable, fieldOf(index).has_value());
}

bool CardsModel::setData(const QModelIndex& index, const QVariant& value, int role) {
    const std::optional<Field> field = fieldOf(index);
    if (!field || role != Qt::EditRole || value == data(index, role)) return false;
    edit_(contenders_[placeOf(index)], *field, value.toString().simplified());
    return true;
}

void CardsModel::sort(int column, Qt::SortOrder order) {
    if (column < 0 || column >= columnCount({})) return;
    const auto keyOf = [&](std::size_t row) {
        const TableCell& cell = table_.rows[row][static_cast<std::size_t>(column)];
        return std::pair(cell.number, toQString(cell.text).toCaseFolded());
    };
    beginResetModel();
    stableSort(order_, [&](std::size_t first, std::size_t second) {
        return order == Qt::AscendingOrder ? keyOf(first) < keyOf(second) : keyOf(second) < keyOf(first);
    });
    endResetModel();
}

}  // namespace tensordyno
