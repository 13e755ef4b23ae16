// oneDNN's convolutions and matrix products, on our channels-last tensors. Every descriptor takes its type from the
// step, so float32, bfloat16 and 8-bit levels share one path.
#include <fmt/format.h>
#include <oneapi/dnnl/dnnl.hpp>

#include <array>
#include <cmath>

#include "engine/backends/cpu/epilogue.h"
#include "engine/backends/cpu/onednn_scaling.h"

namespace tensordyno::cpu {
namespace {

using Desc = dnnl::memory::desc;
using Tag = dnnl::memory::format_tag;
using Type = dnnl::memory::data_type;

enum class Primitive : std::uint8_t { convolution, matmul };

const dnnl::engine& engine() {
    static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    return cpu;
}

/// One of the main operator's two inputs, or its output.
struct Argument {
    int id = 0;
    Desc ours;
};

struct Plan {
    dnnl::primitive_desc primitive;  ///< empty if oneDNN has none
    std::array<Argument, 3> arguments;
    std::optional<SimpleEpilogue> epilogue;  ///< if the primitive does it

    Desc theirs(std::size_t slot) const { return primitive.query_md(dnnl::query::exec_arg_md, arguments.at(slot).id); }
    Index reorderedBytes(std::size_t slot) const {
        return theirs(slot) == arguments.at(slot).ours ? 0 : static_cast<Index>(theirs(slot).get_size());
    }
    Index scratchpadBytes() const {
        return roundUp(static_cast<Index>(primitive.scratchpad_desc().get_size()), regionAlignment);
    }
};

constexpr std::size_t outputSlot = 2;

bool isForward(const Step& step) { return step.mainOp == Op::conv || step.mainOp == Op::depthwise; }

Type typeOf(const Operand& operand) {
    switch (operand.layout.type) {
        case DataType::bfloat16: return Type::bf16;
        case DataType::int8: return Type::s8;
        case DataType::uint7: return Type::u8;
        default: return Type::f32;
    }
}

/// Those that it can do.
std::optional<ScaledEpilogue> scaledEpilogueOf(const Step& step) {
    const std::optional<ScaledEpilogue> epilogue = matchScaledEpilogue(step);
    return epilogue && !sharesAddend(step, *epilogue) ? epilogue : std::nullopt;
}

/// The sums of levels wait in the workspace, as float32, for an epilogue that oneDNN cannot do.
bool setsSumsAside(const Step& step) { return step.multipliesLevels() && !scaledEpilogueOf(step); }

Type resultTypeOf(const Step& step) { return setsSumsAside(step) ? Type::f32 : typeOf(step.outputs[0]); }

/// An epilogue's addend is arranged like the output.
Desc addendOf(const Step& step, std::optional<std::size_t> slot, const Desc& output) {
    if (!slot) return {};
    return {output.get_dims(), typeOf(step.inputs[*slot]), output.get_ndims() == 2 ? Tag::ab : Tag::nhwc};
}

/// Absent if the primitive adds none.
std::optional<Type> biasTypeOf(const Step& step, const std::optional<SimpleEpilogue>& epilogue) {
    if (scaledEpilogueOf(step)) return Type::f32;
    return epilogue && epilogue->bias ? std::optional(typeOf(step.inputs[*epilogue->bias])) : std::nullopt;
}

dnnl::primitive_attr attributesFor(const Step& step, const std::optional<SimpleEpilogue>& epilogue,
                                   const Desc& output) {
    dnnl::primitive_attr attributes;
    attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
    attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);  // whatever the environment asks for
    if (const std::optional<ScaledEpilogue> scaled = scaledEpilogueOf(step)) {
        const bool hasGroups = step.kind() == OpKind::window || step.attributes.window.groups > 1;
        const int filterAxes = output.get_ndims() == 2 ? 0b10 : hasGroups ? 0b11 : 0b01;
        addScaling(attributes, *scaled, filterAxes, addendOf(step, scaled->addend, output));
    }
    if (!epilogue) return attributes;
    dnnl::post_ops after;
    if (epilogue->addend) after.append_binary(dnnl::algorithm::binary_add, addendOf(step, epilogue->addend, output));
    if (const std::optional<Attributes>& bounds = epilogue->bounds) {
        const bool isRelu = bounds->low == 0 && std::isinf(bounds->high);
        after.append_eltwise(isRelu ? dnnl::algorithm::eltwise_relu : dnnl::algorithm::eltwise_clip,
                             static_cast<float>(bounds->low), isRelu ? 0 : static_cast<float>(bounds->high));
    }
    attributes.set_post_ops(after);
    return attributes;
}

std::optional<SimpleEpilogue> fusableEpilogue(const Step& step) {
    const std::optional<SimpleEpilogue> epilogue = matchSimpleEpilogue(step);
    return isForward(step) && !step.multipliesLevels() && epilogue && !epilogue->gate ? epilogue : std::nullopt;
}

Plan planConvolution(const Step& step) {
    const Geometry g = step.geometry();
    const Window& w = g.window;
    const auto x = [&](Type type) { return Desc({g.images, g.channels, g.height, g.width}, type, Tag::nhwc); };
    const auto y = [&](Type type) { return Desc({g.images, g.filters, g.outHeight, g.outWidth}, type, Tag::nhwc); };
    const auto filters = [&](Type type) {
        if (w.groups > 1)
            return Desc({w.groups, g.groupFilters(), g.groupChannels(), w.height, w.width}, type, Tag::gohwi);
        return step.kind() == OpKind::window ? Desc({g.channels, 1, 1, w.height, w.width}, type, Tag::hwigo)
                                             : Desc({g.filters, g.channels, w.height, w.width}, type, Tag::ohwi);
    };
    // Depthwise filters are always kept in float32. The reorder gives them the activations' type.
    const auto anyFilters = [&](Type type) {
        return Desc(filters(type).get_dims(), type == Type::u8 ? Type::s8 : type, Tag::any);
    };
    const Type first = typeOf(step.inputs[0]);
    const Type second = typeOf(step.inputs[1]);
    const Type result = resultTypeOf(step);
    const dnnl::memory::dims strides{w.strideY, w.strideX};
    const dnnl::memory::dims gaps{w.dilationY - 1, w.dilationX - 1};
    const dnnl::memory::dims before{w.padTop, w.padLeft};
    const dnnl::memory::dims after{w.padBottom, w.padRight};
    const auto direct = dnnl::algorithm::convolution_direct;

    const std::optional<SimpleEpilogue> epilogue = fusableEpilogue(step);
    const dnnl::primitive_attr attributes = attributesFor(step, epilogue, y(result));
    const std::optional<Type> biasType = biasTypeOf(step, epilogue);
    const Desc bias = biasType ? Desc({g.filters}, *biasType, Tag::a) : Desc();
    const auto kind = isForward(step) ? dnnl::prop_kind::forward_inference : dnnl::prop_kind::forward_training;
    const dnnl::convolution_forward::primitive_desc forward(engine(), kind, direct, x(first), anyFilters(first), bias,
                                                            y(isForward(step) ? result : first), strides, gaps, before,
                                                            after, attributes, true);
    if (!forward || isForward(step))
        return {forward,
                {{{DNNL_ARG_SRC, x(first)}, {DNNL_ARG_WEIGHTS, filters(second)}, {DNNL_ARG_DST, y(result)}}},
                epilogue};
    if (isDataGradient(*step.mainOp)) {
        return {
            dnnl::convolution_backward_data::primitive_desc(engine(), direct, x(result), anyFilters(first), y(first),
                                                            strides, gaps, before, after, forward, attributes, true),
            {{{DNNL_ARG_DIFF_DST, y(first)}, {DNNL_ARG_WEIGHTS, filters(second)}, {DNNL_ARG_DIFF_SRC, x(result)}}}};
    }
    return {
        dnnl::convolution_backward_weights::primitive_desc(engine(), direct, x(second), anyFilters(result), y(first),
                                                           strides, gaps, before, after, forward, attributes, true),
        {{{DNNL_ARG_DIFF_DST, y(first)}, {DNNL_ARG_SRC, x(second)}, {DNNL_ARG_DIFF_WEIGHTS, filters(result)}}}};
}

/// For fully connected layers and 1x1 convolutions. It reads trained filters as they lie.
Plan planMatmul(const Step& step) {
    const Geometry g = flatGeometry(step);
    const auto matrix = [](const Operand& operand, Index rows, Index columns, Tag order = Tag::ab) {
        return Desc({rows, columns}, typeOf(operand), order);
    };
    Plan plan{.epilogue = fusableEpilogue(step)};
    const auto multiply = [&](Index rows, Index depth, Index columns, Tag firstOrder, Tag secondOrder) {
        plan.arguments = {{{DNNL_ARG_SRC, matrix(step.inputs[0], rows, depth, firstOrder)},
                           {DNNL_ARG_WEIGHTS, matrix(step.inputs[1], depth, columns, secondOrder)},
                           {DNNL_ARG_DST, Desc({rows, columns}, resultTypeOf(step), Tag::ab)}}};
    };
    if (isForward(step)) multiply(g.pixels(), g.channels, g.filters, Tag::ab, Tag::ba);
    if (isDataGradient(*step.mainOp)) multiply(g.pixels(), g.filters, g.channels, Tag::ab, Tag::ab);
    if (isWeightGradient(*step.mainOp)) multiply(g.filters, g.pixels(), g.channels, Tag::ba, Tag::ab);
    const auto& [a, b, result] = plan.arguments;
    const std::optional<Type> biasType = biasTypeOf(step, plan.epilogue);
    const Desc bias = biasType ? Desc({1, g.filters}, *biasType, Tag::ab) : Desc();
    const Desc weights = hasConstantFilters(step) ? Desc(b.ours.get_dims(), b.ours.get_data_type(), Tag::any) : b.ours;
    plan.primitive = dnnl::matmul::primitive_desc(engine(), a.ours, weights, bias, result.ours,
                                                  attributesFor(step, plan.epilogue, result.ours), true);
    return plan;
}

Plan planGroupedMatmul(const Step& step) {
    const MatmulSizes sizes = step.matmulSizes();
    const auto matrices = [&](const Operand& operand, Index rows, Index columns, bool isTransposed) {
        return Desc({sizes.groups, rows, columns}, typeOf(operand), isTransposed ? Tag::acb : Tag::abc);
    };
    const Desc a = matrices(step.inputs[0], sizes.rows, sizes.depth, step.attributes.transposed == Transposed::first);
    const Desc b =
        matrices(step.inputs[1], sizes.depth, sizes.columns, step.attributes.transposed == Transposed::second);
    const Desc result = matrices(step.outputs[0], sizes.rows, sizes.columns, false);
    return {dnnl::matmul::primitive_desc(engine(), a, b, result, attributesFor(step, std::nullopt, result), true),
            {{{DNNL_ARG_SRC, a}, {DNNL_ARG_WEIGHTS, b}, {DNNL_ARG_DST, result}}}};
}

Plan planFor(const Step& step, std::size_t variant) {
    if (step.mainOp == Op::matmul) return planGroupedMatmul(step);
    return static_cast<Primitive>(variant) == Primitive::matmul ? planMatmul(step) : planConvolution(step);
}

bool hasByteDotProducts() {
    const auto has = [effective = static_cast<unsigned>(dnnl::get_effective_cpu_isa())](dnnl::cpu_isa isa) {
        return (effective & static_cast<unsigned>(isa)) == static_cast<unsigned>(isa);
    };
    return has(dnnl::cpu_isa::avx2_vnni) || has(dnnl::cpu_isa::avx512_core_vnni);
}

/// Older instructions add pairs of products in 16 bits, which only levels of 7 bits cannot overflow.
bool sumsLevelsExactly(const Step& step) {
    return step.inputs[0].layout.type == DataType::uint7 || hasByteDotProducts();
}

bool holdsFloat8s(const Operand& operand) { return operand.layout.type == DataType::float8; }

std::vector<Primitive> primitivesFor(const Step& step) {
    if (step.macs == 0 || step.kind() == OpKind::language || step.attributes.attention) return {};
    if (std::ranges::any_of(step.inputs, holdsFloat8s) || std::ranges::any_of(step.outputs, holdsFloat8s)) return {};
    if (step.multipliesLevels() ? !sumsLevelsExactly(step) : step.writesLevels()) return {};
    if (step.kind() == OpKind::window) return {Primitive::convolution};
    if (step.mainOp == Op::matmul || step.geometry().isDense()) return {Primitive::matmul};
    if (step.attributes.window == Window{}) return {Primitive::convolution, Primitive::matmul};
    return {Primitive::convolution};
}

/// As of oneDNN 3.13, its 1x1 kernels gather a strided image as if the channels filled whole vectors. For a weight
/// gradient with fewer, they write beyond the scratchpad. A depthwise layer of one channel gets those kernels too.
bool mayOverrun(const Step& step, std::string_view implementation) {
    constexpr Index widestVector = 16;
    const Window& window = step.attributes.window;
    return isWeightGradient(*step.mainOp) && implementation.find("1x1") != std::string_view::npos &&
           window.strideY * window.strideX > 1 && step.geometry().groupChannels() % widestVector != 0;
}

dnnl::memory wrap(const Desc& desc, const void* data) {
    return {desc, engine(), const_cast<void*>(data)};  // oneDNN has no read-only handles
}

struct Call {
    dnnl::primitive primitive;
    std::unordered_map<int, dnnl::memory> arguments;
};

Call reorder(const dnnl::memory& from, const dnnl::memory& to) {
    return {dnnl::reorder(from, to), {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}};
}

Index bytesSetAside(const Step& step) { return setsSumsAside(step) ? elementsOf(step.epilogue.shape) * floatBytes : 0; }

/// The workspace holds the scratchpad, and then trained filters, or their gradient, in oneDNN's arrangement.
std::vector<Call> callsFor(const Plan& plan, const Bound& bound) {
    Call main{dnnl::primitive(plan.primitive),
              {{DNNL_ARG_SCRATCHPAD, wrap(plan.primitive.scratchpad_desc(), bound.workspace)}}};
    std::vector<Call> calls;
    std::optional<Call> last;
    for (std::size_t slot = 0; slot < plan.arguments.size(); ++slot) {
        const void* data = slot == outputSlot ? bound.outputs[0].data : bound.inputs[slot].data;
        const bool reorders = plan.reorderedBytes(slot) > 0 && !hasConstantFilters(*bound.step);
        const dnnl::memory theirs = wrap(plan.theirs(slot), reorders ? bound.workspace + plan.scratchpadBytes() : data);
        main.arguments[plan.arguments.at(slot).id] = theirs;
        if (reorders && slot == outputSlot) last = reorder(theirs, wrap(plan.arguments.at(slot).ours, data));
        if (reorders && slot != outputSlot) calls.push_back(reorder(wrap(plan.arguments.at(slot).ours, data), theirs));
    }
    if (plan.epilogue && plan.epilogue->bias) {
        main.arguments[DNNL_ARG_BIAS] = wrap(plan.primitive.query_md(dnnl::query::exec_arg_md, DNNL_ARG_BIAS),
                                             bound.inputs[*plan.epilogue->bias].data);
    }
    if (plan.epilogue && plan.epilogue->addend) {
        main.arguments[DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1] =
            wrap(addendOf(*bound.step, plan.epilogue->addend, plan.theirs(outputSlot)),
                 bound.inputs[*plan.epilogue->addend].data);
    }
    calls.push_back(std::move(main));
    if (last) calls.push_back(*last);
    return calls;
}

}  // namespace

