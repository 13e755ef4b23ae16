// Made-up cards in a checkup, for tests and the stand-in runner.
#pragma once

#include <array>
#include <cmath>
#include <map>

#include "engine/analysis/metrics.h"
#include "engine/planning/checkup_plan.h"
#include "engine/planning/team_plan.h"
#include "tests/made_up.h"

namespace tensordyno::made_up {

/// By default, a sound GeForce RTX 4070.
struct Card {
    std::string name = "NVIDIA GeForce RTX 4070";
    Maker maker = Maker::nvidia;
    double gib = 11.7;
    Inspection idle{.pciId = PciId{0x2786}, .powerLimitW = 200, .defaultPowerLimitW = 200, .busyShare = 0.04};
    double tflops = 30;
    double gbPerS = 455;
    double uploadGbPerS = 24;
    PcieLink link{4, 16, 4, 16};
    double peakC = 67;
    std::vector<Throttle> throttles{Throttle::power};
    bool flipsABit = false;
    double watts = 250;

    DeviceInfo device() const {
        DeviceInfo info = route("vulkan:0", "0000:01:00.0", name, name);
        info.maker = maker;
        info.driver = "Made-up driver 580.82";
        info.memoryBytes = std::llround(gib * 0x1p30);
        info.precisions.push_back(Precision::fp16);
        return info;
    }

    Fit fitOf(const Test& test) const {
        const std::map<std::string, double> gibs{{"llama-3.2-1b", 0.8}, {"llama-2-7b", 3.6},     {"llama-3.1-8b", 4.4},
                                                 {"qwen2.5-14b", 8},    {"qwen3-30b-a3b", 17.5}, {"sdxl-unet", 5.6}};
        const std::int64_t bytes = std::llround((gibs.contains(test.model) ? gibs.at(test.model) : 2.4) * 0x1p30);
        return {.fits = bytes < device().memoryBytes,
                .neededBytes = bytes,
                .availableBytes = device().memoryBytes,
                .tokenBytes = test.language ? std::optional(bytes) : std::nullopt};
    }

    double speedIn(const Test& test) const {
        if (test.language) return 0.85 * gbPerS * bytesPerGb / static_cast<double>(*fitOf(test).tokenBytes);
        const std::map<std::string, double> speeds{{"arithmetic", tflops},    {"memory", gbPerS},
                                                   {"bus", uploadGbPerS},     {"speech", 4.5 * tflops},
                                                   {"training", 28 * tflops}, {"load", 0.6 * tflops}};
        if (test.id.starts_with("list/"))
            return 900 * std::pow(tflops, 1 - 0.02 * static_cast<double>(test.model.size())) /
                   (test.mode == Mode::training ? 9 : 3);
        return speeds.contains(purposeOf(test.id)) ? speeds.at(purposeOf(test.id)) : tflops / 48;
    }

