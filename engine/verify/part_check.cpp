#include "engine/verify/part_check.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensordyno {

std::vector<PartValues> splitIntoParts(const Step& step, const KnownValues& inputs,
                                       std::span<const HostTensor> outputs) {
    std::map<NodeId, const HostTensor*> written;
    for (std::size_t slot = 0; slot < outputs.size(); ++slot) written[step.outputs[slot].node] = &outputs[slot];
    std::vector<PartValues> parts;
    for (const Step* part : step.plainParts()) {
        PartValues values{*part};
        for (const Operand& input : part->inputs) {
            const HostTensor& value = written.contains(input.node) ? *written.at(input.node) : inputs.at(input.node);
            values.inputs.emplace(input.node, value.shared());
        }
        for (const Operand& output : part->outputs) values.outputs.push_back(written.at(output.node)->shared());
        parts.push_back(std::move(values));
    }
    return parts;
}

std::string inPart(const Step& step, const Step& part, const std::string& fault) {
    return step.describe() == part.describe() ? fault : fmt::format("{}, in its part for {}", fault, part.describe());
}

CheckOutcome checkParts(const Program& program, const Step& compound, const KnownValues& inputs, Inputs kind,
                        std::span<const HostTensor> outputs, std::span<const HostTensor> rival) {
    const auto check = [&](const PartValues& part, std::span<const HostTensor> other) {
        return StepChecker(program, part.step, part.inputs, kind).check(part.outputs, other);
    };
    const std::vector<PartValues> ours = splitIntoParts(compound, inputs, outputs);
    const std::vector<PartValues> theirs =
        rival.empty() ? std::vector<PartValues>() : splitIntoParts(compound, inputs, rival);
    CheckOutcome all;
    for (std::size_t index = 0; index < ours.size(); ++index) {
        CheckOutcome checked = check(ours[index], rival.empty() ? rival : theirs[index].outputs);
        if (checked.fault) checked.fault = inPart(compound, ours[index].step, *checked.fault);
        if (checked.fault || checked.doubt) return checked;
        all.error = std::max(all.error, checked.error);
        // The rival's earlier parts may have rounded otherwise, so only its own inputs can prove it wrong.
        if (checked.rivalIsWrong && check(theirs[index], ours[index].outputs).fault) all.rivalIsWrong = true;
    }
    return all;
}

}  // namespace tensordyno
