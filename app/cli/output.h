// Answers go to standard output, and everything else to standard error. Lines are printed with their control
// characters as spaces, so that a label or a driver's message can neither break a line nor steer the terminal.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "engine/core/json.h"

namespace tensordyno {

void printLine(std::string_view line = "");
void printJson(const Json& document);
void printAnswer(bool asJson, const Json& document, std::string_view line);
void printNotice(std::string_view line);
void printError(std::string_view cause);

/// Throws if standard output could not take what was printed.
void flushOutput();

using TableRow = std::vector<std::string>;

/// `alignment` has a letter for each column: 'l' for left, 'r' for right.
void printTable(std::string_view alignment, const std::vector<TableRow>& rows);

}  // namespace tensordyno
