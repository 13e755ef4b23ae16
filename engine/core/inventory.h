// What a machine and this engine have to offer.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/test.h"

namespace tensordyno {

/// The colour that a history has given to a model of device. It is never stored with a run, nor tells devices apart.
struct PaletteSlot {
    std::optional<std::size_t> index;
    bool operator==(const PaletteSlot& /*other*/) const { return true; }
};

/// One way to reach a device: an API and its driver.
struct DeviceInfo {
    std::string id;   ///< "vulkan:0"
    std::string api;  ///< "cpu", "vulkan", "cuda", "hip"
    std::string name;
    DeviceKind kind = DeviceKind::cpu;
    std::string physical;      ///< equal for all the ways to one piece of hardware, of which the best is listed first
    std::string driver;        ///< name and version; empty for the CPU
    std::string library;       ///< the vendor's compiler and kernel libraries, with their versions
    std::string architecture;  ///< what kernels are compiled for, if the API says: "sm_90", "gfx1100"
    std::vector<std::string> overrides;  ///< "NAME=VALUE" for the environment's settings that change what it runs
    std::optional<std::string> pciAddress;
    std::optional<std::string> uuid;
    std::int64_t memoryBytes = 0;
    bool sharedMemory = false;  ///< its memory is the host's
    std::optional<std::int64_t> threads;
    bool matrixUnits = false;
    std::vector<Precision> precisions;
    Maker maker = Maker::other;
    bool layered = false;  ///< its driver translates to another API, and knows neither the card's address nor its UUID
    std::optional<std::string> onlyByName;     ///< why "all" leaves this GPU out
    std::optional<std::string> chosenBecause;  ///< why it is the default, where that needs saying
    std::string host;                          ///< only in a run across MPI
    std::vector<DeviceInfo> members;           ///< if this is no single device, but a team of these
    std::string nickname;                      ///< the user's name for it
    std::optional<double> price;
    PaletteSlot color;
    bool operator==(const DeviceInfo&) const = default;
};

inline bool isGpu(const DeviceInfo& device) {
    return device.kind == DeviceKind::discreteGpu || device.kind == DeviceKind::integratedGpu;
}

/// A precision is the least that a language model is held in, so the CPU's float32 serves for most.
bool runsLanguageModelsIn(const DeviceInfo& device, Precision precision);

constexpr Maker makerOfPciVendor(std::uint32_t vendor) {
    switch (vendor) {
        case 0x10de: return Maker::nvidia;
        case 0x1002: return Maker::amd;
        case 0x8086: return Maker::intel;
        default: return Maker::other;
    }
}

/// A GPU on the PCI bus, whether or not an API reaches it.
struct PciCard {
    std::string pciAddress;
    Maker maker = Maker::other;
    std::string kernelDriver;  ///< empty if none has taken it
    bool operator==(const PciCard&) const = default;
};

/// Why an API or a device cannot be used.
struct Problem {
    std::string api;  ///< empty if it concerns them all
    std::string cause;
    std::string remedy;
    ProblemKind kind = ProblemKind::other;
    std::optional<std::string> pciAddress;  ///< of the card, if it concerns only one
    bool operator==(const Problem&) const = default;
};

/// A driver or a library that an API was found with.
struct Component {
    std::string api;
    std::string name;  ///< "cuDNN"
    std::string version;
    std::string file;
    bool operator==(const Component&) const = default;
};

struct SystemInfo {
    std::string os;
    std::string cpu;
    std::int64_t threads = 0;
    std::int64_t memoryBytes = 0;
    bool operator==(const SystemInfo&) const = default;
};

/// A network interface, or a port of an RDMA card.
struct NetworkPort {
    std::string name;  ///< "eth0", "mlx5_0:1"
    bool rdma = false;
    bool up = false;
    std::optional<double> gbitPerS;
    bool operator==(const NetworkPort&) const = default;
};

/// One of the machines of a run across MPI.
struct Host {
    std::string name;
    std::string engine;
    SystemInfo system;
    std::vector<NetworkPort> adapters;
    std::string engineBuild;
    bool operator==(const Host&) const = default;
};

struct Inventory {
    SystemInfo system;
    std::vector<DeviceInfo> devices;
    std::vector<Problem> problems;
    std::vector<Component> components;
    std::vector<PciCard> cards;
    bool inContainer = false;  ///< then the bus also shows cards that are meant for others
    std::vector<Host> hosts;   ///< if it is a cluster's
    bool operator==(const Inventory&) const = default;
};

struct InputInfo {
    std::string name;
    std::string type;  ///< as NumPy spells it
    std::vector<std::int64_t> shape;
    std::vector<std::string> axes;  ///< of an ONNX file's: the name of each open one, or "?"; empty where it is fixed
    bool operator==(const InputInfo&) const = default;
};

struct ModelInfo {
    std::string name;   ///< "resnet-50"
    std::string title;  ///< "ResNet-50"
    std::string summary;
    Sizes size;
    std::int64_t smallestSide = 1;  ///< of the images that it takes
    std::int64_t defaultBatch = 1;
    std::int64_t largestSide = maxImageSide;
    std::string unit = "images/s";
    bool countsTokens = false;  ///< the unit counts a sequence's tokens, and not whole sequences
    bool trains = true;
    std::optional<ModelFile> file;
    bool hasFixedBatch = false;  ///< the default one; only in a file, as is a fixed size
    bool hasFixedSize = false;
    std::string weights;                ///< only of a language model: its file's mix of types, or its usual one
    std::string network;                ///< of a GGUF file: the name that all models of its shape share in comparisons
    std::optional<std::int64_t> steps;  ///< the usual number, if it takes one
    std::int64_t sideMultiple = 1;
    bool prefersHalves = false;  ///< unless told otherwise it runs in fp16, on the devices that have it
    Optimizer optimizer = Optimizer::sgd;
    std::vector<InputInfo> inputs;          ///< of an ONNX file, at its default batch and size
    std::optional<std::int64_t> newTokens;  ///< of each sequence in a pass, if it is an ONNX decoder with a cache

    /// Of a quantised file's products. Unless told otherwise it runs so, on the devices that can, and else in fp32.
    std::optional<Precision> statedPrecision;
    bool operator==(const ModelInfo&) const = default;
};

struct LayerInfo {
    std::string name;
    std::string kind;                 ///< "conv 3x3/2"
    std::vector<std::int64_t> shape;  ///< of its output, channels last
    std::int64_t parameters = 0;
    std::int64_t macs = 0;
    bool operator==(const LayerInfo&) const = default;
};

struct Description {
    std::string model;
    Mode mode = Mode::inference;
    Precision precision = Precision::fp32;
    std::int64_t batch = 0;
    Sizes size;
    std::int64_t parameters = 0;   ///< trainable
    std::int64_t macs = 0;         ///< forward, of the whole batch
    std::int64_t flops = 0;        ///< of one pass in this mode
    std::int64_t memoryBytes = 0;  ///< of all tensors, without kernels' workspace
    std::vector<LayerInfo> layers;
    LanguageWork language;
    std::optional<std::int64_t> weightBytes;  ///< of a language model's tensors, as a file holds them
    std::vector<InputInfo> inputs;
    std::optional<std::int64_t> calibrationBytes;  ///< what the pass in fp32 before one in 8 bits takes
    bool operator==(const Description&) const = default;
};

}  // namespace tensordyno
