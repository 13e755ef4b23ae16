// Prints formulas as kernel text.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

std::string spellFloat(double value) {
    if (std::isinf(value)) return value > 0 ? "uintBitsToFloat(0x7f800000u)" : "uintBitsToFloat(0xff800000u)";
    return fmt::format("{:.9e}f", value);
}

std::string_view vectorOf(bool isInteger) { return isInteger ? "uvec4" : "vec4"; }

std::string spellLoad(bool isInteger, std::string_view tensor, std::string_view place) {
    return isInteger ? fmt::format("{}.at[{}]", tensor, place) : fmt::format("load({}, {})", tensor, place);
}

/// Whether a view moves only whole quads.
bool keepsQuadsWhole(const View& view, Index targetChannels, Index sourceChannels) {
    const ViewAxis& last = view.axes.back();
    Index sizes = targetChannels | sourceChannels | view.targetStart | view.sourceStart | last.extent;
    for (const ViewAxis& axis : std::span(view.axes).first(view.axes.size() - 1))
        sizes |= axis.targetStep | axis.sourceStep;
    return last.sourceStep == 1 && sizes % 4 == 0;
}

class Printer {
public:
    /// `quads` and `channels` are the expressions for the sizes of the formula's rows.
    Printer(KernelBuilder& kernel, const Formula& formula, std::string name, std::string quads, std::string channels)
        : kernel_(kernel),
          formula_(formula),
          name_(std::move(name)),
          quads_(std::move(quads)),
          channels_(std::move(channels)) {}

    /// Given row and quad, declares place, and t0, t1, ... for the terms.
    std::string statements() {
        std::string text = fmt::format("    uint place = row * {}.value + quad;\n", quads_);
        for (std::size_t index = 0; index < formula_.terms.size(); ++index) {
            text += fmt::format("    {} t{} = {};\n", vectorOf(formula_.terms[index].isInteger), index,
                                expression(formula_.terms[index], fmt::format("{}{}", name_, index)));
        }
        return text;
    }

private:
    /// The arguments that a term adds are named after `own`.
    std::string expression(const Term& term, const std::string& own) {
        if (term.kind == Term::Kind::mainOp) return fmt::format("mainValues.at[{}]", term.index);
        if (term.kind == Term::Kind::input) return load(term, own);
        if (term.kind == Term::Kind::view) return loadThroughView(term, own);
        if (term.op == Op::convert) {
            const std::size_t from = term.arguments[0];
            const char* conversion = term.isInteger                   ? "floatsToIntegers"
                                     : formula_.terms[from].isInteger ? "integersToFloats"
                                                                      : "";
            return fmt::format("{}(t{})", conversion, from);
        }
        return term.isInteger ? onIntegers(term, own) : onFloats(term, own);
    }

    std::string onIntegers(const Term& term, const std::string& own) {
        static const std::map<Op, std::string_view> functions{
            {Op::add, "addIntegers"},           {Op::subtract, "subtractIntegers"},
            {Op::multiply, "multiplyIntegers"}, {Op::floorDivide, "floorDivideIntegers"},
            {Op::greater, "isGreaterInteger"},  {Op::equal, "isEqualInteger"}};
        const Attributes& attributes = term.attributes;
        const auto number = [&](const std::string& name, double value) {
            return fmt::format("uvec4({})", kernel_.addNumber(name, toInt32(value)));
        };
        if (term.op == Op::literal) return number(own, attributes.number);
        const std::size_t a = term.arguments.front();
        const std::size_t b = term.arguments.back();
        if (term.op == Op::clampGradient)
            return fmt::format("integersWhereBetween(t{}, t{}, {}, {})", a, b, spellFloat(attributes.low),
                               spellFloat(attributes.high));
        if (term.op != Op::clamp) return fmt::format("{}(t{}, t{})", functions.at(term.op), a, b);
        const std::string low = number(own + "Low", attributes.low);
        return fmt::format("smallerInteger(largerInteger(t{}, {}), {})", a, low, number(own + "High", attributes.high));
    }

