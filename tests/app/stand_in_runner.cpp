// Speaks the runner's protocol with made-up numbers, and plays its faults. The environment sets the scene:
//   STAND_IN_GPUS=1             the machine has GPUs
//   STAND_IN_FAULT=MODEL:FAULT  what happens to the tests of that model; see playFault
#include <chrono>
#include <cmath>
#include <cstdlib>
#include <iostream>
#include <thread>

#include "tests/results/made_up.h"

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

[[noreturn]] void hang() {
    for (;;) std::this_thread::sleep_for(std::chrono::hours(1));
}

Fit fitOf(const Test& test, const Job& job) {
    Fit fit{.neededBytes = test.batch * bytesPerImage,
            .availableBytes = job.memoryLimit.value_or(std::int64_t{8} << 30)};
    fit.fits = fit.neededBytes <= fit.availableBytes;
    if (!fit.fits) {
        fit.fittingBatch = fit.availableBytes / bytesPerImage;
        fit.reason = "It needs " + formatBytes(fit.neededBytes) + ".";
    }
    return fit;
}

void playFault(const Test& test, const Job& job) {
    const auto is = [&](const char* fault) { return setting("STAND_IN_FAULT") == test.model + ":" + fault; };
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
    if (is("babbles")) std::cout << "no JSON\n" << std::flush;
    if (is("refuses")) send(Refusal{"no such device"});
    if (is("babbles") || is("refuses") || is("waits")) waitForCancel();
}

Result measure(const Test& test, const Job& job) {
    const Fit fit = fitOf(test, job);
    if (!fit.fits) return made_up::failed(test, job.device, Status::outOfMemory, fit.reason.value());
    if (test.precision != Precision::fp32) return made_up::failed(test, job.device, Status::unsupported, "Only fp32.");

    const bool training = test.mode == Mode::training;
    const double speed = static_cast<double>(test.model.size()) * (job.device == "cpu:0" ? 3 : 10) / (training ? 3 : 1);
    send(Progress{.phase = Phase::measuring});
    for (std::int64_t pass = 1; pass <= 3; ++pass) {
        const std::optional<double> loss = training ? std::optional(7 - std::sqrt(pass)) : std::nullopt;
        send(Sample{.passes = pass, .throughput = speed, .loss = loss, .fraction = static_cast<double>(pass) / 3});
    }
    playFault(test, job);
    Result result = made_up::measured(test, job.device, speed);
    result.notes = {"Made up, with the cache in " + job.cacheDirectory};
    return result;
}

void answer(const Job& job) {
    if (job.kind == JobKind::models) send(made_up::catalog());
    if (job.kind == JobKind::devices) send(made_up::machine(setting("STAND_IN_GPUS") == "1"));
    for (const Test& test : job.tests) {
        if (job.kind == JobKind::describe) {
            send(Description{.model = test.model,
                             .batch = test.batch,
                             .parameters = 7,
                             .macs = 11 * test.batch,
                             .layers = {{.name = "conv1"}}});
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
