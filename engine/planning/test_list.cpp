#include "engine/planning/test_list.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <ranges>
#include <regex>
#include <set>
#include <sstream>

#include "engine/core/json.h"
#include "engine/core/quantities.h"
#include "engine/core/spelling.h"
#include "engine/core/text.h"
#include "engine/planning/selection.h"
#include "engine/planning/suite_file.h"

namespace tensordyno {
namespace {

constexpr auto listKeys = std::to_array<std::string_view>(
    {"title", "summary", "tests", "defaults", "modes", "precisions", "position", "headlines", "score", "version"});
constexpr auto testKeys = std::to_array<std::string_view>(
    {"id",        "model",         "mode",    "batch",  "size",     "variant", "precision",    "kernels",
     "optimizer", "learning_rate", "weights", "prompt", "generate", "depth",   "steps",        "together",
     "rule",      "dim",           "shape",   "input",  "output",   "gflop",   "reference_ms", "curve"});
constexpr auto ruleKeys = std::to_array<std::string_view>({"method", "time_limit_s", "iterations", "duration_s"});

/// The library's messages begin with its own code for them.
std::string causeOf(const std::exception& error) {
    static const std::regex lead(R"(^\[json[^\]]*\] (parse error at line \d+, column \d+: )?)");
    return std::regex_replace(error.what(), lead, "");
}

template <class Work>
auto atLine(int line, Work work) {
    try {
        return work();
    } catch (const std::exception& error) {
        throw UsageError(fmt::format("line {}: {}", line, causeOf(error)));
    }
}

/// The usual slips in plain words.
std::string adviceOn(const Json::parse_error& error, std::string_view text) {
    const std::string_view before = text.substr(0, text.substr(0, error.byte - 1).find_last_not_of(" \t\r\n") + 1);
    const std::string_view rest = text.substr(std::min(error.byte - 1, text.size()));
    if (before.ends_with(',') && (rest.starts_with(']') || rest.starts_with('}')))
        return fmt::format("remove the comma before the '{}'", rest.front());
    if (rest.starts_with("“") || rest.starts_with("„") || rest.starts_with('\''))
        return R"(use straight double quotes: ")";
    if (before.ends_with('\\')) return "write a path with / in the place of each backslash";
    const std::string cause = causeOf(error);
    return cause.substr(0, cause.find("; last read"));  // which may end within a character
}

struct ParsedFile {
    Json json;
    std::vector<int> testLines;
    std::map<std::string, int> keyLines;
};

ParsedFile parseWithLines(const std::string& text) {
    constexpr int deepestNesting = 12;
    ParsedFile file;
    std::istringstream stream(text);
    std::size_t counted = 0;
    int line = 1;
    const auto countTo = [&](std::size_t place) {
        for (; counted + 1 < std::min(place, text.size()); ++counted) line += text[counted] == '\n' ? 1 : 0;
    };
    std::string key;
    std::map<int, std::set<std::string>> keysByDepth;
    const auto follow = [&](int depth, Json::parse_event_t event, const Json& value) {
        countTo(static_cast<std::size_t>(stream.rdbuf()->pubseekoff(0, std::ios::cur, std::ios::in)));
        if (depth > deepestNesting) throw UsageError(fmt::format("line {}: it is nested too deeply", line));
        if (event == Json::parse_event_t::object_start) keysByDepth[depth + 1].clear();
        if (event == Json::parse_event_t::key && !keysByDepth[depth].insert(lowercase(value.get<std::string>())).second)
            throw UsageError(fmt::format("line {}: {} is given twice", line, jsonText(value)));
        if (depth == 1 && event == Json::parse_event_t::key) file.keyLines[key = value.get<std::string>()] = line;
        if (depth == 2 && key == "tests" && event != Json::parse_event_t::object_end &&
            event != Json::parse_event_t::array_end)
            file.testLines.push_back(line);
        return true;
    };
    try {
        file.json = Json::parse(stream, follow, true, true);
    } catch (const Json::parse_error& error) {
        countTo(error.byte);
        throw UsageError(fmt::format("line {}: {}", line, adviceOn(error, text)));
    } catch (const Json::exception& error) {
        throw UsageError(fmt::format("line {}: {}", line, causeOf(error)));
    }
    return file;
}

/// Keys are spelled as freely as names are.
Json withKnownKeys(const Json& object, std::span<const std::string_view> keys) {
    if (!object.is_object())
        throw UsageError(fmt::format("{} should be an object, in braces", jsonText(object).substr(0, 40)));
    Json known = Json::object();
    for (const auto& [key, value] : object.items())
        known[keys[indexOfWord({.subject = "key", .words = keys}, key)]] = value;
    return known;
}

std::optional<std::string> textAt(const Json& entry, const char* key) {
    if (!entry.contains(key) || entry[key].is_null()) return std::nullopt;
    if (!entry[key].is_array()) return entry[key].is_string() ? entry[key].get<std::string>() : jsonText(entry[key]);
    std::vector<std::string> items;
    for (const Json& item : entry[key]) items.push_back(item.is_string() ? item.get<std::string>() : jsonText(item));
    return listed(items);
}

/// A built-in suite's tests keep their ids, and so give its score.
std::vector<Json> testsInEntry(Json file, const Json& entry) {
    if (!entry.is_object()) throw UsageError(R"(a test is an object, such as {"model": "resnet-50"})");
    const bool isSuite = entry.contains("suite");
    if (isSuite && entry.size() > 1) throw UsageError("a suite stands alone in its braces, and keeps its own settings");
    if (isSuite) {
        const Suite& suite = findSuite(entry["suite"].get<std::string>());
        file = Json::parse(suiteFiles().at(suite.name + ".json"));
        file["tests"] = Json::array({{{"suite", suite.name}}});
    } else {
        file["tests"] = Json::array({entry});
    }
    std::vector<Json> tests = entriesOf(file);
    for (Json& test : tests) {
        if (isSuite && test["id"].get<std::string>().ends_with('/'))
            test["id"] = fmt::format("{}{}-{}", test.value("id", ""), test.value("model", ""), test.value("mode", ""));
        if (!test.contains("precision") && file.contains("precisions")) test["precision"] = file["precisions"];
        test = withKnownKeys(test, testKeys);
        if (!test.contains("model")) throw UsageError("a test needs a model");
    }
    return tests;
}

TestSelection withOptions(TestSelection selection, const Json& entry) {
    for (const std::string& word : splitList(textAt(entry, "mode").value()))
        selection.modes.push_back(parseName<Mode>(word));
    if (const auto text = textAt(entry, "precision")) {
        for (const std::string& word : splitList(*text)) selection.precisions.push_back(parseName<Precision>(word));
    }
    if (const auto text = textAt(entry, "batch")) selection.batches = parseBatches(*text);
    if (const auto text = textAt(entry, "size")) selection.sizes = parseSizes(*text);
    if (const auto text = textAt(entry, "kernels")) selection.kernels = parseName<KernelSet>(*text);
    if (const auto text = textAt(entry, "optimizer")) selection.optimizer = parseName<Optimizer>(*text);
    if (const auto text = textAt(entry, "variant")) selection.variant = parseName<Variant>(*text);
    if (const auto text = textAt(entry, "steps")) selection.steps = parseCount("steps", *text, 1, maxSteps);
    if (const auto text = textAt(entry, "weights")) selection.language.weights = parseWeights(*text);
    if (const auto text = textAt(entry, "depth")) selection.language.depths = parseTokenCounts("a depth", *text);
    if (entry.contains("prompt") || entry.contains("generate")) {
        selection.language.prompts = parseTokenCounts("a prompt", textAt(entry, "prompt").value_or("0"));
        selection.language.generations =
            parseTokenCounts("the generated tokens", textAt(entry, "generate").value_or("0"));
    }
    selection.together = entry.value("together", false);
    const Json rule = withKnownKeys(entry.value("rule", Json::object()), ruleKeys);
    if (const auto text = textAt(rule, "iterations"))
        selection.iterations = parseCount("iterations", *text, 1, maxIterations);
    if (const auto text = textAt(rule, "duration_s")) selection.durationS = parseDuration(*text);
    return selection;
}

bool isOfSuite(const std::string& id, const Test& test) {
    return std::ranges::any_of(allSuites(), [&](const Suite& suite) {
        const auto own = std::ranges::find(suite.tests, id, &Test::id);
        return suite.name != checkupSuite && own != suite.tests.end() && own->model == test.model &&
               own->mode == test.mode;
    });
}

/// What no option of a selection can set.
void finish(Test& test, const Json& entry) {
    const Json rule = withKnownKeys(entry.value("rule", Json::object()), ruleKeys);
    if (const auto text = textAt(rule, "time_limit_s")) test.rule.timeLimitS = parseDuration(*text);
    if (const auto text = textAt(rule, "method")) test.rule.method = parseName<Method>(*text);
    if (test.rule.method == Method::learning) throw UsageError("training health runs only as its own suite");
    test.learningRate = entry.value("learning_rate", test.learningRate);
    const std::string id = entry.value("id", "");
    test.id =
        isOfSuite(id, test) ? id : "list/" + (id.empty() ? test.model : id.substr(id.starts_with("list/") ? 5 : 0));
}

const ModelInfo* fileModelOf(const TestList::Entry& entry, const Catalog& catalog) {
    for (const ModelInfo& model : catalog.models | std::views::reverse) {
        if (model.file && model.file->path == entry.model && model.file->settings == entry.settings) return &model;
    }
    return nullptr;
}

TestSelection modelOf(const TestList::Entry& entry, const Catalog& catalog) {
    if (isUnread(entry, catalog)) throw UsageError(fmt::format("the file '{}' has not been read", entry.model));
    if (namesModelFile(entry.model))
        return {.models = {fileModelOf(entry, catalog)->name}, .files = {*fileModelOf(entry, catalog)}};
    if (entry.settings != FileSettings()) throw UsageError("dim, shape, input and output are for an ONNX file");
    return {.models = {entry.model}};
}

void addSettings(Json& entry, const FileSettings& settings) {
    const auto [dim, shape, input, output] = typedFormOf(settings);
    for (const auto& [key, text] : {std::pair("dim", dim), {"shape", shape}, {"input", input}, {"output", output}}) {
        if (text) entry[key] = *text;
    }
}

Json entryOf(const Test& test) {
    const Json whole = toJson(test);
    const Json usual = toJson(Test());
    Json entry{{"model", test.file ? test.file->path : test.model},
               {"mode", nameOf(test.mode)},
               {"precision", nameOf(test.precision)}};
    entry["batch"] = test.batch == largestBatch ? Json("max") : Json(test.batch);
    if (test.size)
        entry["size"] = test.size->isSequence() ? std::to_string(test.size->length()) : formatSizes(*test.size);
    if (test.mode == Mode::training) entry["optimizer"] = nameOf(test.optimizer);
    for (const char* key :
         {"kernels", "variant", "learning_rate", "together", "steps", "weights", "prompt", "generate", "depth"}) {
        if (whole.value(key, Json()) != usual.value(key, Json()) && whole[key] != 0) entry[key] = whole[key];
    }
    if (test.file) entry.erase("weights");
    if (test.file) addSettings(entry, test.file->settings);
    for (const auto& [key, value] : whole["rule"].items()) {
        if (value != usual["rule"][key]) entry["rule"][key] = value;
    }
    if (isOfSuite(test.id, test)) entry["id"] = test.id;
    return entry;
}

}  // namespace

