#include "engine/core/names.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

namespace tensordyno {

using namespace std::string_view_literals;

Vocabulary vocabularyOf(Mode /*unused*/) {
    static constexpr std::array words{"inference"sv, "training"sv};
    return {"mode", words};
}

Vocabulary vocabularyOf(Precision /*unused*/) {
    static constexpr std::array words{"fp32"sv, "tf32"sv, "fp16"sv, "bf16"sv, "fp64"sv, "fp8"sv, "int8"sv};
    return {"precision", words};
}

Vocabulary modelPrecisions() {
    static constexpr std::array words{"fp32"sv, "tf32"sv, "fp16"sv, "bf16"sv, "int8"sv, "fp8"sv};
    return {"precision", words};
}

std::string operationUnit(Precision precision) { return precision == Precision::int8 ? "OP" : "FLOP"; }

double toleranceOf(Precision precision) {
    // In the order of Precision. Beside its exact sums, int8 holds values in fp16. NVIDIA's units add fp8's products
    // with only about 14 bits.
    constexpr std::array tolerances{5e-5, 2e-3, 5e-3, 2e-2, 5e-5, 1e-2, 5e-3};
    return tolerances.at(static_cast<std::size_t>(precision));
}

Vocabulary vocabularyOf(Stage /*unused*/) {
    static constexpr std::array words{"forward"sv, "backward"sv, "update"sv};
    return {"stage", words};
}

Vocabulary vocabularyOf(KernelSet /*unused*/) {
    static constexpr std::array words{"best"sv, "portable"sv, "vendor"sv};
    return {"kernel set", words};
}

Vocabulary vocabularyOf(Optimizer /*unused*/) {
    static constexpr std::array words{"sgd"sv, "momentum"sv, "adam"sv, "adamw"sv};
    return {"optimizer", words};
}

Vocabulary vocabularyOf(Variant /*unused*/) {
    static constexpr std::array words{"usual"sv, "ai-benchmark"sv, "small"sv};
    return {"variant", words};
}

Vocabulary vocabularyOf(Method /*unused*/) {
    static constexpr std::array words{"median"sv,   "ai-benchmark"sv, "tf-cnn-benchmarks"sv,
                                      "learning"sv, "llama-bench"sv,  "with-transfers"sv};
    return {"method", words};
}

Vocabulary vocabularyOf(Status /*unused*/) {
    static constexpr std::array words{"ok"sv,      "invalid"sv,   "out-of-memory"sv, "unsupported"sv,
                                      "crashed"sv, "timed-out"sv, "cancelled"sv};
    return {"status", words};
}

Vocabulary vocabularyOf(StopReason /*unused*/) {
    static constexpr std::array words{"converged"sv, "time-limit"sv, "iterations"sv, "duration"sv};
    return {"stop reason", words};
}

Vocabulary vocabularyOf(Phase /*unused*/) {
    static constexpr std::array words{"planning"sv, "compiling"sv,  "tuning"sv,
                                      "checking"sv, "warming-up"sv, "measuring"sv};
    return {"phase", words};
}

Vocabulary vocabularyOf(DeviceKind /*unused*/) {
    static constexpr std::array words{"discrete-gpu"sv, "integrated-gpu"sv, "cpu"sv, "software"sv, "unknown"sv};
    return {"device kind", words};
}

Vocabulary vocabularyOf(Maker /*unused*/) {
    static constexpr std::array words{"other"sv, "nvidia"sv, "amd"sv, "intel"sv};
    return {"maker", words};
}

Vocabulary vocabularyOf(JobKind /*unused*/) {
    static constexpr std::array words{"models"sv, "devices"sv, "describe"sv, "fit"sv, "inspect"sv, "run"sv, "dump"sv};
    return {"job", words};
}

Vocabulary vocabularyOf(Throttle /*unused*/) {
    static constexpr std::array words{"power"sv, "thermal"sv, "hardware"sv};
    return {"throttle", words};
}

Vocabulary vocabularyOf(EnergyMethod /*unused*/) {
    static constexpr std::array words{"counter"sv, "integrated-power"sv};
    return {"energy method", words};
}

Vocabulary vocabularyOf(Launcher /*unused*/) {
    static constexpr std::array words{"none"sv, "mpirun"sv, "outside"sv};
    return {"launcher", words};
}

Vocabulary vocabularyOf(Transport /*unused*/) {
    static constexpr std::array words{"best"sv, "host"sv};
    return {"transport", words};
}

Vocabulary vocabularyOf(Doing /*unused*/) {
    static constexpr std::array words{"working"sv, "exchanging"sv, "waiting"sv};
    return {"activity", words};
}

Vocabulary vocabularyOf(ProblemKind /*unused*/) {
    static constexpr std::array words{"no-driver"sv,   "old-driver"sv,         "no-device"sv,    "no-access"sv,
                                      "no-compiler"sv, "unsupported-target"sv, "memory-query"sv, "missing-library"sv,
                                      "no-card"sv,     "unreached-card"sv,     "other"sv};
    return {"problem", words};
}

std::string_view engineVersion() { return TENSORDYNO_VERSION; }

std::string engineTitle(std::string_view version, std::string_view build) {
    return build.empty() ? std::string(version) : fmt::format("{} (build {})", version, build);
}

std::string formatBytes(std::int64_t bytes) {
    constexpr std::array units{"B", "KiB", "MiB", "GiB", "TiB", "PiB"};
    auto amount = static_cast<double>(bytes);
    std::size_t unit = 0;
    for (; amount >= 1024 && unit + 1 < units.size(); ++unit) amount /= 1024;
    const int decimals = amount < 10 ? 2 : 1;
    return fmt::format("{:.{}f} {}", amount, unit == 0 || amount >= 100 ? 0 : decimals, units.at(unit));
}

}  // namespace tensordyno
