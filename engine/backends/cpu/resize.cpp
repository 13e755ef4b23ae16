// A resize or its gradient, one axis after the other: whole lines of the source are blended, and then their pixels.
#include <omp.h>

#include "engine/backends/cpu/epilogue.h"

namespace tensordyno::cpu {
namespace {

struct BlendTable {
    BlendTable(const ResizeAxis& axis, bool isBackward) {
        for (Index place = 0; place < (isBackward ? axis.in : axis.out); ++place) {
            axis.forEachPartnerOf(place, isBackward, [&](Index source, double weight) {
                sources.push_back(source);
                weights.push_back(static_cast<float>(weight));
            });
            ends.push_back(std::ssize(sources));
        }
    }

    Blends blends() const { return {ends.data(), sources.data(), weights.data(), std::ssize(ends)}; }

    std::vector<Index> ends;
    std::vector<Index> sources;
    std::vector<float> weights;
};

Index lineFloats(const Shape& shape) { return shape[2] * shape[3]; }
Index threadFloats(const Step& step) { return roundUp(lineFloats(step.inputs[0].layout.shape), cacheLineFloats); }

}  // namespace

Index resizeWorkspace(const Step& step) { return threadFloats(step) * threadCount() * floatBytes; }

Task bindResize(const Bound& bound, const Finish& finish) {
    const Step& step = *bound.step;
    const Resize resize(step.geometry(), step.attributes.resampling, isDataGradient(*step.mainOp));
    return [=, from = step.inputs[0].layout.shape, to = step.epilogue.shape,
            y = BlendTable(resize.y, resize.isBackward), x = BlendTable(resize.x, resize.isBackward)] {
#pragma omp parallel for
        for (Index line = 0; line < to[0] * to[1]; ++line) {
            float* blended =
                reinterpret_cast<float*>(bound.workspace) + threadFloats(*bound.step) * omp_get_thread_num();
            const Index place = line % to[1];
            const Index first = place == 0 ? 0 : y.ends[place - 1];
            const Index count = y.ends[place] - first;
            simd().resizeLine(bound.inputs[0].floats() + line / to[1] * from[1] * lineFloats(from),
                              {&count, y.sources.data() + first, y.weights.data() + first, 1}, lineFloats(from),
                              {.output = blended});
            simd().resizeLine(blended, x.blends(), to[3], shifted(finish, line * lineFloats(to), 0));
        }
    };
}

}  // namespace tensordyno::cpu