std::string oneDnnVersion() {
    const dnnl::version_t& version = *dnnl::version();
    return fmt::format("oneDNN {}.{}.{}", version.major, version.minor, version.patch);
}

// oneDNN names no instruction set for Arm's BF16, so the question is whether it has a kernel. It also has kernels that
// emulate bfloat16 on the first AVX-512 processors, several times slower than float32.
bool oneDnnHasBfloatInstructions() {
    const dnnl::cpu_isa isa = dnnl::get_effective_cpu_isa();
    if (isa == dnnl::cpu_isa::avx512_core || isa == dnnl::cpu_isa::avx512_core_vnni) return false;
    const Desc matrix({64, 64}, Type::bf16, Tag::ab);
    return static_cast<bool>(dnnl::matmul::primitive_desc(engine(), matrix, matrix, matrix, {}, true));
}

std::vector<Candidate> oneDnnCandidates(const Step& step) {
    std::vector<Candidate> candidates;
    for (const Primitive primitive : primitivesFor(step)) {
        const auto variant = static_cast<std::size_t>(primitive);
        const Plan plan = planFor(step, variant);
        if (!plan.primitive) continue;
        const std::string_view implementation = plan.primitive.impl_info_str();
        if (implementation.starts_with("ref")) continue;  // plain loops, a hundred times slower
        if (mayOverrun(step, implementation)) continue;
        const Index reordered = plan.reorderedBytes(filterSlot) + plan.reorderedBytes(outputSlot);
        candidates.push_back(
            {.name =
                 fmt::format("oneDNN {} {}", primitive == Primitive::matmul ? "matmul" : "convolution", implementation),
             .library = "oneDNN",
             .variant = variant,
             .workspaceBytes =
                 plan.scratchpadBytes() + (hasConstantFilters(step) ? 0 : reordered) + bytesSetAside(step),
             .packedBytes = hasConstantFilters(step) ? reordered : 0});
    }
    return candidates;
}

