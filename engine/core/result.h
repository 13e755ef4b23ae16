#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/telemetry.h"
#include "engine/core/work.h"

namespace tensordyno {

/// Which kernel ran some of a pass's steps.
struct KernelUse {
    std::string library;  ///< "portable", or a vendor's library
    std::string kernel;
    std::vector<std::string> layers;
    bool operator==(const KernelUse&) const = default;
};

/// One step of a profiled pass.
struct StepTime {
    std::string layer;
    Stage stage = Stage::forward;
    std::string operation;  ///< "convolution"
    std::string kernel;
    double ms = 0;
    std::int64_t flops = 0;
    std::int64_t bytes = 0;  ///< of its inputs and outputs, each once
    bool operator==(const StepTime&) const = default;
};

/// One network's part of a pass that has several.
struct PhaseTime {
    std::string name;
    double medianMs = 0;  ///< of all its repeats together
    std::int64_t repeats = 1;
    std::int64_t timedRepeats = 1;  ///< if fewer, the time is extrapolated from these
    bool operator==(const PhaseTime&) const = default;
};

// The phases that metrics are taken from.
inline constexpr std::string_view stepsPhase = "steps";
inline constexpr std::string_view encoderPhase = "encoder";
inline constexpr std::string_view tokensPhase = "tokens";

/// The unit of a transcription's throughput, which is how many times faster than real time it is.
inline constexpr std::string_view audioUnit = "audio seconds/s";

struct TransferTime {
    std::int64_t bytes = 0;
    double medianMs = 0;
    bool operator==(const TransferTime&) const = default;
};

/// The speed of a team's first members, while the others rest.
struct ScalingPoint {
    std::int64_t devices = 0;
    double throughput = 0;
    std::optional<double> efficiency;  ///< as a share of the sum of their speeds alone
    bool operator==(const ScalingPoint&) const = default;
};

/// With nccl-tests' two bandwidths.
struct AllReduceTime {
    std::int64_t bytes = 0;
    double medianMs = 0;
    double algorithmGbPerS = 0;
    double busGbPerS = 0;
    bool operator==(const AllReduceTime&) const = default;
};

struct PairTime {
    std::string from;
    std::string to;
    std::int64_t bytes = 0;
    double gbPerS = 0;
    double latencyUs = 0;
    bool operator==(const PairTime&) const = default;
};

/// Messages of one size from the first host to another, with the columns of ib_write_bw.
struct StreamTime {
    std::string to;
    std::int64_t bytes = 0;
    std::int64_t messages = 0;
    double peakGbitPerS = 0;
    double averageGbitPerS = 0;
    double messagesPerS = 0;
    bool operator==(const StreamTime&) const = default;
};

/// Whether a test's memory plan fits a device.
struct Fit {
    bool fits = true;
    std::int64_t neededBytes = 0;
    std::int64_t availableBytes = 0;
    std::optional<std::int64_t> fittingBatch;  ///< the largest that would fit, if this one does not and any does
    std::optional<std::string> reason;         ///< all this as a sentence, if it does not fit
    std::optional<Sizes> fittingSize;  ///< for a model that makes pictures, the largest that would fit with this batch
    std::optional<std::int64_t> tokenBytes;  ///< what a language model reads and writes to generate one token
    bool operator==(const Fit&) const = default;
};

/// What timing gave. A test that did not end as ok has none of it.
struct Measurement {
    std::optional<double> medianMs;
    std::optional<double> meanMs;
    std::optional<double> deviationMs;      ///< of the whole population of samples
    std::optional<double> firstPassMs;      ///< which AI Benchmark's method leaves out of the samples
    std::optional<double> throughput;       ///< from the median time; by the other benchmarks' methods, from the mean
    std::optional<double> throughputError;  ///< this and the jitter as tf_cnn_benchmarks defines them
    std::optional<double> jitter;
    std::optional<double> uncertainty;  ///< the standard error of that time, as a fraction of it
    bool noisy = false;
    std::optional<StopReason> stopReason;
    std::vector<double> samplesMs;        ///< wall time of every timed pass, or see sampleStride
    std::vector<double> deviceSamplesMs;  ///< the same passes by the device's own clock; empty if it has none
    std::int64_t sampleStride = 1;  ///< of very many passes, those lists and the loss keep the first and each so-manyth
    std::optional<double> timedS;   ///< how long the device was under load for the timed passes; no pause counts

