#include "app/cli/output.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstdio>

namespace tensordyno {
namespace {

std::string oneLine(std::string_view text) {
    std::string line(text);
    std::ranges::replace_if(line, [](unsigned char byte) { return byte < ' ' || byte == 0x7F; }, ' ');
    return line;
}

std::size_t charactersIn(std::string_view text) {
    const auto startsCharacter = [](unsigned char byte) { return (byte & 0xC0U) != 0x80U; };
    return static_cast<std::size_t>(std::ranges::count_if(text, startsCharacter));
}

}  // namespace

void printLine(std::string_view line) { fmt::print("{}\n", oneLine(line)); }

void printJson(const Json& document) { fmt::print("{}\n", jsonText(document, 2)); }

void printAnswer(bool asJson, const Json& document, std::string_view line) {
    if (asJson) {
        printJson(document);
    } else {
        printLine(line);
    }
}

void printNotice(std::string_view line) { std::fputs((oneLine(line) + '\n').c_str(), stderr); }

void printError(std::string_view cause) { printNotice("tensordyno-cli: " + std::string(cause)); }

void flushOutput() {
    if (std::fflush(stdout) != 0) throw std::runtime_error("cannot write to standard output");
}

void printTable(std::string_view alignment, const std::vector<TableRow>& rows) {
    std::vector<std::size_t> widths(alignment.size());
    for (const TableRow& row : rows) {
        for (std::size_t column = 0; column < row.size(); ++column) {
            widths.at(column) = std::max(widths.at(column), charactersIn(row[column]));
        }
    }
    for (const TableRow& row : rows) {
        std::string line;
        for (std::size_t column = 0; column < row.size(); ++column) {
            const std::string padding(widths[column] - charactersIn(row[column]), ' ');
            line += (alignment[column] == 'r' ? padding + row[column] : row[column] + padding) + "  ";
        }
        printLine(line.substr(0, line.find_last_not_of(' ') + 1));
    }
}

}  // namespace tensordyno