void packOneDnnFilters(const Step& step, const Candidate& candidate, const std::byte* filters, std::byte* packed) {
    const Plan plan = planFor(step, candidate.variant);
    const Call call = reorder(wrap(plan.arguments[filterSlot].ours, filters), wrap(plan.theirs(filterSlot), packed));
    dnnl::stream stream(engine());
    call.primitive.execute(stream, call.arguments);
    stream.wait();
}

Task bindOneDnn(const Bound& bound, const Candidate& candidate) {
    const Step& step = *bound.step;
    const Plan plan = planFor(step, candidate.variant);
    Bound own = bound;
    if (setsSumsAside(step)) own.outputs = {{bound.workspace + plan.scratchpadBytes()}};
    std::vector<Call> calls = callsFor(plan, own);
    const std::optional<ScaledEpilogue> scaled = scaledEpilogueOf(step);
    const Task scaling =
        scaled ? bindScaling(bound, *scaled, plan.primitive, addendOf(step, scaled->addend, plan.theirs(outputSlot)),
                             calls.back().arguments)
               : Task();
    const Task mainOp = [calls = std::move(calls), stream = dnnl::stream(engine())]() mutable {
        for (const Call& call : calls) call.primitive.execute(stream, call.arguments);
        stream.wait();
    };
    if (scaled) return inSequence({scaling, mainOp});
    if (setsSumsAside(step)) return inSequence({mainOp, bindEpilogue(bound, own.outputs)});
    return plan.epilogue ? mainOp : withSeparateEpilogue(mainOp, bound);
}

}  // namespace tensordyno::cpu
