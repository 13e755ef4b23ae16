// A run: some tests on some devices, started once and kept in the history.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "engine/core/protocol.h"

namespace tensordyno {

/// A run is `stopped` by its user, and `interrupted` when its program ended without a chance to say so.
enum class RunState : std::uint8_t { running, finished, stopped, interrupted };

Vocabulary vocabularyOf(RunState /*unused*/);

/// The GPUs that an acceptance run counts, each once, however many routes lead to it.
struct DeviceCount {
    std::int64_t found = 0;
    std::optional<std::int64_t> expected;
    std::vector<std::string> unreached;  ///< what was said of GPUs that are on the bus, but cannot be used
    bool operator==(const DeviceCount&) const = default;
};

struct RunRequest {
    std::string suite;      ///< empty if the tests were picked one by one
    std::vector<Job> jobs;  ///< one per device, then the team's, then each device's burn-in
    std::int64_t repeats = 1;
    std::optional<DeviceCount> deviceCount;
    std::string list;  ///< the title of the user's list that the tests come from
    bool operator==(const RunRequest&) const = default;
};

enum class ScoreFormula : std::uint8_t { aiBenchmark, computeRate };

Vocabulary vocabularyOf(ScoreFormula /*unused*/);

struct ScoredTest {
    Test test;
    std::optional<double> referenceMs;
    bool operator==(const ScoredTest&) const = default;
};

/// What a suite's score is made of. A run keeps a copy, so that its score outlives changes to the suite.
struct Scoring {
    std::string suite;
    std::int64_t version = 1;
    ScoreFormula formula = ScoreFormula::computeRate;
    std::vector<ScoredTest> tests;
    bool operator==(const Scoring&) const = default;
};

/// Where a run comes from that Tensordyno did not measure.
struct Origin {
    std::string software;    ///< "AI Benchmark 0.1.2 on TensorFlow 1.15.3"
    std::string source;      ///< a file's name, or the address of a publication
    bool published = false;  ///< it ships with the program as a reference, and is in no history
    bool operator==(const Origin&) const = default;
};

struct ModelFit {
    std::string title;
    Test test;
    Fit fit;
    bool operator==(const ModelFit&) const = default;
};

/// What a checkup finds out about a device before its first test.
struct DeviceFacts {
    std::string device;
    Inspection inspection;
    std::vector<ModelFit> fits;
    bool operator==(const DeviceFacts&) const = default;
};

/// Everything that is needed to read a run's results on another machine, years later.
struct RunInfo {
    std::string id;
    std::string started;  ///< ISO 8601, UTC
    std::string label;
    std::string engine;
    RunState state = RunState::running;
    SystemInfo system;
    std::vector<DeviceInfo> devices;  ///< those that the request uses
    std::vector<ModelInfo> models;    ///< likewise
    RunRequest request;
    std::vector<Scoring> scoring;  ///< of each scored suite that a test comes from
    std::string notes;             ///< the user's
    std::optional<Origin> origin;
    std::vector<Host> hosts;  ///< of a run across MPI
    std::string engineBuild;
    bool imported = false;  ///< it came from a file, so this history cannot vouch for it
    std::vector<DeviceFacts> facts;
    bool operator==(const RunInfo&) const = default;
};

/// A result of some other run.
struct RelatedResult {
    DeviceInfo device;
    std::string started;
    Result result;
    bool imported = false;
    bool published = false;
    bool operator==(const RelatedResult&) const = default;
};

/// How the user looks at some runs. Contenders and rows are named by their keys.
struct ComparisonChoices {
    std::string name;  ///< under which it is saved
    std::vector<std::string> runs;
    std::string chart;
    std::string across;  ///< as --across spells it; empty: as little as is needed
    bool mergesRuns = false;
    std::string baseline;
    std::string highlight;
    std::vector<std::string> hiddenRows;
    std::string title;
    std::string logo;  ///< a PNG, in base 64
    bool operator==(const ComparisonChoices&) const = default;
};

struct RunRecord {
    RunInfo info;
    std::vector<Result> results;  ///< in the order of scheduleOf; fewer if the run has not reached its end

    /// What a checkup is set beside, newest first. The history finds these each time, and they are never stored.
    std::vector<RelatedResult> related;
    std::vector<ComparisonChoices> comparisons;  ///< the saved ones that it is a part of
    bool operator==(const RunRecord&) const = default;
};

struct ScheduledTest {
    std::string device;
    Test test;
    std::int64_t repeat = 0;
};

/// A run has at most so many tests, and the command line starts more than the second only when told to.
inline constexpr std::int64_t mostTestsInARun = 1'000'000;
inline constexpr std::int64_t mostTestsUnasked = 10'000;

/// Over all devices and rounds.
std::int64_t countTests(const RunRequest& request);

/// The order of work: round by round, and in each round device by device.
std::vector<ScheduledTest> scheduleOf(const RunRequest& request);

/// Burn-ins load their devices at once. Their results keep the order of the schedule all the same.
bool isBurnIn(const Job& job);

/// The device with this id, or one that has nothing but that name.
DeviceInfo deviceOf(const RunInfo& run, const std::string& id);

/// Likewise for a model or a microbenchmark.
ModelInfo modelOf(const RunInfo& run, const std::string& name);

/// "images/s"
std::string unitOf(const RunInfo& run, const std::string& model, Precision precision);

/// A device that lacks a precision has not failed.
inline bool isFailure(Status status) { return status != Status::ok && status != Status::unsupported; }

/// A failure that the user did not ask for.
inline bool wentWrong(Status status) { return isFailure(status) && status != Status::cancelled; }

/// Whether there are results, and none is a model's.
bool isAllMicrobenchmarks(const RunRecord& run);

/// Whether a failed test may be made up. One that a verdict rests on may not, or trying again would hide a fault.
bool canBeMadeUp(const Result& result);

/// Begins the note that a test keeps when it is made up after a failure.
inline constexpr std::string_view earlierFailureLead = "An earlier attempt ended as ";
std::vector<std::string> earlierFailuresOf(const Result& result);

/// As it stands while it waits to be made up.
Result reopened(Result failure);

/// The places in its schedule of the tests that were skipped, cancelled or never reached.
std::vector<std::size_t> pendingTestsOf(const RunRecord& run);

/// Whether it has ended, and has such tests.
bool canResume(const RunRecord& run);

/// How many of its results a resumed run starts with: all but those at the end that were merely cancelled.
std::size_t resultsKeptOnResuming(const RunRecord& run);

}  // namespace tensordyno
