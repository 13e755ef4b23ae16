#include "engine/backends/cuda_hip/device.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

#include "engine/backends/cuda_hip/collectives.h"
#include "engine/backends/cuda_hip/recorded_pass.h"
#include "engine/backends/cuda_hip/vendor_linear.h"
#include "engine/compile/compound.h"
#include "engine/compile/packed_weights.h"
#include "engine/kernels/compiled_kernels.h"
#include "engine/system/host.h"
#include "engine/system/platform.h"
#include "engine/system/wddm.h"

namespace tensordyno::cuda_hip {
namespace {

// The portable kernels count a tensor's quads in 31 bits, and a quad of halves has 8 bytes.
constexpr Index largestTensorBytes = Index{16} << 30;

// For kernels, which libraries load as they go, and for graphs.
constexpr Index reservedBytes = Index{768} << 20;

class CardDevice final : public Device {
public:
    CardDevice(const Api& api, const Equipped& equipped, const std::filesystem::path& cacheDirectory)
        : gpu_(api, equipped.card), modules_(gpu_, equipped.compiler, cacheDirectory) {
        for (const VendorLibrary& library : equipped.libraries) {
            try {
                vendors_.push_back({library.component.name, library.open(gpu_.stream(), gpu_.card().target)});
            } catch (const std::runtime_error& error) {
                notes_.push_back(fmt::format("{} {} did not start ({}), so this may be slower than the card can go.",
                                             library.component.name, library.component.version, error.what()));
            }
        }
        notes_.insert(notes_.end(), equipped.notes.begin(), equipped.notes.end());
    }
    CardDevice(const CardDevice&) = delete;
    CardDevice& operator=(const CardDevice&) = delete;

    ~CardDevice() override { gpu_.tryToMakeCurrent(); }  // for the libraries' clean-up

    const DeviceInfo& info() const override { return gpu_.card().info; }
    std::vector<std::string> notes(KernelSet kernels) const override {
        return kernels != KernelSet::portable ? notes_ : std::vector<std::string>();
    }

    DeviceLimits limits() const override {
        Index free = gpu_.freeBytes();
        if (const auto adapter = wddm::Adapter::find(info()))
            free = std::min(free, adapter->unusedBudget().value_or(free));
        const Index budget = free - std::min(reservedBytes, free / 8);
        return {info().sharedMemory ? sharedMemoryBudget(budget) : budget, largestTensorBytes,
                kernels::compileOptions(), hostMemoryBudget()};
    }

    std::string features() const override { return kernels::describeTarget(gpu_.card().target); }

    std::string sourceOf(const Step& step, const Candidate& candidate) const override {
        std::string text;
        for (const kernels::Source& source : kernels::sourcesOf(step, {&candidate, 1}, gpu_.card().target))
            text += modules_.textOf(source);
        return text;
    }

    std::vector<Candidate> candidates(const Step& step, KernelSet kernels) override {
        gpu_.makeCurrent();
        std::vector<Candidate> found =
            kernels == KernelSet::portable ? std::vector<Candidate>() : vendorCandidates(step);
        std::ranges::move(kernels::portableCandidates(step, gpu_.card().target), std::back_inserter(found));
        return found;
    }

    void anticipate(std::span<const Launch> launches) override {
        gpu_.makeCurrent();
        const auto addSources = [&](const Launch& launch, std::vector<kernels::Source>& sources) {
            for (Command& command : commandsOf(launch, kernels::nowhere(*launch.step))) {
                if (auto* dispatch = std::get_if<kernels::Dispatch>(&command))
                    sources.push_back(std::move(dispatch->source));
            }
        };
        kernels::compileAhead(launches, addSources, [&](const auto& sources) { modules_.compile(sources); });
    }

    void pack(const Step& /*step*/, const Candidate& /*candidate*/, const HostTensor& weights,
              const Region& packed) override {
        uploadPackedWeights(*this, weights, 1, packed);
    }

    std::unique_ptr<Buffer> allocate(Index bytes) override { return gpu_.allocate(bytes); }
    void upload(const Region& region, std::span<const std::byte> bytes) override { gpu_.upload(region, bytes); }
    void download(const Region& region, std::span<std::byte> bytes) override { gpu_.download(region, bytes); }
    std::unique_ptr<HostEnd> openHostEnd(Index bytes, HostMemory memory) override {
        return gpu_.openHostEnd(bytes, memory);
    }
    CollectivesLibrary collectivesLibrary() override { return findCollectives(gpu_); }
    std::optional<PeakLoop> peakLoop(Units units, Precision precision) const override {
        return kernels::peakLoopOf(gpu_.card().target, units, precision);
    }
    void poison(const Region& region) override { gpu_.fill(region, 0xff); }

