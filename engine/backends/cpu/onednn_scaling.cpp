// oneDNN cannot scale an addend by a number that is known only when it runs. So the sum is brought to the addend's
// scale, and one product after the addition does the rest.
#include "engine/backends/cpu/onednn_scaling.h"

namespace tensordyno::cpu {
namespace {

using Desc = dnnl::memory::desc;

bool multipliesLast(const ScaledEpilogue& epilogue) {
    return epilogue.addend && (epilogue.addendScale || epilogue.gain);
}

Desc oneNumberLike(const Desc& tensor) {
    const dnnl::memory::dims ones(tensor.get_ndims(), 1);
    return {ones, dnnl::memory::data_type::f32, ones};
}

}  // namespace

void addScaling(dnnl::primitive_attr& attributes, const ScaledEpilogue& epilogue, int filterAxes, const Desc& addend) {
    attributes.set_scales_mask(DNNL_ARG_WEIGHTS, filterAxes);
    dnnl::post_ops after;
    if (epilogue.addend) after.append_binary(dnnl::algorithm::binary_add, addend);
    if (multipliesLast(epilogue)) after.append_binary(dnnl::algorithm::binary_mul, oneNumberLike(addend));
    if (const std::optional<Attributes>& bounds = epilogue.bounds)
        after.append_eltwise(dnnl::algorithm::eltwise_clip, static_cast<float>(bounds->low),
                             static_cast<float>(bounds->high));
    attributes.set_post_ops(after);
}

Task bindScaling(const Bound& bound, const ScaledEpilogue& epilogue, const dnnl::primitive_desc& primitive,
                 const Desc& addend, std::unordered_map<int, dnnl::memory>& arguments) {
    const dnnl::engine engine = primitive.get_engine();
    const Index filters = channelsOf(bound.step->epilogue.shape);
    const auto own = [&](int id, const Desc& desc) {
        return static_cast<float*>((arguments[id] = dnnl::memory(desc, engine)).get_data_handle());
    };
    float* scales = own(DNNL_ARG_ATTR_SCALES | DNNL_ARG_WEIGHTS,
                        {{filters}, dnnl::memory::data_type::f32, dnnl::memory::format_tag::a});
    float* biases = own(DNNL_ARG_BIAS, primitive.query_md(dnnl::query::exec_arg_md, DNNL_ARG_BIAS));
    float* last = multipliesLast(epilogue)
                      ? own(DNNL_ARG_ATTR_MULTIPLE_POST_OP(1) | DNNL_ARG_SRC_1, oneNumberLike(addend))
                      : nullptr;
    if (epilogue.addend)
        arguments[DNNL_ARG_ATTR_MULTIPLE_POST_OP(0) | DNNL_ARG_SRC_1] = {addend, engine,
                                                                         bound.inputs[*epilogue.addend].data};
    return [=, inputs = bound.inputs] {
        const auto numberOr1 = [&](std::optional<std::size_t> slot) { return slot ? *inputs[*slot].floats() : 1; };
        const float factor = epilogue.addend ? 1 / numberOr1(epilogue.addendScale) : numberOr1(epilogue.gain);
        simd().shiftAndScale(inputs[*epilogue.scale].floats(), 0, factor, scales, filters);
        const float shift = epilogue.shift ? *inputs[*epilogue.shift].floats() / numberOr1(epilogue.gain) : 0;
        if (epilogue.bias) {
            simd().shiftAndScale(inputs[*epilogue.bias].floats(), shift, factor, biases, filters);
        } else {
            simd().fill(shift * factor, biases, filters);
        }
        if (last != nullptr) *last = numberOr1(epilogue.addendScale) * numberOr1(epilogue.gain);
    };
}

}  // namespace tensordyno::cpu
