// How many faulty kernels verification catches, and how many sound ones it accuses.
#include <fmt/format.h>
#include <gtest/gtest.h>

#include <map>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/core/chat_models.h"
#include "engine/measure/benchmark.h"
#include "engine/measure/kinds/model.h"
#include "engine/models/zoo.h"
#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"
#include "engine/verify/summary.h"
#include "tests/campaign/campaign.h"
#include "tests/campaign/kernel_faults.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

struct Setting {
    Device* device;
    Precision precision;
    std::string model;
    std::optional<Sizes> size;
    bool isUsers = false;  ///< the model is checked as a file would be, with allowance for its conditioning
};

/// A processor without instructions for bf16 widens it.
Device& cpuWithBf16() {
    static Device* const device = [] {
        DeviceInfo info = cpuDevice().info();
        info.precisions = {Precision::fp32, Precision::bf16};
        return cpu::openCpu(info).release();
    }();
    return *device;
}

/// Their number shares no factor with that of the faults, so that each meets each.
std::vector<Setting> settings() {
    const Sizes small{64, 72};
    if (!isLongCampaign()) return {{&cpuDevice(), Precision::fp32, "resnet-32-cifar"}};
    return {{&cpuDevice(), Precision::fp32, "mobilenet-v2", small},
            {&cpuDevice(), Precision::fp32, "resnet-32-cifar"},
            {&cpuDevice(), Precision::fp32, "darknet19", small},
            {&cpuWithBf16(), Precision::bf16, "mobilenet-v2", small},
            {&cpuWithBf16(), Precision::bf16, "resnet-32-cifar"},
            {&softwareDevice(), Precision::fp32, "resnet-32-cifar"},
            {&softwareDevice(), Precision::fp16, "resnet-32-cifar"}};
}

std::vector<Setting> languageSettings() {
    std::vector<Setting> all{{&cpuDevice(), Precision::int8, "smollm2-135m"}};
    if (isLongCampaign()) all.push_back({&cpuDevice(), Precision::fp32, "smollm2-135m"});
    return all;
}

Test drawLanguageTest(const Setting& setting, Dice& dice) {
    LanguageWork work{.weights = dice.below(2) == 0 ? "q4_0" : "q4_k_m", .depth = dice.below(2) * dice.below(300)};
    (dice.below(2) == 0 ? work.prompt : work.generate) = 2 + dice.below(12);
    return {.model = setting.model,
            .precision = setting.precision,
            .batch = 1 + dice.below(2),
            .rule = {.iterations = 1},
            .language = work};
}

Test drawTest(const Setting& setting, bool trains, Dice& dice) {
    if (std::ranges::count(chatModels(), setting.model, &ChatModel::name) > 0) return drawLanguageTest(setting, dice);
    return {.id = "model/" + setting.model,
            .model = setting.model,
            .mode = trains || dice.below(2) == 0 ? Mode::training : Mode::inference,
            .precision = setting.precision,
            .batch = 2 + dice.below(4),
            .size = setting.size,
            .rule = {.iterations = 3}};
}

Result runUntuned(Device& device, const Test& test, bool isUsers = false) {
    Bench bench(device);
    bench.context.tuningBudgetS = 0;  // the tuner would replace the faulty kernel
    bench.context.recheckS = defaultRecheckS;
    if (!isUsers) return runBenchmark(bench.context, test);
    return reportFailures(test, device.info().id, [&](Result& result) {
        Model model = buildModel(test);
        model.graph.isBuiltIn = false;
        Prepared prepared = prepareGraph(bench.context, model.graph, result);
        prepared.itemsPerPass = model.items;
        timeModel(bench.context, prepared, test.rule, result);
    });
}

Step drawStep(Device& device, const Test& test, const KernelFault& fault, Dice& dice) {
    const Program program = compileFor(device, buildModel(test).graph, test.precision);
    std::vector<Step> suitable;
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        const Step& step = program.steps[index];
        if (program.firstAlike[index] == index && fault.suits(step)) suitable.push_back(step);
    }
    return dice.pick(suitable);
}

/// The fault is in every step like the target, and in all the kernels of the library that runs it. Gives nothing if it
/// changed no value.
std::optional<Result> runWithFault(const Setting& setting, const Test& test, const Step& target,
                                   const KernelFault& fault, Dice& dice) {
    Device& real = *setting.device;
    const std::string signature = target.signature();
    const Dice always(dice.below(Index{1} << 40));
    std::optional<std::string> library;
    std::optional<HostTensor> before;
    bool hasChanged = false;
    FaultyDevice device(real);
    device.beforeRecording = [&](const Launch& launch) {
        if (!library && launch.step->signature() == signature) library = launch.candidate.library;
    };
    device.skips = [&](const Launch& launch, bool) {
        before.reset();
        if (launch.candidate.library == library && launch.step->signature() == signature)
            before = downloadTensor(real, launch.outputs[0], launch.step->outputs[0].layout);
        return false;
    };
    device.spoil = [&](const Launch& launch, bool isAlone, HostTensor& output) {
        if (!before) return;
        const HostTensor right = output.convertedTo(output.layout());
        Scene scene{real, launch, isAlone, test.precision, *before, output, always, dice};
        fault.spoil(scene);
        hasChanged = hasChanged || compareTensors(output, right).norm > 0;
    };
    Result result = runUntuned(device, test, setting.isUsers);
    return hasChanged ? std::optional(std::move(result)) : std::nullopt;
}

