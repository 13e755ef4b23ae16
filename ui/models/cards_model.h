#pragma once

#include <QAbstractTableModel>
#include <QCoreApplication>
#include <functional>

#include "engine/analysis/text/review_tables.h"

namespace tensordyno {

/// A comparison's table of scores. It can be sorted, and the user's own cards can be named and priced in it.
class CardsModel : public QAbstractTableModel {
    Q_DECLARE_TR_FUNCTIONS(CardsModel)

public:
    enum class Field : std::uint8_t { name, price };
    using Editor = std::function<void(const Contender&, Field, const QString&)>;

    explicit CardsModel(Editor edit) : edit_(std::move(edit)) {}

    void setComparison(const RunComparison& comparison, std::optional<std::size_t> baseline);

    [[nodiscard]] int rowCount(const QModelIndex& parent) const override;
    [[nodiscard]] int columnCount(const QModelIndex& parent) const override;
    [[nodiscard]] QVariant headerData(int section, Qt::Orientation orientation, int role) const override;
    [[nodiscard]] QVariant data(const QModelIndex& index, int role) const override;
    [[nodiscard]] Qt::ItemFlags flags(const QModelIndex& index) const override;
    bool setData(const QModelIndex& index, const QVariant& value, int role) override;
    void sort(int column, Qt::SortOrder order) override;

private:
    [[nodiscard]] std::size_t placeOf(const QModelIndex& index) const {
        return order_.at(static_cast<std::size_t>(index.row()));
    }
    [[nodiscard]] std::optional<Field> fieldOf(const QModelIndex& index) const;

    Editor edit_;
    std::vector<Contender> contenders_;
    ReviewTable table_;
    std::vector<std::size_t> order_;
};

}  // namespace tensordyno
