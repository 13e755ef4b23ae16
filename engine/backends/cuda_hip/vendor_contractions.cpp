#include "engine/backends/cuda_hip/vendor_contractions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>
#include <map>
#include <utility>

namespace tensordyno::cuda_hip {
namespace {

constexpr std::array forms{Form::fused, Form::plain, Form::widened};

// Libraries rank their algorithms well, and each one that is tried costs tuning time.
constexpr std::size_t mostOfBestForm = 3;
constexpr std::size_t mostOfOtherForms = 2;

// More than any device has. Libraries have been seen to ask for nearly 2^64 bytes.
constexpr std::size_t absurdBytes = std::size_t{1} << 40;

Layout withType(Layout layout, DataType type) {
    layout.type = type;
    return layout;
}

/// What we keep at the start of the workspace. The library gets the rest.
struct Staging {
    struct Copy {
        DataType type;
        Index offset;
    };

    std::map<std::size_t, Copy> copies;  ///< by slot: the inputs that the library needs in another type
    std::optional<Index> result;         ///< unless it goes to the first output
    Index bytes = 0;

    Staging(const Step& step, const MainOp& mainOp) {
        std::map<std::size_t, DataType> types{{0, mainOp.inputType}, {1, mainOp.inputType}};
        if (mainOp.epilogue.bias) types[*mainOp.epilogue.bias] = mainOp.resultType;
        for (const auto& [slot, type] : types) {
            if (step.inputs[slot].layout.type != type) copies[slot] = {type, reserve(step.inputs[slot].layout, type)};
        }
        if (step.outputs[0].layout.type != mainOp.resultType)
            result = reserve(step.outputs[0].layout, mainOp.resultType);
    }

    Index reserve(const Layout& layout, DataType type) {
        return std::exchange(bytes, bytes + roundUp(withType(layout, type).bytes(), regionAlignment));
    }
};

/// Our kernel also zeroes the padding, which a library leaves unwritten, or fills with sums that only should be 0.
bool needsEpilogue(const Step& step, const MainOp& mainOp) {
    const Layout& output = step.outputs[0].layout;
    const bool isBare =
        step.outputs.size() == 1 && step.epilogue.terms[step.epilogue.results[0]].kind == Term::Kind::mainOp;
    return mainOp.form != Form::fused &&
           (!isBare || output.pitch != output.channels() || output.type != mainOp.resultType);
}

kernels::Dispatch planCopy(const Layout& from, std::uint64_t source, DataType type, std::uint64_t destination,
                           const kernels::Target& target) {
    const Step copy = kernels::bareStep(withType(from, type));
    return kernels::planEpilogue(copy, target, {.outputs = {destination}}, source, from.type);
}

std::string describeForm(const MainOp& mainOp) {
    if (mainOp.form != Form::fused) return mainOp.form == Form::widened ? ", widened" : "";
    std::vector<std::string_view> parts;
    if (mainOp.epilogue.bias) parts.emplace_back("bias");
    if (mainOp.epilogue.addend) parts.emplace_back("residual");
    if (mainOp.epilogue.relu) parts.emplace_back("ReLU");
    return fmt::format(" + {}", fmt::join(parts, ", "));
}

void* pointerTo(std::uint64_t address) { return reinterpret_cast<void*>(address); }

}  // namespace

std::vector<Algorithm> VendorContractions::usableAlgorithms(const MainOp& mainOp) {
    try {
        std::vector<Algorithm> all = algorithms(mainOp);
        std::erase_if(all, [](const Algorithm& algorithm) { return algorithm.workspaceBytes >= absurdBytes; });
        return all;
    } catch (const TestFailure&) {
        return {};
    }
}

std::vector<Candidate> VendorContractions::candidates(const Step& step) {
    std::vector<Candidate> candidates;
    for (const Form form : forms) {
        const std::optional<MainOp> mainOp = mainOpOf(step, form);
        if (!mainOp) continue;
        std::vector<Algorithm> usable = usableAlgorithms(*mainOp);
        usable.resize(std::min(usable.size(), candidates.empty() ? mostOfBestForm : mostOfOtherForms));
        for (const Algorithm& algorithm : usable) {
            candidates.push_back(
                {.name = fmt::format("{} {}{}", library_, algorithm.name, describeForm(*mainOp)),
                 .library = library_,
                 .variant = algorithm.number * forms.size() + static_cast<std::size_t>(form),
                 .workspaceBytes = Staging(step, *mainOp).bytes + static_cast<Index>(algorithm.workspaceBytes)});
        }
    }
    return candidates;
}

std::vector<Command> VendorContractions::plan(const Step& step, const Candidate& candidate,
                                              const kernels::Addresses& addresses) {
    const MainOp mainOp = mainOpOf(step, static_cast<Form>(candidate.variant % forms.size())).value();
    const Staging staging(step, mainOp);
    std::vector<Command> commands;
    std::vector<std::uint64_t> inputs = addresses.inputs;
    for (const auto& [slot, copy] : staging.copies) {
        inputs[slot] = addresses.workspace + copy.offset;
        commands.emplace_back(
            planCopy(step.inputs[slot].layout, addresses.inputs[slot], copy.type, inputs[slot], target_));
    }
    const auto input = [&](std::optional<std::size_t> slot) { return slot ? pointerTo(inputs[*slot]) : nullptr; };
    const std::uint64_t result = staging.result ? addresses.workspace + *staging.result : addresses.outputs[0];
    const auto spareBytes = static_cast<std::size_t>(candidate.workspaceBytes - staging.bytes);
    const Pointers pointers{.first = input(0),
                            .second = input(1),
                            .bias = input(mainOp.epilogue.bias),
                            .addend = input(mainOp.epilogue.addend),
                            .result = pointerTo(result),
                            .workspace = spareBytes > 0 ? pointerTo(addresses.workspace + staging.bytes) : nullptr,
                            .workspaceBytes = spareBytes};
    commands.emplace_back(bind(mainOp, candidate.variant / forms.size(), pointers));
    if (needsEpilogue(step, mainOp))
        commands.emplace_back(planEpilogue(step, target_, addresses, result, mainOp.resultType));
    return commands;
}

void failCall(std::string_view library, std::string_view task, std::string_view status) {
    throw TestFailure(Status::unsupported,
                      fmt::format("{} could not {} ({}). Try the portable kernels.", library, task, status));
}

}  // namespace tensordyno::cuda_hip
