// A convolution, or its data gradient, by Winograd's method. Trained filters are transformed anew in each pass.
#include <fmt/format.h>
#include <omp.h>

#include <algorithm>

#include "engine/backends/cpu/epilogue.h"
#include "engine/backends/cpu/patches.h"
#include "engine/backends/cpu/strided_product.h"

namespace tensordyno::cpu {
namespace {

constexpr Index stripDepth = 16;  // source channels whose filters are transformed together: a cache line of them
constexpr Index chunkDepth = 4 * stripDepth;
constexpr Index mostSharedPatches = 22 * tileRows;

/// What each thread takes.
enum class Sharing : std::uint8_t {
    patches,  ///< a block of them at a time
    planes,   ///< where patches are few, so that each filter is read once
    panels,   ///< likewise for trained filters, which it transforms a chunk at a time while they stay in its cache
};

Sharing sharingOf(const Patches& patches, Index groups, bool isPacked) {
    const bool isLarge = patches.sourceChannels() * patches.targetChannels() > groups * 64 * 128;
    if (!isLarge || patches.count() > mostSharedPatches) return Sharing::patches;
    if (isPacked) return Sharing::planes;
    const Index panels = divideUp(patches.targetChannels(), simd().tileColumns);
    return groups == 1 && 5 * panels >= 4 * roundUp(panels, threadCount()) ? Sharing::panels : Sharing::patches;
}

struct Problem {
    Problem(const Step& step, std::size_t form)
        : patches(step, form),
          planes(patches.planes()),
          groups(step.attributes.window.groups),
          depth(patches.sourceChannels() / groups),
          columns(patches.targetChannels() / groups),
          sumDepth(planes == mostPlanes ? chunkDepth : depth),
          width(simd().tileColumns),
          panels(divideUp(columns, width)),
          chunkColumns(chunkColumnsOf(depth)),
          isTurned(isDataGradient(*step.mainOp)),
          isPacked(hasConstantFilters(step)),
          sharing(sharingOf(patches, groups, isPacked)),
          // The filters are read once for each block, so large ones get large blocks.
          block(sharing != Sharing::patches ? roundUp(patches.count(), tileRows)
                                            : std::min(roundUp(divideUp(patches.count(), threadCount()), tileRows),
                                                       (depth * columns > 128 * 128 ? 22 : 8) * tileRows)),
          filterPlane((sharing == Sharing::panels ? chunkDepth * width : groups * groupFloats()) + planeGap),
          inputPlane(block * groups * depth + planeGap),
          sumPlane(block * (sharing == Sharing::panels ? width : groups * columns) + planeGap) {}

    Index groupFloats() const { return depth * simd().panelWidth(columns); }  // of a plane's filters
    Index strips() const { return panels * divideUp(depth, stripDepth); }
    Index columnsFrom(Index column) const { return std::min(width, columns - column); }

    /// Where a panel's filters for that source channel start in a plane, which is [group][sum][panel][depth][width].
    Index filterPlace(Index group, Index column, Index channel) const {
        const Index start = channel / sumDepth * sumDepth;
        return group * groupFloats() + start * simd().panelWidth(columns) + column * std::min(sumDepth, depth - start) +
               (channel - start) * simd().panelWidth(columnsFrom(column));
    }

    /// Of the workspace: the planes of inputs, sums and trained filters, each either shared or a thread's own.
    std::array<Index, 3> floatsOfParts() const {
        return {planes * inputPlane, planes * sumPlane, isPacked ? 0 : planes * filterPlane};
    }
    std::array<bool, 3> sharedParts() const {
        return {sharing != Sharing::patches, sharing == Sharing::planes, sharing == Sharing::patches};
    }

    /// Where that part starts for that thread. The part after the last gives the size of all.
    Index startOf(std::size_t part, Index thread) const {
        Index start = 0;
        for (std::size_t each = 0; each < part; ++each)
            start += floatsOfParts().at(each) * (sharedParts().at(each) ? 1 : threadCount());
        return start + (thread == 0 || sharedParts().at(part) ? 0 : thread * floatsOfParts().at(part));
    }