bool namesModelFile(const std::string& model) {
    static const std::regex ofFile(R"([/\\]|\.(onnx|gguf|cfg|cfg\.txt)$)", std::regex::icase);
    return std::regex_search(model, ofFile);
}

bool isUnread(const TestList::Entry& entry, const Catalog& catalog) {
    return namesModelFile(entry.model) && fileModelOf(entry, catalog) == nullptr;
}

TestList parseTestList(const std::string& text) {
    ParsedFile file = parseWithLines(text);
    if (!file.json.is_object() || !file.json.value("tests", Json()).is_array() || file.json["tests"].empty())
        throw UsageError(R"(line 1: a list needs tests, as in {"tests": [{"model": "resnet-50"}]})");
    for (const auto& [key, line] : file.keyLines) {
        atLine(line, [&, &key = key] { return indexOfWord({.subject = "key", .words = listKeys}, key); });
    }
    file.json = withKnownKeys(file.json, listKeys);
    TestList list{textAt(file.json, "title").value_or(""), textAt(file.json, "summary").value_or("")};
    const Json entries = std::exchange(file.json["tests"], {});
    for (std::size_t index = 0; index < entries.size(); ++index) {
        const int line = file.testLines.at(index);
        atLine(line, [&] {
            for (const Json& test : testsInEntry(file.json, entries[index])) {
                for (const FileSettings& settings : parseSettings(
                         {textAt(test, "dim"), textAt(test, "shape"), textAt(test, "input"), textAt(test, "output")}))
                    list.entries.push_back({line, jsonText(test), test["model"].get<std::string>(), settings});
            }
            if (std::ssize(list.entries) > mostTestsUnasked)
                throw UsageError(fmt::format("a list can have at most {} tests", mostTestsUnasked));
        });
    }
    return list;
}

