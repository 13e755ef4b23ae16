#include <gmock/gmock.h>

#include <fstream>
#include <map>

#include "engine/backends/vulkan/glsl.h"
#include "engine/backends/vulkan/recorded_pass.h"
#include "engine/kernels/portable.h"
#include "engine/measure/benchmark.h"
#include "engine/measure/prepare.h"
#include "engine/models/operator_cases.h"
#include "engine/runtime/trial.h"
#include "engine/verify/summary.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

using ::testing::ElementsAre;
using vulkan::Adapter;

Adapter card(const std::string& name, VkDriverId driver, std::optional<std::string> address, const std::string& uuid) {
    return {.info = {.name = name, .kind = DeviceKind::discreteGpu, .pciAddress = std::move(address), .uuid = uuid},
            .driverId = driver};
}

/// "name is physical" for each, in their final order.
std::vector<std::string> identify(std::vector<Adapter> adapters) {
    vulkan::identifyAdapters(adapters);
    std::vector<std::string> lines;
    lines.reserve(adapters.size());
    for (const Adapter& adapter : adapters) lines.push_back(adapter.info.name + " is " + adapter.info.physical);
    return lines;
}

TEST(VulkanIdentity, OneCardUnderSeveralDriversIsOneGpuWithItsNativeRouteFirst) {
    EXPECT_THAT(identify({card("dozen", VK_DRIVER_ID_MESA_DOZEN, {}, "a"),
                          card("radv", VK_DRIVER_ID_MESA_RADV, "0000:03:00.0", "b"),
                          card("amd", VK_DRIVER_ID_AMD_PROPRIETARY, "0000:03:00.0", "c")}),
                ElementsAre("amd is vulkan:0", "radv is vulkan:0", "dozen is vulkan:0"));
}

TEST(VulkanIdentity, CardsWithEqualUuidsUnderOneDriverStayApart) {
    EXPECT_THAT(identify({card("a", VK_DRIVER_ID_MOLTENVK, {}, "same"), card("b", VK_DRIVER_ID_MOLTENVK, {}, "same"),
                          card("c", VK_DRIVER_ID_MESA_DOZEN, {}, "x"), card("d", VK_DRIVER_ID_MESA_DOZEN, {}, "y")}),
                ElementsAre("a is vulkan:0", "b is vulkan:1", "c is vulkan:0", "d is vulkan:1"));
}

TEST(VulkanIdentity, ACardThatOneDriverListsTwiceIsOneGpu) {
    const auto geForce = [](const std::string& name, const std::string& address) {
        return card(name, VK_DRIVER_ID_NVIDIA_PROPRIETARY, address, "same");
    };
    EXPECT_THAT(identify({geForce("a", "0000:01:00.0"), geForce("b", "0000:01:00.0"), geForce("c", "0000:02:00.0")}),
                ElementsAre("a is vulkan:0", "b is vulkan:0", "c is vulkan:2"));
}

TEST(VulkanIdentity, AmdsSwitchableGraphicsLayerIsTurnedOff) {
    unsetenv("DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1");
    static const auto* const instance = vulkan::createInstance().release();
    EXPECT_NE(instance, nullptr);
    EXPECT_STREQ(std::getenv("DISABLE_LAYER_AMD_SWITCHABLE_GRAPHICS_1"), "1");
}

TEST(VulkanIdentity, MatricesThatAmdsDriverEmulatesAreNoMatrixUnits) {
    EXPECT_TRUE(vulkan::emulatesMatrices(VK_DRIVER_ID_AMD_PROPRIETARY, false));
    EXPECT_FALSE(vulkan::emulatesMatrices(VK_DRIVER_ID_AMD_PROPRIETARY, true));
    EXPECT_FALSE(vulkan::emulatesMatrices(VK_DRIVER_ID_NVIDIA_PROPRIETARY, false));
}

TEST(VulkanIdentity, SoftwareIsLabelledAndComesLast) {
    const Adapter software = softwareAdapter();
    EXPECT_FALSE(isGpu(software.info));
    EXPECT_EQ(identify({software, card("gpu", VK_DRIVER_ID_MESA_RADV, "0000:03:00.0", "b")}).front(),
              "gpu is vulkan:0");
}

TEST(VulkanIdentity, SharedMemoryCountsEveryHeapAndACardOnlyItsOwn) {
    std::vector adapters{card("discrete", VK_DRIVER_ID_MESA_RADV, {}, "a"),
                         card("integrated", VK_DRIVER_ID_MESA_RADV, {}, "b")};
    adapters[0].heaps = {{256, true}, {16384, false}, {8192, true}};
    adapters[1].heaps = {{256, true}, {4096, false}};
    adapters[1].info.sharedMemory = true;
    vulkan::identifyAdapters(adapters);
    EXPECT_EQ(adapters[0].info.memoryBytes, 8192);
    EXPECT_EQ(adapters[1].info.memoryBytes, 4352);
}