    std::unique_ptr<Pass> record(std::span<const Launch> launches) override {
        gpu_.makeCurrent();
        std::vector<TimedCommand> commands;
        for (const Launch& launch : launches) {
            Follows follows = launch.afterBarrier ? Follows::everything : Follows::lastBarrier;
            for (Command& command : plan(launch)) {
                const auto* dispatch = std::get_if<kernels::Dispatch>(&command);
                const double seconds = launch.expectedSeconds * (dispatch != nullptr ? dispatch->shareOfTime : 1);
                commands.push_back({std::move(command), seconds, std::exchange(follows, Follows::lastCommand)});
            }
        }
        std::vector<const kernels::Source*> sources;
        for (const TimedCommand& timed : commands) {
            if (const auto* dispatch = std::get_if<kernels::Dispatch>(&timed.command))
                sources.push_back(&dispatch->source);
        }
        modules_.prepare(sources);
        return recordPass(gpu_, modules_, commands, describeRunning(launches));
    }

private:
    struct Vendor {
        std::string name;
        std::unique_ptr<VendorKernels> kernels;
    };

    std::vector<Candidate> vendorCandidates(const Step& step) {
        std::vector<Candidate> found;
        if (const Step* product = ProductParts(step).product) {
            for (Candidate& candidate : vendorCandidates(*product))
                found.push_back(kernels::withPartsApart(step, std::move(candidate), gpu_.card().target));
            return found;
        }
        if (step.touchesLevels() && !step.multipliesFloat8s()) return found;
        for (const Vendor& vendor : vendors_) {
            std::ranges::move(step.mainOp == Op::linear ? vendorLinearCandidates(*vendor.kernels, step)
                                                        : vendor.kernels->candidates(step),
                              std::back_inserter(found));
        }
        return found;
    }

    std::vector<Command> vendorCommands(const Step& step, const Candidate& candidate,
                                        const kernels::Addresses& addresses) {
        const kernels::Target& target = gpu_.card().target;
        VendorKernels& vendor = *std::ranges::find(vendors_, candidate.library, &Vendor::name)->kernels;
        if (step.mainOp == Op::linear) return planVendorLinear(vendor, step, candidate, addresses, target);
        if (step.parts.empty()) return vendor.plan(step, candidate, addresses);
        std::vector<Command> commands;
        for (const Step& part : step.parts) {
            if (part.kind() == OpKind::contraction) {
                std::ranges::move(vendor.plan(part, candidate, kernels::addressesOfPart(step, part, addresses)),
                                  std::back_inserter(commands));
            } else {
                std::ranges::move(kernels::planPart(step, part, target, addresses), std::back_inserter(commands));
            }
        }
        return commands;
    }

    std::vector<Command> commandsOf(const Launch& launch, const kernels::Addresses& addresses) {
        if (!launch.candidate.isOurs()) return vendorCommands(*launch.step, launch.candidate, addresses);
        const auto dispatches = kernels::planDispatches(*launch.step, launch.candidate, gpu_.card().target, addresses);
        return {dispatches.begin(), dispatches.end()};
    }

    std::vector<Command> plan(const Launch& launch) {
        std::vector<Command> commands = commandsOf(launch, kernels::addressesOf(launch, addressOf));
        if (!launch.candidate.isOurs() && rehearsed_.insert(launch.step->signature() + launch.candidate.name).second)
            rehearse(launch, commands);
        return commands;
    }

    /// Lets a library set itself up outside a capture. That harms nothing: it writes only what the step will write.
    void rehearse(const Launch& launch, const std::vector<Command>& commands) const {
        for (const Command& command : commands) {
            if (const auto* call = std::get_if<LibraryCall>(&command)) (*call)();
        }
        gpu_.wait(describeRunning({&launch, 1}));
        // Or the checks could not tell whether the graph wrote anything.
        for (const Region& output : launch.outputs) gpu_.fill(output, 0xff);
        if (launch.workspace.bytes > 0) gpu_.fill(launch.workspace, 0xff);
    }

    Gpu gpu_;
    Modules modules_;
    std::vector<Vendor> vendors_;
    std::set<std::string> rehearsed_;
    std::vector<std::string> notes_;
};

}  // namespace

std::unique_ptr<Device> openCard(const Api& api, const Equipped& equipped,
                                 const std::filesystem::path& cacheDirectory) {
    return std::make_unique<CardDevice>(api, equipped, cacheDirectory);
}

}  // namespace tensordyno::cuda_hip
