// Attention that never stores its scores. Some queries cross the keys of their head a stretch at a time. A
// query's weights are relative to its largest score so far, and what it has summed is rescaled when that grows.
#include <omp.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/backends/cpu/language.h"
#include "engine/compile/attention_step.h"
#include "engine/graph/language_operators.h"

namespace tensordyno::cpu {
namespace {

constexpr Index mostKeys = 4 * mostTileColumns;
constexpr Index keysByRows = 32;  // at once, where they are not packed
constexpr Index keysPerPart = 128;
constexpr Index mostQueries = 240;  // which share the packing of a stretch
constexpr Index fewestToPack = 2 * tileRows;

struct Progress {
    float largest = std::numeric_limits<float>::lowest();
    float total = 0;
};

/// What takes divisions to find out.
struct Query {
    const float* values;
    Index place;  ///< among the result's heads
    Index keys;   ///< that it sees
};

/// How the work is divided. Where heads are too few for the threads, the keys are split into parts too.
struct Division {
    explicit Division(const Step& step)
        : attention(attentionOf(step)),
          scale(static_cast<float>(attention.scale)),
          width(attention.width),
          tokens(attention.queries),
          keyHeads(attention.heads / sharersOf(step)),
          queries(attention.items * attention.heads * tokens),
          sharers(attention.heads / keyHeads),
          blocks(divideUp(tokens * sharers, mostQueries)),
          blockQueries(roundUp(divideUp(tokens * sharers, blocks), tileRows)),
          matrices(attention.items * keyHeads),
          parts(tokens > 1 ? 1
                           : std::min(divideUp(2 * threadCount(), matrices), divideUp(attention.keys, keysPerPart))) {}

    Index sumFloats() const { return roundUp(parts * queries * width, cacheLineFloats); }
    Index progressFloats() const { return roundUp(2 * parts * queries, cacheLineFloats); }
    Index stretchFloats() const { return roundUp(width, cacheLineFloats) * mostKeys; }  // panels have whole vectors
    Index floatsPerThread() const { return 3 * stretchFloats() + tileRows * mostKeys; }

    Attention attention;
    float scale;
    Index width, tokens, keyHeads, queries, sharers, blocks, blockQueries, matrices, parts;
};

/// One block of queries, and one part of their keys.
class Attender {
public:
    Attender(const Bound& bound, const Division& division, Index item, Index position)
        : bound_(bound),
          d_(division),
          position_(position),
          matrix_(item / d_.parts / d_.blocks),
          part_(item % d_.parts),
          first_((d_.blocks - 1 - item / d_.parts % d_.blocks) * d_.blockQueries),  // the longest first
          end_(std::min(first_ + d_.blockQueries, d_.tokens * d_.sharers)),
          sums_(reinterpret_cast<float*>(bound.workspace) + part_ * d_.queries * d_.width),
          progress_(progressIn(bound, d_) + part_ * d_.queries),
          widened_(reinterpret_cast<float*>(progressIn(bound, d_)) + d_.progressFloats() +
                   omp_get_thread_num() * d_.floatsPerThread()),
          keyPanels_(widened_ + d_.stretchFloats()),
          valuePanels_(keyPanels_ + d_.stretchFloats()),
          scores_(valuePanels_ + d_.stretchFloats()) {}

    static Progress* progressIn(const Bound& bound, const Division& division) {
        return reinterpret_cast<Progress*>(bound.workspace + division.sumFloats() * floatBytes);
    }

    void run() {
        for (Index query = first_; query < end_; ++query) {
            queries_[query - first_] = {bound_.inputs[0].floats() + offsetOfQuery(0, query),
                                        offsetOfQuery(3, query) / d_.width,
                                        d_.attention.keysSeenBy(query / d_.sharers, position_)};
            progress_[placeOf(query)] = {};
            std::fill_n(sums_ + placeOf(query) * d_.width, d_.width, 0.0F);
        }
        const bool packs = end_ - first_ >= fewestToPack;
        const Index each = divideUp(keysOf(end_ - 1), d_.parts);
        const Index end = std::min((part_ + 1) * each, keysOf(end_ - 1));
        const Index atOnce = packs ? mostKeys : keysByRows;
        for (Index key = part_ * each; key < end; key += atOnce) {
            const Share keys{key, std::min(key + atOnce, end)};
            packs ? addByTiles(keys) : addByRows(keys);
        }
    }

private:
    Index offsetIn(std::size_t slot, Index head, Index token) const {
        return d_.attention.strides[slot].offsetOf(matrix_ / d_.keyHeads, head, token);
    }