    Patches patches;
    Index planes, groups;
    Index depth, columns;  // of a group
    /// Summed in one go. The largest patches magnify a sum's rounding most, and shorter sums round less.
    Index sumDepth;
    Index width, panels, chunkColumns;
    bool isTurned, isPacked;
    Sharing sharing;
    Index block;
    Index filterPlane, inputPlane, sumPlane;
};

/// All taps of some source channels, for a panel.
Area tapsOf(const Problem& p, const float* filters, Index first, Index depth, Index column) {
    const Index taps = p.patches.taps();
    if (p.isTurned)
        return {filters + first * taps * p.columns + column, depth * taps, p.columnsFrom(column), p.columns};
    return {filters + column * taps * p.depth + first, p.columnsFrom(column) * taps, depth, p.depth};
}

void transformStrip(const Problem& p, const float* filters, Index first, Index column, float* transformed) {
    const Index taps = p.patches.taps();
    const Index depth = std::min(stripDepth, p.depth - first);
    const Index tapFloats = depth * simd().panelWidth(p.columnsFrom(column));
    const Area all = tapsOf(p, filters, first, depth, column);
    alignas(64) std::array<float, mostPatchTaps * stripDepth * mostTileColumns> packed;
    for (Index tap = 0; tap < taps; ++tap) {
        const Area own{all.first + (p.isTurned ? taps - 1 - tap : tap) * all.stride, all.rows / taps, all.columns,
                       all.stride * taps};
        (p.isTurned ? simd().packRows : simd().packColumns)(own, packed.data() + tap * tapFloats);
    }
    p.patches.loops().transformFilters(packed.data(), tapFloats, tapFloats, transformed, p.filterPlane);
}

/// Inside a parallel region.
void transformAllFilters(const Problem& p, const float* filters, float* transformed) {
#pragma omp for
    for (Index strip = 0; strip < p.groups * p.strips(); ++strip) {
        const Index group = strip / p.strips();
        const Index column = strip % p.panels * p.width;
        const Index first = strip % p.strips() / p.panels * stripDepth;
        transformStrip(p, filters + group * p.depth * p.patches.taps() * p.columns, first, column,
                       transformed + p.filterPlace(group, column, first));
    }
}

/// One thread's share of the work.
class Convolver {
public:
    Convolver(const Problem& problem, const Bound& bound, const Finish& finish, const float* zeros)
        : p_(problem),
          source_(bound.inputs[0].floats()),
          given_(bound.inputs[filterSlot].floats()),
          zeros_(zeros),
          finish_(finish) {
        const auto part = [&](std::size_t which) {
            return reinterpret_cast<float*>(bound.workspace) + p_.startOf(which, omp_get_thread_num());
        };
        inputs_ = part(0);
        sums_ = part(1);
        filters_ = p_.isPacked ? given_ : part(2);
    }

    void convolveShare() {
        const Index count = p_.patches.count();
        if (p_.sharing == Sharing::patches) {
            if (!p_.isPacked) transformAllFilters(p_, given_, filters_);
            forEachPiece(shareOf(count), p_.block, [&](Share block) {
                transformPatches(block, block.begin);
                multiplyPlanes({0, p_.planes * chunksPerPlane()}, block.size());
                finishPatches(block, block.begin, 0, p_.patches.targetChannels());
            });
            return;
        }
        transformPatches(shareOf(count), 0);
#pragma omp barrier
        if (p_.sharing == Sharing::planes) {
            multiplyPlanes(shareOf(p_.planes * chunksPerPlane()), count);
#pragma omp barrier
            finishPatches(shareOf(count), 0, 0, p_.patches.targetChannels());
            return;
        }
        const Share panels = shareOf(p_.panels);
        for (Index panel = panels.begin; panel < panels.end; ++panel) convolvePanel(panel * p_.width);
    }

private:
    Index chunksPerPlane() const { return p_.groups * divideUp(p_.columns, p_.chunkColumns); }

    void transformPatches(Share patches, Index origin) const {
        const Index channels = p_.patches.sourceChannels();
        for (Index patch = patches.begin; patch < patches.end; ++patch) {
            p_.patches.loops().transformPatch(p_.patches.sourceCells(patch, source_, zeros_).data(), 0, channels,
                                              inputs_ + (patch - origin) * channels, p_.inputPlane);
        }
    }

    void finishPatches(Share patches, Index origin, Index column, Index columns) const {
        for (Index patch = patches.begin; patch < patches.end; ++patch) {
            p_.patches.loops().finishPatch(sums_ + (patch - origin) * columns, p_.sumPlane, columns,
                                           p_.patches.targetOffsets(patch).data(), shifted(finish_, 0, column));
        }
    }

    /// The items count the chunks of one plane after another. The filters are then read in order, and need no
    /// lookahead.
    void multiplyPlanes(Share items, Index patches) const {
        const Index perPlane = chunksPerPlane();
        const Index perGroup = perPlane / p_.groups;
        for (Index item = items.begin; item < items.end; ++item) {
            const Index plane = item / perPlane;
            const Index group = item % perPlane / perGroup;
            const Index first = item % perGroup * p_.chunkColumns;
            const Finish sums{.output = sums_ + plane * p_.sumPlane + group * p_.columns};
            for (Index channel = 0; channel < p_.depth; channel += p_.sumDepth) {
                const Factor inputs{inputs_ + plane * p_.inputPlane + group * p_.depth + channel, patches,
                                    std::min(p_.sumDepth, p_.depth - channel), p_.patches.sourceChannels()};
                multiplyRows(inputs, filters_ + plane * p_.filterPlane + p_.filterPlace(group, first, channel),
                             {first, std::min(first + p_.chunkColumns, p_.columns)},
                             finishOfPart(sums, channel == 0, true), p_.patches.targetChannels());
            }
        }
    }