    Result resultOf(const Test& test) const {
        const bool isLoad = test.model == burnInName;
        if (isLoad && flipsABit) return failed(test, device().id, Status::invalid, "an output had a wrong checksum");
        Result result = measured(test, device().id, speedIn(test));
        result.link = link;
        result.measurement.timedS = test.rule.durationS.value_or(1);
        if (test.language)
            result.measurement.values.emplace(bytesPerPassName, *fitOf(test).tokenBytes * test.language.tokens());
        std::vector readings{reading(0), reading(3), reading(6)};
        for (Reading& each : readings) {
            each.powerW = watts;
            each.temperatureC = isLoad || test.id.starts_with("list/") ? peakC : 55;
            each.throttles = isLoad || test.id.starts_with("list/") ? throttles : std::vector<Throttle>();
        }
        result.sensors = summariseReadings("made up", readings);
        result.measurement.joulesPerItem = watts / speedIn(test);
        return result;
    }
};

/// One of sixteen, with made-up speeds. The fourth gets too hot.
inline Card reviewedCard(std::size_t number) {
    constexpr std::array names{"NVIDIA GeForce RTX 4070",
                               "NVIDIA GeForce RTX 4090",
                               "AMD Radeon RX 7900 XTX (RADV NAVI31)",
                               "Intel(R) Arc(tm) B580 Graphics (BMG G21)",
                               "NVIDIA GeForce RTX 5070 Ti",
                               "AMD Radeon RX 9070 XT",
                               "NVIDIA GeForce RTX 5090",
                               "NVIDIA RTX PRO 6000 Blackwell Workstation Edition",
                               "NVIDIA GeForce RTX 3060",
                               "AMD Radeon RX 7600",
                               "NVIDIA GeForce RTX 4060 Ti",
                               "NVIDIA GeForce GTX 1080",
                               "Intel(R) Arc(tm) A770 Graphics",
                               "AMD Radeon RX 6800",
                               "NVIDIA GeForce RTX 3090",
                               "NVIDIA GeForce RTX 5080"};
    constexpr std::array speeds{30.0, 83.0, 48.0, 13.0, 44.0, 31.0, 105.0, 120.0,
                                12.7, 11.0, 22.0, 9.0,  16.0, 16.2, 36.0,  56.0};
    const std::string name = names.at(number);
    const Maker maker = name.starts_with("AMD") ? Maker::amd : name.starts_with("Intel") ? Maker::intel : Maker::nvidia;
    return {.name = name,
            .maker = maker,
            .tflops = speeds.at(number),
            .peakC = number == 3 ? 91 : 62 + static_cast<double>(number),
            .throttles = {number == 3 ? Throttle::thermal : Throttle::power},
            .watts = 100 + 4 * speeds.at(number)};
}

inline Card cardNamed(const std::string& scene) {
    if (scene.starts_with("review-")) return reviewedCard(std::stoul(scene.substr(7)));
    Card card;
    if (scene == "hot") card = {.peakC = 91, .throttles = {Throttle::thermal}};
    if (scene == "narrow") card = {.uploadGbPerS = 6.4, .link = {4, 4, 4, 16}};
    if (scene == "half-bandwidth") card.gbPerS = 252;
    if (scene == "flipped-bit") card.flipsABit = true;
    if (scene == "unknown") card = {.name = "Made-up <b>card</b>", .idle = {.pciId = PciId{0xffff}}};
    if (scene == "old") card = {.name = "NVIDIA GeForce GTX 1080", .gib = 8, .tflops = 9, .gbPerS = 237};
    if (scene == "laptop") {
        card = {.name = "NVIDIA GeForce RTX 4070 Laptop GPU",
                .gib = 7.7,
                .idle = {.pciId = PciId{0x2820}, .powerLimitW = 35, .defaultPowerLimitW = 80, .hasBattery = true},
                .tflops = 7.5,
                .gbPerS = 190,
                .link = {4, 4, 4, 16},
                .throttles = {Throttle::power, Throttle::thermal}};
    }
    return card;
}

inline RunRecord checkupOf(const Card& card) {
    const DeviceInfo device = card.device();
    const TestSelection selection{.suite = std::string(checkupSuite)};
    const Job job{.device = device.id,
                  .tests = testsForDevice(selectTests(selection, catalog()), device, selection, catalog())};
    RunRecord run{.info = prepareRun({*selection.suite, arrangeJobs({job})}, "", {.devices = {device}}, catalog())};
    run.info.id = "0123456789ab";
    run.info.started = "2026-05-02T03:04:05Z";
    run.info.state = RunState::finished;
    run.info.facts = {{device.id, card.idle, modelsToFit(device)}};
    for (ModelFit& model : run.info.facts[0].fits) model.fit = card.fitOf(model.test);
    for (const Test& test : job.tests) {
        run.results.push_back(card.resultOf(test));
        run.results.back().unit = unitOf(run.info, test.model, test.precision);
    }
    return run;
}

}  // namespace tensordyno::made_up
