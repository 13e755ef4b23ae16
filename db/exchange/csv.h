// As in RFC 4180: UTF-8, and the same bytes in every locale. What was not measured is empty.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "engine/analysis/text/review_tables.h"

namespace tensordyno {

/// `semicolon` also has decimal commas, for the spreadsheets that expect them.
enum class CsvStyle : std::uint8_t { comma, semicolon };

/// A line for each result, timed pass, stored reading of the sensors, profiled step, or size of transfer; and of a
/// team, for each member, size of team, size of all-reduce, pair of devices, or size of message.
enum class CsvTable : std::uint8_t {
    results,
    samples,
    sensors,
    profile,
    transfers,
    members,
    scaling,
    allReduce,
    pairs,
    network
};

Vocabulary vocabularyOf(CsvStyle /*unused*/);
Vocabulary vocabularyOf(CsvTable /*unused*/);

std::string resultsCsv(std::span<const RunRecord> runs, CsvTable table = CsvTable::results,
                       CsvStyle style = CsvStyle::comma);

/// Numbers stay numbers, so their marks go into a last column.
std::string reviewCsv(const ReviewTable& table, CsvStyle style);

/// Whether that table would have a line besides its header.
bool hasCsvLines(const RunRecord& run, CsvTable table);

/// For a table of words, such as one that the window shows.
std::string textsCsv(const std::vector<std::vector<std::string>>& rows, CsvStyle style);

}  // namespace tensordyno
