#include "engine/system/host.h"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <set>

#include "engine/core/text.h"
#include "engine/system/files.h"

namespace tensordyno {
namespace {

namespace fs = std::filesystem;
using Obstacle = std::optional<Problem>;

constexpr auto joinGroups =
    "Join the groups 'render' and 'video' (sudo usermod -aG render,video $USER), then log in again. Give a container "
    "those groups with --group-add.";

bool isPresent(const fs::path& file) {
    std::error_code ignored;
    return fs::exists(file, ignored);
}

/// Only opening tells: a container can forbid a device whose permissions allow it.
bool opens(const fs::path& file) { return std::fstream(file, std::ios::in | std::ios::out).is_open(); }

std::uint32_t hexNumberIn(const fs::path& file) {
    std::uint32_t number = 0;
    std::ifstream(file) >> std::hex >> number;
    return number;
}

/// Leaves out servers' management chips and virtual machines' displays, which are by other makers.
std::vector<PciCard> cardsOnBus(const fs::path& root) {
    constexpr std::uint32_t displayClass = 0x03;
    constexpr std::uint32_t acceleratorClass = 0x12;  // as AMD's Instinct MI300 calls itself
    std::vector<PciCard> cards;
    for (const fs::path& device : entriesOf(root / "sys/bus/pci/devices")) {
        const Maker maker = makerOfPciVendor(hexNumberIn(device / "vendor"));
        const std::uint32_t baseClass = hexNumberIn(device / "class") >> 16U;
        const bool computes = baseClass == displayClass || (baseClass == acceleratorClass && maker == Maker::amd);
        const bool isVirtualFunction = isPresent(device / "physfn");
        if (maker == Maker::other || !computes || isVirtualFunction) continue;
        std::error_code ignored;
        cards.push_back({.pciAddress = utf8FromPath(device.filename()),
                         .maker = maker,
                         .kernelDriver = utf8FromPath(fs::read_symlink(device / "driver", ignored).filename())});
    }
    return cards;
}

bool isContainer(const fs::path& root) {
    constexpr std::array marks{".dockerenv", "run/.containerenv", ".singularity.d", "run/systemd/container",
                               "run/secrets/kubernetes.io"};
    return std::ranges::any_of(marks, [&](const char* mark) { return isPresent(root / mark); });
}

bool isWsl(const fs::path& root) {
    std::string release;
    std::ifstream(root / "proc/sys/kernel/osrelease") >> release;
    return release.find("microsoft") != std::string::npos || release.find("Microsoft") != std::string::npos;
}

/// Finds the first thing that stands between an API and the cards of one maker, from the kernel upwards.
class Examination {
public:
    Examination(fs::path root, const Inventory& survey, Maker maker)
        : root_(std::move(root)), maker_(maker), inContainer_(survey.inContainer) {
        for (const PciCard& card : survey.cards) {
            if (card.maker == maker) kernelDrivers_.insert(card.kernelDriver);
        }
    }

    [[nodiscard]] Obstacle obstacleTo(const std::string& api) const {
        if (kernelDrivers_.empty()) return std::nullopt;
        if (api == "cuda") return toNvidiaDriver();
        if (api == "hip") return toKfd();
        return maker_ == Maker::nvidia ? toNvidiaVulkan() : toRenderNodes();
    }

private:
    [[nodiscard]] Problem wrongKernelDriver(const std::string& wanted, const std::string& remedy) const {
        const std::string& found = *kernelDrivers_.rbegin();
        const std::string maker = makerTitle(maker_);
        if (found == "vfio-pci") {
            return {.cause = fmt::format("the {} GPU is reserved for a virtual machine, by vfio-pci", maker),
                    .remedy = fmt::format("Run Tensordyno in that machine, or give the card back to {}.", wanted),
                    .kind = ProblemKind::noDriver};
        }
        return {.cause = found.empty() ? fmt::format("no kernel module has taken the {} GPU", maker)
                                       : fmt::format("the {} GPU is run by the kernel module {}, not by {}", maker,
                                                     found, wanted),
                .remedy = (inContainer_ ? "On the container's host: " : "") + remedy,
                .kind = ProblemKind::noDriver};
    }

    [[nodiscard]] Obstacle toNvidiaDriver() const {
        if (!kernelDrivers_.contains("nvidia")) {
            return wrongKernelDriver("nvidia",
                                     "Install NVIDIA's driver and restart. If it is installed, check that its module "
                                     "was built for this kernel and, under Secure Boot, signed.");
        }
        const fs::path control = root_ / "dev/nvidiactl";
        if (isPresent(control) && !opens(control)) return denied("/dev/nvidiactl");
        // Outside a container the driver makes the file when it is first used.
        if (isPresent(control) || !inContainer_) return std::nullopt;
        return notGiven("/dev/nvidia*", "--gpus all, which needs the NVIDIA Container Toolkit on its host");
    }

