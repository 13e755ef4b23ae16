#pragma once

#include <QAbstractTableModel>
#include <QStringList>

#include <string>
#include <utility>
#include <vector>

namespace tensordyno {

/// For the cells whose displayed text depends on the locale: their text in files.
inline constexpr int exportRole = Qt::UserRole;

/// The headings, and then each row.
inline std::vector<std::vector<std::string>> textsOf(const QAbstractItemModel& model) {
    std::vector<std::vector<std::string>> rows(static_cast<std::size_t>(model.rowCount()) + 1);
    for (int column = 0; column < model.columnCount(); ++column) {
        const QVariant heading = model.headerData(column, Qt::Horizontal, exportRole);
        rows.front().push_back(
            (heading.isValid() ? heading : model.headerData(column, Qt::Horizontal)).toString().toStdString());
        for (int row = 0; row < model.rowCount(); ++row) {
            const QModelIndex cell = model.index(row, column);
            const QVariant text = cell.data(exportRole).isValid() ? cell.data(exportRole) : cell.data();
            rows[static_cast<std::size_t>(row) + 1].push_back(text.toString().toStdString());
        }
    }
    return rows;
}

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
