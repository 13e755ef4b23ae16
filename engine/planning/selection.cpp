#include "engine/planning/selection.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "engine/core/microbenchmark.h"
#include "engine/core/quantities.h"
#include "engine/core/spelling.h"
#include "engine/core/text.h"
#include "engine/planning/checkup_plan.h"
#include "engine/planning/lambda_batches.h"
#include "engine/planning/language_selection.h"
#include "engine/planning/recorded_curve.h"
#include "engine/planning/suite.h"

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

ModelInfo modelNamed(const std::string& name, const Catalog& catalog) {
    if (isMicrobenchmark(name)) return infoOf(parseMicrobenchmark(name));
    return findNamed("model", catalog.models, &ModelInfo::name, name);
}

/// Before the tests are listed, which takes time by the square of their number.
void requireFewEnough(std::size_t bases, const TestSelection& selection) {
    const std::size_t tests = bases * std::max<std::size_t>(selection.batches.size(), 1) *
                              std::max<std::size_t>(selection.sizes.size(), 1) *
                              std::max<std::size_t>(selection.precisions.size(), 1);
    if (std::cmp_greater(tests, mostTestsUnasked))
        throw UsageError(fmt::format("those lists multiply to {} tests, and at most {} can be chosen at once", tests,
                                     mostTestsUnasked));
}

/// A test before the options vary it, with the precisions that it runs in unless others are chosen.
struct BaseTest {
    Test test;
    std::vector<Precision> precisions;
    std::optional<ModelInfo> model;  ///< absent: the catalog's
};

std::vector<ModelInfo> chosenModels(const TestSelection& selection, const Catalog& catalog) {
    std::vector<ModelInfo> models;
    for (const std::string& name : selection.models) {
        const std::size_t before = models.size();
        std::ranges::copy_if(selection.files, std::back_inserter(models),
                             [&](const ModelInfo& file) { return file.name == name; });
        if (models.size() == before) models.push_back(modelNamed(name, catalog));
    }
    return models;
}

Precision usualPrecisionOf(const ModelInfo& model) {
    return model.statedPrecision.value_or(model.prefersHalves ? Precision::fp16 : Precision::fp32);
}

std::vector<BaseTest> testsOfModels(const TestSelection& selection, const Catalog& catalog) {
    std::vector<BaseTest> tests;
    for (const ModelInfo& model : chosenModels(selection, catalog)) {
        for (const Mode mode : chosenOr(selection.modes, Mode::inference)) {
            if (mode == Mode::training && !model.trains)
                throw UsageError(fmt::format("{} {}cannot be trained; it runs only in inference",
                                             model.file ? model.title : model.name,
                                             model.file && model.weights.empty() ? "is quantised, so it " : ""));
            const Test test{.id = "model/" + model.name,
                            .model = model.name,
                            .mode = mode,
                            .precision = usualPrecisionOf(model),
                            .optimizer = selection.variant == Variant::aiBenchmark ? Optimizer::adam : model.optimizer,
                            .batch = model.defaultBatch,
                            .file = model.file};
            for (const Test& each : model.weights.empty() ? std::vector{test} : usualLanguageTests(test, model))
                tests.push_back({.test = each, .model = model});
        }
    }
    return tests;
}

std::vector<BaseTest> testsOfSuite(const Suite& suite, std::vector<std::string> models) {
    std::vector<std::string_view> known;
    for (const Test& test : suite.tests) addOnce<std::string_view>(known, test.model);
    const std::string subject = suite.name + " model";
    for (std::string& model : models) model = spellingOf({.subject = subject, .words = known}, model);
    std::vector<BaseTest> tests;
    for (const Test& test : suite.tests) {
        if (models.empty() || std::ranges::count(models, test.model) > 0) tests.push_back({test, suite.precisions});
    }
    return tests;
}

