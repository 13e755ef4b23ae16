#include "engine/backends/cpu/stretches.h"

namespace tensordyno::cpu {
namespace {

ImplicitGemmAxis ascending(ImplicitGemmAxis axis) {
    if (axis.tapStep > 0) return axis;
    axis.sourceStart += (axis.taps - 1) * axis.tapStep;
    axis.tapStep = -axis.tapStep;
    return axis;
}

/// Of a data gradient's axis, once it ascends.
Index filterTapOf(const ImplicitGemmAxis& axis, Index tap) { return axis.firstTap + (axis.taps - 1 - tap) * axis.step; }

std::vector<Stretch> cut(Index segments, Index segmentDepth) {
    if (segments == 0) return {Stretch{}};  // the outputs must still be finished
    std::vector<Stretch> stretches;
    const Index fitting = std::clamp<Index>(mostStretchDepth / segmentDepth, 1, mostStretchSegments);
    const Index together = divideUp(segments, divideUp(segments, fitting));
    const Index depth = roundUp(divideUp(segmentDepth, divideUp(segmentDepth, mostStretchDepth)), cacheLineFloats);
    for (Index first = 0; first < segments; first += together) {
        for (Index start = 0; start < segmentDepth; start += depth)
            stretches.push_back(
                {first, std::min(together, segments - first), start, std::min(depth, segmentDepth - start)});
    }
    return stretches;
}

}  // namespace

Stretches::Stretches(const Step& step, const ImplicitGemm& gemm)
    : gemm_(gemm), window_(flatGeometry(step).window), isBackward_(isDataGradient(*step.mainOp)) {
    gemm_.y = ascending(gemm.y);
    gemm_.x = ascending(gemm.x);
    const Index channels = gemm.sourceChannels;
    if (channels < cacheLineFloats && gemm.groups == 1 && gemm_.x.tapStep == 1 &&
        gemm.x.taps * channels <= mostStretchDepth)
        tapsPerSegment_ = std::max<Index>(gemm.x.taps, 1);
    all_ = cut(gemm.taps() / tapsPerSegment_, tapsPerSegment_ * channels);
}

Index Stretches::firstPlaceOf(const Stretch& stretch) const {
    return stretch.firstSegment * tapsPerSegment_ * gemm_.sourceChannels + stretch.start;
}

Index Stretches::packedFloats() const {
    return gemm_.taps() * gemm_.sourceChannels * simd().panelWidth(gemm_.targetChannels);
}

Index Stretches::packedOffset(const Stretch& stretch, Index column) const {
    return firstPlaceOf(stretch) * simd().panelWidth(gemm_.targetChannels) + column * stretch.depth();
}

Area Stretches::areaOfTap(const float* filters, const Stretch& stretch, Index tap, Share columns) const {
    const Index place =
        filterTapOf(gemm_.y, tap / gemm_.x.taps) * window_.width + filterTapOf(gemm_.x, tap % gemm_.x.taps);
    const Index stride = window_.taps() * gemm_.targetChannels;
    return {filters + stretch.start * stride + place * gemm_.targetChannels + columns.begin,
            stretch.segmentDepth / tapsPerSegment_, columns.size(), stride};
}

Area Stretches::firstArea(const float* filters, const Stretch& stretch, Share columns) const {
    if (stretch.segments == 0) return {};
    if (isBackward_) return areaOfTap(filters, stretch, stretch.firstSegment * tapsPerSegment_, columns);
    const Index stride = gemm_.taps() * gemm_.sourceChannels;
    return {filters + columns.begin * stride + firstPlaceOf(stretch), columns.size(), stretch.depth(), stride};
}

void Stretches::pack(const float* filters, const Stretch& stretch, Index column, float* panel) const {
    const Share columns{column, std::min(column + simd().tileColumns, gemm_.targetChannels)};
    if (!isBackward_) {
        simd().packColumns(firstArea(filters, stretch, columns), panel);
        return;
    }
    for (Index tap = 0; tap < stretch.segments * tapsPerSegment_; ++tap) {
        const Area area = areaOfTap(filters, stretch, stretch.firstSegment * tapsPerSegment_ + tap, columns);
        simd().packRows(area, panel);
        panel += area.rows * simd().panelWidth(area.columns);
    }
}

}  // namespace tensordyno::cpu
