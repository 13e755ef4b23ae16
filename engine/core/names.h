// The small vocabularies that scripts rely on, and their spellings.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace tensordyno {

/// Bad usage or input. The message is one line that names the cause.
class UsageError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

enum class Mode : std::uint8_t { inference, training };
/// Models run in the first four, and their inference in 8 bits too. fp64 is only for peak arithmetic.
enum class Precision : std::uint8_t { fp32, tf32, fp16, bf16, fp64, fp8, int8 };
/// With `vendor`, a portable kernel runs only the steps that no library offers to.
enum class KernelSet : std::uint8_t { best, portable, vendor };
enum class Stage : std::uint8_t { forward, backward, update };
enum class Optimizer : std::uint8_t { sgd, momentum, adam, adamw };
/// Which form of a network a test runs, where benchmarks differ. `small` is for training that a CPU must finish soon.
enum class Variant : std::uint8_t { usual, aiBenchmark, small };

/// What is timed, how often, and how the passes are summed up. `learning` judges the loss instead.
/// `withTransfers` is `median` with each pass's upload and download on the clock.
enum class Method : std::uint8_t { median, aiBenchmark, tfCnnBenchmarks, learning, llamaBench, withTransfers };

enum class Status : std::uint8_t { ok, invalid, outOfMemory, unsupported, crashed, timedOut, cancelled };
enum class StopReason : std::uint8_t { converged, timeLimit, iterations, duration };
enum class Phase : std::uint8_t { planning, compiling, tuning, checking, warmingUp, measuring };
/// `unknown` is for the devices of other software's results.
enum class DeviceKind : std::uint8_t { discreteGpu, integratedGpu, cpu, software, unknown };
enum class Maker : std::uint8_t { other, nvidia, amd, intel };
enum class JobKind : std::uint8_t { models, devices, describe, fit, inspect, run, dump };

/// What holds a device's clock down. `hardware` is a slowdown by the board, such as its power brake.
enum class Throttle : std::uint8_t { power, thermal, hardware };
enum class EnergyMethod : std::uint8_t { counter, integratedPower };

/// What starts a team's runners: the worker itself, an mpirun of the worker's, or whatever started this program.
enum class Launcher : std::uint8_t { none, mpirun, outside };
/// With `host`, a team's data goes through the host's memory even where NCCL or RCCL could carry it.
enum class Transport : std::uint8_t { best, host };
/// What a member of a team is doing, in the order in which a standstill is blamed on them.
enum class Doing : std::uint8_t { working, exchanging, waiting };

/// With `missingLibrary` the device works, but without one of its vendor's kernel libraries.
/// `noCard` is no fault: the API has nothing to serve here. `unreachedCard` is a GPU that no API can use.
enum class ProblemKind : std::uint8_t {
    noDriver,
    oldDriver,
    noDevice,
    noAccess,
    noCompiler,
    unsupportedTarget,
    memoryQuery,
    missingLibrary,
    noCard,
    unreachedCard,
    other
};

/// An enumeration's spellings, in the order of its values.
struct Vocabulary {
    std::string_view subject;
    std::span<const std::string_view> words;
};

Vocabulary vocabularyOf(Mode);
Vocabulary vocabularyOf(Precision);
Vocabulary vocabularyOf(KernelSet);
Vocabulary vocabularyOf(Stage);
Vocabulary vocabularyOf(Optimizer);
Vocabulary vocabularyOf(Variant);
Vocabulary vocabularyOf(Method);
Vocabulary vocabularyOf(Status);
Vocabulary vocabularyOf(StopReason);
Vocabulary vocabularyOf(Phase);
Vocabulary vocabularyOf(DeviceKind);
Vocabulary vocabularyOf(Maker);
Vocabulary vocabularyOf(JobKind);
Vocabulary vocabularyOf(Throttle);
Vocabulary vocabularyOf(EnergyMethod);
Vocabulary vocabularyOf(Launcher);
Vocabulary vocabularyOf(Transport);
Vocabulary vocabularyOf(Doing);
Vocabulary vocabularyOf(ProblemKind);

constexpr bool suitsTraining(Precision precision) { return precision <= Precision::bf16; }
constexpr bool isEightBits(Precision precision) { return precision >= Precision::fp8; }
Vocabulary modelPrecisions();

/// "FLOP", or "OP" for integers.
std::string operationUnit(Precision precision);

/// The relative L2 error that one step may have. fp32's is tight enough to catch TF32.
double toleranceOf(Precision precision);

template <class T>
concept Named = requires(T value) { vocabularyOf(value); };

template <Named T>
std::string_view nameOf(T value) {
    return vocabularyOf(value).words[static_cast<std::size_t>(value)];
}

/// Ignores case, hyphens, underscores and spaces, as long as only one word fits. Otherwise throws a UsageError that
/// names the nearest, and lists the words.
std::size_t indexOfWord(const Vocabulary& vocabulary, std::string_view word);

template <Named T>
T parseName(std::string_view word) {
    return static_cast<T>(indexOfWord(vocabularyOf(T{}), word));
}

std::string_view engineVersion();

/// A hash of the engine's sources. Unlike the version, it changes with every kernel. The build generates it.
std::string_view engineBuild();

/// "0.2.0 (build 1a2b3c4d5e6f)". Version 0.1.0 recorded no build.
std::string engineTitle(std::string_view version, std::string_view build);

/// "512 B", "1.50 GiB".
std::string formatBytes(std::int64_t bytes);

}  // namespace tensordyno
