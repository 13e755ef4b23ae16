#include "tests/engine/devices.h"

#include <algorithm>
#include <cstdlib>
#include <random>

#include "engine/backends/vulkan/vulkan_device.h"
#include "engine/planning/suite.h"
#include "engine/runtime/backends.h"
#include "engine/runtime/trial.h"

namespace tensordyno::testing {
namespace {

class Script final : public Pass {
public:
    std::optional<double> run() override {
        for (const auto& action : actions) action();
        return clock ? std::optional(clock(runs++)) : std::nullopt;
    }

    std::vector<std::function<void()>> actions;
    std::function<double(int run)> clock;
    int runs = 0;
};

// The loader ignores a layer that it cannot find, and the tests would then prove less than they seem to.
void requireValidationLayer() {
    if (std::getenv("VK_INSTANCE_LAYERS") == nullptr) return;
    const auto layers = vulkan::enumerate<VkLayerProperties>(vkEnumerateInstanceLayerProperties);
    const auto validates = [](const VkLayerProperties& layer) {
        return std::string_view(layer.layerName) == "VK_LAYER_KHRONOS_validation";
    };
    if (std::ranges::none_of(layers, validates)) throw std::runtime_error("the validation layer is missing");
}

}  // namespace

// The devices are never closed: when a process exits, its drivers may be unloaded first.

Device& cpuDevice() {
    static Device* const device = openDevice("cpu:0", {}).release();
    return *device;
}

vulkan::Adapter softwareAdapter() {
    requireValidationLayer();
    static VkInstance instance = vulkan::createInstance().release();
    std::vector<vulkan::Adapter> adapters = vulkan::queryAdapters(instance);
    vulkan::identifyAdapters(adapters);
    const bool mayLackMatrices = std::getenv("TENSORDYNO_VULKAN_NO_MATRICES") != nullptr;
    for (const vulkan::Adapter& adapter : adapters) {
        if (adapter.info.kind == DeviceKind::software && (adapter.info.matrixUnits || mayLackMatrices)) return adapter;
    }
    throw std::runtime_error(
        "there is no software Vulkan driver with cooperative matrices; run the tests through ./dev");
}

Device& softwareDevice() {
    static Device* const device = vulkan::openAdapter(softwareAdapter(), {}).release();
    return *device;
}

Device& crampedDevice() {
    static Device* const device = [] {
        vulkan::Adapter adapter = softwareAdapter();
        adapter.target = {.chunkBytes = 400'000};
        adapter.blocksPerDispatch = 3;
        adapter.largestBufferBytes = 6 << 20;
        adapter.timestampBits = 0;
        return vulkan::openAdapter(adapter, {}).release();
    }();
    return *device;
}

std::vector<Step> utilityKernelsOf(const kernels::Target& target) {
    const Operand quads{.layout = Layout::dense(DataType::float32, {256, 4})};
    std::vector<Step> steps{{.inputs = {quads}, .outputs = {quads}, .utility = UtilityKernel()}};
    for (const kernels::PeakInstruction& each : target.peakInstructions)
        steps.push_back({.outputs = {quads},
                         .utility = UtilityKernel{UtilityKernel::Kind::arithmetic, each.units, each.precision, 1}});
    for (const DataType type : {DataType::float32, DataType::float16, DataType::bfloat16})
        steps.push_back({.inputs = {{.layout = Layout::dense(type, {256, 8})}},
                         .outputs = {quads},
                         .utility = UtilityKernel{UtilityKernel::Kind::scan}});
    return steps;
}

std::vector<Candidate> FaultyDevice::candidates(const Step& step, KernelSet kernels) {
    std::vector<Candidate> found = real_.candidates(step, kernels);
    if (editCandidates) editCandidates(found);
    return found;
}

std::unique_ptr<Buffer> FaultyDevice::allocate(Index bytes) {
    if (beforeAllocating) beforeAllocating(bytes);
    return real_.allocate(bytes);
}

std::unique_ptr<Pass> FaultyDevice::record(std::span<const Launch> launches) {
    auto script = std::make_unique<Script>();
    const bool isAlone = launches.size() == 1;
    if (clock) {
        script->clock = [timeOf = clock, own = std::vector(launches.begin(), launches.end())](int run) {
            double seconds = 0;
            for (const Launch& launch : own) seconds += timeOf(launch, run);
            return seconds;
        };
    }
    for (const Launch& launch : launches) {
        if (beforeRecording) beforeRecording(launch);
        script->actions.emplace_back([this, launch, isAlone, pass = std::shared_ptr(real_.record({&launch, 1}))] {
            if (skips && skips(launch, isAlone)) return;
            pass->run();
            if (!spoil) return;
            HostTensor output = downloadTensor(real_, launch.outputs[0], launch.step->outputs[0].layout);
            spoil(launch, isAlone, output);
            real_.upload(launch.outputs[0], output.bytes());
        });
    }
    return script;
}

Test smallTest(Mode mode) {
    return {.id = "model/mobilenet-v2",
            .model = "mobilenet-v2",
            .mode = mode,
            .batch = 3,
            .size = Sizes{40, 36},
            .rule = {.iterations = 3}};
}

std::vector<Test> generativeTestsToCompile() {
    std::vector<Test> tests = findSuite("generative").tests;
    for (const Test& test : findSuite("generative").tests) tests.emplace_back(test).precision = Precision::fp32;
    return tests;
}

std::vector<Test> languageTestsToCompile() {
    std::vector<Test> tests = std::ranges::find(allSuites(), "language", &Suite::name)->tests;
    for (Test test : std::vector(tests)) {
        if (test.model != "llama-3.1-8b" || test.language.depth > 0) continue;
        for (const Precision precision : {Precision::fp32, Precision::fp16, Precision::int8}) {
            test.precision = precision;
            test.batch = precision == Precision::fp32 ? 1 : 4;
            tests.push_back(test);
        }
    }
    return tests;
}

TemporaryFolder::TemporaryFolder() : path(std::filesystem::temp_directory_path() / u8"tensordyno Željko 田中 ") {
    path += std::to_string(std::random_device()());
    std::filesystem::create_directories(path);
}

TemporaryFolder::~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
}

}  // namespace tensordyno::testing