TEST(VulkanIdentity, SharedMemoryThatIsSplitCountsWhole) {
    constexpr Index gib = Index{1} << 30;
    std::vector adapters{card("integrated", VK_DRIVER_ID_MESA_RADV, {}, "a")};
    adapters[0].heaps = {{32 * gib, true}, {64 * gib, false}};
    adapters[0].info.sharedMemory = true;
    vulkan::identifyAdapters(adapters);
    EXPECT_EQ(adapters[0].info.memoryBytes, 96 * gib);
}

TEST(VulkanIdentity, MatricesCanBeForbiddenAndTheDeviceSaysSo) {
    const Adapter usual = softwareAdapter();
    static VkInstance instance = vulkan::createInstance().release();
    setenv("TENSORDYNO_VULKAN_NO_MATRICES", "1", 1);
    const std::vector<Adapter> adapters = vulkan::queryAdapters(instance);
    unsetenv("TENSORDYNO_VULKAN_NO_MATRICES");
    EXPECT_TRUE(usual.info.overrides.empty());
    ASSERT_FALSE(adapters.empty());
    for (const Adapter& adapter : adapters) {
        EXPECT_TRUE(adapter.target.matrixUnits.empty());
        EXPECT_THAT(adapter.info.overrides, ElementsAre("TENSORDYNO_VULKAN_NO_MATRICES=1"));
    }
}

TEST(VulkanTiming, TimestampsMayWrap) {
    EXPECT_EQ(
        vulkan::secondsBetween({.timestampBits = 36, .secondsPerTick = 52.08e-9}, (std::uint64_t{1} << 36U) - 1, 0),
        52.08e-9);
    EXPECT_EQ(vulkan::secondsBetween({.timestampBits = 64, .secondsPerTick = 1}, ~std::uint64_t{0}, 2), 3);
}