    [[nodiscard]] Obstacle toNvidiaVulkan() const {
        if (Obstacle obstacle = toNvidiaDriver()) return obstacle;
        for (const char* folder : {"etc/vulkan/icd.d", "usr/share/vulkan/icd.d"}) {
            for (const fs::path& manifest : entriesOf(root_ / folder)) {
                if (utf8FromPath(manifest.filename()).starts_with("nvidia_icd")) return std::nullopt;
            }
        }
        return Problem{.cause = "NVIDIA's driver is here without its Vulkan part, nvidia_icd.json",
                       .remedy = inContainer_ ? "Start the container with the graphics capability: "
                                                "-e NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics."
                                              : "Install the driver's graphics libraries: libnvidia-gl on Ubuntu, "
                                                "nvidia-vulkan-icd on Debian.",
                       .kind = ProblemKind::noDriver};
    }

    [[nodiscard]] Obstacle toKfd() const {
        if (!kernelDrivers_.contains("amdgpu")) return toRenderNodes();
        const fs::path kfd = root_ / "dev/kfd";
        if (isPresent(kfd)) return opens(kfd) ? toRenderNodes() : denied("/dev/kfd");
        if (inContainer_) return notGiven("/dev/kfd", "--device /dev/kfd --device /dev/dri");
        return Problem{.cause = "amdgpu is loaded, but has made no /dev/kfd",
                       .remedy =
                           "Use a kernel built with CONFIG_HSA_AMD, or AMD's amdgpu-dkms. 'sudo dmesg | grep kfd' "
                           "tells if it refused the card.",
                       .kind = ProblemKind::noDriver};
    }

    [[nodiscard]] Obstacle toRenderNodes() const {
        const bool amd = maker_ == Maker::amd;
        if (amd ? !kernelDrivers_.contains("amdgpu")
                : !kernelDrivers_.contains("i915") && !kernelDrivers_.contains("xe")) {
            return wrongKernelDriver(
                amd ? "amdgpu" : "i915 or xe",
                "Install a newer kernel and its firmware package, and start it without 'nomodeset'.");
        }
        std::vector<fs::path> nodes = entriesOf(root_ / "dev/dri");
        std::erase_if(nodes,
                      [](const fs::path& node) { return !utf8FromPath(node.filename()).starts_with("renderD"); });
        if (nodes.empty()) return inContainer_ ? Obstacle(notGiven("/dev/dri", "--device /dev/dri")) : std::nullopt;
        return std::ranges::any_of(nodes, opens) ? std::nullopt : Obstacle(denied("/dev/dri/renderD*"));
    }

    static Problem denied(std::string_view file) {
        return {.cause = fmt::format("this user may not open {}", file),
                .remedy = joinGroups,
                .kind = ProblemKind::noAccess};
    }

    static Problem notGiven(std::string_view file, std::string_view option) {
        return {.cause = fmt::format("this container was not given {}", file),
                .remedy = fmt::format("Start it with {}.", option),
                .kind = ProblemKind::noAccess};
    }

    fs::path root_;
    Maker maker_;
    bool inContainer_;
    std::set<std::string> kernelDrivers_;
};

std::vector<Maker> makersOutOfReach(const std::string& api, const Inventory& survey) {
    if (api == "cuda" && survey.devices.empty()) return {Maker::nvidia};
    if (api == "hip" && survey.devices.empty()) return {Maker::amd};
    if (api != "vulkan") return {};
    std::vector makers{Maker::nvidia, Maker::amd, Maker::intel};
    for (const DeviceInfo& device : survey.devices) {
        if (isGpu(device)) std::erase(makers, device.maker);
    }
    return makers;
}

void dropGuesses(const std::string& api, Inventory& survey) {
    std::erase_if(survey.problems, [&](const Problem& problem) {
        // ROCm is no part of the kernel's driver, so its absence is a second fault.
        return problem.kind == ProblemKind::noDevice || (problem.kind == ProblemKind::noDriver && api != "hip");
    });
}

/// WSL2 shows neither the cards nor their makers.
void addWslFindings(const fs::path& root, const std::string& api, Inventory& survey) {
    if (std::ranges::any_of(survey.devices, isGpu)) return;
    if (!isPresent(root / "dev/dxg")) {
        survey.problems.push_back({.cause = "WSL has no /dev/dxg here, and so no GPU",
                                   .remedy = survey.inContainer
                                                 ? "Start the container with --gpus all, or with --device /dev/dxg."
                                                 : "In Windows, install the newest graphics driver and run 'wsl "
                                                   "--update'. The distribution must use WSL 2.",
                                   .kind = ProblemKind::noAccess});
    } else if (api == "vulkan") {
        dropGuesses(api, survey);
        survey.problems.push_back(
            {.api = api,
             .cause = "under WSL2 it reaches a GPU only through Mesa's Dozen driver, which is not here",
             .remedy = "Use CUDA or HIP, or run Tensordyno on Windows itself."});
    }
}

}  // namespace

void addHostFindings(const fs::path& root, const std::string& api, Inventory& survey) {
    survey.cards = cardsOnBus(root);
    survey.inContainer = isContainer(root);
    if (isWsl(root)) {
        addWslFindings(root, api, survey);
        return;
    }
    std::vector<Problem> findings;
    for (const Maker maker : makersOutOfReach(api, survey)) {
        if (Obstacle obstacle = Examination(root, survey, maker).obstacleTo(api))
            findings.emplace_back(*obstacle).api = api;
    }
    if (!findings.empty()) dropGuesses(api, survey);
    survey.problems.insert(survey.problems.begin(), findings.begin(), findings.end());
}

}  // namespace tensordyno
