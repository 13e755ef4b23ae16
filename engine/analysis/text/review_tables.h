// The tables of a review, with the cards' names in them.
#pragma once

#include "engine/analysis/ranking.h"

namespace tensordyno {

struct TableCell {
    std::string text;
    std::optional<double> number;  ///< what the text rounds
    std::vector<std::string> marks;

    std::string markedText() const;
};

struct ReviewTable {
    std::string title;
    std::vector<std::string> headings;
    std::size_t leadingColumns = 1;  ///< name a row, and so are repeated where a wide table is split
    std::vector<std::vector<TableCell>> rows;
    std::string note;

    /// The headings, and then each row's cells with their marks.
    std::vector<std::vector<std::string>> texts() const;

    bool hasNumbers(std::size_t column) const;

    /// Parts that are narrow enough for a page. The leading columns do not count.
    std::vector<ReviewTable> split(std::size_t mostColumns) const;
};

enum class ReviewTableKind : std::uint8_t { scores, comparison, systems };

Vocabulary vocabularyOf(ReviewTableKind /*unused*/);

inline constexpr std::string_view priceHeading = "Price";

/// `scores` has a row for each contender, in their order. `comparison` has one for each test, and the fastest card
/// first.
ReviewTable reviewTable(ReviewTableKind kind, const RunComparison& comparison, std::optional<std::size_t> baseline);

/// From rows of words, of which the first has the headings. Empty columns are left out.
ReviewTable tableOfTexts(const std::vector<std::vector<std::string>>& texts, std::size_t leadingColumns);

/// With the best first, if it is of the kind `scores`.
ReviewTable sortedBySpeed(ReviewTable table);

std::string markdownOf(const ReviewTable& table);

}  // namespace tensordyno
