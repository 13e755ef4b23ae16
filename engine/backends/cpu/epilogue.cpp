#include "engine/backends/cpu/epilogue.h"

namespace tensordyno::cpu {

Task withEpilogue(const Bound& bound, const std::function<Task(const Finish&)>& bindMainOp) {
    Finish finish{.output = bound.outputs[0].floats()};
    const std::optional<SimpleEpilogue> epilogue = matchSimpleEpilogue(*bound.step);
    if (!epilogue) return withSeparateEpilogue(bindMainOp(finish), bound);
    const auto input = [&](std::optional<std::size_t> slot) { return slot ? bound.inputs[*slot].floats() : nullptr; };
    finish.bias = input(epilogue->bias);
    finish.addend = input(epilogue->addend);
    finish.gate = input(epilogue->gate);
    if (epilogue->bounds) {
        finish.low = static_cast<float>(epilogue->bounds->low);
        finish.high = static_cast<float>(epilogue->bounds->high);
    }
    return bindMainOp(finish);
}

Finish shifted(Finish finish, Index rowOffset, Index column) {
    if (finish.bias != nullptr) finish.bias += column;
    if (finish.addend != nullptr) finish.addend += rowOffset + column;
    if (finish.gate != nullptr) finish.gate += rowOffset + column;
    finish.output += rowOffset + column;
    return finish;
}

Finish finishOfPart(Finish whole, bool isFirst, bool isLast) {
    if (!isFirst) whole.addend = whole.output;
    return isLast ? whole : Finish{.addend = whole.addend, .output = whole.output};
}

void sumParts(float* parts, Index count, Index partStride, Share rows, Index channels, const Finish& finish) {
    for (Index row = rows.begin; row < rows.end; ++row) {
        float* sums = parts + row * channels;
        for (Index part = 1; part < count; ++part) simd().add(sums, sums + part * partStride, sums, channels);
        simd().finishRow(sums, shifted(finish, row * channels, 0), channels);
    }
}

}  // namespace tensordyno::cpu
