#include "engine/compile/sweep.h"

#include <algorithm>

namespace tensordyno {
namespace {

struct Axis {
    Index size, outSize, window, stride, pad, dilation;
};

std::vector<SweepAxis> sweepAxes(const Axis& axis, bool isBackward) {
    if (!isBackward) {
        return {{.rows = axis.outSize,
                 .taps = axis.window,
                 .sourceSize = axis.size,
                 .sourceStart = -axis.pad,
                 .sourceStep = axis.stride,
                 .tapStep = axis.dilation,
                 .targetSize = axis.outSize}};
    }
    std::vector<SweepAxis> phases;
    for (Index first = 0; first < std::min(axis.stride, axis.size); ++first) {
        const Index firstTap = (first + axis.pad) % axis.stride;
        phases.push_back({.rows = divideUp(axis.size - first, axis.stride),
                          .taps = divideUp(axis.window - firstTap, axis.stride),
                          .sourceSize = axis.outSize,
                          .sourceStart = (first + axis.pad) / axis.stride,
                          .tapStep = -axis.dilation,
                          .targetSize = axis.size,
                          .first = first,
                          .step = axis.stride,
                          .firstTap = firstTap});
    }
    return phases;
}

}  // namespace

std::vector<Sweep> sweepsOf(Op op, const Geometry& geometry) {
    const Geometry& g = geometry;
    const Window& w = g.window;
    const bool isBackward = isDataGradient(op);
    std::vector<Sweep> sweeps;
    for (const SweepAxis& y :
         sweepAxes({g.height, g.outHeight, w.height, w.strideY, w.padTop, w.dilationY}, isBackward)) {
        for (const SweepAxis& x :
             sweepAxes({g.width, g.outWidth, w.width, w.strideX, w.padLeft, w.dilationX}, isBackward)) {
            sweeps.push_back(
                {g.images, y, x, isBackward ? g.filters : g.channels, isBackward ? g.channels : g.filters});
        }
    }
    return sweeps;
}

}  // namespace tensordyno
