// A second driver that executes. It shares no code with lavapipe, and has no 16-bit type, as on a GTX 10 or a Polaris.
#include <gmock/gmock.h>

#include <cmath>

#include "engine/backends/vulkan/vulkan_device.h"
#include "engine/runtime/trial.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

vulkan::Adapter adapter() {
    static VkInstance instance = vulkan::createInstance().release();
    std::vector<vulkan::Adapter> adapters = vulkan::queryAdapters(instance);
    vulkan::identifyAdapters(adapters);
    return adapters.at(0);
}

/// Never closed, since its driver may be unloaded first.
Device& swiftShader() {
    static Device* const device = vulkan::openAdapter(adapter(), {}).release();
    return *device;
}

// Its compiler takes a second or two for a kernel.
TEST(SwiftShader, OneKernelOfEachKindMatchesTheReference) {
    std::set<std::string> kinds;
    const auto isNewKind = [&](const Step& step, const Candidate& candidate) {
        const std::string_view mainOp = step.mainOp ? nameOf(*step.mainOp) : "";
        return kinds.insert(std::string(mainOp) + (candidate.family.empty() ? candidate.name : candidate.family))
            .second;
    };
    EXPECT_GT(checkOperatorTable({.device = swiftShader(), .precision = Precision::fp16, .wants = isNewKind}).size(),
              20);
}

TEST(ExhaustiveSwiftShader, KernelsMatchTheReference) {
    for (const Precision precision : {Precision::fp32, Precision::fp16})
        EXPECT_THAT(checkOperatorTable({swiftShader(), precision, false}), ::testing::Not(::testing::IsEmpty()));
}

TEST(SwiftShader, RoundsHalvesToNearestWithoutTheirType) {
    ASSERT_FALSE(adapter().hasHalves);
    const std::vector<double> values{1 + 0x1p-11, 1 + 0x3p-11, -1 - 0x5p-12,      65519, 65520, -1e30,
                                     0x3p-25,     0x1p-25,     0x1p-14 - 0x1p-26, 0,     0.1,   INFINITY};
    const Shape shape{std::ssize(values)};
    HostTensor wide(Layout::dense(DataType::float32, shape));
    wide.write({0, 0, shape[0]}, values.data());
    const Layout narrow = Layout::dense(DataType::float16, shape);
    const Step step{.epilogue = {shape, {{.kind = Term::Kind::input}}, {0}},
                    .inputs = {{.layout = wide.layout(), .tensor = 1}},
                    .outputs = {{narrow}}};
    Scratch scratch(swiftShader());
    const Launch launch{
        .step = &step, .inputs = {scratch.upload(wide.bytes())}, .outputs = {scratch.allocate(narrow.bytes())}};
    const HostTensor found = std::move(runAlone(swiftShader(), launch).outputs.front());
    const HostTensor right = wide.convertedTo(narrow);
    for (Index i = 0; i < shape[0]; ++i) EXPECT_EQ(found.at(0, i), right.at(0, i)) << values[i];
}

}  // namespace
}  // namespace tensordyno::testing
