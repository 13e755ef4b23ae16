// Speaks the runner's protocol with made-up numbers, and plays its faults. The environment sets the scene:
//   STAND_IN_GPUS=SCENE       1: GPUs under Vulkan; two-apis: one that CUDA reaches too, and runs more slowly;
//                             unreached: one that no API reaches; eight: as many, with long names
//   STAND_IN_CARD=SCENE       one card of made_up_checkup.h instead, which lacks a library
//   STAND_IN_DRIVER=NAME      of CUDA
//   STAND_IN_FAULT=WHO:FAULT  what happens to the tests of a MODEL or a MODEL@DEVICE, or to an API's survey
//   STAND_IN_SENSORS=1        devices have sensors
//   STAND_IN_MEETING=FOLDER   no survey ends before all have begun, and no burn-in before two have
#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

#include "tests/made_up_checkup.h"

namespace tensordyno {
namespace {

constexpr std::int64_t bytesPerImage = std::int64_t{1} << 20;

std::string setting(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

void send(const Event& event) { std::cout << toLine(event) << '\n' << std::flush; }

[[noreturn]] void waitForCancel() {
    for (std::string line; std::getline(std::cin, line);) continue;
    std::_Exit(0);
}

/// Its sensors go on answering.
[[noreturn]] void hang() {
    for (;;) {
        std::this_thread::sleep_for(std::chrono::milliseconds(80));
        send(Reading{.temperatureC = 50});
    }
}

std::optional<made_up::Card> card() {
    const std::string scene = setting("STAND_IN_CARD");
    return scene.empty() ? std::nullopt : std::optional(made_up::cardNamed(scene));
}

Fit fitOf(const Test& test, const Job& job) {
    if (card()) return card()->fitOf(test);
    Fit fit{.neededBytes = test.batch * bytesPerImage,
            .availableBytes = job.memoryLimit.value_or(std::int64_t{8} << 30)};
    fit.fits = fit.neededBytes <= fit.availableBytes;
    if (!fit.fits) {
        fit.fittingBatch = fit.availableBytes / bytesPerImage;
        fit.reason = "It needs " + formatBytes(fit.neededBytes) + ".";
    }
    return fit;
}

void playFault(const std::string& who, const Job& job, const Test& test = {}) {
    const auto is = [&](const char* fault) { return setting("STAND_IN_FAULT") == who + ":" + fault; };
    if (is("dies")) {
        std::cerr << "the driver's last words\n";
        std::_Exit(3);
    }
    if (is("loses-device")) {
        send(made_up::failed(test, job.device, Status::crashed, "The device was lost."));
        std::_Exit(0);
    }
    if (is("hangs")) {
        send(Progress{.phase = Phase::measuring, .patienceS = 0.1});
        hang();
    }
    if (is("hangs-trying")) {
        send(Progress{.phase = Phase::tuning, .patienceS = 0.1, .trial = "the kernel 'slow'"});
        hang();
    }
    if (is("babbles")) std::cout << "no JSON\n" << std::flush;
    if (is("refuses")) send(Refusal{"no such device"});
    if (is("babbles") || is("refuses") || is("waits")) waitForCancel();
}

void meetAnotherBurnIn(const std::filesystem::path& folder, const std::string& device) {
    std::ofstream(folder / ("burns-" + device.substr(device.find(':') + 1))) << "here";
    while (!exists(folder / "burns-0") || !exists(folder / "burns-2"))
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

Result measure(const Test& test, const Job& job) {
    if (const std::string folder = setting("STAND_IN_MEETING"); !folder.empty() && test.model == burnInName)
        meetAnotherBurnIn(folder, job.device);
    if (card()) {
        playFault(test.model, job, test);
        return card()->resultOf(test);
    }
    if (setting("STAND_IN_FAULT") == test.model + ":prepares") waitForCancel();
    const Fit fit = fitOf(test, job);
    if (!fit.fits) return made_up::failed(test, job.device, Status::outOfMemory, fit.reason.value());
    if (test.precision != Precision::fp32) return made_up::failed(test, job.device, Status::unsupported, "Only fp32.");

    const bool training = test.mode == Mode::training;
    const double speed =
        static_cast<double>(test.model.size()) * (job.device.starts_with("vulkan") ? 10 : 3) / (training ? 3 : 1);
    const bool hasSensors = !setting("STAND_IN_SENSORS").empty();
    send(Progress{.phase = Phase::measuring});
    for (std::int64_t pass = 1; pass <= 3; ++pass) {
        const std::optional<double> loss = training ? std::optional(7 - std::sqrt(pass)) : std::nullopt;
        if (hasSensors) send(made_up::reading(static_cast<double>(pass)));
        send(Sample{.passes = pass, .throughput = speed, .loss = loss, .fraction = static_cast<double>(pass) / 3});
    }
    playFault(test.model, job, test);
    playFault(test.model + "@" + job.device, job, test);
    Result result = made_up::measured(test, job.device, speed);
    if (hasSensors) made_up::addSensors(result);
    if (job.profiles) made_up::addProfile(result);
    if (test.model.starts_with("peak:upload"))
        result.measurement.transfers = {
            {2, 0.01}, {1024, 0.011}, {static_cast<std::int64_t>(bytesPerGb), *result.measurement.medianMs}};
    result.notes = {"Made up, with the cache in " + job.cacheDirectory};
    return result;
}

Inventory machine(const std::string& scene) {
    Inventory inventory = made_up::machine(scene == "1");
    if (card()) {
        inventory.devices.push_back(card()->device());
        inventory.problems = {{"cuda", "there is no cuDNN", "Install cuDNN.", ProblemKind::missingLibrary}};
    }
    if (scene == "two-apis") {
        DeviceInfo cuda = made_up::route("cuda:0", "0000:01:00.0", "a");
        cuda.driver += setting("STAND_IN_DRIVER");
        cuda.precisions.push_back(Precision::tf32);
        inventory.devices.insert(inventory.devices.end(), {cuda, made_up::route("vulkan:0", "0000:01:00.0", "a")});
    }
    if (scene == "eight") std::ranges::copy(made_up::runOnCards(8).info.devices, std::back_inserter(inventory.devices));
    if (scene == "unreached") {
        inventory.cards = {{.pciAddress = "0000:01:00.0", .maker = Maker::nvidia}};
        inventory.problems = {{"cuda", "no libcuda", "Install NVIDIA's driver.", ProblemKind::noDriver},
                              {"hip", "no libamdhip64", "Install ROCm.", ProblemKind::noDriver}};
    }
    return inventory;
}

void meetOtherSurveys(const std::filesystem::path& folder, const std::string& api) {
    std::ofstream(folder / api) << "here";
    while (!std::ranges::all_of(apiNames, [&](std::string_view other) { return exists(folder / other); }))
        std::this_thread::sleep_for(std::chrono::milliseconds(10));
}

Inventory survey(const Job& job) {
    if (const std::string folder = setting("STAND_IN_MEETING"); !folder.empty()) meetOtherSurveys(folder, job.device);
    playFault(job.device, job);
    Inventory inventory = machine(setting("STAND_IN_GPUS"));
    std::erase_if(inventory.devices, [&](const DeviceInfo& device) { return device.api != job.device; });
    std::erase_if(inventory.problems, [&](const Problem& problem) { return problem.api != job.device; });
    return inventory;
}

Event opened(const ModelFile& file) {
    if (!file.path.ends_with(".onnx")) return Refusal{"it is no ONNX file"};
    if (file.path.ends_with("boxes.onnx") && file.settings.outputs.empty())
        return Refusal{"these operators are not supported: NonZero; give --output scores"};
    const std::vector<InputShape>& shapes = file.settings.shapes;
    return Catalog{{{.name = "onnx-0123",
                     .title = "R&D <b>net</b>.onnx (0123)",
                     .size = {8, 8},
                     .defaultBatch = 2,
                     .file = file,
                     .hasFixedBatch = true,
                     .inputs = {{"x",
                                 "float32",
                                 shapes.empty() ? std::vector<std::int64_t>{2, 3, 8, 8} : shapes[0].shape,
                                 {"", "", "h", "?"}}}}}};
}

void answer(const Job& job) {
    if (job.kind == JobKind::models) send(job.modelFiles.empty() ? made_up::catalog() : opened(job.modelFiles[0]));
    if (job.kind == JobKind::devices) send(survey(job));
    if (job.kind == JobKind::inspect) send(card() ? card()->idle : Inspection());
    for (const Test& test : job.tests) {
        if (job.kind == JobKind::describe) {
            send(Description{.model = test.model,
                             .batch = test.batch,
                             .parameters = 7,
                             .macs = 11 * test.batch,
                             .flops = 22 * test.batch,
                             .layers = {{.name = "conv1",
                                         .kind = "conv 3x3",
                                         .shape = {test.batch, 8, 8, 3},
                                         .parameters = 7,
                                         .macs = 11 * test.batch}}});
        } else if (job.kind == JobKind::fit) {
            send(fitOf(test, job));
        } else {
            send(measure(test, job));
        }
    }
}

}  // namespace
}  // namespace tensordyno

int main() {
    std::string line;
    std::getline(std::cin, line);
    tensordyno::answer(tensordyno::parseJob(line));
}
