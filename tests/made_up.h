// Made-up machines and results, for tests and the stand-in runner.
#pragma once

#include <algorithm>
#include <string>

#include "engine/analysis/methods.h"
#include "engine/core/chat_models.h"
#include "engine/core/microbenchmark.h"
#include "engine/core/sensor_summary.h"
#include "engine/planning/run_setup.h"
#include "engine/planning/selection.h"
#include "engine/planning/suite.h"

namespace tensordyno::made_up {

/// Has every model that a suite names.
inline Catalog catalog() {
    const auto model = [](const std::string& name, const std::string& title, std::int64_t side) {
        return ModelInfo{.name = name,
                         .title = title,
                         .summary = "Made up.",
                         .size = {side, side},
                         .smallestSide = 32,
                         .defaultBatch = 16};
    };
    const auto reader = [](const char* name, const char* unit, std::int64_t length, bool trains = true) {
        return ModelInfo{
            .name = name, .title = name, .size = {length, 1}, .largestSide = 1024, .unit = unit, .trains = trains};
    };
    Catalog all{{model("vgg-16", "VGG-16", 224), model("resnet-50", "ResNet-50", 224),
                 model("inception-v3", "Inception-V3", 299), model("mobilenet-v2", "MobileNet-V2", 224),
                 reader("lstm-sentiment", "sequences/s", 1024), reader("gnmt", "sentences/s", 20, false),
                 reader("opennmt", "source tokens/s", 22), reader("bert-base", "sequences/s", 128)}};
    all.models.push_back(model("resnet-50-v1.5", "ResNet-50 v1.5", 224));
    all.models.push_back(model("stable-diffusion-1.5", "Stable Diffusion 1.5", 512));
    for (const char* name : {"whisper-base", "whisper-small"})
        all.models.push_back(reader(name, "audio seconds/s", 30, false));
    for (const ChatModel& each : chatModels()) all.models.push_back(each.info());
    for (const Suite& suite : allSuites()) {
        for (const Test& test : suite.tests) {
            if (!isMicrobenchmark(test.model) && std::ranges::count(all.models, test.model, &ModelInfo::name) == 0)
                all.models.push_back(model(test.model, test.model, 224));
        }
    }
    return all;
}

inline DeviceInfo device(const std::string& id, DeviceKind kind, const std::string& physical) {
    const bool cpu = kind == DeviceKind::cpu;
    return {.id = id,
            .api = cpu ? "cpu" : "vulkan",
            .name = "Made-up " + physical,
            .kind = kind,
            .physical = physical,
            .driver = cpu ? "" : "Driver of " + id,
            .memoryBytes = std::int64_t{8} << 30,
            .precisions = {Precision::fp32}};
}

/// A route to an NVIDIA card, as its API's own survey gives it.
inline DeviceInfo route(const std::string& id, std::optional<std::string> address, const std::string& uuid,
                        const std::string& name = "Made-up card") {
    DeviceInfo info = device(id, DeviceKind::discreteGpu, id);
    info.api = id.substr(0, id.find(':'));
    info.name = name;
    info.maker = Maker::nvidia;
    info.pciAddress = std::move(address);
    info.uuid = uuid;
    return info;
}

/// A CPU and a software device; with GPUs, also two cards, of which the first has two drivers.
inline Inventory machine(bool withGpus) {
    Inventory inventory{
        .system = {.os = "Made-up OS"},
        .devices = {device("cpu:0", DeviceKind::cpu, "CPU"), device("vulkan:3", DeviceKind::software, "rasteriser")}};
    if (withGpus) {
        inventory.devices.push_back(device("vulkan:0", DeviceKind::discreteGpu, "<b>card</b>"));
        inventory.devices.push_back(device("vulkan:1", DeviceKind::discreteGpu, "<b>card</b>"));
        inventory.devices.push_back(
            device("vulkan:2", DeviceKind::integratedGpu, "integrated GPU with a name that goes on and on and on"));
    }
    return inventory;
}

inline Test work(const std::string& model, std::int64_t batch = 8, Mode mode = Mode::inference) {
    return {.id = "model/" + model, .model = model, .mode = mode, .batch = batch, .size = Sizes{224, 224}};
}

/// Each item of a microbenchmark's batch is one of its unit.
inline void addWorkOfMicrobenchmark(Result& result) {
    const std::optional<Microbenchmark> work = microbenchmarkNamed(result.work.model);
    const auto gb = static_cast<std::int64_t>(bytesPerGb);
    result.flops = result.work.batch * static_cast<std::int64_t>(flopsPerTflop);
    if (isOneOf<microbenchmark::Bandwidth>(work)) result.memoryBytes = gb;
}

inline Result measured(const Test& test, const std::string& device, double throughput) {
    Result result = blankResult(test, device);
    const auto items = static_cast<double>(test.batch * (test.language ? test.language.tokens() : 1));
    const double passMs = 1000 * items / throughput;
    result.measurement.throughput = throughput;
    result.measurement.medianMs = passMs;
    result.measurement.meanMs = passMs;
    result.measurement.uncertainty = 0.004;
    result.measurement.samplesMs = {0.99 * passMs, passMs, 1.01 * passMs};
    if (usesMean(result.work.method)) {
        if (result.work.method == Method::aiBenchmark)
            result.measurement.samplesMs.insert(result.measurement.samplesMs.begin(), 2 * passMs);
        summariseSamples(result, items);
    }
    result.flops = test.batch * 8'000'000'000;
    result.memoryBytes = test.batch << 20;
    if (test.mode == Mode::training) result.loss = {6.9, 6.8, 6.7};
    if (isMicrobenchmark(test.model)) addWorkOfMicrobenchmark(result);
    return result;
}

inline Reading reading(double seconds) {
    return {.seconds = seconds, .powerW = 250, .temperatureC = 60 + seconds, .clockMhz = 2000 - 10 * seconds};
}

inline void addSensors(Result& result) {
    result.sensors = summariseReadings("made up", std::vector{reading(0), reading(3), reading(6)});
    result.measurement.joulesPerItem = result.sensors->meanPowerW.value() / result.measurement.throughput.value();
}

/// Two layers, of which the first has three stages.
inline void addProfile(Result& result) {
    result.measurement.profile = {
        {"conv1", Stage::forward, "convolution", "small tiles", 2, 4'000'000'000, 50'000'000},
        {"pool1", Stage::forward, "max pool", "plain", 0.5, 0, 60'000'000},
        {"conv1", Stage::backward, "weight gradient", "large tiles", 3, 4'000'000'000, 50'000'000},
        {"conv1", Stage::update, "pointwise", "plain", 0.25, 0, 1'000'000}};
    result.peakFlopsPerS = 4e12;
    result.peakBytesPerS = 2e11;
}

inline Result failed(const Test& test, const std::string& device, Status status, const std::string& reason) {
    Result result = blankResult(test, device);
    result.status = status;
    result.reason = reason;
    return result;
}

/// A finished run on one device, in which every test has this speed.
inline RunRecord finishedRun(const std::vector<Test>& tests, double throughput, const std::string& device = "cpu:0") {
    RunRecord run{.info = prepareRun({.jobs = {{.device = device, .tests = tests}}}, "", machine(true), catalog())};
    run.info.id = "0123456789ab";
    run.info.started = "2026-01-02T03:04:05Z";
    run.info.state = RunState::finished;
    for (const Test& test : tests) {
        run.results.push_back(measured(test, device, throughput));
        run.results.back().unit = unitOf(run.info, test.model, test.precision);
    }
    return run;
}

inline RunRecord finishedRunOf(const TestSelection& selection, double throughput = 10) {
    RunRecord run = finishedRun(selectTests(selection, catalog()), throughput);
    for (Result& result : run.results) result.unit = unitOf(run.info, result.work.model, result.work.precision);
    return run;
}

/// AI Benchmark's 42 tests on this many cards with long names, each a tenth faster than the last.
inline RunRecord runOnCards(int cards, const std::string& id = "0123456789ab") {
    const std::vector<Test> tests = selectTests({.suite = "ai-benchmark"}, catalog());
    Inventory inventory;
    RunRequest request{.suite = "ai-benchmark"};
    for (int card = 0; card < cards; ++card) {
        const std::string number = std::to_string(card);
        inventory.devices.push_back(
            route("cuda:" + number, "0000:0" + number + ":00.0", number,
                  "Made-up Accelerator " + number + " Workstation Edition with 96 GB of memory"));
        request.jobs.push_back({.device = "cuda:" + number, .tests = tests});
    }
    RunRecord run{.info = prepareRun(request, "Made up", inventory, catalog())};
    run.info.id = id;
    run.info.started = "2026-01-02T03:04:05Z";
    run.info.state = RunState::finished;
    for (const ScheduledTest& scheduled : scheduleOf(request)) {
        const double speed =
            20.0 * static_cast<double>(scheduled.test.model.size()) * (1 + 0.1 * (scheduled.device.back() - '0'));
        Result& result = run.results.emplace_back(measured(scheduled.test, scheduled.device, speed));
        result.unit = modelOf(run.info, result.work.model).unit;
        addSensors(result);
    }
    return run;
}

}  // namespace tensordyno::made_up
