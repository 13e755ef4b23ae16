#include "engine/verify/spot_check.h"

#include <gmock/gmock.h>

#include <limits>

#include "engine/graph/fill.h"
#include "engine/graph/operators.h"
#include "engine/measure/prepare.h"
#include "engine/runtime/trial.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

TEST(SpotCheck, TheDevicesScanFindsOneBadValue) {
    for (Device* device : {&cpuDevice(), &softwareDevice()}) {
        for (const DataType type : {DataType::float32, DataType::float16, DataType::bfloat16}) {
            if (device == &softwareDevice() && type == DataType::bfloat16) continue;
            const Layout layout{type, {3001, 45}, 48};
            const auto isSoundWith = [&](const Fill& fill, const Segment& place, double value) {
                HostTensor tensor = fillTensor(layout, fill, "scanned");
                tensor.write(place, &value);
                Scratch scratch(*device);
                return scansAsSound(*device, scratch.upload(tensor.bytes()), layout);
            };
            SCOPED_TRACE(device->info().id + " " + std::string(infoOf(type).name));
            EXPECT_TRUE(isSoundWith({.deviation = 1}, {0, 0, 1}, 2));
            EXPECT_TRUE(isSoundWith({}, {3000, 44, 1}, 2));
            EXPECT_FALSE(isSoundWith({}, {0, 0, 1}, 0));
            EXPECT_FALSE(isSoundWith({.deviation = 1}, {3000, 44, 1}, std::numeric_limits<double>::quiet_NaN()));
            EXPECT_FALSE(isSoundWith({.deviation = 1}, {1400, 3, 1}, -unbounded));
            EXPECT_FALSE(isSoundWith({.deviation = 1}, {7, 45, 1}, 1));
        }
    }
}

constexpr Index rows = 32768;
constexpr Index channels = 64;

/// Layers that are all alike, so that only the first is checked in full.
Graph chainOf(int layers) {
    Graph graph;
    Value x = source(graph, Op::input, "x", {rows, 1, 1, channels}, {.deviation = 1});
    for (int layer = 1; layer <= layers; ++layer) {
        graph.scope.layer = "layer" + std::to_string(layer);
        x = conv(x, source(graph, Op::parameter, graph.scope.layer, {channels, 1, 1, channels}, {.deviation = 0.125}),
                 {});
    }
    graph.outputs.push_back({Role::prediction, "y", x.id});
    return graph;
}

Result prepareChain(FaultyDevice& device, int layers) {
    device.editCandidates = [](std::vector<Candidate>& candidates) { candidates.resize(1); };
    return reportFailures({}, "cpu:0",
                          [&](Result& result) { prepareGraph(Bench(device).context, chainOf(layers), result); });
}

TEST(SpotCheck, SeesFiniteWrongNumbersInALayerThatRepeatsAnother) {
    FaultyDevice device(cpuDevice());
    device.spoil = [](const Launch& launch, bool /*isAlone*/, HostTensor& y) {
        if (launch.step->scope.layer != "layer3") return;
        for (float& value : std::span(reinterpret_cast<float*>(y.bytes().data()), rows * channels)) value *= 1.001F;
    };
    const Result result = prepareChain(device, 4);
    EXPECT_EQ(result.status, Status::invalid);
    EXPECT_THAT(result.reason.value_or(""), ::testing::HasSubstr("layer layer3"));
}

TEST(SpotCheck, DownloadsLittleOfSuchALayer) {
    const auto downloadedFor = [](int layers) {
        FaultyDevice device(cpuDevice());
        EXPECT_EQ(prepareChain(device, layers).status, Status::ok);
        return device.downloadedBytes;
    };
    const Index outputBytes = rows * channels * 4;
    EXPECT_LT(downloadedFor(3) - downloadedFor(2), outputBytes / 4);
}

}  // namespace
}  // namespace tensordyno::testing
