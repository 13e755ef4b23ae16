#include "engine/analysis/text/review_tables.h"

#include <fmt/format.h>

#include <array>
#include <numeric>

#include "engine/analysis/text/score_wording.h"
#include "engine/core/stable_sort.h"
#include "engine/core/text.h"

namespace tensordyno {
namespace {

constexpr auto speedHeading = "Speed, %";

using Cells = std::vector<TableCell>;

TableCell numberCell(const std::optional<double>& value, std::string (*format)(double) = formatTableFigure) {
    return value ? TableCell{format(*value), value} : TableCell();
}

TableCell percentCell(const std::optional<double>& ratio) {
    return numberCell(ratio ? std::optional(100 * *ratio) : std::nullopt, formatPlainFigure);
}

/// An empty column is left out, unless it is there to be filled in.
template <class CellOf>
void addColumn(ReviewTable& table, const std::string& heading, CellOf cellOf) {
    Cells cells(table.rows.size());
    for (std::size_t row = 0; row < cells.size(); ++row) cells[row] = cellOf(row);
    if (heading != priceHeading && std::ranges::all_of(cells, &std::string::empty, &TableCell::text)) return;
    table.headings.push_back(heading);
    for (std::size_t row = 0; row < cells.size(); ++row) table.rows[row].push_back(std::move(cells[row]));
}

ReviewTable tableOfCards(std::string title, const RunComparison& comparison) {
    ReviewTable table{.title = std::move(title), .rows = std::vector<Cells>(comparison.contenders.size())};
    addColumn(table, "Card", [&](std::size_t index) { return TableCell{comparison.contenders[index].shortName}; });
    return table;
}

std::string headingOf(const Score& score) {
    return fmt::format("{}, {}{}", scoreTitle(score), nameOf(score.precision),
                       score.formula == ScoreFormula::aiBenchmark ? "" : ", " + scoreUnit(score));
}

void addScoreColumns(ReviewTable& table, const RunComparison& comparison) {
    std::vector<Score> all;
    for (const Contender& contender : comparison.contenders)
        std::ranges::copy(contender.scores, std::back_inserter(all));
    std::erase_if(all, [](const Score& score) { return !score.figures.total; });
    for (const std::string& heading : distinctTexts(all, headingOf)) {
        addColumn(table, heading, [&](std::size_t index) {
            const std::vector<Score>& scores = comparison.contenders[index].scores;
            const auto score = std::ranges::find(scores, heading, headingOf);
            if (score == scores.end()) return TableCell();
            TableCell cell = score->figures.total ? numberCell(score->figures.total) : TableCell{"incomplete"};
            cell.marks = score->qualifiers;
            std::erase(cell.marks, "imported");  // the speed beside it says so
            return cell;
        });
    }
}

ReviewTable scoresTable(const RunComparison& comparison, const std::vector<OverallFigures>& all) {
    ReviewTable table = tableOfCards("Cards", comparison);
    addColumn(table, speedHeading, [&](std::size_t index) {
        TableCell cell = all[index].speed ? percentCell(all[index].speed->ratio) : TableCell{"not ranked"};
        cell.marks = all[index].marks;
        return cell;
    });
    addScoreColumns(table, comparison);
    addColumn(table, "Power, W", [&](std::size_t index) { return numberCell(all[index].powerW, formatPlainFigure); });
    addColumn(table, "Per watt, %", [&](std::size_t index) { return percentCell(all[index].perWatt); });
    addColumn(table, std::string(priceHeading),
              [&](std::size_t index) { return numberCell(comparison.contenders[index].device.price, priceText); });
    addColumn(table, "For the money, %", [&](std::size_t index) { return percentCell(all[index].forTheMoney); });
    addColumn(table, "API",
              [&](std::size_t index) { return TableCell{apiTitle(comparison.contenders[index].device.api)}; });
    return table;
}

ReviewTable testsTable(const RunComparison& comparison, const std::vector<OverallFigures>& all) {
    const std::vector<ComparedWork>& rows = comparison.rows;
    ReviewTable table{.title = "Test by test", .leadingColumns = 3, .rows = std::vector<Cells>(rows.size())};
    table.headings = {"Test", "Work", "Unit"};
    for (std::size_t row = 0; row < rows.size(); ++row)
        table.rows[row] = {{rows[row].title}, {rows[row].details}, {rows[row].unit}};
    std::vector<std::size_t> order(all.size());
    std::iota(order.begin(), order.end(), 0);
    stableSort(order, std::greater(),
               [&](std::size_t index) { return all[index].speed ? all[index].speed->ratio : 0; });
    for (const std::size_t index : order) {
        const Contender& contender = comparison.contenders[index];
        addColumn(table, contender.shortName + bracketed(originMarksOf(contender)), [&](std::size_t row) {
            const ComparedCell& cell = rows[row].cells[index];
            TableCell shown = cell.speed ? numberCell(cell.speed->median) : TableCell{cell.absence};
            shown.marks = marksOf(cell);
            if (cell.speed && comparison.across.batches)
                shown.marks.insert(shown.marks.begin(), "batch " + formatBatch(cell.batch));
            return shown;
        });
    }
    return table;
}

ReviewTable systemsTable(const RunComparison& comparison) {
    ReviewTable table = tableOfCards("Test systems", comparison);
    const auto add = [&](const char* heading, std::string (*textOf)(const Contender&)) {
        addColumn(table, heading, [&](std::size_t index) { return TableCell{textOf(comparison.contenders[index])}; });
    };
    add("Device", [](const Contender& each) {
        return dotted({each.device.name, each.device.memoryBytes > 0 ? formatGigabytes(each.device.memoryBytes) : ""});
    });
    add("API and driver", [](const Contender& each) {
        return dotted(
            {apiTitle(each.device.api), each.device.driver, each.device.library, dotted(each.device.overrides)});
    });
    add("Machine", [](const Contender& each) {
        return dotted({each.system.cpu, each.system.memoryBytes > 0 ? formatGigabytes(each.system.memoryBytes) : "",
                       each.system.os});
    });
    add("Measured by",
        [](const Contender& each) { return each.origin ? each.origin->software : "Tensordyno " + each.engine; });
    add("Date", [](const Contender& each) { return each.started.substr(0, 10); });
    return table;
}

/// Markdown takes any punctuation after a backslash as it is.
std::string escaped(const std::string& text) {
    std::string plain;
    for (const char letter : text) {
        if (std::string_view(R"(\`*_[]<>|&~$#!)").find(letter) != std::string_view::npos) plain += '\\';
        plain += letter >= 0 && letter < ' ' ? ' ' : letter;
    }
    return plain;
}

}  // namespace

std::string TableCell::markedText() const { return text + bracketed(marks); }

std::vector<std::vector<std::string>> ReviewTable::texts() const {
    std::vector lines(1, headings);
    for (const Cells& row : rows)
        std::ranges::transform(row, std::back_inserter(lines.emplace_back()), &TableCell::markedText);
    return lines;
}

bool ReviewTable::hasNumbers(std::size_t column) const {
    return std::ranges::any_of(rows, [&](const Cells& row) { return row[column].number.has_value(); });
}

std::vector<ReviewTable> ReviewTable::split(std::size_t mostColumns) const {
    if (headings.size() <= leadingColumns + mostColumns) return {*this};
    const std::size_t others = headings.size() - leadingColumns;
    const std::size_t across = (others + mostColumns - 1) / mostColumns;
    const std::size_t width = (others + across - 1) / across;
    std::vector<ReviewTable> parts;
    for (std::size_t first = leadingColumns; first < headings.size(); first += width) {
        const auto slice = [&](auto cells) {
            cells.resize(std::min(first + width, cells.size()));
            cells.erase(cells.begin() + static_cast<std::ptrdiff_t>(leadingColumns),
                        cells.begin() + static_cast<std::ptrdiff_t>(first));
            return cells;
        };
        parts.push_back({title, slice(headings), leadingColumns});
        std::ranges::transform(rows, std::back_inserter(parts.back().rows), slice);
    }
    return parts;
}

Vocabulary vocabularyOf(ReviewTableKind /*unused*/) {
    static constexpr std::array<std::string_view, 3> words{"scores", "comparison", "systems"};
    return {.subject = "table", .words = words};
}

ReviewTable reviewTable(ReviewTableKind kind, const RunComparison& comparison, std::optional<std::size_t> baseline) {
    if (kind == ReviewTableKind::systems) return systemsTable(comparison);
    const CommonWork common = commonWorkOf(comparison, baseline);
    const std::vector<OverallFigures> all = overallFiguresOf(comparison, common);
    if (kind == ReviewTableKind::comparison) return testsTable(comparison, all);
    ReviewTable table = scoresTable(comparison, all);
    if (!common.rows.empty())
        table.note = fmt::format("Speeds are means over {}, with {} at 100 %.", commonWorkText(comparison, common),
                                 comparison.contenders[common.baseline].shortName);
    return table;
}

ReviewTable tableOfTexts(const std::vector<std::vector<std::string>>& texts, std::size_t leadingColumns) {
    ReviewTable table{.leadingColumns = leadingColumns, .rows = std::vector<Cells>(texts.size() - 1)};
    for (std::size_t column = 0; column < texts.front().size(); ++column)
        addColumn(table, texts.front()[column], [&](std::size_t row) { return TableCell{texts[row + 1].at(column)}; });
    return table;
}

ReviewTable sortedBySpeed(ReviewTable table) {
    if (table.headings.size() > 1 && table.headings[1] == speedHeading)
        stableSort(table.rows, std::greater(), [](const Cells& row) { return row[1].number; });
    return table;
}

std::string markdownOf(const ReviewTable& table) {
    std::string markdown;
    for (const std::vector<std::string>& line : table.texts()) {
        const bool isHeading = markdown.empty();
        for (const std::string& text : line) markdown += "| " + escaped(text) + " ";
        markdown += "|\n";
        if (!isHeading) continue;
        for (std::size_t column = 0; column < line.size(); ++column)
            markdown += table.hasNumbers(column) ? "|---:" : "|---";
        markdown += "|\n";
    }
    return table.note.empty() ? markdown : markdown + "\n" + escaped(table.note) + "\n";
}

}  // namespace tensordyno