    void convolvePanel(Index column) {
        const Index count = p_.patches.count();
        const Index tiles = divideUp(count, tileRows);
        const Index columns = p_.columnsFrom(column);
        for (Index first = 0; first < p_.depth; first += chunkDepth) {
            const Index depth = std::min(chunkDepth, p_.depth - first);
            transformChunk({first, first + depth}, column, p_.planes * tiles);
            for (Index plane = 0; plane < p_.planes; ++plane) {
                const float* inputs = inputs_ + plane * p_.inputPlane + first;
                lookahead_.spread({inputs + p_.inputPlane, count, depth, p_.depth}, tiles, 1);
                multiplyRows({inputs, count, depth, p_.depth}, filters_ + plane * p_.filterPlane, {0, columns},
                             finishOfPart({.output = sums_ + plane * p_.sumPlane}, first == 0, true), columns,
                             &lookahead_);
            }
        }
        finishPatches({0, count}, 0, column, columns);
    }

    /// The tiles that follow fetch the next chunk.
    void transformChunk(Share chunk, Index column, Index tiles) {
        const Index width = simd().panelWidth(p_.columnsFrom(column));
        for (Index first = chunk.begin; first < chunk.end; first += stripDepth)
            transformStrip(p_, given_, first, column, filters_ + (first - chunk.begin) * width);
        const bool isLast = chunk.end == p_.depth;
        if (isLast && column + p_.width >= p_.columns) return;
        lookahead_.spread(tapsOf(p_, given_, isLast ? 0 : chunk.end, chunkDepth, isLast ? column + p_.width : column),
                          tiles);
    }

    const Problem& p_;
    const float* source_;
    float* given_;
    const float* zeros_;
    Finish finish_;
    float* sums_ = nullptr;
    float* inputs_ = nullptr;
    float* filters_ = nullptr;
    Lookahead lookahead_;
};

/// Patches of 6x6 triple a deep network's error, to over 1e-4. In inference, they would save too little for that.
bool isExactEnough(const Step& step, const PatchForm& form) {
    return !hasConstantFilters(step) || !form.isSquare || form.outputs <= 4;
}

/// Larger patches make the transformed filters larger too, so they must save clearly, and the filters must be modest.
bool isWorthTrying(const Patches& larger, const Patches& smaller) {
    constexpr Index widest = 256;
    return larger.sourceChannels() * larger.targetChannels() <= widest * widest &&
           20 * larger.count() * larger.planes() < 19 * smaller.count() * smaller.planes();
}

Candidate candidateOf(const Step& step, std::size_t form) {
    Candidate candidate{.name = fmt::format("Winograd {}, {}", Patches(step, form).describe(), simd().name),
                        .variant = 1 + form};
    if (isWeightGradient(*step.mainOp)) {
        candidate.workspaceBytes = winogradWeightGradientWorkspace(step, form);
        return candidate;
    }
    const Problem problem(step, form);
    candidate.workspaceBytes = problem.startOf(problem.sharedParts().size(), 0) * floatBytes;
    if (problem.isPacked) candidate.packedBytes = problem.planes * problem.filterPlane * floatBytes;
    return candidate;
}

}  // namespace

std::vector<Candidate> winogradCandidates(const Step& step) {
    std::vector<Candidate> candidates;
    for (std::size_t form = 0; form < patchForms.size(); ++form) {
        if (Patches::suit(step, form) && isExactEnough(step, patchForms[form]) &&
            (candidates.empty() || isWorthTrying({step, form}, {step, candidates.back().variant - 1})))
            candidates.push_back(candidateOf(step, form));
    }
    return candidates;
}

void packWinogradFilters(const Step& step, const Candidate& candidate, const float* filters, float* packed) {
    const Problem problem(step, candidate.variant - 1);
#pragma omp parallel
    transformAllFilters(problem, filters, packed);
}

Task bindWinograd(const Bound& bound, const Candidate& candidate) {
    if (isWeightGradient(*bound.step->mainOp)) return bindWinogradWeightGradient(bound, candidate.variant - 1);
    const Problem problem(*bound.step, candidate.variant - 1);
    return withEpilogue(bound, [&](const Finish& finish) -> Task {
        return [=, zeros = std::vector<float>(problem.patches.sourceChannels())] {
#pragma omp parallel
            Convolver(problem, bound, finish, zeros.data()).convolveShare();
        };
    });
}

}  // namespace tensordyno::cpu
