#include "engine/backends/cpu/patches.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/graph/bounds.h"

namespace tensordyno::cpu {
namespace {

static_assert(std::ranges::max(patchForms, {}, &PatchForm::outputs).outputs <= widestPatch);

Geometry asConvolution(const Step& step) {
    Geometry g = step.geometry();
    if (!isDataGradient(*step.mainOp)) return g;
    std::swap(g.height, g.outHeight);
    std::swap(g.width, g.outWidth);
    std::swap(g.channels, g.filters);
    g.window.padTop = g.window.spanY() - 1 - g.window.padTop;
    g.window.padLeft = g.window.spanX() - 1 - g.window.padLeft;
    return g;
}

Index patchesAlong(Index side, Index outputs, Index dilation) { return dilation * divideUp(side, dilation * outputs); }

Index startOf(Index patch, Index outputs, Index dilation) {
    return dilation == 1 ? patch * outputs : patch / dilation * dilation * outputs + patch % dilation;
}

}  // namespace

Patches::Patches(const Step& step, std::size_t form)
    : g_(asConvolution(step)),
      form_(patchForms.at(form)),
      loops_(&simd().patches.at(form)),
      height_(g_.window.height > 1 ? form_.outputs : 1),
      width_(g_.window.width > 1 ? form_.outputs : 1),
      down_(patchesAlong(g_.outHeight, height_, g_.window.dilationY)),
      across_(patchesAlong(g_.outWidth, width_, g_.window.dilationX)) {}

bool Patches::suit(const Step& step, std::size_t form) {
    constexpr Index fewestChannels = 8;  // below that, the transforms cost more than they save
    if (step.kind() != OpKind::contraction || step.mainOp == Op::matmul || step.attributes.attention) return false;
    const Geometry g = step.geometry();
    const Window& w = g.window;
    const PatchForm& own = patchForms.at(form);
    const bool fits = std::max(w.height, w.width) == own.taps && w.taps() == own.allTaps();
    if (!fits || w.strideY * w.strideX != 1 || g.isDense() || (w.groups > 1 && isWeightGradient(*step.mainOp)))
        return false;
    const Patches patches(step, form);
    const bool savesWork = patches.count() * patches.planes() < g.outPixels() * w.taps();
    return patches.sourceChannels() >= fewestChannels && (savesWork || !w.isDilated());
}

std::string Patches::describe() const { return fmt::format("{}x{}", height_, width_); }

template <class Visit>
void Patches::forEachPixel(Index patch, bool ofSource, Visit visit) const {
    const Window& w = g_.window;
    const Index height = ofSource ? g_.height : g_.outHeight;
    const Index width = ofSource ? g_.width : g_.outWidth;
    const Index lines = height_ + (ofSource ? w.height - 1 : 0);
    const Index places = width_ + (ofSource ? w.width - 1 : 0);
    const Index image = patch / across_ / down_;
    const Index top = startOf(patch / across_ % down_, height_, w.dilationY) - (ofSource ? w.padTop : 0);
    const Index left = startOf(patch % across_, width_, w.dilationX) - (ofSource ? w.padLeft : 0);
    for (Index i = 0; i < lines; ++i) {
        const Index y = top + i * w.dilationY;
        for (Index j = 0; j < places; ++j) {
            const Index x = left + j * w.dilationX;
            visit(i * places + j, y >= 0 && y < height && x >= 0 && x < width ? (image * height + y) * width + x : -1);
        }
    }
}

std::array<const float*, mostPlanes> Patches::sourceCells(Index patch, const float* source, const float* zeros) const {
    std::array<const float*, mostPlanes> cells;
    forEachPixel(patch, true,
                 [&](Index cell, Index pixel) { cells[cell] = pixel < 0 ? zeros : source + pixel * g_.channels; });
    return cells;
}

std::array<const float*, mostPlanes> Patches::targetCells(Index patch, const float* target, const float* zeros) const {
    std::array<const float*, mostPlanes> cells;
    forEachPixel(patch, false,
                 [&](Index cell, Index pixel) { cells[cell] = pixel < 0 ? zeros : target + pixel * g_.filters; });
    return cells;
}

std::array<Index, mostPlanes> Patches::targetOffsets(Index patch) const {
    std::array<Index, mostPlanes> offsets;
    forEachPixel(patch, false, [&](Index cell, Index pixel) { offsets[cell] = pixel * g_.filters; });
    return offsets;
}

}  // namespace tensordyno::cpu