    /// Queries count the sharers of a token, and then the tokens.
    Index offsetOfQuery(std::size_t slot, Index query) const {
        return offsetIn(slot, matrix_ % d_.keyHeads * d_.sharers + query % d_.sharers, query / d_.sharers);
    }

    Index placeOf(Index query) const { return queries_[query - first_].place; }
    const float* valuesOf(Index query) const { return queries_[query - first_].values; }
    Index keysOf(Index query) const { return queries_[query - first_].keys; }
    Index seenBy(Index query, Share keys) const { return std::clamp(keysOf(query), keys.begin, keys.end) - keys.begin; }

    Index pitchOf(std::size_t slot) const { return d_.attention.strides[slot].token; }

    /// Only a cache needs converting, and its rows have no gaps.
    const float* load(std::size_t slot, Share keys, float* scratch) const {
        return bound_.inputs[slot].load(offsetIn(slot, matrix_ % d_.keyHeads, keys.begin),
                                        (keys.end - keys.begin) * d_.width, scratch);
    }

    /// Turns scores into weights.
    void weigh(Index query, Index firstKey, float* scores, Index count) const {
        if (count == 0) return;
        Progress& progress = progress_[placeOf(query)];
        const float largest = std::max(progress.largest, loops_.largest(scores, count));
        if (largest > progress.largest && progress.total != 0) {
            const float factor = std::exp(d_.scale * (progress.largest - largest));
            float* sums = sums_ + placeOf(query) * d_.width;
            loops_.shiftAndScale(sums, 0, factor, sums, d_.width);
            progress.total *= factor;
        }
        progress = {largest, progress.total + loops_.exponentiate(scores, largest, d_.scale, count)};
        if (!d_.attention.drops()) return;
        std::array<float, mostKeys> mask;
        drawAttentionMask(bound_, d_.attention.firstWeightOf(matrix_, query) + static_cast<std::uint32_t>(firstKey),
                          mask.data(), count);
        loops_.multiply(scores, mask.data(), scores, count);
    }

    void addByRows(Share keys) const {
        const float* someKeys = load(1, keys, keyPanels_);
        const float* someValues = load(2, keys, valuePanels_);
        for (Index query = first_; query < end_; ++query) {
            const Index count = seenBy(query, keys);
            loops_.dotRows({someKeys, count, d_.width, pitchOf(1)}, valuesOf(query), scores_);
            weigh(query, keys.begin, scores_, count);
            loops_.addRows({someValues, count, d_.width, pitchOf(2)}, scores_, sums_ + placeOf(query) * d_.width);
        }
    }

    void addByTiles(Share keys) const {
        const Index count = keys.end - keys.begin;
        const Index side = loops_.tileColumns;
        const float* rows = load(1, keys, widened_);
        for (Index key = 0; key < count; key += side)
            loops_.packColumns({rows + key * pitchOf(1), std::min(side, count - key), d_.width, pitchOf(1)},
                               keyPanels_ + key * d_.width);
        rows = load(2, keys, widened_);
        for (Index column = 0; column < d_.width; column += side)
            loops_.packRows({rows + column, count, std::min(side, d_.width - column), pitchOf(2)},
                            valuePanels_ + column * count);
        for (Index query = first_; query < end_; query += tileRows) addTile(query, keys);
    }

