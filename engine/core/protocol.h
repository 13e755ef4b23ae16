// What passes between the worker and a runner, as JSON lines: one job on the runner's standard input, events on its
// standard output. The runner moves whatever drivers print to standard error. It ends when the job is done, or at once
// when its standard input closes, which is both how it is cancelled and how it follows a dead parent.
//
// A team has a runner for each member, numbered by its rank. Each first sends its Host, and then takes job after job of
// one test each. Their lines begin with the rank and a space. Under MPI, the first speaks and listens for them all.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "engine/core/inventory.h"
#include "engine/core/result.h"

namespace tensordyno {

inline constexpr std::int64_t defaultWorkspaceLimit = std::int64_t{1} << 30;

/// Each has a backend module of its name. Until a probe says otherwise, a GPU's earlier API counts as its better one.
inline constexpr std::array<std::string_view, 4> apiNames{"cuda", "hip", "vulkan", "cpu"};

/// The float64 evaluator, which only dumps.
inline constexpr std::string_view referenceDevice = "reference";

/// The network that decides between a GPU's APIs. It is in no catalog.
inline constexpr std::string_view probeModel = "probe";

/// The operator table, as a test. It is in no catalog, and its tuning budget is all the time that it takes.
inline constexpr std::string_view selfTestModel = "operators";

/// Begins each of a self-test's notes that holds a kernel's text.
inline constexpr std::string_view kernelSourceLead = "The source of ";

/// Keeps Vulkan from asking for cooperative matrices: on one maker's devices if it is one of those ids, and else on
/// all.
inline constexpr const char* noMatricesVariable = "TENSORDYNO_VULKAN_NO_MATRICES";
inline constexpr std::array<std::string_view, 3> gpuVendorIds{"1002", "8086", "10de"};

/// How a team's runners are started: "--member RANK SIZE NAME", where NAME is that of their shared memory; or as ranks
/// of MPI, with "--mpirun [ADAPTER]" by the worker's mpirun and with "--launched [ADAPTER]" by programs that are ranks.
inline constexpr const char* memberFlag = "--member";
inline constexpr const char* mpirunFlag = "--mpirun";
inline constexpr const char* launchedFlag = "--launched";

/// A member that has no pulse for so long is dead, frozen or cut off.
inline constexpr double pulseLimitS = 30;

/// Stands for a team wherever a device's id does.
inline constexpr std::string_view teamId = "together";

struct Member {
    std::string host;  ///< empty without MPI
    std::string device;
    bool operator==(const Member&) const = default;
};

struct TeamPlan {
    std::vector<Member> members;  ///< by rank
    Launcher launcher = Launcher::none;
    Transport transport = Transport::best;
    std::string adapter;  ///< empty: the libraries choose
    bool operator==(const TeamPlan&) const = default;
};

/// What each kind is answered with:
///   models    a Catalog, of the job's files if it has any; loads no driver
///   devices   an Inventory of the one API that `device` names; from a team, of all in that list
///   describe  a Description per test; loads no driver
///   fit       a Fit per test
///   inspect   an Inspection
///   run       per test, in order: Progress and Sample events, then one Result; at any time, a Reading
///   dump      Progress events, then one Result that has no times; takes one test
/// A job that cannot be done at all is answered with a Refusal.
struct Job {
    JobKind kind = JobKind::run;
    std::string device;
    std::vector<Test> tests;
    std::optional<std::int64_t> memoryLimit;
    std::int64_t workspaceLimit = defaultWorkspaceLimit;
    std::optional<double> tuningBudgetS;  ///< per test; absent: none, but on a software device
    std::string cacheDirectory;           ///< for compiled kernels and tuning; UTF-8, made if missing; empty: no cache
    std::string outputDirectory;          ///< for dump; UTF-8
    bool profiles = false;                ///< each step is also timed on its own
    std::optional<double> silenceLimitS;  ///< replaces the patience that runners ask for
    std::optional<TeamPlan> team;
    std::vector<ModelFile> modelFiles;
    bool operator==(const Job&) const = default;
};

inline constexpr double defaultPatienceS = 120;

struct Progress {
    Phase phase = Phase::planning;
    double fraction = 0;                  ///< of this phase
    double patienceS = defaultPatienceS;  ///< from now on, a runner that is silent for longer has hung

    /// The kernel that is being tried, if any. If the runner dies of it twice, the next runner leaves it out.
    std::string trial;
    bool operator==(const Progress&) const = default;
};

/// Timed passes, for live charts; at most twenty events a second. They are unverified until the Result says ok.
struct Sample {
    std::int64_t passes = 0;  ///< timed so far
    double throughput = 0;    ///< over the passes since the last Sample
    std::optional<double> loss;
    double fraction = 0;  ///< of the measuring phase, at least
    bool operator==(const Sample&) const = default;
};

struct Catalog {
    std::vector<ModelInfo> models;
    bool operator==(const Catalog&) const = default;
};

struct Refusal {
    std::string reason;
    bool operator==(const Refusal&) const = default;
};

/// A member of a team sends it several times a second, whatever its main thread is stuck in.
struct Pulse {
    Doing doing = Doing::working;
    bool operator==(const Pulse&) const = default;
};

using Event = std::variant<Progress, Sample, Result, Catalog, Inventory, Description, Fit, Refusal, Reading, Host,
                           Pulse, Inspection>;

// Lines have no line end. Bytes that are not UTF-8 are replaced. The parsers throw std::exception on anything else.
std::string toLine(const Job& job);
std::string toLine(const Event& event);
Job parseJob(std::string_view line);
Event parseEvent(std::string_view line);

}  // namespace tensordyno
