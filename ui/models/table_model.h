#pragma once

#include <QAbstractTableModel>
#include <QStringList>

#include <utility>
#include <vector>

namespace tensordyno {

/// A flat, read-only table. Subclasses give the number of rows, and the cells.
class TableModel : public QAbstractTableModel {
public:
    struct Heading {
        QString title;
        Qt::Alignment alignment = Qt::AlignLeft;
    };

    [[nodiscard]] int rowCount(const QModelIndex& parent) const final {
        return parent.isValid() ? 0 : static_cast<int>(rows());
    }

    [[nodiscard]] int columnCount(const QModelIndex& parent) const final {
        return parent.isValid() ? 0 : static_cast<int>(headings_.size());
    }

    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const final {
        if (orientation != Qt::Horizontal || section < 0 || section >= columnCount({})) return {};
        const Heading& heading = headings_[static_cast<std::size_t>(section)];
        if (role == Qt::TextAlignmentRole) return (heading.alignment | Qt::AlignVCenter).toInt();
        return role == Qt::DisplayRole ? heading.title : QVariant();
    }

    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const final {
        if (!index.isValid()) return {};
        if (role == Qt::TextAlignmentRole) return headerData(index.column(), Qt::Horizontal, role);
        return cell(static_cast<std::size_t>(index.row()), index.column(), role);
    }

protected:
    explicit TableModel(std::vector<Heading> headings) : headings_(std::move(headings)) {}

    [[nodiscard]] virtual std::size_t rows() const = 0;
    [[nodiscard]] virtual QVariant cell(std::size_t row, int column, int role) const = 0;

private:
    std::vector<Heading> headings_;
};

}  // namespace tensordyno
