#include "engine/compile/step.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <map>

namespace tensordyno {
namespace {

std::string spell(const Attributes& a) {
    const Window& w = a.window;
    std::string text =
        fmt::format("{}x{}/{},{}p{},{},{},{}d{},{}g{} {} {} {} {} {}", w.height, w.width, w.strideY, w.strideX,
                    w.padTop, w.padLeft, w.padBottom, w.padRight, w.dilationY, w.dilationX, w.groups, a.number, a.low,
                    a.high, static_cast<int>(a.transposed), static_cast<int>(a.resampling));
    for (const ViewAxis& axis : a.view.axes)
        text += fmt::format(" {}:{}:{}", axis.extent, axis.targetStep, axis.sourceStep);
    return text;
}

std::string spell(const Formula& formula) {
    std::string text = describeShape(formula.shape);
    for (const Term& term : formula.terms) {
        if (term.isInteger) text += " int";
        if (term.kind != Term::Kind::computed)
            text += fmt::format(" {}{}", term.kind == Term::Kind::mainOp ? "head" : "input", term.index);
        if (term.kind == Term::Kind::computed || term.kind == Term::Kind::view)
            text += fmt::format(" {}({}; {})", nameOf(term.op), fmt::join(term.arguments, ","), spell(term.attributes));
    }
    return fmt::format("{} -> {}", text, fmt::join(formula.results, ","));
}

std::string spellMainOp(const Step& step) {
    std::string text(step.mainOp ? nameOf(*step.mainOp) : "map");
    for (const Op op : step.reductions) text += fmt::format(", {}", nameOf(op));
    if (const Heads& heads = step.attributes.heads; heads.width > 0)
        text += fmt::format(" {} {} {}", heads.width, heads.tokens, static_cast<int>(heads.pairing));
    if (!step.attributes.attention) return text;
    const Attention& a = *step.attributes.attention;
    text += fmt::format(" {} {} {} {} {} {} {} {}", a.items, a.heads, a.queries, a.keys, a.width, a.scale,
                        static_cast<int>(a.mask), a.keep);
    for (const auto& [start, item, head, token] : a.strides)
        text += fmt::format(" {}:{}:{}:{}", start, item, head, token);
    return text;
}

std::string spell(const std::vector<Operand>& operands) {
    std::string text;
    for (const auto& [layout, constant, tensor, node] : operands) {
        text += fmt::format(" {}/{}t{}{}", describeShape(layout.shape), layout.pitch, static_cast<int>(layout.type),
                            constant ? "c" : "");
    }
    return text;
}

/// A view may take only a little of its input.
Index bytesReadByFormulas(const Step& step, std::size_t slot) {
    const Layout& layout = step.inputs[slot].layout;
    Index bytes = 0;
    for (const Formula* formula : {&step.prologue, &step.epilogue}) {
        for (const Term& term : formula->terms) {
            if (term.kind == Term::Kind::input && term.index == slot) return layout.bytes();
            if (term.kind == Term::Kind::view && term.index == slot)
                bytes += bytesOf(layout.type, term.attributes.view.count());
        }
    }
    return std::min(bytes, layout.bytes());
}

/// A window whose stride is longer than itself skips some pixels of the forward direction's input.
Index bytesUnderWindows(const Step& step, const Layout& layout) {
    const Geometry g = step.geometry();
    return layout.rowBytes() * g.images * std::min(g.height, g.outHeight * g.window.spanY()) *
           std::min(g.width, g.outWidth * g.window.spanX());
}

Index bytesReadFrom(const Step& step, std::size_t slot) {
    const Layout& layout = step.inputs[slot].layout;
    if (slot >= step.mainInputs) return step.utility ? layout.bytes() : bytesReadByFormulas(step, slot);
    if ((step.mainOp == Op::conv && slot == 0) || (step.mainOp == Op::convWeightGradient && slot == 1))
        return std::max(bytesUnderWindows(step, layout), bytesReadByFormulas(step, slot));
    if (step.mainOp == Op::attention && slot < attentionNumberSlot) {  // it may read its three parts from one tensor
        const Attention& a = *step.attributes.attention;
        return a.items * a.heads * (slot == 0 ? a.queries : a.keys) * a.width * bytesOf(layout.type);
    }
    if (step.mainOp == Op::gather && slot == 0)
        return layout.rowBytes() * std::min(layout.rows(), rowsOf(step.epilogue.shape));
    if (step.mainOp == Op::linear && layout.shape.size() == 3)
        return layout.bytes() / layout.shape[0] * std::min(layout.shape[0], rowsOf(step.epilogue.shape));
    if (step.mainOp == Op::cachedAttention && layout.shape.size() == 4) {
        const double keys = step.attributes.number + static_cast<double>(step.attributes.heads.tokens - 1) / 2;
        return layout.bytes() / layout.shape[2] * static_cast<Index>(keys);
    }
    return step.mainOp == Op::rotate && slot == 2 ? layout.rowBytes() * step.attributes.heads.tokens : layout.bytes();
}

/// The most that any part reads of each input.
Index bytesReadByParts(const Step& compound) {
    std::map<NodeId, Index> most;
    for (const Step& part : compound.parts) {
        for (std::size_t slot = 0; slot < part.inputs.size(); ++slot) {
            Index& bytes = most[part.inputs[slot].node];
            bytes = std::max(bytes, bytesReadFrom(part, slot));
        }
    }
    for (const Operand& output : compound.outputs) most.erase(output.node);
    Index total = 0;
    for (const auto& [node, bytes] : most) total += bytes;
    return total;
}

/// With the slots that they read, among the compound's inputs and then its outputs.
std::string spellParts(const Step& compound) {
    std::map<NodeId, std::size_t> slots;
    for (const Operand& input : compound.inputs) slots.emplace(input.node, slots.size());
    for (const Operand& output : compound.outputs) slots.emplace(output.node, slots.size());
    std::string text;
    for (const Step& part : compound.parts) {
        text += fmt::format("{{{} <-", part.signature());
        for (const Operand& input : part.inputs) text += fmt::format(" {}", slots.at(input.node));
        text += "}";
    }
    return text;
}

bool holdsLevels(const Operand& operand) { return isLevels(operand.layout.type); }

}  // namespace

bool Step::writesLevels() const { return std::ranges::any_of(outputs, holdsLevels); }
bool Step::touchesLevels() const { return writesLevels() || std::ranges::any_of(inputs, holdsLevels); }

std::vector<const Step*> Step::plainParts() const {
    if (parts.empty()) return {this};
    std::vector<const Step*> plain;
    for (const Step& part : parts) std::ranges::copy(part.plainParts(), std::back_inserter(plain));
    return plain;
}

Geometry Step::geometry() const {
    return geometryOf(mainOp.value(), attributes.window, inputs.front().layout.shape,
                      inputs.at(mainInputs - 1).layout.shape, epilogue.shape);
}

MatmulSizes Step::matmulSizes() const {
    return MatmulSizes::of(inputs[0].layout.shape, epilogue.shape, attributes.transposed);
}

std::optional<std::size_t> Step::inputUpdatedBy(const Operand& output) const {
    const auto input = std::ranges::find(inputs, output.tensor, &Operand::tensor);
    if (input == inputs.end()) return std::nullopt;
    return input - inputs.begin();
}

bool Step::updatesInPlace() const {
    return std::ranges::any_of(outputs, [&](const Operand& output) { return updatesInPlace(output); });
}

Index Step::bytes() const {
    if (mainOp && writesSomeRows(*mainOp)) return 2 * inputs[1].layout.bytes();
    Index total = bytesReadByParts(*this);
    for (std::size_t slot = 0; parts.empty() && slot < inputs.size(); ++slot) total += bytesReadFrom(*this, slot);
    for (const Operand& output : outputs) total += output.layout.bytes();
    return total;
}

std::string Step::signature() const {
    if (!parts.empty()) return spellParts(*this);
    return fmt::format("{}{}{} {} | {} | {} |{} |{}", spellMainOp(*this), allowsTf32 ? " tf32" : "",
                       inTraining && kind() == OpKind::contraction ? " training" : "", spell(attributes),
                       spell(prologue), spell(epilogue), spell(inputs), spell(outputs));
}

std::string Step::describe() const {
    constexpr std::array utilities{"the arithmetic loop", "a checksum", "the scan of an output"};
    if (utility) return utilities.at(static_cast<std::size_t>(utility->kind));
    std::string what(mainOp ? nameOf(*mainOp) : "pointwise");
    if (scope.stage == Stage::forward && mainOp == Op::convDataGradient) what = "transposed convolution";
    if (scope.stage == Stage::update) what = "update";
    if (scope.stage == Stage::backward && what.find("gradient") == std::string::npos) what += ", backward";
    return fmt::format("layer {} ({})", scope.layer, what);
}

}  // namespace tensordyno
