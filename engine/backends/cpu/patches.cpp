#include "engine/backends/cpu/patches.h"

namespace tensordyno::cpu {
namespace {

Geometry asConvolution(const Step& step) {
    Geometry g = step.geometry();
    if (!isDataGradient(*step.mainOp)) return g;
    std::swap(g.height, g.outHeight);
    std::swap(g.width, g.outWidth);
    std::swap(g.channels, g.filters);
    g.window.padTop = 2 * g.window.dilationY - g.window.padTop;
    g.window.padLeft = 2 * g.window.dilationX - g.window.padLeft;
    return g;
}

Index patchesAlong(Index side, Index dilation) { return dilation * divideUp(side, dilation * patchStep); }
Index startOf(Index patch, Index dilation) { return patch / dilation * dilation * patchStep + patch % dilation; }

}  // namespace

Patches::Patches(const Step& step)
    : g_(asConvolution(step)),
      down_(patchesAlong(g_.outHeight, g_.window.dilationY)),
      across_(patchesAlong(g_.outWidth, g_.window.dilationX)) {}

bool Patches::suit(const Step& step) {
    constexpr Index fewestChannels = 8;  // below that, the transforms cost more than they save
    if (step.kind() != OpKind::contraction || step.mainOp == Op::matmul || step.attributes.attention) return false;
    const Geometry g = step.geometry();
    const Window& w = g.window;
    if (w.height != 3 || w.width != 3 || w.strideY * w.strideX != 1 || g.isDense() || w.groups > 1) return false;
    const Patches patches(step);
    const bool savesWork = patches.count() * planes < g.outPixels() * filterTaps;
    return patches.sourceChannels() >= fewestChannels && (savesWork || !w.isDilated());
}

template <Index Side>
std::array<Index, Side * Side> Patches::pixelsOf(Index patch, const Window& padding, Index height, Index width) const {
    const Window& w = g_.window;
    const Index image = patch / (down_ * across_);
    const Index top = startOf(patch / across_ % down_, w.dilationY) - padding.padTop;
    const Index left = startOf(patch % across_, w.dilationX) - padding.padLeft;
    std::array<Index, Side * Side> pixels{};
    for (Index i = 0; i < Side; ++i) {
        const Index y = top + i * w.dilationY;
        for (Index j = 0; j < Side; ++j) {
            const Index x = left + j * w.dilationX;
            pixels[i * Side + j] = y >= 0 && y < height && x >= 0 && x < width ? (image * height + y) * width + x : -1;
        }
    }
    return pixels;
}

std::array<const float*, planes> Patches::sourceCells(Index patch, const float* source, const float* zeros) const {
    std::array<const float*, planes> cells{};
    std::ranges::transform(pixelsOf<patchSide>(patch, g_.window, g_.height, g_.width), cells.begin(),
                           [&](Index pixel) { return pixel < 0 ? zeros : source + pixel * g_.channels; });
    return cells;
}

std::array<Index, patchStep * patchStep> Patches::targetOffsets(Index patch) const {
    auto offsets = pixelsOf<patchStep>(patch, {}, g_.outHeight, g_.outWidth);
    for (Index& offset : offsets) offset *= g_.filters;
    return offsets;
}

}  // namespace tensordyno::cpu
