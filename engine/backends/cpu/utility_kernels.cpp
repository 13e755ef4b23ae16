// The utility kernels of engine/compile/utility_kernel.h.
#include <omp.h>

#include <array>

#include "engine/backends/cpu/kernels.h"
#include "engine/backends/cpu/simd_targets.h"

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/utility_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "engine/backends/cpu/peak_loop.h"

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class T>
float multiplyAndAdd(const PeakWork& work) {
    const hn::ScalableTag<T> d;
    const auto one = hn::Set(d, work.one);
    const auto lanes = static_cast<T>(hn::Lanes(d));
#define FILL(v) hn::Set(d, v)
#define ADVANCE(s, step) hn::MulAdd(s, one, step)
#define MEAN(s) (hn::GetLane(hn::SumOfLanes(d, s)) / lanes)
    TENSORDYNO_PEAK_LOOP(work, FILL, FILL, ADVANCE, MEAN)
#undef FILL
#undef ADVANCE
#undef MEAN
}

PeakKernel onFloats() {
    return {hwy::TargetName(HWY_TARGET), 1, hn::MaxLanes(hn::ScalableTag<float>()), multiplyAndAdd<float>};
}

PeakKernel onDoubles() {
#if HWY_HAVE_FLOAT64
    return {hwy::TargetName(HWY_TARGET), 1, hn::MaxLanes(hn::ScalableTag<double>()), multiplyAndAdd<double>};
#else
    return {};
#endif
}

}  // namespace tensordyno::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensordyno::cpu {

HWY_EXPORT(onFloats);
HWY_EXPORT(onDoubles);

namespace {

PeakKernel kernelFor(Units units, Precision precision) {
    if (units == Units::matrix) return {};
    if (precision == Precision::fp32) return HWY_DYNAMIC_DISPATCH(onFloats)();
    return precision == Precision::fp64 ? HWY_DYNAMIC_DISPATCH(onDoubles)() : dotProductKernel(precision);
}

}  // namespace

std::optional<PeakLoop> peakLoopOf(Units units, Precision precision) {
    const PeakKernel kernel = kernelFor(units, precision);
    if (kernel.run == nullptr) return std::nullopt;
    PeakLoop loop{kernel.name, peakChains, kernel.depth, kernel.depth * kernel.lanes, 1, threadCount(), threadCount()};
    if (kernel.caveat != nullptr) loop.caveat = kernel.caveat;
    return loop;
}

Task bindUtilityKernel(const Bound& bound) {
    const UtilityKernel utility = *bound.step->utility;
    if (utility.kind == UtilityKernel::Kind::checksum) {
        return [bytes = std::span(bound.inputs[0].data, bound.step->inputs[0].layout.bytes()),
                sums = bound.outputs[0].data] { computeChecksums(bytes, sums); };
    }
    if (utility.kind == UtilityKernel::Kind::scan) {
        const Layout& layout = bound.step->inputs[0].layout;
        return [layout, bytes = std::span(bound.inputs[0].data, layout.bytes()), parts = bound.outputs[0].data] {
            computeScan(HostTensor::viewing(layout, {bytes}), reinterpret_cast<ScanCounts*>(parts));
        };
    }
    return [utility, run = kernelFor(utility.units, utility.precision).run, quads = bound.outputs[0].floats(),
            threads = bound.step->outputs[0].layout.rows()] {
#pragma omp parallel for
        for (Index thread = 0; thread < threads; ++thread) {
            const std::array<float, 4> quad{run({thread, utility.rounds}), static_cast<float>(utility.rounds)};
            std::ranges::copy(quad, quads + 4 * thread);
        }
    };
}

}  // namespace tensordyno::cpu
#endif
