#include "engine/planning/suite.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <tuple>
#include <utility>

#include "engine/core/quantities.h"
#include "engine/planning/suite_file.h"

namespace tensordyno {
namespace {

/// A text stands for "MODEL" or "MODEL@BATCH". Ids and models are appended to, and other fields replaced.
Json patched(Json entry, Json patch) {
    if (patch.is_string()) {
        const std::vector<std::string> parts = splitList(patch.get<std::string>(), '@');
        patch = Json{{"id", patch}, {"model", parts.front()}};
        if (parts.size() > 1) patch["batch"] = parseBatches(parts.back()).front();
    }
    for (const char* key : {"id", "model"}) {
        if (patch.contains(key)) patch[key] = entry.value(key, "") + patch[key].get<std::string>();
    }
    entry.merge_patch(patch);
    return entry;
}

/// An entry's "for" holds lists of patches, and it stands for every way to take one from each.
std::vector<Json> combinationsOf(Json given) {
    const Json lists = given.value("for", Json::array());
    given.erase("for");
    std::vector<Json> entries(1, given);
    for (const Json& patches : lists) {
        for (const Json& entry : std::exchange(entries, {})) {
            for (const Json& patch : patches) entries.push_back(patched(entry, patch));
            if (std::ssize(entries) > mostTestsUnasked) throw UsageError("its patches multiply to too many tests");
        }
    }
    return entries;
}

Test parseTest(const std::string& suite, Json entry) {
    if (Json& size = entry["size"]; size.is_string()) size = toJson(parseSize(size.get<std::string>()));
    auto test = fromJson<Test>(entry);
    test.id = suite + "/" + (test.id.empty() ? fmt::format("{}-{}", test.model, nameOf(test.mode)) : test.id);
    return test;
}

Suite parseSuite(std::string_view fileName, const Json& file) {
    Suite suite{.name = std::string(fileName.substr(0, fileName.rfind('.'))),
                .title = file.at("title").get<std::string>(),
                .summary = file.at("summary").get<std::string>()};
    suite.position = file.value("position", suite.position);
    for (const Json& id : file.at("headlines")) suite.headlines.push_back(suite.name + "/" + id.get<std::string>());
    for (const Json& word : file.value("precisions", Json::array()))
        suite.precisions.push_back(parseName<Precision>(word.get<std::string>()));
    if (file.contains("score")) {
        suite.scoring = Scoring{.suite = suite.name,
                                .version = file.at("version").get<std::int64_t>(),
                                .formula = parseName<ScoreFormula>(file.at("score").get<std::string>())};
    }
    for (const Json& entry : entriesOf(file)) {
        suite.tests.push_back(parseTest(suite.name, entry));
        if (!suite.scoring) continue;
        ScoredTest& scored = suite.scoring->tests.emplace_back(ScoredTest{.test = suite.tests.back()});
        if (suite.scoring->formula == ScoreFormula::aiBenchmark) {
            scored.referenceMs = entry.at("reference_ms").get<double>();
        } else {
            suite.gflops[scored.test.id] = entry.at("gflop").get<double>();
        }
    }
    return suite;
}

}  // namespace

std::vector<Json> entriesOf(const Json& file) {
    std::vector<Json> entries;
    for (const Json& listed : file.at("tests")) {
        if (const std::string name = listed.value("suite", ""); !name.empty()) {
            for (const Json& entry : entriesOf(Json::parse(suiteFiles().at(name + ".json"))))
                entries.push_back(patched({{"id", name + "/"}}, entry));
            continue;
        }
        for (const Json& given : combinationsOf(listed)) {
            for (const Json& mode : file.value("modes", Json::array({nameOf(Mode::inference)}))) {
                Json& entry = entries.emplace_back(file.value("defaults", Json::object()));
                if (!entry.contains("mode")) entry["mode"] = mode;
                entry.merge_patch(given);
            }
        }
    }
    return entries;
}

const std::vector<Suite>& allSuites() {
    static const std::vector<Suite> suites = [] {
        std::vector<Suite> parsed;
        for (const auto& [fileName, text] : suiteFiles()) parsed.push_back(parseSuite(fileName, Json::parse(text)));
        std::ranges::sort(parsed, {}, [](const Suite& suite) { return std::tie(suite.position, suite.name); });
        return parsed;
    }();
    return suites;
}

const Suite& findSuite(std::string_view name) {
    std::vector<std::string_view> names;
    for (const Suite& suite : allSuites()) names.emplace_back(suite.name);
    return allSuites()[indexOfWord({.subject = "suite", .words = names}, name)];
}

std::string idWithinSuite(const std::string& test) { return test.substr(test.find('/') + 1); }

}  // namespace tensordyno
