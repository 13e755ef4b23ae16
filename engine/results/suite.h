// Suites are data: each file in resources/suites is one, named after the file.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/results/test.h"

namespace tensordyno {

inline constexpr std::string_view defaultSuite = "quick";

struct Suite {
    std::string name;
    std::string title;
    std::string summary;
    std::vector<std::string> headlines;  ///< ids of the tests whose speeds are shown in large type
    std::vector<Test> tests;
};

const std::vector<Suite>& allSuites();

/// Throws a UsageError if there is no such suite.
const Suite& findSuite(std::string_view name);

/// The text of each file, by file name. The build generates its definition.
const std::map<std::string_view, std::string_view>& suiteFiles();

}  // namespace tensordyno