TEST(VulkanTiming, LongDispatchesAreCutShort) {
    for (const double seconds : {0.0, 0.3, 9.0}) {
        Index next = 0;
        for (const kernels::Cut& cut : kernels::cutDispatch(200'001, seconds, 65535)) {
            EXPECT_EQ(cut.firstBlock, next);
            EXPECT_LE(cut.blocks, 65535);
            EXPECT_LE(cut.seconds, secondsPerSubmission);
            next += cut.blocks;
        }
        EXPECT_EQ(next, 200'001);
    }
}

TEST(VulkanTiming, AFastDeviceEndsUpWithUncutDispatches) {
    Graph graph;
    graph.outputs.push_back({.node = relu(source(graph, Op::input, "x", {4, 4}, {.deviation = 1})).id});
    const Program program = compileProgram(graph, Precision::fp32, kernels::compileOptions());
    FaultyDevice device(softwareDevice());
    device.clock = [](const Launch& launch, int /*run*/) {
        return 0.05 * std::ceil(launch.expectedSeconds / secondsPerSubmission);
    };
    Scratch scratch(device);
    const Launch launch{.step = program.steps.data(),
                        .inputs = {scratch.allocate(64)},
                        .outputs = {scratch.allocate(64)},
                        .expectedSeconds = 100};
    EXPECT_LE(runAlone(device, launch).seconds, secondsPerSubmission);
}

TEST(VulkanKernels, CompileThePeakInstructionsOfRealGpus) {
    Adapter adapter{.target = {1024, 48 << 10, {{Precision::fp16, 16, 16, 16, 32}, {Precision::bf16, 16, 16, 16, 32}}},
                    .hasHalves = true,
                    .hasDoubles = true,
                    .hasByteDots = true,
                    .byteMatrixUnits = {{Precision::fp8, 16, 16, 32, 32}, {Precision::int8, 16, 16, 32, 32}}};
    adapter.target.peakInstructions = peakInstructionsOf(adapter);
    EXPECT_EQ(adapter.target.peakInstructions.size(), 8);
    for (const Step& step : utilityKernelsOf(adapter.target)) {
        const Candidate none;
        EXPECT_FALSE(
            vulkan::compileGlsl(glslOf(kernels::sourcesOf(step, {&none, 1}, adapter.target).at(0), adapter), {})
                .empty());
    }
}

TEST(VulkanKernels, CompileForMatricesOfFloat8s) {
    const Program program =
        compileProgram(buildCase(operatorCases().front(), Mode::inference), Precision::fp8, kernels::compileOptions());
    const Step& step = *std::ranges::find_if(program.steps, &Step::multipliesFloat8s);
    for (const Index depth : {16, 32}) {
        const Adapter adapter{.target = {.threadsPerBlock = 1024,
                                         .sharedBytes = 48 << 10,
                                         .levelUnits = {{Precision::fp8, 16, 16, depth, 32}}},
                              .hasHalves = true};
        const std::vector<kernels::Source> sources =
            kernels::sourcesOf(step, kernels::portableCandidates(step, adapter.target), adapter.target);
        ASSERT_FALSE(sources.empty());
        for (const kernels::Source& source : sources)
            EXPECT_FALSE(vulkan::compileGlsl(vulkan::glslOf(source, adapter), {}).empty());
    }
}

// The software driver runs only 8x8x8 matrices on 8 lanes, and so none of the largest tiles.
TEST(VulkanKernels, CompileForTheMatrixUnitsOfRealGpus) {
    for (const kernels::MatrixUnit& unit : {kernels::MatrixUnit{Precision::fp16, 16, 16, 16, 32},
                                            {Precision::fp16, 16, 16, 16, 64},
                                            {Precision::fp16, 8, 16, 16, 32},
                                            {Precision::bf16, 16, 16, 16, 32}}) {
        const Program program =
            compileProgram(buildCase(operatorCases().front(), Mode::training), unit.factors, kernels::compileOptions());
        const Adapter adapter{.target = {1024, 48 << 10, {unit}}, .hasHalves = true};
        int compiled = 0;
        for (const Step& step : program.steps) {
            const kernels::Addresses addresses = kernels::nowhere(step);
            for (const Candidate& candidate : kernels::portableCandidates(step, adapter.target)) {
                const kernels::Source source =
                    kernels::planDispatches(step, candidate, adapter.target, addresses).front().source;
                if (source.usesMatrixUnit && !vulkan::compileGlsl(vulkan::glslOf(source, adapter), {}).empty())
                    ++compiled;
            }
        }
        EXPECT_GE(compiled, 6);
    }
}

TEST(VulkanKernels, ADamagedCacheEntryIsCompiledAgain) {
    const TemporaryFolder folder;
    const std::string text = "#version 460\nvoid main() {}\n";
    const std::vector<std::uint32_t> code = vulkan::compileGlsl(text, folder.path);
    EXPECT_EQ(vulkan::compileGlsl(text, folder.path), code);
    int entries = 0;
    for (const auto& entry : std::filesystem::recursive_directory_iterator(folder.path)) {
        if (!entry.is_regular_file()) continue;
        std::fstream(entry.path()).seekp(40) << "damage";
        ++entries;
    }
    EXPECT_EQ(entries, 1);
    EXPECT_EQ(vulkan::compileGlsl(text, folder.path), code);
}

TEST(VulkanKernels, AMeanIn16BitsDoesNotOverflow) {
    Graph graph;
    const Value twos = source(graph, Op::input, "x", {1, 256, 256, 8}, {.mean = 2});
    const Value map = averagePool(twos, {});
    graph.outputs.push_back({Role::prediction, "mean", meanRows(map, {1, 1, 1, 8}).id});
    Bench bench(softwareDevice());
    Result result{.work = {.precision = Precision::fp16}};
    const Prepared prepared = prepareGraph(bench.context, graph, result);
    EXPECT_EQ(prepared.executable->program().steps.at(1).inputs.at(0).layout.type, DataType::float16);
    const Summary mean = summarise(prepared.results.begin()->second);
    EXPECT_EQ(mean.lowest, 2);
    EXPECT_EQ(mean.highest, 2);
}

/// The float widths for which a shader has that execution mode.
std::vector<std::uint32_t> widthsWith(std::uint32_t mode, const Adapter& adapter, Precision precision) {
    constexpr std::size_t headerWords = 5;
    constexpr std::uint32_t executionModeWithOperand = 4U << 16U | 16U;  // the length and the opcode
    const Program program =
        compileProgram(buildCase(operatorCases().front(), Mode::inference), precision, kernels::compileOptions());
    const Step& step = program.steps.front();
    const std::vector<Candidate> candidates = kernels::portableCandidates(step, adapter.target);
    const std::vector<std::uint32_t> code =
        spirvOf(kernels::sourcesOf(step, candidates, adapter.target).at(0), adapter, {});
    std::vector<std::uint32_t> widths;
    for (std::size_t at = headerWords; at < code.size(); at += code[at] >> 16U) {
        if (code[at] == executionModeWithOperand && code[at + 2] == mode) widths.push_back(code[at + 3]);
    }
    return widths;
}

// The software driver keeps them unasked, so only the shaders themselves can show this.
TEST(VulkanKernels, AskToKeepNansWhereTheDriverOffersIt) {
    constexpr std::uint32_t keepNans = 4461;
    Adapter adapter = softwareAdapter();
    EXPECT_THAT(widthsWith(keepNans, adapter, Precision::fp32), ElementsAre(32));
    EXPECT_THAT(widthsWith(keepNans, adapter, Precision::fp16), ElementsAre(32));
    adapter.keepsNans = false;
    EXPECT_THAT(widthsWith(keepNans, adapter, Precision::fp16), ElementsAre());
}

TEST(VulkanKernels, RoundAllWidthsAlikeWhereTheDriverNeedsThat) {
    constexpr std::uint32_t roundToNearest = 4462;
    Adapter adapter = softwareAdapter();
    adapter.widthsRoundedLikeHalves = {};
    EXPECT_THAT(widthsWith(roundToNearest, adapter, Precision::fp16), ElementsAre(16));
    adapter.widthsRoundedLikeHalves = {32, 64};
    EXPECT_THAT(widthsWith(roundToNearest, adapter, Precision::fp16), ::testing::UnorderedElementsAre(16, 32, 64));
    EXPECT_THAT(widthsWith(roundToNearest, adapter, Precision::fp32), ElementsAre());
}

/// What a layer makes of an input of NaNs, in a pass that first gave sound results.
double outputForNans(const std::function<Value(Value)>& layer, Precision precision) {
    Graph graph;
    const Value x = source(graph, Op::input, "x", {1, 4, 4, 8}, {.deviation = 1});
    const Value y = layer(x);
    graph.outputs.push_back({Role::prediction, "y", y.id});
    Bench bench(softwareDevice());
    bench.context.tuningBudgetS = 0;
    Result result{.work = {.precision = precision}};
    const Prepared prepared = prepareGraph(bench.context, graph, result);
    const std::span<const Launch> launches = prepared.executable->launches();
    softwareDevice().poison(launches.front().inputs.front());
    softwareDevice().record(launches)->run();
    return prepared.executable->download(prepared.results.begin()->first).at(0, 0);
}

TEST(VulkanKernels, PassANanOn) {
    const std::map<std::string, std::function<Value(Value)>> layers{
        {"ReLU", [](Value x) { return relu(x); }},
        {"ReLU6", [](Value x) { return clamp(x, 0, 6); }},
        {"sigmoid", [](Value x) { return sigmoid(x); }},
        {"tanh", [](Value x) { return tanh(x); }},
        {"convolution with ReLU", [](Value x) { return relu(convolve(x, 8, {})); }}};
    for (const Precision precision : {Precision::fp32, Precision::fp16}) {
        for (const auto& [name, layer] : layers)
            EXPECT_THAT(outputForNans(layer, precision), ::testing::IsNan()) << name << " in " << nameOf(precision);
    }
}

TEST(VulkanKernels, TheLossScaleMayBeBelowOne) {
    const OperatorCase steep{"steep", {1, 2, 2, 8}, [](Value x) { return convolve(x * 1e-3, 8, {}) * 1e6; }};
    Bench bench(softwareDevice());
    bench.context.tuningBudgetS = 0;
    Result result{.work = {.precision = Precision::fp16}};
    prepareGraph(bench.context, buildCase(steep, Mode::training, {.scaleLoss = true}), result);
    EXPECT_LT(result.lossScale.value(), 1);
}

Result trainUntuned(Device& device, Precision precision) {
    Bench bench(device);
    bench.context.tuningBudgetS = 0;
    tensordyno::Test test = smallTest(Mode::training);
    test.precision = precision;
    Result result = runBenchmark(bench.context, test);
    EXPECT_EQ(result.status, Status::ok) << result.reason.value_or("");
    EXPECT_THAT(result.rejected, ::testing::IsEmpty());
    return result;
}

TEST(VulkanTraining, FollowsTheCpusLossCurve) {
    const Result cpu = trainUntuned(cpuDevice(), Precision::fp32);
    const Result cramped = trainUntuned(crampedDevice(), Precision::fp32);
    EXPECT_THAT(cramped.loss, ::testing::Pointwise(::testing::DoubleNear(2e-3), cpu.loss));
    EXPECT_THAT(cramped.measurement.deviceSamplesMs, ::testing::IsEmpty());
    const Result half = trainUntuned(softwareDevice(), Precision::fp16);
    EXPECT_THAT(half.loss, ::testing::Pointwise(::testing::DoubleNear(2e-2), cpu.loss));
    EXPECT_EQ(half.measurement.deviceSamplesMs.size(), 3);
    EXPECT_GT(half.lossScale, 1);
}

}  // namespace
}  // namespace tensordyno::testing