/// The tests of the suite's first layer, for each of these instead.
std::vector<BaseTest> testsOfLayers(const std::vector<std::string>& shapes) {
    const Suite& suite = findSuite(layersSuite);
    const std::string& firstId = suite.tests.front().id;
    const std::string stem = firstId.substr(0, firstId.find('/', layersSuite.size() + 1));
    std::vector<BaseTest> tests;
    for (const std::string& shape : shapes) {
        auto layer = std::get<microbenchmark::Convolution>(
            parseMicrobenchmark(shape.starts_with("conv:") ? shape : "conv:" + shape));
        layer.part = ConvPart::forward;
        const std::string name = infoOf(layer).name;
        for (Test test : suite.tests) {
            if (!test.id.starts_with(stem + "/")) continue;
            layer.part = std::get<microbenchmark::Convolution>(parseMicrobenchmark(test.model)).part;
            test.model = infoOf(layer).name;
            test.id = fmt::format("{}/{}{}", layersSuite, name, test.id.substr(stem.size()));
            tests.push_back({test, suite.precisions});
        }
    }
    return tests;
}

void addTestsNamed(std::vector<BaseTest>& tests, const std::string& id) {
    constexpr std::size_t mostIdsListed = 50;
    const std::size_t slash = id.find('/');
    if (slash == std::string::npos) throw UsageError(fmt::format("a test is named SUITE/ID, not '{}'", id));
    const Suite& suite = findSuite(id.substr(0, slash));
    const std::string start = lowercase(suite.name + id.substr(slash) + "/");
    const std::size_t before = tests.size();
    for (const Test& test : suite.tests) {
        if (lowercase(test.id + "/").starts_with(start)) tests.push_back({test, suite.precisions});
    }
    if (tests.size() > before) return;
    if (suite.tests.size() <= mostIdsListed) {
        tests.push_back({findNamed("test", suite.tests, &Test::id, id), suite.precisions});
        return;
    }
    throw UsageError(fmt::format("unknown test '{}'; the command 'suites' lists them", id));
}

std::vector<BaseTest> testsOfSuites(const TestSelection& selection) {
    std::vector<BaseTest> tests;
    if (!selection.layers.empty()) {
        tests = testsOfLayers(selection.layers);
    } else if (selection.suite) {
        tests = testsOfSuite(findSuite(*selection.suite), selection.models);
    }
    for (const Test& test : selection.listed) tests.push_back({test});
    for (const std::string& id : selection.tests) addTestsNamed(tests, id);
    if (!selection.modes.empty()) {
        std::erase_if(tests,
                      [&](const BaseTest& base) { return std::ranges::count(selection.modes, base.test.mode) == 0; });
    }
    if (tests.empty()) throw UsageError("none of the chosen tests has that mode");
    return tests;
}

void checkChoices(const TestSelection& selection) {
    if (!selection.layers.empty() && (selection.suite != layersSuite || !selection.models.empty()))
        throw UsageError(fmt::format("a layer of your own is only for the suite {}", layersSuite));
    if (selection.listed.empty() && selection.tests.empty() == (!selection.suite && selection.models.empty()))
        throw UsageError("name the work with --suite, --model or both, or else with --test");
    if (selection.iterations && selection.durationS) throw UsageError("give --iterations or --duration, not both");
}

void checkSize(const Sizes& size, std::int64_t batch, const ModelInfo& model) {
    const auto sizeWith = [&](std::int64_t side) { return size.withEach(side); };
    const auto [shortest, longest] = std::ranges::minmax(size.dimensions(), {}, &Dimension::size);
    if (shortest.size < model.smallestSide) {
        throw UsageError(fmt::format("{} needs a size of at least {}, not {}", model.name,
                                     formatSizes(sizeWith(model.smallestSide)), formatSizes(size)));
    }
    if (longest.size > model.largestSide) {
        throw UsageError(fmt::format("{} takes a size of at most {}, not {}", model.name,
                                     formatSizes(sizeWith(model.largestSide)), formatSizes(size)));
    }
    if (std::ranges::any_of(size.dimensions(),
                            [&](const Dimension& each) { return each.size % model.sideMultiple != 0; }))
        throw UsageError(fmt::format("{} takes sides that are multiples of {}, not {}", model.name, model.sideMultiple,
                                     formatSizes(size)));
    if (const std::int64_t most = maxPixelsPerBatch / size.positions(); batch > most)
        throw UsageError(fmt::format("at {} a batch can be at most {}, not {}", formatSizes(size), most, batch));
}

