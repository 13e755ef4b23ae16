#include "engine/results/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "engine/results/lambda_batches.h"
#include "engine/results/loss_curve.h"
#include "engine/results/quantities.h"
#include "engine/results/suite.h"
#include "engine/results/wording.h"

namespace tensordyno {
namespace {

template <class T>
void addOnce(std::vector<T>& items, const T& item) {
    if (std::ranges::find(items, item) == items.end()) items.push_back(item);
}

template <class T>
std::vector<T> chosenOr(const std::vector<T>& chosen, const T& otherwise) {
    return chosen.empty() ? std::vector{otherwise} : chosen;
}

template <class T>
const T& findNamed(std::string_view subject, const std::vector<T>& items, std::string T::* key, std::string_view name) {
    std::vector<std::string_view> names;
    names.reserve(items.size());
    for (const T& item : items) names.emplace_back(item.*key);
    return items[indexOfWord({.subject = subject, .words = names}, name)];
}

const ModelInfo& modelNamed(const std::string& name, const Catalog& catalog) {
    return findNamed("model", catalog.models, &ModelInfo::name, name);
}

/// A test before the options vary it, with the precisions that it runs in unless others are chosen.
struct BaseTest {
    Test test;
    std::vector<Precision> precisions;
};

std::vector<BaseTest> testsOfModels(const TestSelection& selection, const Catalog& catalog) {
    // AI Benchmark's loss is a sum, whose gradients are too large for any but its own optimizer.
    const Optimizer optimizer = selection.variant == Variant::aiBenchmark ? Optimizer::adam : Optimizer::sgd;
    std::vector<BaseTest> tests;
    for (const std::string& name : selection.models) {
        const ModelInfo& model = modelNamed(name, catalog);
        for (const Mode mode : chosenOr(selection.modes, Mode::inference)) {
            if (mode == Mode::training && !model.trains)
                throw UsageError(fmt::format("{} cannot be trained; it runs only in inference", name));
            tests.push_back({.test = {.id = "model/" + name,
                                      .model = name,
                                      .mode = mode,
                                      .optimizer = optimizer,
                                      .batch = model.defaultBatch}});
        }
    }
    return tests;
}

std::vector<BaseTest> testsOfSuite(const Suite& suite, const std::vector<std::string>& models) {
    std::vector<std::string_view> known;
    std::vector<BaseTest> tests;
    for (const Test& test : suite.tests) {
        addOnce<std::string_view>(known, test.model);
        if (models.empty() || std::ranges::count(models, test.model) > 0) tests.push_back({test, suite.precisions});
    }
    const std::string subject = suite.name + " model";
    for (const std::string& model : models) indexOfWord({.subject = subject, .words = known}, model);
    return tests;
}

std::vector<BaseTest> testsOfSuites(const TestSelection& selection) {
    std::vector<BaseTest> tests;
    if (selection.suite) tests = testsOfSuite(findSuite(*selection.suite), selection.models);
    for (const std::string& id : selection.tests) {
        const std::size_t slash = id.find('/');
        if (slash == std::string::npos) throw UsageError(fmt::format("a test is named SUITE/ID, not '{}'", id));
        const Suite& suite = findSuite(id.substr(0, slash));
        tests.push_back({findNamed("test", suite.tests, &Test::id, id), suite.precisions});
    }
    if (!selection.modes.empty()) {
        std::erase_if(tests,
                      [&](const BaseTest& base) { return std::ranges::count(selection.modes, base.test.mode) == 0; });
    }
    if (tests.empty()) throw UsageError("none of the chosen tests has that mode");
    return tests;
}

void checkChoices(const TestSelection& selection) {
    if (selection.tests.empty() == (!selection.suite && selection.models.empty()))
        throw UsageError("name the work with --suite, --model or both, or else with --test");
    if (selection.iterations && selection.durationS) throw UsageError("give --iterations or --duration, not both");
}

void checkSize(const ImageSize& size, std::int64_t batch, const ModelInfo& model) {
    const auto sizeWith = [&](std::int64_t side) { return ImageSize{side, size.isSequence() ? 1 : side}; };
    const auto [shortest, longest] = std::minmax({size.height, size.isSequence() ? size.height : size.width});
    if (shortest < model.smallestSide) {
        throw UsageError(fmt::format("{} needs a size of at least {}, not {}", model.name,
                                     formatImageSize(sizeWith(model.smallestSide)), formatImageSize(size)));
    }
    if (longest > model.largestSide) {
        throw UsageError(fmt::format("{} takes a size of at most {}, not {}", model.name,
                                     formatImageSize(sizeWith(model.largestSide)), formatImageSize(size)));
    }
    if (const std::int64_t most = maxPixelsPerBatch / (size.height * size.width); batch > most)
        throw UsageError(fmt::format("at {} a batch can be at most {}, not {}", formatImageSize(size), most, batch));
}

ImageSize sizeOf(const Test& base, const ModelInfo& model, const std::optional<ImageSize>& chosen) {
    return chosen && chosen->isSequence() == model.size.isSequence() ? *chosen : base.size.value_or(model.size);
}

void requireTakerOfSize(const std::vector<Test>& tests, const ImageSize& chosen) {
    if (std::ranges::count(tests, chosen, &Test::size) > 0) return;
    const Test& first = tests.front();
    throw UsageError(chosen.isSequence() ? fmt::format("{} takes images; give its size as HEIGHTxWIDTH, such as {}",
                                                       first.model, formatImageSize(*first.size))
                                         : fmt::format("{} takes sequences; give its size as a length, such as {}",
                                                       first.model, first.size->height));
}

Test withOverrides(Test test, const TestSelection& selection) {
    test.kernels = selection.kernels.value_or(test.kernels);
    test.optimizer = selection.optimizer.value_or(test.optimizer);
    test.variant = selection.variant.value_or(test.variant);
    if (selection.iterations || selection.durationS) {
        test.rule.iterations = selection.iterations;
        test.rule.durationS = selection.durationS;
    }
    return test;
}

[[noreturn]] void refuseDevice(const std::string& id, const Inventory& inventory) {
    std::vector<std::string> known;
    known.reserve(inventory.devices.size());
    for (const DeviceInfo& device : inventory.devices) {
        known.push_back(device.id + (device.kind == DeviceKind::software ? " (software)" : ""));
    }
    std::string message = fmt::format("unknown device '{}'; this machine has {}", id,
                                      known.empty() ? "none" : fmt::to_string(fmt::join(known, ", ")));
    for (const Problem& problem : inventory.problems) {
        if (id.starts_with(problem.api)) message += (message.ends_with('.') ? " " : ". ") + problemText(problem);
    }
    throw UsageError(message);
}

void addEveryGpu(DeviceSelection& selection, const Inventory& inventory) {
    std::set<std::string> seen;
    for (const DeviceInfo& device : inventory.devices) {
        if (isGpu(device) && !device.onlyByName && seen.insert(device.physical).second)
            addOnce(selection.ids, device.id);
    }
    if (!seen.empty()) return;
    const auto cpu = std::ranges::find(inventory.devices, DeviceKind::cpu, &DeviceInfo::kind);
    if (cpu == inventory.devices.end()) refuseDevice("cpu:0", inventory);
    addOnce(selection.ids, cpu->id);
    selection.cpuForWantOfGpu = true;
}

}  // namespace

void chooseBatches(TestSelection& selection, std::string_view text) {
    selection.lambdaBatches = text == lambdaBatchesWord;
    selection.batches = selection.lambdaBatches ? std::vector<std::int64_t>() : parseBatches(text);
}

std::vector<Test> selectTests(const TestSelection& selection, const Catalog& catalog) {
    checkChoices(selection);
    std::vector<Test> tests;
    const bool ofSuites = selection.suite || !selection.tests.empty();
    for (const auto& [base, precisions] : ofSuites ? testsOfSuites(selection) : testsOfModels(selection, catalog)) {
        const ModelInfo& model = modelNamed(base.model, catalog);
        const ImageSize size = sizeOf(base, model, selection.size);
        Test test = withOverrides(base, selection);
        test.size = size;
        for (const Precision precision :
             chosenOr(selection.precisions.empty() ? precisions : selection.precisions, base.precision)) {
            for (const std::int64_t batch : chosenOr(selection.batches, base.batch)) {
                checkSize(size, batch, model);
                test.precision = precision;
                test.batch = batch;
                if (test.rule.method == Method::learning) requireRecordedCurve(test);
                addOnce(tests, test);
            }
        }
    }
    if (selection.size) requireTakerOfSize(tests, *selection.size);
    return tests;
}

std::vector<std::vector<DeviceInfo>> groupByHardware(const Inventory& inventory) {
    std::multimap<DeviceKind, std::vector<DeviceInfo>> byKind;
    for (const DeviceInfo& device : inventory.devices) {
        auto group =
            std::ranges::find(byKind, device.physical, [](const auto& each) { return each.second.front().physical; });
        // A software driver runs on the CPU, but it is no way to measure the CPU.
        if (group == byKind.end() || device.kind == DeviceKind::software) group = byKind.insert({device.kind, {}});
        group->second.push_back(device);
    }
    std::vector<std::vector<DeviceInfo>> groups;
    groups.reserve(byKind.size());
    for (auto& [kind, routes] : byKind) groups.push_back(std::move(routes));
    return groups;
}

DeviceSelection selectDevices(const std::vector<std::string>& names, const Inventory& inventory) {
    DeviceSelection selection;
    for (const std::string& name : chosenOr<std::string>(names, "all")) {
        if (name == "all") {
            addEveryGpu(selection, inventory);
        } else if (std::ranges::count(inventory.devices, name, &DeviceInfo::id) > 0) {
            addOnce(selection.ids, name);
        } else {
            refuseDevice(name, inventory);
        }
    }
    return selection;
}

}  // namespace tensordyno
