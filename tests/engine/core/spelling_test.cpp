// Words and numbers as people type them.
#include "engine/core/spelling.h"

#include <gmock/gmock.h>

#include "engine/core/quantities.h"
#include "tests/made_up.h"

namespace tensordyno {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;
using ::testing::ThrowsMessage;

std::vector<Test> select(const TestSelection& selection) { return selectTests(selection, made_up::catalog()); }

TEST(Spelling, TakesWhatHasOneMeaning) {
    for (const char* name : {"resnet50", "ResNet-50", "resnet_50"}) {
        EXPECT_EQ(select({.models = {name}}).at(0).id, "model/resnet-50");
        EXPECT_EQ(select({.suite = "Quick", .models = {name}}).size(), 2);
    }
    EXPECT_EQ(select({.tests = {"Quick/ResNet50-training"}}).at(0).id, "quick/resnet-50-training");
    for (const char* name : {"FP16", "float16", "half"}) EXPECT_EQ(parsePrecision(name), Precision::fp16);
    EXPECT_EQ(parseMemoryLimit("4G"), std::int64_t{4} << 30);
    EXPECT_EQ(parseDuration("10s"), 10);
    EXPECT_EQ(parseDuration("2 min"), 120);
    EXPECT_EQ(parseSize("48×320"), (Sizes{48, 320}));
    EXPECT_THAT(selectDevices({"cpu", "CPU:0"}, made_up::machine(true)).ids, ElementsAre("cpu:0"));
}

TEST(Spelling, NamesTheNearestOtherwise) {
    EXPECT_THAT([] { select({.models = {"resnt50"}}); },
                ThrowsMessage<UsageError>(HasSubstr("did you mean resnet-50?")));
    EXPECT_THAT([] { parseName<Mode>("train"); }, ThrowsMessage<UsageError>(HasSubstr("did you mean training?")));
    EXPECT_THAT([] { selectDevices({"vulkan"}, made_up::machine(true)); },
                ThrowsMessage<UsageError>(HasSubstr("vulkan:0, vulkan:1")));
    EXPECT_THROW(select({.tests = {"ai-benchmark/11"}}), UsageError);
}

TEST(Spelling, OffersNoPrecisionThatIsThenRefused) {
    EXPECT_THAT([] { parsePrecision("fp17"); },
                ThrowsMessage<UsageError>(AllOf(HasSubstr("int8"), Not(HasSubstr("fp64")))));
    EXPECT_THAT([] { select({.models = {"vgg-16"}, .precisions = {parsePrecision("FP64")}}); },
                ThrowsMessage<UsageError>(HasSubstr("only for the suite peak")));
}

TEST(Selection, KeepsOnlyInferenceInInt8) {
    const std::vector<tensordyno::Test> tests = select({.suite = "standard", .precisions = {parsePrecision("INT8")}});
    EXPECT_EQ(tests.size(), 6);
    EXPECT_EQ(std::ranges::count(tests, Mode::inference, &tensordyno::Test::mode), 6);
    EXPECT_THAT([] { select({.models = {"vgg-16"}, .modes = {Mode::training}, .precisions = {Precision::int8}}); },
                ThrowsMessage<UsageError>(HasSubstr("only for the inference")));
}

TEST(Selection, RefusesAiBenchmarksTrainingWithoutAdam) {
    EXPECT_THAT([] { select({.suite = "ai-benchmark", .optimizer = Optimizer::sgd}); },
                ThrowsMessage<UsageError>(HasSubstr("adam")));
    EXPECT_EQ(select({.suite = "ai-benchmark", .modes = {Mode::inference}, .optimizer = Optimizer::sgd}).size(), 24);
}

}  // namespace
}  // namespace tensordyno
