// The interface that every backend implements. Backends see steps and memory, and know no model.
#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>

#include "engine/compile/options.h"
#include "engine/compile/step.h"
#include "engine/core/inventory.h"

namespace tensordyno {

/// A test cannot go on. The message is its result's reason.
class TestFailure : public std::runtime_error {
public:
    TestFailure(Status failure, const std::string& reason) : std::runtime_error(reason), status(failure) {}
    Status status;
};

inline constexpr std::string_view portableLibrary = "portable";

/// Which input of a convolution holds the filters, and of a linear layer the weights.
inline constexpr std::size_t filterSlot = 1;

/// One way to run a step.
struct Candidate {
    std::string name;  ///< unique among the step's candidates
    std::string library{portableLibrary};
    std::size_t variant = 0;  ///< for the backend's own use
    Index workspaceBytes = 0;

    /// If not 0, the filters are constant, and the kernel reads them as Device::pack arranges them.
    Index packedBytes = 0;

    /// If not empty, it differs from the others of this family only in its tiles, and the first speaks for them all.
    std::string family;

    /// It computes on float32 copies of narrower operands.
    bool widens = false;

    bool isOurs() const { return library == portableLibrary; }
};

class Buffer {
public:
    virtual ~Buffer() = default;
};

struct Region {
    Buffer* buffer = nullptr;
    Index offset = 0;  ///< a multiple of regionAlignment, except for uploads and downloads
    Index bytes = 0;
};

inline constexpr Index regionAlignment = 256;

/// Desktops reset a GPU that is busy with one submission for two seconds. This leaves room for a bad estimate.
inline constexpr double secondsPerSubmission = 0.2;

struct Launch {
    const Step* step = nullptr;
    Candidate candidate;
    std::vector<Region> inputs;
    std::vector<Region> outputs;
    Region workspace;
    bool afterBarrier = true;    ///< otherwise it may overlap the launches since the last barrier
    double expectedSeconds = 0;  ///< a GPU cuts up what would take longer than secondsPerSubmission
};

/// For Device::anticipate.
inline void addLaunches(std::vector<Launch>& launches, const Step& step, std::span<const Candidate> candidates) {
    for (const Candidate& candidate : candidates) launches.push_back({.step = &step, .candidate = candidate});
}

/// What a failure says the device was doing.
inline std::string describeRunning(std::span<const Launch> launches) {
    if (launches.empty()) return "running nothing";
    const std::string first = launches.front().step->describe();
    return "running " +
           (launches.size() == 1 ? first : "the steps from " + first + " to " + launches.back().step->describe());
}

/// Recorded launches. The buffers they name must outlive it.
class Pass {
public:
    virtual ~Pass() = default;

    /// Returns when all is done, with the seconds by the device's own clock if it has one. Allocates nothing.
    virtual std::optional<double> run() = 0;
};

/// Memory of the host's, from which and to which transfers are timed.
class HostEnd {
public:
    virtual ~HostEnd() = default;
    virtual std::span<std::byte> bytes() = 0;

    /// Between the start of this memory and the region. Returns when all has arrived.
    virtual void transfer(Way way, const Region& region) = 0;
};

/// Carries data between the devices of a team. Its calls only queue their work, which is done in order, and beside
/// whatever passes the device runs. The regions must be left alone until `finish` returns.
class Collectives {
public:
    virtual ~Collectives() = default;

    /// Of float32 values, over all members. The two regions may be the same.
    virtual void sum(const Region& from, const Region& to) = 0;
    virtual void send(const Region& region, int peer) = 0;
    virtual void receive(const Region& region, int peer) = 0;
    virtual void finish() = 0;
};

struct RankInfo {
    int rank = 0;
    int members = 0;
    std::function<void(std::span<std::byte>)> takeFromFirst;  ///< gives every member the first one's bytes
};

/// A vendor's library that joins its cards.
struct CollectivesLibrary {
    std::string name;                                                   ///< with its version, if it can be used
    std::function<std::unique_ptr<Collectives>(const RankInfo&)> open;  ///< for all members at once; empty if it cannot
    std::string whyNot;
};

struct DeviceLimits {
    Index budgetBytes = 0;  ///< what can be allocated now without failing or spilling
    Index largestBufferBytes = 0;
    CompileOptions compiling;
    std::optional<Index> hostBytes;  ///< the host's budget, if it is not the same
};

/// Failures throw TestFailure. After one whose status is `crashed`, the process must end.
class Device {
public:
    virtual ~Device() = default;

    virtual const DeviceInfo& info() const = 0;
    virtual DeviceLimits limits() const = 0;

    /// What every result with these kernels should say about the device, such as a library that is missing.
    virtual std::vector<std::string> notes(KernelSet /*kernels*/) const { return {}; }

    // For a self-test's report: what kernels are chosen by, and the text of those that are compiled on this machine.
    virtual std::string features() const { return {}; }
    virtual std::string sourceOf(const Step& /*step*/, const Candidate& /*candidate*/) const { return {}; }

    /// At least one, and the likely best first. All keep the step's precision.
    virtual std::vector<Candidate> candidates(const Step& step, KernelSet kernels) = 0;

    /// A hint that these will be recorded, so that their kernels can be compiled side by side. They need no regions.
    virtual void anticipate(std::span<const Launch> /*launches*/) {}

    /// Fills the candidate's packedBytes of the region.
    virtual void pack(const Step& step, const Candidate& candidate, const HostTensor& filters,
                      const Region& packed) = 0;

    virtual std::unique_ptr<Buffer> allocate(Index bytes) = 0;
    virtual void upload(const Region& region, std::span<const std::byte> bytes) = 0;
    virtual void download(const Region& region, std::span<std::byte> bytes) = 0;

    /// Null if no bus lies between the host and the device.
    virtual std::unique_ptr<HostEnd> openHostEnd(Index /*bytes*/, HostMemory /*memory*/) { return nullptr; }

    /// The region itself, if the host can reach it; else empty.
    virtual std::span<std::byte> hostView(const Region& /*region*/) { return {}; }

    /// Has no name if its API has none.
    virtual CollectivesLibrary collectivesLibrary() { return {}; }

    /// Nothing if it has no such instruction. A utility kernel's launch needs no candidate.
    virtual std::optional<PeakLoop> peakLoop(Units /*units*/, Precision /*precision*/) const { return std::nullopt; }

    /// Sets every bit, which is a NaN in every type.
    virtual void poison(const Region& region) = 0;

    /// Compiles whatever kernels it has not seen before, in parallel.
    virtual std::unique_ptr<Pass> record(std::span<const Launch> launches) = 0;
};

/// The devices of one API.
class Backend {
public:
    virtual ~Backend() = default;

    /// Adds its devices, the problems that hide any, and the drivers and libraries that it found.
    virtual void survey(Inventory& inventory) = 0;

    /// Null if survey gives no such id. With an empty cache directory, nothing is cached.
    virtual std::unique_ptr<Device> open(const std::string& id, const std::filesystem::path& cacheDirectory) = 0;
};

/// Each backend is a module that exports a function of this type and name. The backend lives as long as the process.
using BackendEntry = Backend* (*)();
inline constexpr const char* backendEntryName = "tensordynoBackend";

}  // namespace tensordyno
