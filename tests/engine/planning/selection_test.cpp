#include "engine/planning/selection.h"

#include <gtest/gtest.h>

#include <algorithm>

#include "engine/core/quantities.h"
#include "engine/planning/lambda_batches.h"
#include "engine/planning/suite.h"
#include "tests/made_up.h"

namespace tensordyno {
namespace {

using Ids = std::vector<std::string>;

auto select(const TestSelection& selection) { return selectTests(selection, made_up::catalog()); }

TEST(Quantities, BatchesAreNumbersListsOrMax) {
    EXPECT_EQ(parseBatches("1, 8,max"), (std::vector<std::int64_t>{1, 8, largestBatch}));
    for (const char* text : {"0", "-1", "1000000000000", "99999999999999999999", "1e3", "8,", "", "2.5", "8x"}) {
        EXPECT_THROW(parseBatches(text), UsageError) << text;
    }
}

TEST(Quantities, SizesAreHeightByWidth) {
    EXPECT_EQ(parseImageSize("32x64"), (ImageSize{.height = 32, .width = 64}));
    for (const char* text : {"224", "0x1", "8193x1", "x", "1x2x3", "-4x4"})
        EXPECT_THROW(parseImageSize(text), UsageError) << text;
}

TEST(Quantities, BytesTakeDecimalAndBinaryUnits) {
    EXPECT_EQ(parseBytes("it", "512MiB"), 512 << 20);
    EXPECT_EQ(parseBytes("it", "1.5 gb"), 1'500'000'000);
    EXPECT_EQ(parseBytes("it", "0"), 0);
    EXPECT_THROW(parseMemoryLimit("0"), UsageError);
    for (const char* text : {"", "GB", "-1GB", "4Q", "1.2.3MB", "9999999999TB"})
        EXPECT_THROW(parseBytes("it", text), UsageError) << text;
}

TEST(Quantities, DurationsArePositiveAndFinite) {
    EXPECT_EQ(parseDuration("2.5"), 2.5);
    for (const char* text : {"0", "-1", "nan", "inf", "2,5", "1e9"})
        EXPECT_THROW(parseDuration(text), UsageError) << text;
}

TEST(Suites, HaveDistinctTestsAndHeadlinesAmongThem) {
    for (const Suite& suite : allSuites()) {
        for (const auto& test : suite.tests)
            EXPECT_EQ(std::ranges::count(suite.tests, test.id, &tensordyno::Test::id), 1);
        for (const std::string& id : suite.headlines)
            EXPECT_EQ(std::ranges::count(suite.tests, id, &tensordyno::Test::id), 1) << id;
    }
    EXPECT_GT(std::ranges::count(findSuite("quick").tests, Mode::training, &tensordyno::Test::mode), 0);
}

TEST(Selection, AModelMeansInferenceAtItsOwnBatchAndSize) {
    EXPECT_EQ(select({.models = {"vgg-16"}}), std::vector{made_up::work("vgg-16", 16)});
}

TEST(Selection, ListsMultiplyAndNothingComesTwice) {
    const auto tests = select({.models = {"vgg-16", "vgg-16"},
                               .modes = {Mode::inference, Mode::training},
                               .batches = {1, 2, 1},
                               .precisions = {Precision::fp32, Precision::fp16}});
    EXPECT_EQ(tests.size(), 8U);
}

TEST(Selection, OptionsOverrideASuiteAndModesFilterIt) {
    const auto tests = select(
        {.suite = "quick", .modes = {Mode::training}, .batches = {3}, .optimizer = Optimizer::adam, .iterations = 7});
    ASSERT_FALSE(tests.empty());
    for (const auto& test : tests) {
        EXPECT_EQ(test.mode, Mode::training);
        EXPECT_EQ(test.batch, 3);
        EXPECT_EQ(test.optimizer, Optimizer::adam);
        EXPECT_EQ(test.rule.iterations, 7);
    }
}

TEST(Suites, ThoseWithAScorePinEverySize) {
    for (const Suite& suite : allSuites()) {
        for (const auto& test : suite.tests) EXPECT_TRUE(test.size || !suite.scoring) << test.id;
    }
}

TEST(Selection, AModelPicksItsTestsOfASuiteWithTheSuitesDefaults) {
    const auto tests = select({.suite = "ai-benchmark", .models = {"srcnn"}});
    ASSERT_EQ(tests.size(), 3U);
    EXPECT_EQ(tests[1].id, "ai-benchmark/8.2");
    EXPECT_EQ(tests[1].size, (Sizes{1536, 1536}));
    EXPECT_EQ(tests[2].variant, Variant::aiBenchmark);
    EXPECT_EQ(tests[2].optimizer, Optimizer::adam);
    EXPECT_EQ(tests[2].rule, (PassRule{.timeLimitS = 30, .method = Method::aiBenchmark}));
}

TEST(Selection, ASuitesPrecisionsAllRunUnlessOneIsPicked) {
    EXPECT_EQ(select({.suite = "throughput", .models = {"alexnet"}}).size(), 4U);
    EXPECT_EQ(select({.tests = {"standard/vit-b16-training"}}).at(1).precision, Precision::fp16);
    EXPECT_EQ(select({.suite = "standard", .precisions = {Precision::fp16}}).size(), 12U);
}

TEST(Selection, ASizeGoesToTheModelsOfItsKind) {
    const auto tests = select({.models = {"vgg-16", "bert-base"}, .sizes = parseSizes("16")});
    EXPECT_EQ(tests.at(0).size, (Sizes{224, 224}));
    EXPECT_EQ(tests.at(1).size, (Sizes::ofLength(16)));
    for (const char* text : {"0", "16777217", "", "12.5", "8x"}) EXPECT_THROW(parseSize(text), UsageError) << text;
}

TEST(Selection, LambdasBatchesFollowTheMemory) {
    const auto tests = select({.suite = "throughput", .models = {"resnet-50", "bert-base"}, .modes = {Mode::training}});
    const auto on = [&](const char* memory) {
        return withLambdaBatches(tests, {.id = "cuda:0", .memoryBytes = parseBytes("it", memory)});
    };
    EXPECT_EQ(on("23.7GiB").tests.at(0).batch, 112);
    EXPECT_EQ(on("23.7GiB").tests.at(1).batch, 96);
    EXPECT_EQ(on("23.7GiB").tests.at(2), tests.at(2));
    EXPECT_EQ(on("5.8GiB").tests.at(0).batch, 32);
    EXPECT_EQ(on("80GiB").tests.at(0).batch, 256);
    EXPECT_EQ(on("20GiB").explanation,
              "cuda:0 runs Lambda's batches for 16 GiB, since there are none for its 20 GiB; unchanged, for want of an "
              "entry: bert-base.");
    EXPECT_THROW(on("4GiB"), UsageError);
    EXPECT_THROW(withLambdaBatches({tests.at(2)}, {.memoryBytes = parseBytes("it", "8GiB")}), UsageError);
}

TEST(Selection, RefusesWhatCannotRun) {
    const std::vector<TestSelection> selections{
        {},
        {.suite = "slow"},
        {.tests = {"quick"}},
        {.tests = {"quick/none"}},
        {.models = {"none"}},
        {.suite = "quick", .models = {"bert-base"}},
        {.suite = "quick", .tests = {"quick/vgg-16-inference"}},
        {.tests = {"quick/vgg-16-inference"}, .models = {"vgg-16"}},
        {.models = {"gnmt"}, .modes = {Mode::inference, Mode::training}},
        {.models = {"vgg-16"}, .sizes = parseSizes("224")},
        {.models = {"bert-base"}, .sizes = parseSizes("224x224")},
        {.models = {"bert-base"}, .sizes = parseSizes("1025")},
        {.tests = {"quick/vgg-16-inference"}, .modes = {Mode::training}},
        {.models = {"vgg-16"}, .sizes = {Sizes{31, 224}}},
        {.models = {"vgg-16"}, .batches = {maxBatch}, .sizes = {Sizes{maxImageSide, maxImageSide}}},
        {.suite = "quick", .iterations = 1, .durationS = 1}};
    for (std::size_t index = 0; index < selections.size(); ++index)
        EXPECT_THROW(select(selections[index]), UsageError) << index;
}

TEST(Devices, AllIsEachPhysicalGpuOnce) {
    const DeviceSelection selection = selectDevices({}, made_up::machine(true));
    EXPECT_EQ(selection.ids, (Ids{"vulkan:0", "vulkan:2"}));
    EXPECT_FALSE(selection.cpuForWantOfGpu);
    EXPECT_EQ(selectDevices({"cpu:0", "all", "vulkan:2"}, made_up::machine(true)).ids,
              (Ids{"cpu:0", "vulkan:0", "vulkan:2"}));
}

TEST(Devices, WithNoGpuTheCpuRunsAndSoftwareOnlyByName) {
    const Inventory machine = made_up::machine(false);
    EXPECT_EQ(selectDevices({"all"}, machine).ids, Ids{"cpu:0"});
    EXPECT_TRUE(selectDevices({"all"}, machine).cpuForWantOfGpu);
    EXPECT_EQ(selectDevices({"vulkan:3"}, machine).ids, Ids{"vulkan:3"});
    EXPECT_THROW(selectDevices({"vulkan:0"}, machine), UsageError);
}

TEST(Devices, AreGroupedByHardwareWithGpusFirst) {
    const auto groups = groupByHardware(made_up::machine(true));
    ASSERT_EQ(groups.size(), 4U);
    EXPECT_EQ(groups.front().size(), 2U);
    EXPECT_EQ(groups.back().front().kind, DeviceKind::software);
}

}  // namespace
}  // namespace tensordyno
