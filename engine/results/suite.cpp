#include "engine/results/suite.h"

#include <nlohmann/json.hpp>

#include "engine/results/json.h"

namespace tensordyno {
namespace {

Suite parseSuite(std::string_view fileName, const Json& json) {
    Suite suite{.name = std::string(fileName.substr(0, fileName.rfind('.'))),
                .title = json.at("title").get<std::string>(),
                .summary = json.at("summary").get<std::string>()};
    const std::string prefix = suite.name + "/";
    for (const Json& id : json.at("headlines")) suite.headlines.push_back(prefix + id.get<std::string>());
    for (const Json& test : json.at("tests")) suite.tests.emplace_back(fromJson<Test>(test)).id.insert(0, prefix);
    return suite;
}

}  // namespace

const std::vector<Suite>& allSuites() {
    static const std::vector<Suite> suites = [] {
        std::vector<Suite> parsed;
        for (const auto& [fileName, text] : suiteFiles()) parsed.push_back(parseSuite(fileName, Json::parse(text)));
        return parsed;
    }();
    return suites;
}

const Suite& findSuite(std::string_view name) {
    std::vector<std::string_view> names;
    for (const Suite& suite : allSuites()) names.emplace_back(suite.name);
    return allSuites()[indexOfWord({.subject = "suite", .words = names}, name)];
}

}  // namespace tensordyno