std::vector<Sizes> sizesOf(const Test& base, const ModelInfo& model, std::vector<Sizes> chosen) {
    if (model.hasFixedSize && std::ranges::count(chosen, model.size) < std::ssize(chosen)) {
        throw UsageError(
            model.file && model.file->settings != FileSettings()
                ? fmt::format("with those dimensions and shapes, {} has no size left to choose", model.title)
                : fmt::format("{} fixes its inputs' sizes; export it with those that you want, or with dynamic axes",
                              model.title));
    }
    std::erase_if(chosen, [&](const Sizes& size) { return size.isSequence() != model.size.isSequence(); });
    return chosenOr(chosen, base.size.value_or(model.size));
}

void requireTakerOfSize(const std::vector<Test>& tests, const Sizes& chosen) {
    if (std::ranges::count(tests, chosen, &Test::size) > 0) return;
    const Test& first = tests.front();
    if (!first.size)
        throw UsageError(fmt::format("{} takes no size", first.language ? "a language model" : first.model));
    throw UsageError(chosen.isSequence() ? fmt::format("{} takes images; give its size as HEIGHTxWIDTH, such as {}",
                                                       first.model, formatSizes(*first.size))
                                         : fmt::format("{} takes sequences; give its size as a length, such as {}",
                                                       first.model, first.size->length()));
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

/// Changing a fixed batch would break the file's reshapes, or change their meaning unseen.
std::int64_t batchOf(const ModelInfo& model, std::int64_t chosen) {
    if (!model.hasFixedBatch) return chosen;
    if (chosen == model.defaultBatch || chosen == largestBatch) return model.defaultBatch;
    throw UsageError(fmt::format("{} fixes its batch at {}; export it with a batch of {}, or with a dynamic one",
                                 model.title, model.defaultBatch, chosen));
}

void requireModelPrecision(Precision precision) {
    if (precision != Precision::fp64) return;
    throw UsageError(fmt::format("the precision '{}' is only for the suite peak; choose from {}", nameOf(precision),
                                 fmt::join(modelPrecisions().words, ", ")));
}

/// Training, pictures and speech are left out, so that a suite's other tests can run.
bool takesEightBits(const Test& test, const ModelInfo& model) {
    return test.mode == Mode::inference && !model.steps && !model.prefersHalves;
}

/// AI Benchmark's loss is a sum, whose gradients are too large for any but its own optimizer.
void requireSuitableOptimizer(const Test& test) {
    if (test.variant != Variant::aiBenchmark || test.mode != Mode::training || test.optimizer == Optimizer::adam)
        return;
    throw UsageError(
        fmt::format("AI Benchmark's models diverge under {}; they train only with adam", nameOf(test.optimizer)));
}

void addModelTests(std::vector<Test>& tests, const BaseTest& base, const TestSelection& selection,
                   const ModelInfo& model, const Sizes& size) {
    Test test = withOverrides(base.test, selection);
    requireSuitableOptimizer(test);
    test.size = size;
    if (model.steps) test.steps = selection.steps.value_or(test.steps.value_or(*model.steps));
    test.together = test.together || selection.together;
    if (selection.withTransfers && test.rule.method == Method::median && !test.steps)
        test.rule.method = Method::withTransfers;
    if (test.together && test.rule.method == Method::learning)
        throw UsageError("training health is judged on each device alone, and not together");
    for (const Precision precision :
         chosenOr(selection.precisions.empty() ? base.precisions : selection.precisions, base.test.precision)) {
        requireModelPrecision(precision);
        if (isEightBits(precision) && !takesEightBits(test, model)) continue;
        for (const std::int64_t batch : chosenOr(selection.batches, base.test.batch)) {
            if (!model.hasFixedSize) checkSize(size, batch, model);
            test.precision = precision;
            test.batch = batchOf(model, batch);
            if (test.rule.method == Method::learning) requireRecordedCurve(test);
            addOnce(tests, test);
        }
    }
}

/// Choices can make two of a suite's tests the same work, which then runs once.
void addLanguageTests(std::vector<Test>& tests, const Test& base, const TestSelection& selection,
                      const Catalog& catalog) {
    for (const Test& test :
         variedLanguageTests(withOverrides(base, selection), selection, modelNamed(base.model, catalog))) {
        const auto isSameWork = [&](const Test& other) {
            return other.language == test.language && workOf(other) == workOf(test);
        };
        if (std::ranges::none_of(tests, isSameWork)) tests.push_back(test);
    }
}

/// Where a test's id names its precision or its kernels, a choice of those picks tests and does not change them.
bool isLeftOut(const Test& base, const TestSelection& selection) {
    const auto isNamed = [&](auto value) { return base.id.ends_with(fmt::format("/{}", nameOf(value))); };
    if (isNamed(base.kernels) && selection.kernels.value_or(KernelSet::best) != KernelSet::best &&
        selection.kernels != base.kernels)
        return true;
    return isNamed(base.precision) && !selection.precisions.empty() &&
           std::ranges::count(selection.precisions, base.precision) == 0;
}

void addMicrobenchmarkTests(std::vector<Test>& tests, const Test& base, const TestSelection& selection) {
    if (isLeftOut(base, selection)) return;
    if (selection.lambdaBatches) throw UsageError("Lambda's batches are only for its models");
    const Microbenchmark work = parseMicrobenchmark(base.model);
    Test test = withOverrides(base, selection);
    test.variant = Variant::usual;
    test.optimizer = base.optimizer;
    test.together = isLink(work);
    if (base.kernels != KernelSet::best) test.kernels = base.kernels;
    if (isOneOf<microbenchmark::BurnIn>(work) && !test.rule.durationS)
        throw UsageError("a burn-in needs a duration, and takes no iterations");
    const bool keepsPrecision = !takesPrecision(work) || base.id.ends_with(fmt::format("/{}", nameOf(base.precision)));
    for (const Precision precision :
         chosenOr(keepsPrecision ? std::vector<Precision>() : selection.precisions, base.precision)) {
        if (!isOneOf<microbenchmark::Arithmetic>(work)) {
            requireModelPrecision(precision);
            if (isEightBits(precision)) continue;
        }
        for (const std::int64_t batch :
             takesBatch(work) ? chosenOr(selection.batches, base.batch) : std::vector{base.batch}) {
            checkBatch(work, batch);
            test.precision = precision;
            test.batch = batch;
            addOnce(tests, test);
        }
    }
}

void requireTransfersTimed(const std::vector<Test>& tests) {
    for (const Test& test : tests) {
        if (test.rule.method == Method::withTransfers || test.rule.method == Method::aiBenchmark) continue;
        throw UsageError(fmt::format(
            "{} is timed by a method of its own, which cannot take transfers; single networks and your own files can",
            test.id));
    }
}

/// An hour of burn-in must not make an hour of every test beside it.
void keepDurationForBurnIn(std::vector<Test>& tests) {
    if (std::ranges::count(tests, burnInName, &Test::model) == 0) return;
    for (Test& test : tests) {
        if (test.model != burnInName && test.rule.durationS > test.rule.timeLimitS) test.rule.durationS.reset();
    }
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

/// An API's name stands for its device, if it has just one.
std::string deviceNamed(const std::string& name, const Inventory& inventory) {
    std::vector<std::string> ids;
    for (const DeviceInfo& device : inventory.devices) {
        if (device.id == name || device.api == name) ids.push_back(device.id);
    }
    if (ids.empty()) refuseDevice(name, inventory);
    if (ids.size() == 1) return ids.front();
    throw UsageError(fmt::format("'{}' has several devices; choose from {}", name, fmt::join(ids, ", ")));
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
    selection.lambdaBatches = lowercase(std::string(text)) == lambdaBatchesWord;
    selection.batches = selection.lambdaBatches ? std::vector<std::int64_t>() : parseBatches(text);
}

std::size_t addModel(Catalog& catalog, const ModelInfo& model) {
    const std::size_t place = std::ranges::find(catalog.models, model.name, &ModelInfo::name) - catalog.models.begin();
    catalog.models.resize(std::max(catalog.models.size(), place + 1));
    catalog.models[place] = model;
    return place;
}

std::vector<Test> selectTests(const TestSelection& selection, const Catalog& catalog) {
    checkChoices(selection);
    std::vector<Test> tests;
    const bool ofSuites = selection.suite || !selection.tests.empty() || !selection.listed.empty();
    const std::vector<BaseTest> bases = ofSuites ? testsOfSuites(selection) : testsOfModels(selection, catalog);
    requireFewEnough(bases.size(), selection);
    for (const BaseTest& base : bases) {
        if (isMicrobenchmark(base.test.model)) {
            addMicrobenchmarkTests(tests, base.test, selection);
        } else if (base.test.language) {
            addLanguageTests(tests, base.test, selection, catalog);
        } else {
            const ModelInfo model = base.model ? *base.model : modelNamed(base.test.model, catalog);
            for (const Sizes& size : sizesOf(base.test, model, selection.sizes))
                addModelTests(tests, base, selection, model, size);
        }
    }
    requireTakerOfLanguageChoices(tests, selection.language);
    if (tests.empty() && selection.precisions.size() == 1 && isEightBits(selection.precisions[0]))
        throw UsageError(fmt::format("{} is only for the inference of networks{}, and for the suite peak",
                                     nameOf(selection.precisions[0]),
                                     selection.precisions[0] == Precision::int8 ? " and chat models" : ""));
    if (tests.empty()) throw UsageError("none of the chosen tests has that precision and those kernels");
    if (selection.together && std::ranges::none_of(tests, &Test::together))
        throw UsageError("only models and the interconnect suite run on devices together");
    if (selection.durationS) keepDurationForBurnIn(tests);
    for (const Sizes& size : selection.sizes) requireTakerOfSize(tests, size);
    if (selection.withTransfers) requireTransfersTimed(tests);
    if (selection.steps && std::ranges::count(tests, selection.steps, &Test::steps) == 0)
        throw UsageError("only stable-diffusion-1.5 and the Whisper models take a number of steps");
    return tests;
}

std::vector<Test> testsForDevice(std::vector<Test> tests, const DeviceInfo& device, const TestSelection& selection,
                                 const Catalog& catalog) {
    for (Test& test : tests) test = checkupTestFor(test, device, selection);
    if (!selection.precisions.empty()) return tests;
    for (Test& test : tests) {
        const auto model = std::ranges::find(catalog.models, test.model, &ModelInfo::name);
        if (model != catalog.models.end() && (model->prefersHalves || test.precision == model->statedPrecision) &&
            std::ranges::count(device.precisions, usualPrecisionOf(*model)) == 0)
            test.precision = Precision::fp32;
    }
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
        if (const std::string plain = lowercase(name); plain == "all") {
            addEveryGpu(selection, inventory);
        } else {
            addOnce(selection.ids, deviceNamed(plain, inventory));
        }
    }
    return selection;
}

}  // namespace tensordyno
