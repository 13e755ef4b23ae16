#include "engine/core/sensor_summary.h"

#include <gmock/gmock.h>

#include "engine/analysis/text/wording.h"
#include "tests/made_up.h"

namespace tensordyno {
namespace {

using ::testing::AllOf;
using ::testing::Contains;
using ::testing::HasSubstr;

/// A reading each second, from second 100, of a card that draws 200 W.
std::vector<Reading> trace(int seconds, double joulesPerSecond = 200) {
    std::vector<Reading> readings;
    for (int second = 100; second <= 100 + seconds; ++second) {
        readings.push_back({.seconds = 1.0 * second,
                            .powerW = 200,
                            .energyJ = second * joulesPerSecond,
                            .temperatureC = 60,
                            .clockMhz = 2000,
                            .throttles = std::vector<Throttle>()});
    }
    return readings;
}

Result resultOf(std::vector<double> samplesMs, const std::vector<Reading>& readings) {
    Result result{.measurement = {.samplesMs = std::move(samplesMs)},
                  .sensors = summariseReadings("made up", readings)};
    summariseSamples(result, 1);
    return result;
}

TEST(Energy, CoversOnlyTheWindowAndNamesItsMethod) {
    std::vector<Reading> readings = trace(10, 205);
    const Telemetry counted = summariseReadings("", readings);
    EXPECT_EQ(counted.energyJ, 2050);
    EXPECT_EQ(counted.meanPowerW, 205);
    EXPECT_EQ(counted.energyMethod, EnergyMethod::counter);
    EXPECT_EQ(counted.energyCaveat, std::nullopt);
    EXPECT_EQ(counted.readings.front().seconds, 0);

    readings.back().energyJ = 5;  // the driver was reloaded
    const Telemetry integrated = summariseReadings("", readings);
    EXPECT_EQ(integrated.energyJ, 2000);
    EXPECT_EQ(integrated.energyMethod, EnergyMethod::integratedPower);
}

TEST(Energy, IsMarkedIfTheWindowIsShortOrTheMethodsDisagree) {
    EXPECT_THAT(summariseReadings("", trace(4)).energyCaveat.value(), HasSubstr("under 5 s"));
    EXPECT_THAT(summariseReadings("", trace(5, 170)).energyCaveat.value(),
                AllOf(HasSubstr("850 J"), HasSubstr("1000 J")));
}

TEST(Sensors, ThatAreMissingAreAbsentAndNeverZero) {
    const std::vector<Reading> readings{{.seconds = 0, .energyJ = 7}, {.seconds = 9, .energyJ = 7}};
    EXPECT_EQ(summariseReadings("", readings), (Telemetry{.windowS = 9, .readings = readings}));
}

TEST(Sensors, KeepFewReadingsOfALongTestButAllItsExtremes) {
    std::vector<Reading> readings = trace(5000);
    readings[1].temperatureC = 99;
    const Telemetry telemetry = summariseReadings("", readings);
    EXPECT_EQ(telemetry.readings.size(), 120U);
    EXPECT_EQ(telemetry.readings.back().seconds, 5000);
    EXPECT_EQ(telemetry.peakTemperatureC, 99);
}

TEST(Heat, ADropMidwayGivesBurstAndSustainedSpeedsWithTheirCause) {
    std::vector<Reading> readings = trace(10);
    for (Reading& reading : std::span(readings).last(5)) {
        reading.temperatureC = 84;
        reading.throttles = {Throttle::thermal};
    }
    std::vector<double> samples(20, 9);
    samples.resize(40, 10);
    const Result result = resultOf(samples, readings);
    EXPECT_DOUBLE_EQ(result.measurement.burstThroughput.value(), 1000.0 / 9);
    EXPECT_DOUBLE_EQ(result.measurement.sustainedThroughput.value(), 100);
    EXPECT_THAT(remarksOn(result),
                Contains("It slowed down, from a burst of 111 to a sustained 100 images/s. It began at 60 °C."));
    EXPECT_THAT(remarksOn(result), Contains(HasSubstr("heat held the clock down")));
}

TEST(Heat, NoiseIsNoSlowdown) {
    EXPECT_FALSE(slowedDown(resultOf({8, 10, 12, 10, 10, 10, 10, 10, 10, 9, 11, 13}, trace(1))));
    EXPECT_EQ(resultOf({1, 1, 2}, trace(1)).measurement.burstThroughput, std::nullopt);
}

}  // namespace
}  // namespace tensordyno
