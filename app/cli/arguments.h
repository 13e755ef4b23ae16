#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "db/files.h"
#include "engine/core/quantities.h"

namespace tensordyno {

enum ExitCode : int { allWell = 0, testFailed = 1, badUsage = 2 };

/// A command line whose words are all known. Their values are still as typed.
struct Invocation {
    std::map<std::string, std::string> options;  ///< by name, such as "--batch"
    std::vector<std::string> operands;           ///< runs, or files
    bool json = false;
    Locations locations;

    /// Empty if it is not given.
    [[nodiscard]] std::vector<std::string> list(const std::string& name) const {
        const auto text = option(name);
        return text ? splitList(*text) : std::vector<std::string>();
    }

    [[nodiscard]] std::optional<std::string> option(const std::string& name) const {
        const auto found = options.find(name);
        return found == options.end() ? std::nullopt : std::optional(found->second);
    }
};

/// Parses the words after the program's name and does the command. Bad usage throws a UsageError.
ExitCode runCommandLine(std::vector<std::string> words);

}  // namespace tensordyno