std::vector<Test> testsOfList(const TestList& list, const Catalog& catalog) {
    std::vector<Test> tests;
    for (const TestList::Entry& each : list.entries) {
        atLine(each.line, [&] {
            const Json entry = Json::parse(each.json);
            for (Test test : selectTests(withOptions(modelOf(each, catalog), entry), catalog)) {
                finish(test, entry);
                tests.push_back(std::move(test));
            }
            if (std::ssize(tests) > mostTestsUnasked)
                throw UsageError(fmt::format("a list can have at most {} tests", mostTestsUnasked));
        });
    }
    return tests;
}

void addTests(TestList& list, const std::vector<Test>& tests) {
    for (const Test& test : tests)
        list.entries.push_back({.json = jsonText(entryOf(test)),
                                .model = test.file ? test.file->path : test.model,
                                .settings = test.file ? test.file->settings : FileSettings()});
}

std::string testListText(const TestList& list) {
    std::vector<std::string> lines;
    for (const TestList::Entry& entry : list.entries) {
        Json test = Json::parse(entry.json);
        test["model"] = entry.model;
        addSettings(test, entry.settings);
        if (std::string line = "    " + jsonText(test); std::ranges::count(lines, line) == 0)
            lines.push_back(std::move(line));
    }
    const std::string summary = list.summary.empty() ? "" : fmt::format("  \"summary\": {},\n", jsonText(list.summary));
    return fmt::format("{{\n  \"title\": {},\n{}  \"tests\": [\n{}\n  ]\n}}\n", jsonText(list.title), summary,
                       fmt::join(lines, ",\n"));
}

}  // namespace tensordyno
