// Suites are data: each file in resources/suites is one, named after the file.
#pragma once

#include <limits>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/run.h"

namespace tensordyno {

inline constexpr std::string_view defaultSuite = "quick";

inline constexpr std::string_view checkupSuite = "checkup";
inline constexpr std::string_view acceptanceSuite = "acceptance";
inline constexpr std::string_view layersSuite = "conv-layers";

struct Suite {
    std::string name;
    std::string title;
    std::string summary;
    std::vector<std::string> headlines;  ///< ids of the tests whose speeds are shown in large type
    std::vector<Test> tests;
    std::vector<Precision> precisions;  ///< each test runs in all of these; if there are none, in its own
    std::optional<Scoring> scoring;
    std::map<std::string, double> gflops;            ///< of a pass, by the ids of the tests that are scored by them
    int position = std::numeric_limits<int>::max();  ///< in lists of suites
};

const std::vector<Suite>& allSuites();

/// Throws a UsageError if there is no such suite.
const Suite& findSuite(std::string_view name);

/// "5.1" for "ai-benchmark/5.1".
std::string idWithinSuite(const std::string& test);

/// The text of each file, by file name. The build generates its definition.
const std::map<std::string_view, std::string_view>& suiteFiles();

}  // namespace tensordyno