    void addTile(Index first, Share keys) const {
        const Index rows = std::min(tileRows, end_ - first);
        const Index count = keys.end - keys.begin;
        const Index seen = seenBy(first + rows - 1, keys);
        const Index side = loops_.tileColumns;
        std::array<const float*, tileRows> queries{};
        std::array<const float*, tileRows> weights{};
        std::array<Index, tileRows> scoreOffsets{};
        std::array<Index, tileRows> sumOffsets{};
        for (Index i = 0; i < tileRows; ++i) {
            const Index own = std::min(i, rows - 1);
            queries[i] = valuesOf(first + own);
            scoreOffsets[i] = own * mostKeys;
            weights[i] = scores_ + scoreOffsets[i];
            sumOffsets[i] = placeOf(first + own) * d_.width;
        }
        loops_.multiplyTile({queries.data(), 1, d_.width, 1, keyPanels_, scoreOffsets.data(), rows, 0,
                             std::min(roundUp(seen, side), count)},
                            {.output = scores_});
        for (Index i = 0; i < rows; ++i) {
            const Index own = seenBy(first + i, keys);
            weigh(first + i, keys.begin, scores_ + i * mostKeys, own);
            std::fill_n(scores_ + i * mostKeys + own, seen - own, 0.0F);
        }
        for (Index column = 0; column < d_.width && seen > 0; column += side) {
            loops_.multiplyTile({weights.data(), 1, seen, 1, valuePanels_ + column * count, sumOffsets.data(), rows,
                                 column, std::min(side, d_.width - column)},
                                {.addend = sums_, .output = sums_});
        }
    }

    const Simd& loops_ = simd();
    const Bound& bound_;
    const Division& d_;
    Index position_;
    Index matrix_;  // a head of an item's keys
    Index part_;
    Index first_;
    Index end_;
    float* sums_;
    Progress* progress_;
    float* widened_;
    float* keyPanels_;
    float* valuePanels_;
    float* scores_;
    std::array<Query, mostQueries> queries_;
};

/// Into the first part's sums.
void mergeParts(const Bound& bound, const Division& d, Index place) {
    const Progress* progress = Attender::progressIn(bound, d) + place;
    float* sums = reinterpret_cast<float*>(bound.workspace) + place * d.width;
    float largest = progress->largest;
    for (Index part = 1; part < d.parts; ++part) largest = std::max(largest, progress[part * d.queries].largest);
    const auto factorOf = [&](Index part) {
        return std::exp((progress[part * d.queries].largest - largest) * d.scale);
    };
    float total = 0;
    for (Index part = 0; part < d.parts; ++part) total += factorOf(part) * progress[part * d.queries].total;
    simd().shiftAndScale(sums, 0, factorOf(0) / total, sums, d.width);
    for (Index part = 1; part < d.parts; ++part) {
        const float weight = factorOf(part) / total;
        simd().addRows({sums + part * d.queries * d.width, 1, d.width, d.width}, &weight, sums);
    }
}

Index positionOfQueries(const Bound& bound, const Attention& attention) {
    if (attention.mask != Mask::upToPosition) return 0;
    return positionNamedBy(static_cast<double>(bound.inputs[attentionNumberSlot].numberAt(0)), attention.keys,
                           attention.queries);
}

}  // namespace

void drawAttentionMask(const Bound& bound, std::uint32_t firstWeight, float* mask, Index count) {
    const Attention& attention = *bound.step->attributes.attention;
    simd().drawMask(firstWeight, static_cast<std::uint32_t>(attention.stream),
                    static_cast<std::uint32_t>(bound.inputs[attentionNumberSlot].numberAt(0)), attention.keep, mask,
                    count);
}

Index attentionWorkspace(const Step& step) {
    const Division d(step);
    return (d.sumFloats() + d.progressFloats() + threadCount() * d.floatsPerThread()) * floatBytes;
}

Task bindAttention(const Bound& bound) {
    return [bound, d = Division(*bound.step)] {
        const Index position = positionOfQueries(bound, d.attention);
#pragma omp parallel
        {
#pragma omp for schedule(dynamic)
            for (Index item = 0; item < d.matrices * d.blocks * d.parts; ++item)
                Attender(bound, d, item, position).run();
#pragma omp for nowait
            for (Index place = 0; place < d.queries; ++place) mergeParts(bound, d, place);
        }
    };
}

}  // namespace tensordyno::cpu