bool isCaught(const Setting& setting, const KernelFault& fault, Dice dice) {
    for (;;) {
        const Test test = drawTest(setting, fault.needsTraining, dice);
        const Step target = drawStep(*setting.device, test, fault, dice);
        const std::optional<Result> result = runWithFault(setting, test, target, fault, dice);
        if (!result) continue;
        if (result->status == Status::invalid) return true;
        fmt::print("Missed: {} in {} of {}, {}, {} on {} ({})\n", fault.name, target.describe(), test.model,
                   nameOf(test.mode), nameOf(test.precision), result->device, nameOf(result->status));
        return false;
    }
}

bool hasDiverged(const Result& result) {
    return result.status == Status::unsupported && result.rejected.empty() &&
           result.reason.value_or("").find("overflows") != std::string::npos;
}

bool raisesAlarm(Device& device, const Test& test, bool mayDiverge = false) {
    const Result result = runUntuned(device, test);
    if (result.status == Status::ok && result.rejected.empty()) return false;
    if (mayDiverge && hasDiverged(result)) {
        fmt::print("Figure: {} diverged at batch {}, and was not judged\n", test.model, test.batch);
        return false;
    }
    ADD_FAILURE() << fmt::format("False alarm: {} at batch {}, {}, {} on {}: {}", test.model, test.batch,
                                 nameOf(test.mode), nameOf(test.precision), result.device,
                                 result.reason.value_or("a kernel was rejected"));
    return true;
}

void expectCaught(const std::vector<KernelFault>& faults, const std::vector<Setting>& all, std::string_view models) {
    const Index planted = rounds(std::ssize(faults), 100);
    std::map<std::string, Index> caught;
    Index total = 0;
    for (Index round = 0; round < planted; ++round) {
        const KernelFault& fault = faults[round % faults.size()];
        if (!isCaught(all[round % all.size()], fault, diceOfRound(round))) continue;
        ++caught[fault.name];
        ++total;
    }
    for (const KernelFault& fault : faults) fmt::print("{}: {}\n", fault.name, caught[fault.name]);
    fmt::print("Figure: {} of {} planted faults were caught in {} models\n", total, planted, models);
    EXPECT_GE(100 * total, 99 * planted);
}

TEST(PlantedFaults, AreCaught) { expectCaught(kernelFaults(), settings(), "built-in"); }
TEST(PlantedFaults, AreCaughtInALanguageModel) { expectCaught(languageFaults(), languageSettings(), "language"); }

TEST(PlantedFaults, AreCaughtInAUsersModel) {
    std::vector<Setting> all = settings();
    for (Setting& setting : all) setting.isUsers = true;
    expectCaught(kernelFaults(), all, "users'");
}

TEST(PlantedFaults, AreNotSeenWhereThereAreNone) {
    const std::vector<Setting> all = settings();
    const Index runs = rounds(3, 100);
    Index alarms = 0;
    for (Index round = 0; round < runs; ++round) {
        SCOPED_TRACE(fmt::format("round {}", round));
        Dice dice = diceOfRound(round);
        const Setting& setting = all[round % all.size()];
        tensordyno::Test test = drawTest(setting, false, dice);
        test.batch = 1 + dice.below(8);
        test.optimizer = static_cast<Optimizer>(dice.below(3));
        if (test.size) test.size = Sizes{32 + dice.below(64), 32 + dice.below(64)};
        if (raisesAlarm(*setting.device, test)) ++alarms;
    }
    fmt::print("Figure: {} false alarms in {} healthy runs\n", alarms, runs);
}

TEST(PlantedFaults, AreNotSeenInASoundLanguageModel) {
    const Index runs = rounds(2, 100);
    Index alarms = 0;
    for (Index round = 0; round < runs; ++round) {
        Dice dice = diceOfRound(round);
        if (raisesAlarm(cpuDevice(), drawLanguageTest(dice.pick(languageSettings()), dice))) ++alarms;
    }
    fmt::print("Figure: {} false alarms in {} runs of a language model\n", alarms, runs);
}

// Attention, recurrence, clipping and spectral norms round in ways that the classifiers above do not. The
// software driver would take most of an hour over these.
TEST(SoundModels, RaiseNoAlarm) {
    Index runs = 0;
    Index alarms = 0;
    for (const ModelInfo& model : builtInModels()) {
        if (!isLongCampaign() && model.name != "lstm-sentiment") continue;
        for (const Precision precision : {Precision::fp32, Precision::bf16}) {
            Dice dice = diceOfRound(runs++);
            const auto side = [&] { return model.smallestSide + 4 + dice.below(8); };
            const tensordyno::Test test{.id = "model/" + model.name,
                                        .model = model.name,
                                        .mode = model.trains ? Mode::training : Mode::inference,
                                        .precision = precision,
                                        .optimizer = static_cast<Optimizer>(dice.below(3)),
                                        .batch = 2 + dice.below(3),
                                        .size = Sizes{side(), model.size.isSequence() ? 1 : side()},
                                        .rule = {.iterations = 1}};
            const bool mayDiverge = model.name == "inception-resnet-v2" && test.batch == 2;  // see the next test
            if (raisesAlarm(cpuWithBf16(), test, mayDiverge)) ++alarms;
        }
    }
    fmt::print("Figure: {} false alarms in {} runs of the built-in models\n", alarms, runs);
}

// Its last batch norms see two values each, and its gradients explode.
TEST(SoundModels, ThatDivergeBlameNoDevice) {
    const Result result = runUntuned(cpuDevice(), {.id = "model/inception-resnet-v2",
                                                   .model = "inception-resnet-v2",
                                                   .mode = Mode::training,
                                                   .optimizer = Optimizer::momentum,
                                                   .batch = 2,
                                                   .size = Sizes{80, 80},
                                                   .rule = {.iterations = 3}});
    EXPECT_TRUE(hasDiverged(result)) << result.reason.value_or("it was verified");
}

}  // namespace
}  // namespace tensordyno::testing
