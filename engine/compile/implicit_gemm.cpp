#include "engine/compile/implicit_gemm.h"

#include <algorithm>

namespace tensordyno {
namespace {

struct Axis {
    Index size, outSize, window, stride, pad, dilation;
};

std::vector<ImplicitGemmAxis> implicitGemmAxes(const Axis& axis, bool isBackward) {
    if (!isBackward) {
        return {{.rows = axis.outSize,
                 .taps = axis.window,
                 .sourceSize = axis.size,
                 .sourceStart = -axis.pad,
                 .sourceStep = axis.stride,
                 .tapStep = axis.dilation,
                 .targetSize = axis.outSize}};
    }
    std::vector<ImplicitGemmAxis> phases;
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

std::vector<ImplicitGemm> implicitGemmsOf(Op op, const Geometry& geometry) {
    const Geometry& g = geometry;
    const Window& w = g.window;
    const bool isBackward = isDataGradient(op);
    std::vector<ImplicitGemm> gemms;
    for (const ImplicitGemmAxis& y :
         implicitGemmAxes({g.height, g.outHeight, w.height, w.strideY, w.padTop, w.dilationY}, isBackward)) {
        for (const ImplicitGemmAxis& x :
             implicitGemmAxes({g.width, g.outWidth, w.width, w.strideX, w.padLeft, w.dilationX}, isBackward)) {
            gemms.push_back({g.images, y, x, isBackward ? g.groupFilters() : g.groupChannels(),
                             isBackward ? g.groupChannels() : g.groupFilters(), w.groups});
        }
    }
    return gemms;
}

}  // namespace tensordyno