    std::string onFloats(const Term& term, const std::string& own) {
        const Attributes& attributes = term.attributes;
        if (term.op == Op::literal) return fmt::format("vec4({})", kernel_.addReal(own, attributes.number));
        std::string a = fmt::format("t{}", term.arguments.front());
        const std::string b = fmt::format("t{}", term.arguments.back());
        switch (term.op) {
            case Op::add: return a + " + " + b;
            case Op::subtract: return a + " - " + b;
            case Op::multiply: return a + " * " + b;
            case Op::divide: return a + " / " + b;
            case Op::exp: return "exp(" + a + ")";
            case Op::log: return "log(" + a + ")";
            case Op::floor: return "floor(" + a + ")";
            case Op::sqrt: return "sqrt(" + a + ")";
            case Op::rsqrt: return "inversesqrt(" + a + ")";
            case Op::tanh: return "hyperbolicTangent(" + a + ")";
            case Op::sigmoid: return "logistic(" + a + ")";
            case Op::sin: return "sine(" + a + ")";
            case Op::cos: return "cosine(" + a + ")";
            case Op::erf: return "errorFunction(" + a + ")";
            case Op::greater: return fmt::format("isGreater({}, {})", a, b);
            case Op::equal: return fmt::format("isEqual({}, {})", a, b);
            case Op::noise:
                return fmt::format("normalNoise(row * {} + 4u * quad, {}, {}.x)", channels_,
                                   kernel_.addNumber(own, attributes.stream), a);
            case Op::clamp:
                if (std::isfinite(attributes.low)) a = fmt::format("atLeast({}, {})", a, spellFloat(attributes.low));
                return std::isfinite(attributes.high) ? fmt::format("atMost({}, {})", a, spellFloat(attributes.high))
                                                      : a;
            case Op::clampGradient:
                return fmt::format("whereBetween({}, {}, {}, {})", a, b, spellFloat(attributes.low),
                                   spellFloat(attributes.high));
            case Op::dropoutMask:
                return fmt::format("dropoutMask(row * {} + 4u * quad, {}, {}.x, {})", channels_,
                                   kernel_.addNumber(own, attributes.stream), a, spellFloat(attributes.number));
            default: throw std::logic_error(fmt::format("{} cannot be part of a formula", nameOf(term.op)));
        }
    }

    std::string load(const Term& term, const std::string& own) {
        const std::size_t slot = term.index;
        const Layout& layout = kernel_.site().step.inputs[slot].layout;
        const std::string tensor = kernel_.addInput(fmt::format("input{}", slot), slot);
        if (layout.type == DataType::mask) return fmt::format("unpackMask(maskBits({}, place))", tensor);
        if (layout.shape == formula_.shape) return spellLoad(term.isInteger, tensor, "place");
        const Access access = accessOf(layout.shape, formula_.shape);
        std::string first = "0u";
        if (access.modulus > 1) {
            const std::string divisor = kernel_.addDivisor(own + "Divisor", access.divisor);
            const std::string modulus = kernel_.addDivisor(own + "Modulus", access.modulus);
            first = fmt::format("remainder(divide(row, {}), {}) * {}", divisor, modulus,
                                kernel_.addNumber(own + "Quads", layout.pitch / 4));
        }
        return access.perChannel
                   ? spellLoad(term.isInteger, tensor, first + " + quad")
                   : fmt::format("{}({}.x)", vectorOf(term.isInteger), spellLoad(term.isInteger, tensor, first));
    }

    /// The expression for where the source holds `target`. Both count `unit` elements.
    std::string locate(const View& view, const Layout& source, Index unit, const std::string& own) {
        const std::string skip = kernel_.addNumber(own + "TargetStart", view.targetStart / unit);
        std::string cursor = fmt::format("startCursor(target, {}, {})", skip,
                                         kernel_.addNumber(own + "SourceStart", view.sourceStart / unit));
        for (std::size_t index = 0; index < view.axes.size(); ++index) {
            const ViewAxis& axis = view.axes[index];
            const bool isLast = index + 1 == view.axes.size();
            const std::string name = fmt::format("{}Axis{}", own, index);
            const std::string extent = kernel_.addNumber(name + "Extent", axis.extent / (isLast ? unit : 1));
            const std::string sourceStep = kernel_.addNumber(name + "Source", axis.sourceStep / (isLast ? 1 : unit));
            cursor =
                fmt::format("followAxis({}, {}, {}, {})", cursor, extent,
                            kernel_.addDivisor(name + "Target", axis.targetStep / (isLast ? 1 : unit)), sourceStep);
        }
        const std::string width = kernel_.addDivisor(own + "Width", source.channels() / unit);
        return fmt::format("placeOfCursor({}, {}, {})", cursor, width,
                           kernel_.addNumber(own + "Gap", (source.pitch - source.channels()) / unit));
    }

    std::string loadThroughView(const Term& term, const std::string& own) {
        const Layout& source = kernel_.site().step.inputs[term.index].layout;
        const std::string tensor = kernel_.addInput(fmt::format("input{}", term.index), term.index);
        const bool isWhole = keepsQuadsWhole(term.attributes.view, channelsOf(formula_.shape), source.channels());
        if (!isWhole &&
            !std::in_range<std::int32_t>(std::max(source.rows() * source.pitch, elementsOf(formula_.shape)))) {
            throw TestFailure(Status::unsupported, "This layer rearranges more than 2^31 values. Try a smaller batch.");
        }
        kernel_.append(fmt::format(
            "FN {0} {1}Load(Args p, uint first) {{\n    {0} v = {0}({2});\n"
            "    UNROLL for (uint e = 0u; e < {3}u; ++e) {{\n        uint target = first + e;\n        uint at = {4};\n"
            "        if (at != NOWHERE) {5};\n    }}\n    return v;\n}}\n\n",
            vectorOf(term.isInteger), own, term.isInteger ? "0u" : "0.0f", isWhole ? 1 : 4,
            locate(term.attributes.view, source, isWhole ? 4 : 1, own),
            isWhole ? "v = " + spellLoad(term.isInteger, tensor, "at")
                    : fmt::format("v[e] = {}[at % 4u]", spellLoad(term.isInteger, tensor, "at / 4u"))));
        return isWhole ? fmt::format("{}Load(p, row * ({} / 4u) + quad)", own, channels_)
                       : fmt::format("{}Load(p, row * {} + 4u * quad)", own, channels_);
    }

