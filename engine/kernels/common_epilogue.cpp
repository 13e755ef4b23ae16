// The epilogue of a contraction: quads.kernel and its arguments.
#include <cmath>

#include "engine/compile/simple_epilogue.h"
#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

/// A simple epilogue, or else the main operator times one number, as a weight gradient is under a loss scale.
struct CommonEpilogue : SimpleEpilogue {
    std::optional<std::size_t> scale;
};

std::optional<std::size_t> matchScale(const Step& step) {
    const std::vector<Term>& terms = step.epilogue.terms;
    const Term& top = terms[step.epilogue.results[0]];
    if (step.epilogue.results.size() != 1 || top.op != Op::multiply) return std::nullopt;
    const Term& factor = terms[top.arguments[1]];
    if (terms[top.arguments[0]].kind != Term::Kind::mainOp || factor.kind != Term::Kind::input) return std::nullopt;
    return elementsOf(step.inputs[factor.index].layout.shape) == 1 ? std::optional(factor.index) : std::nullopt;
}

std::optional<CommonEpilogue> matchCommonEpilogue(const Step& step) {
    if (step.touchesLevels()) return std::nullopt;
    const std::optional<SimpleEpilogue> simple = matchSimpleEpilogue(step);
    const CommonEpilogue epilogue{simple.value_or(SimpleEpilogue()), matchScale(step)};
    const DataType type = step.inputs[0].layout.type;
    const auto has = [&](std::optional<std::size_t> slot, DataType wanted) {
        return !slot || step.inputs[*slot].layout.type == wanted;
    };
    const bool hasItsTypes = has(epilogue.scale, DataType::float32) && has(epilogue.bias, DataType::float32) &&
                             has(epilogue.addend, type) &&
                             (has(epilogue.gate, type) || has(epilogue.gate, DataType::mask));
    // In the other directions a product's columns may span several of the output's rows.
    const bool findsBias = !epilogue.bias || step.mainOp == Op::conv;
    return (simple || epilogue.scale) && hasItsTypes && findsBias ? std::optional(epilogue) : std::nullopt;
}

void addCommonEpilogue(KernelBuilder& kernel, const CommonEpilogue& epilogue, const Layout& output,
                       std::uint64_t destination) {
    const Site& site = kernel.site();
    const DataType type = site.step.multipliesLevels() ? DataType::float32 : site.step.inputs[0].layout.type;
    const auto addFlag = [&](const std::string& name, bool value) { kernel.addNumber(name, value ? 1 : 0); };
    const auto addOperand = [&](const std::string& flag, const std::string& name, DataType own,
                                std::optional<std::size_t> slot) {
        addFlag(flag, slot.has_value());
        // A software driver may load what no lane asks for, so no address is left null.
        kernel.addTensor(name, own, slot ? site.addresses.inputs[*slot] : destination);
    };
    addOperand("hasScale", "scale", DataType::float32, epilogue.scale);
    addOperand("hasBias", "bias", DataType::float32, epilogue.bias);
    addOperand("hasAddend", "addend", type, epilogue.addend);
    const bool isMasked = epilogue.gate && site.step.inputs[*epilogue.gate].layout.type == DataType::mask;
    addOperand("hasGate", "gate", type, isMasked ? std::nullopt : epilogue.gate);
    addOperand("hasGateMask", "gateMask", DataType::mask, isMasked ? epilogue.gate : std::nullopt);
    const Attributes bounds = epilogue.bounds.value_or(Attributes());
    const bool clamps = epilogue.bounds && !epilogue.gate;
    addFlag("hasLow", clamps && std::isfinite(bounds.low));
    addFlag("hasHigh", clamps && std::isfinite(bounds.high));
    kernel.addReal("low", bounds.low);
    kernel.addReal("high", bounds.high);
    addFlag("hasPadding", output.pitch > output.channels());
    kernel.addDivisor("quads", site.quads());
    kernel.addNumber("channels", output.channels());
    addFlag("isWide", output.type == DataType::float32);
    kernel.addTensor("wide", DataType::float32, destination);
    kernel.addTensor("narrow", type, destination);
}

}  // namespace

void addQuads(KernelBuilder& kernel, Index quads, Index parts) {
    const Site& site = kernel.site();
    const std::optional<CommonEpilogue> epilogue = parts > 1 ? CommonEpilogue() : matchCommonEpilogue(site.step);
    kernel.define("QUADS", quads);
    kernel.setFlag("COMMON_EPILOGUE", epilogue.has_value());
    if (epilogue) {
        Layout output = site.step.outputs[0].layout;
        if (parts > 1) output.type = DataType::float32;
        addCommonEpilogue(kernel, *epilogue, output, parts > 1 ? site.addresses.workspace : site.addresses.outputs[0]);
        kernel.addNumber("placesPerPart", parts > 1 ? site.places() : 0);
    } else {
        addFinish(kernel);
    }
    kernel.include("quads.kernel");
}

}  // namespace tensordyno::kernels
