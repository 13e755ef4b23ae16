#pragma once

#include "ui/models/table_model.h"

namespace tensordyno {

/// A table of words whose first row is its header. `alignment` has a letter for each column: 'l' or 'r'.
/// `exported` is what a saved file gets instead, if that differs.
class TextsModel : public TableModel {
public:
    TextsModel(std::vector<std::vector<std::string>> texts, std::string_view alignment,
               std::vector<std::vector<std::string>> exported = {})
        : TableModel(headingsOf(texts.front(), alignment)), texts_(std::move(texts)), exported_(std::move(exported)) {}

    [[nodiscard]] std::vector<std::vector<std::string>> exportedTexts() const {
        return exported_.empty() ? texts_ : exported_;
    }

private:
    static std::vector<Heading> headingsOf(const std::vector<std::string>& titles, std::string_view alignment) {
        std::vector<Heading> headings;
        headings.reserve(titles.size());
        for (const std::string& title : titles)
            headings.push_back(
                {QString::fromStdString(title), alignment.at(headings.size()) == 'r' ? Qt::AlignRight : Qt::AlignLeft});
        return headings;
    }

    [[nodiscard]] std::size_t rows() const override { return texts_.size() - 1; }

    [[nodiscard]] QVariant cell(std::size_t row, int column, int role) const override {
        return role == Qt::DisplayRole ? QString::fromStdString(texts_.at(row + 1).at(static_cast<std::size_t>(column)))
                                       : QVariant();
    }

    std::vector<std::vector<std::string>> texts_;
    std::vector<std::vector<std::string>> exported_;
};

}  // namespace tensordyno