    std::optional<double> burstThroughput;      ///< over the first quarter of the timed passes, if there were enough
    std::optional<double> sustainedThroughput;  ///< likewise over the last quarter
    std::optional<double> joulesPerItem;

    /// The values of metrics that follow from no other field, by the metrics' names. See analysis/metrics.h.
    std::map<std::string, double, std::less<>> values;

    std::vector<PhaseTime> phases;
    std::vector<StepTime> profile;
    std::vector<TransferTime> transfers;  ///< by size; the times above are those of the largest

    // Of a team, and of each of its members.
    std::optional<double> waitMs;  ///< of a training pass, spent on the gradients' exchange and not on work
    std::optional<double> aloneThroughput;
    std::optional<double> efficiency;
    std::optional<std::string> slowest;
    std::vector<ScalingPoint> scaling;
    std::vector<AllReduceTime> allReduces;
    std::vector<PairTime> pairs;
    std::vector<StreamTime> streams;

    bool operator==(const Measurement&) const = default;
};

/// One test on one device. Unless the status is ok there is a reason, and the measurement is empty.
struct Result {
    std::string test;
    Work work;
    std::string device;
    std::int64_t repeat = 0;  ///< which round of --repeat, from 0

    Status status = Status::ok;
    std::optional<std::string> reason;

    std::string unit = "images/s";  ///< of the throughput
    Measurement measurement;
    std::vector<double> loss;
    std::optional<Telemetry> sensors;

    /// The other software that reported this result, which Tensordyno has therefore not verified.
    std::optional<std::string> measuredBy;

    // With Method::learning.
    std::vector<double> cpuLoss;             ///< the yardstick: the same steps on the CPU backend, in fp32
    std::optional<std::int64_t> failedStep;  ///< the first training step that went wrong, from 1
    std::optional<std::string> failedLayer;

    std::optional<std::int64_t> flops;  ///< of one pass: 2 x the direct count of MACs, backward pass included
    std::optional<std::int64_t> memoryBytes;
    std::optional<Fit> fit;  ///< when out of memory
    std::optional<double> prepareS;
    std::optional<double> checkS;      ///< the part of prepareS that the checked pass and its replay took
    std::optional<double> worstError;  ///< the largest relative error of any checked step
    std::optional<double> lossScale;
    std::string accumulator = "fp32";
    std::vector<KernelUse> kernelsUsed;
    std::vector<std::string> rejected;  ///< kernel candidates that gave wrong numbers or crashed, and why
    std::vector<std::string> notes;     ///< anything else that a reader of the number should know

    std::optional<std::int64_t> workspaceBytes;  ///< the most that one of its kernels takes

    // The device's ceilings, measured right after the timed passes. The second only with a profile.
    std::optional<double> peakFlopsPerS;
    std::optional<double> peakBytesPerS;

    std::optional<PcieLink> link;  ///< right after the timed passes, since an idle link slows down

    // Of a burn-in.
    std::optional<std::int64_t> checkedOutputs;
    std::optional<EccErrors> newEccErrors;

    // Of a team, and of each of its members.
    std::vector<Result> members;
    std::optional<std::string> transport;  ///< "NCCL 2.28.9", "Open MPI 4.1.4 over TCP"
    std::vector<std::string> adapters;     ///< those that were seen to carry its data

    bool operator==(const Result&) const = default;
};

/// A result that names its test and device, and has measured nothing yet.
inline Result blankResult(const Test& test, const std::string& device) {
    return {.test = test.id, .work = workOf(test), .device = device};
}

}  // namespace tensordyno