    KernelBuilder& kernel_;
    const Formula& formula_;
    std::string name_;
    std::string quads_;
    std::string channels_;
};

std::string spellStore(KernelBuilder& kernel, std::size_t slot, bool isOnePerRow) {
    const Layout& layout = kernel.site().step.outputs[slot].layout;
    const auto storeAt = [&](const std::string& place) {
        return fmt::format("store{}({}, {}, results.at{});\n", bufferTypeOf(layout.type), kernel.addOutput(slot), place,
                           slot);
    };
    if (!isOnePerRow) return "    " + storeAt("place");
    const std::string quads = kernel.addNumber("quadsOfOne", layout.pitch / 4);
    return fmt::format("    if (remainder(place, p.quads) < {}) {}", quads,
                       storeAt(fmt::format("divide(place, p.quads) * {} + remainder(place, p.quads)", quads)));
}

}  // namespace

void addFinish(KernelBuilder& kernel) {
    const Step& step = kernel.site().step;
    const Layout& layout = step.outputs[0].layout;
    const std::string quads = kernel.addDivisor("quads", kernel.site().quads());
    const std::string channels = kernel.addNumber("channels", layout.channels());
    std::string text = Printer(kernel, step.epilogue, "epilogue", quads, channels).statements();
    std::string stores;
    std::string fields;
    // Memory bounds a map, so one kernel may as well serve rows with and without padding.
    const bool fillsPadding = layout.pitch > layout.channels() || !step.mainOp;
    text += "    Results results;\n";
    for (std::size_t slot = 0; slot < step.epilogue.results.size(); ++slot) {
        std::string value = fmt::format("t{}", step.epilogue.results[slot]);
        const bool isOnePerRow = step.outputs[slot].layout.shape != layout.shape;
        const bool isInteger = step.epilogue.terms[step.epilogue.results[slot]].isInteger;
        const std::string width = isOnePerRow ? "1u" : channels;
        if (fillsPadding || isOnePerRow)
            value = isInteger ? fmt::format("clearPadding({}, quad, {})", value, width)
                              : fmt::format("fillPadding({}, quad, {}, 0.0f)", value, width);
        fields += fmt::format(" {} at{};", vectorOf(isInteger), slot);
        text += fmt::format("    results.at{} = {};\n", slot, value);
        stores += spellStore(kernel, slot, isOnePerRow);
    }
    if (!step.mainOp && addMaskOf(kernel, step)) stores += "    keepMask(p, place, results.at0);\n";
    kernel.append(fmt::format("struct Results {{{} }};\n\n", fields));
    kernel.append(fmt::format(
        "FN Results evaluateAt(Args p, uint row, uint quad, MainValues mainValues) {{\n{}    return results;\n}}\n\n",
        text));
    kernel.append(fmt::format("FN void keep(Args p, uint place, Results results) {{\n{}}}\n\n", stores));
    kernel.include("finish.kernel");
}

void addFormula(KernelBuilder& kernel, const Formula& formula, const std::string& name, const std::string& type,
                Index pitch) {
    const std::string quads = kernel.addDivisor(name + "Quads", pitch / 4);
    const std::string channels = kernel.addNumber(name + "Channels", channelsOf(formula.shape));
    std::string text = Printer(kernel, formula, name, quads, channels).statements();
    text += fmt::format("    {} values;\n", type);
    for (std::size_t slot = 0; slot < formula.results.size(); ++slot)
        text += fmt::format("    values.at[{}] = t{};\n", slot, formula.results[slot]);
    kernel.append(
        fmt::format("FN {} {}At(Args p, uint row, uint quad, MainValues mainValues) {{\n{}    return values;\n}}\n\n",
                    type, name, text));
}

void addPrologue(KernelBuilder& kernel) {
    const Step& step = kernel.site().step;
    const Index width = channelsOf(step.prologue.shape);
    // Rows are all padded to one multiple, which is the pitch of a single channel.
    const Index pitch =
        step.mainOp == Op::sumRows ? step.outputs[0].layout.pitch : roundUp(width, step.outputs[0].layout.pitch);
    addFormula(kernel, step.prologue, "prologue", "MainValues", pitch);
}

}  // namespace tensordyno::kernels
