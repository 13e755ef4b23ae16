// Our table of calls against the vendors' own headers and libraries, and how a pass is handed to a driver.
#include <cuda.h>
#include <gmock/gmock.h>

#include <cstdlib>
#include <numeric>
#include <sstream>

#include "engine/backends/hip/runtime.h"
#include "engine/compile/program.h"
#include "engine/models/operator_cases.h"
#include "engine/runtime/backends.h"
#include "engine/runtime/trial.h"
#include "engine/system/files.h"
#include "engine/verify/step_check.h"
#include "tests/engine/devices.h"

#define __HIP_DISABLE_CPP_FUNCTIONS__  // NOLINT(readability-identifier-naming): its overloads would hide the prototypes
#include "engine/kernels/portable.h"
#include "tests/stand_ins/hip_header.h"

namespace tensordyno::testing {
namespace {

template <class Ours, class Theirs>
constexpr bool isPassedAlike() {
    using Mine = std::remove_cv_t<std::remove_pointer_t<Ours>>;
    using Other = std::remove_cv_t<std::remove_pointer_t<Theirs>>;
    if constexpr (std::is_pointer_v<Ours> && std::is_pointer_v<Theirs> && std::is_scalar_v<Mine> &&
                  std::is_scalar_v<Other>) {
        return isPassedAlike<Mine, Other>();
    } else {
        // NOLINTNEXTLINE(bugprone-sizeof-expression): a handle's own size is meant
        return sizeof(Ours) == sizeof(Theirs) && std::is_floating_point_v<Ours> == std::is_floating_point_v<Theirs>;
    }
}

template <class Error, class... Ours, class... Theirs>
constexpr bool isCalledAlike(int (* /*ours*/)(Ours...), Error (* /*theirs*/)(Theirs...)) {
    return sizeof(Error) == sizeof(int) && (isPassedAlike<Ours, Theirs>() && ...);
}

TEST(DriverTable, MatchesTheVendorsHeaders) {
    const cuda_hip::Driver driver{};
#define COMPARE(call, inCuda, inHip)                                           \
    EXPECT_TRUE(isCalledAlike(driver.call, decltype(&(inCuda)){})) << #inCuda; \
    EXPECT_TRUE(isCalledAlike(driver.call, decltype(&(inHip)){})) << #inHip;
    TENSORDYNO_DEVICE_CALLS(COMPARE)
    TENSORDYNO_GRAPH_CALLS(COMPARE)
#define COMPARE_CUDA(call, inCuda) EXPECT_TRUE(isCalledAlike(driver.call, decltype(&(inCuda)){})) << #inCuda;
    TENSORDYNO_CUDA_CALLS(COMPARE_CUDA)
    EXPECT_FALSE(isCalledAlike(driver.totalMemory, decltype(&cuDeviceGet){}));
}

TEST(DriverTable, HasTheVendorsConstants) {
    const auto expectEqual = [](auto ours, auto inCuda, auto inHip) {
        EXPECT_EQ(static_cast<int>(ours), static_cast<int>(inCuda));
        EXPECT_EQ(static_cast<int>(ours), static_cast<int>(inHip));
    };
    expectEqual(cuda_hip::invalidValue, CUDA_ERROR_INVALID_VALUE, hipErrorInvalidValue);
    expectEqual(cuda_hip::outOfMemory, CUDA_ERROR_OUT_OF_MEMORY, hipErrorOutOfMemory);
    expectEqual(cuda_hip::noDevice, CUDA_ERROR_NO_DEVICE, hipErrorNoDevice);
    expectEqual(cuda_hip::invalidDevice, CUDA_ERROR_INVALID_DEVICE, hipErrorInvalidDevice);
    expectEqual(cuda_hip::launchOutOfResources, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, hipErrorLaunchOutOfResources);
    expectEqual(cuda_hip::notSupported, CUDA_ERROR_NOT_SUPPORTED, hipErrorNotSupported);
    expectEqual(cuda_hip::firstCaptureError, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, hipErrorStreamCaptureUnsupported);
    expectEqual(cuda_hip::lastCaptureError, CUDA_ERROR_STREAM_CAPTURE_WRONG_THREAD, hipErrorStreamCaptureWrongThread);
    expectEqual(cuda_hip::nonBlockingStream, CU_STREAM_NON_BLOCKING, hipStreamNonBlocking);
    expectEqual(cuda_hip::relaxedCapture, CU_STREAM_CAPTURE_MODE_RELAXED, hipStreamCaptureModeRelaxed);
    EXPECT_EQ(cuda_hip::launchSharedBytesAttribute, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    EXPECT_EQ(cuda_hip::replacingDependencies, CU_STREAM_SET_CAPTURE_DEPENDENCIES);
}

TEST(RealHipRuntime, ExportsEveryCall) {
    const hip::Runtime runtime = hip::findRuntime();
    EXPECT_NE(cuda_hip::bindDriver(runtime.library, cuda_hip::Dialect::hip, true).launchGraph, nullptr);
    EXPECT_EQ(runtime.library.has("hipGetDevicePropertiesR0600"), runtime.major >= 6);
}

class Submissions : public ::testing::Test {
protected:
    ~Submissions() override {
        unsetenv("STAND_IN_LOG");
        unsetenv("STAND_IN_WATCHDOG");
    }

    /// Runs a step that is expected to take a second several times in one pass, and lists what the driver was given.
    std::vector<std::string> launchesOf(const std::string& id, std::size_t times = 3) const {
        const OperatorCase square{"square", {1, times > 3 ? 1 : 64, 64, 8}, [](Value x) { return x * x; }};
        const Program program =
            compileProgram(buildCase(square, Mode::inference), Precision::fp32, kernels::compileOptions());
        const Step& step = program.steps.at(0);
        const std::unique_ptr<Device> device = openDevice(id, {});
        Scratch scratch(*device);
        KnownValues inputs;
        const HostTensor& x =
            inputs.emplace(step.inputs[0].node, program.startingValue(step.inputs[0].tensor)).first->second;
        const Launch launch{.step = &step,
                            .candidate = device->candidates(step, KernelSet::best).front(),
                            .inputs = {scratch.upload(x.bytes())},
                            .outputs = {scratch.allocate(step.outputs[0].layout.bytes())},
                            .expectedSeconds = 1};

        setenv("STAND_IN_LOG", (folder_.path / "log").c_str(), 1);
        device->record(std::vector(times, launch))->run();
        const HostTensor output = downloadTensor(*device, launch.outputs[0], step.outputs[0].layout);
        EXPECT_EQ(checkStep(program, step, inputs, {&output, 1}, {}).fault, std::nullopt);
        std::istringstream log(readFile(folder_.path / "log"));
        std::vector<std::string> kinds;
        for (std::string kind, card; log >> kind >> card;) kinds.push_back(kind);
        return kinds;
    }

private:
    TemporaryFolder folder_;
};

TEST_F(Submissions, ACudaPassIsOneGraph) { EXPECT_THAT(launchesOf("cuda:0"), ::testing::ElementsAre("graph")); }
TEST_F(Submissions, AHipPassIsOneGraph) { EXPECT_THAT(launchesOf("hip:0"), ::testing::ElementsAre("graph")); }

TEST_F(Submissions, ALongHipPassIsSeveralGraphs) {
    EXPECT_THAT(launchesOf("hip:0", 4097), ::testing::ElementsAre("graph", "graph"));
}

TEST_F(Submissions, AreShortOnACardThatDrivesADisplay) {
    setenv("STAND_IN_WATCHDOG", "1", 1);
    const std::vector<std::string> launches = launchesOf("cuda:0");
    EXPECT_THAT(launches, ::testing::Each("graph"));
    EXPECT_GE(launches.size(), 3 / secondsPerSubmission);
}

TEST(Transfers, LargerThanThePinnedBufferArriveWhole) {
    const std::unique_ptr<Device> device = openDevice("cuda:1", {});
    std::vector<std::uint32_t> numbers((9 << 20) + 1);
    std::iota(numbers.begin(), numbers.end(), 0);
    Scratch scratch(*device);
    std::vector<std::uint32_t> back(numbers.size());
    device->download(scratch.upload(std::as_bytes(std::span(numbers))), std::as_writable_bytes(std::span(back)));
    EXPECT_TRUE(back == numbers);
}

}  // namespace
}  // namespace tensordyno::testing
