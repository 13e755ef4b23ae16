// What Windows' graphics kernel knows of a GPU, whoever made it. It is what the Task Manager shows.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "engine/core/inventory.h"
#include "engine/core/telemetry.h"

namespace tensordyno::wddm {

// The layouts of d3dkmthk.h, which MinGW lacks.
using Handle = std::uint32_t;

struct AdapterInfo {
    Handle handle;
    std::uint32_t luidLow, luidHigh, sources, prefersMoveRegions;
};

struct Enumeration {
    std::uint32_t count;
    AdapterInfo* adapters;
};

enum class Topic : std::uint32_t { address = 6, deviceIds = 31, engine = 61, performance = 62 };

struct Query {
    Handle adapter;
    Topic topic;
    void* answer;
    std::uint32_t answerBytes;
};

struct Address {
    std::uint32_t bus, device, function;
};

struct DeviceIds {
    std::uint32_t physicalAdapter, vendor, device, subVendor, subSystem, revision, busType;
};

struct Engine {
    std::uint32_t ordinal, physicalAdapter;
    std::uint64_t hertz, usualMostHertz, overclockedMostHertz;
    std::uint32_t millivolts, usualMostMillivolts, overclockedMostMillivolts;
    std::uint64_t transitionLatency;
};

struct Performance {
    std::uint32_t physicalAdapter;
    std::uint64_t memoryHertz, usualMostMemoryHertz, overclockedMostMemoryHertz, memoryBytesMoved, pcieBytesMoved;
    std::uint32_t fanRpm, permilleOfPower, deciCelsius;
    std::uint8_t powerStateOverride;
};

struct MemoryQuery {
    void* process;
    Handle adapter;
    std::uint32_t segmentGroup;
    std::uint64_t budget, usage, reservation, reservable;
    std::uint32_t physicalAdapter;
};

/// Each returns 0 if it succeeds.
struct Calls {
    std::int32_t (*enumerate)(Enumeration*);
    std::int32_t (*query)(const Query*);
    std::int32_t (*queryMemory)(MemoryQuery*);
    std::int32_t (*close)(const Handle*);
};

class Adapter {
public:
    /// By the device's PCI address or, if it has none, as the only card of its maker.
    static std::optional<Adapter> find(const Calls& calls, const DeviceInfo& device);

    /// The same through this system's calls, so never on Linux.
    static std::optional<Adapter> find(const DeviceInfo& device);

    /// Without power, which Windows gives only as a share of a limit that it does not name.
    Reading read() const;

    std::optional<PciId> pciId() const;

    /// As performance counters spell it: "luid_0x00000000_0x0000D1B3".
    const std::string& counterName() const { return counterName_; }

    /// What this process may still allocate before Windows silently moves some of it to the host's memory.
    std::optional<std::int64_t> unusedBudget() const;

private:
    Adapter(const Calls& calls, const AdapterInfo& info);

    /// All zeros if there is no answer.
    template <class Answer>
    Answer ask(Topic topic) const;

    bool mayBe(const DeviceInfo& device) const;

    Calls calls_;
    std::shared_ptr<const Handle> handle_;
    std::string counterName_;
};

}  // namespace tensordyno::wddm
