#include "engine/backends/cpu/simd_weights.h"

#include <cstring>

#include "engine/backends/cpu/simd_targets.h"

// The target with VNNI's dot products, which only this file gains from.
#define HWY_WANT_AVX3_DL 1

// Highway includes this file once for each instruction set.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/backends/cpu/simd_weights.cpp"
#include <hwy/foreach_target.h>

#include "engine/backends/cpu/simd_vectors.h"

HWY_BEFORE_NAMESPACE();
namespace tensordyno::cpu::HWY_NAMESPACE {
namespace {

using Ints = hn::RebindToSigned<Full>;
using Bytes = hn::Vec<Ints>;  // four in each lane

constexpr Count tilePanels = lanes >= 16 ? 2 : 1;  // AVX-512 has twice the registers
constexpr Count wordsPerGroup = groupLength / 4;
constexpr std::int32_t eachByte = 0x01010101;
constexpr Count bytesAhead = 4096;

HWY_INLINE Bytes allInts(std::int32_t value) { return hn::Set(Ints(), value); }
HWY_INLINE Bytes loadInts(const std::int32_t* from) { return hn::LoadU(Ints(), from); }
HWY_INLINE Vector toFloats(Bytes v) { return hn::ConvertTo(Full(), v); }
HWY_INLINE Bytes unsignedByte(Bytes v, int byte) { return hn::And(hn::ShiftRightSame(v, 8 * byte), allInts(255)); }
HWY_INLINE Bytes signedByte(Bytes v, int byte) { return hn::ShiftRight<24>(hn::ShiftLeftSame(v, 24 - 8 * byte)); }

/// Adds each lane's four products of unsigned codes and signed levels. Debian's Highway has no operation for it.
/// Only with `AreWide` may a code exceed 127.
template <bool AreWide>
HWY_INLINE Bytes addDots(Bytes sums, Bytes codes, Bytes levels) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX3_DL && defined(__GNUC__)
    // Highway 1.0 requires the instruction of such a processor, but does not enable its intrinsic.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums.raw) : "v"(codes.raw), "v"(levels.raw));
    return sums;
#elif HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
    if constexpr (AreWide) {  // the sum of two products would saturate
        sums = addDots<false>(sums, hn::And(codes, allInts(0x00ff00ff)), levels);
        return addDots<false>(sums, hn::AndNot(allInts(0x00ff00ff), codes), levels);
    }
#if HWY_TARGET == HWY_AVX2
    return hn::Add(sums, Bytes{_mm256_madd_epi16(_mm256_maddubs_epi16(codes.raw, levels.raw), _mm256_set1_epi16(1))});
#else
    return hn::Add(sums, Bytes{_mm512_madd_epi16(_mm512_maddubs_epi16(codes.raw, levels.raw), _mm512_set1_epi16(1))});
#endif
#else
    for (int byte = 0; byte < 4; ++byte)
        sums = hn::Add(sums, hn::Mul(unsignedByte(codes, byte), signedByte(levels, byte)));
    return sums;
#endif
}

/// The levels, raised by 128.
HWY_INLINE Bytes lookUp(const LevelTable& table, Bytes codes) {
#if HWY_TARGET == HWY_SCALAR
    auto bytes = std::bit_cast<std::array<std::int8_t, 4>>(codes.raw);
    for (std::int8_t& byte : bytes) byte = table[byte];
    const Bytes levels = allInts(std::bit_cast<std::int32_t>(bytes));
#else
    const hn::Repartition<std::int8_t, Ints> each;
    const Bytes levels =
        hn::BitCast(Ints(), hn::TableLookupBytes(hn::LoadDup128(each, table.data()), hn::BitCast(each, codes)));
#endif
    return hn::Xor(levels, allInts(-0x7f7f7f80));
}

/// Of each lane's low or high 16 bits.
HWY_INLINE Vector halfOf(Bytes v, int which) {
    const Bytes bits = hn::And(hn::ShiftRightSame(v, 16 * which), allInts(0xffff));
    return hn::PromoteTo(Full(), hn::BitCast(Halves(), hn::DemoteTo(hn::Rebind<std::uint16_t, Full>(), bits)));
}

HWY_INLINE Vector bfloatOf(Bytes v, int which) {
    return hn::BitCast(Full(), which == 0 ? hn::ShiftLeft<16>(v) : hn::And(v, allInts(-0x10000)));
}

/// A value is its code times its half's scale, plus its half's offset.
struct Group {
    std::array<Bytes, wordsPerGroup> codes;
    std::array<Vector, 2> scales;
    std::array<Vector, 2> offsets;
};

bool hasWideCodes(const BlockFormat& format) { return format.bits == 8 || format.levels != nullptr; }

HWY_INLINE void fetchAhead(const std::int32_t* words, Count vectors) {
    constexpr Count wordsAhead = bytesAhead / 4;
    for (Count i = 0; i < vectors * lanes; i += cacheLineFloats) prefetch(words + i + wordsAhead);
}

HWY_INLINE void loadCodes(const WeightPanel& panel, const BlockFormat& format, Count index, Group& group) {
    if (format.bits == 8) {
        const std::int32_t* codes = panel.codes + index * wordsPerGroup * lanes;
        fetchAhead(codes, wordsPerGroup);
        HWY_UNROLL(8)
        for (Count i = 0; i < wordsPerGroup; ++i)
            group.codes[i] = hn::Xor(loadInts(codes + i * lanes), allInts(-0x7f7f7f80));
        return;
    }
    const std::int32_t* codes = panel.codes + index * 4 * lanes;
    fetchAhead(codes, 4);
    HWY_UNROLL(4)
    for (Count i = 0; i < 4; ++i) {
        const Bytes both = loadInts(codes + i * lanes);
        group.codes[i] = hn::And(both, allInts(15 * eachByte));
        group.codes[i + 4] = hn::And(hn::ShiftRight<4>(both), allInts(15 * eachByte));
    }
    for (int bit = 4; bit < format.bits; ++bit) {
        const std::int32_t* highs = panel.highs + (index * (format.bits - 4) + bit - 4) * lanes;
        fetchAhead(highs, 1);
        const Bytes high = loadInts(highs);
        HWY_UNROLL(8)
        for (int i = 0; i < wordsPerGroup; ++i) {
            const Bytes moved = hn::ShiftLeftSame(hn::ShiftRightSame(high, i), bit);
            group.codes[i] = hn::OrAnd(group.codes[i], moved, allInts(eachByte << bit));
        }
    }
    if (format.levels == nullptr) return;
    HWY_UNROLL(8)
    for (Bytes& each : group.codes) each = lookUp(*format.levels, each);
}

HWY_INLINE void loadScales(const WeightPanel& panel, const BlockFormat& format, Count index, Group& group) {
    const Scaling scaling = format.scaling;
    const Bytes entry =
        hasEntries(scaling)
            ? hn::PromoteTo(Ints(), hn::LoadU(hn::Rebind<std::uint16_t, Full>(), panel.entries + index * lanes))
            : allInts(0);
    const Bytes word = hasWords(scaling) ? loadInts(panel.words + (index >> panel.blockShift) * lanes) : entry;
    prefetch(panel.entries + index * lanes + bytesAhead / 8);
    Vector scale = scaling == Scaling::bfloat ? bfloatOf(word, 0) : halfOf(word, 0);
    Vector offset = all(0);
    if (scaling == Scaling::halfAndOffset) offset = halfOf(word, 1);
    if (scaling == Scaling::bytesAndOffset) {
        scale = hn::Mul(scale, toFloats(signedByte(entry, 0)));
        offset = hn::Neg(hn::Mul(halfOf(word, 1), toFloats(signedByte(entry, 1))));
    }
    if (scaling == Scaling::floatAndZero) {
        scale = hn::BitCast(Full(), word);
        offset = hn::Neg(hn::Mul(scale, toFloats(signedByte(entry, 0))));
    }
    const Vector zero = all(static_cast<float>(hasWideCodes(format) ? 128 : format.zero));
    HWY_UNROLL(2)
    for (int half = 0; half < 2; ++half) {
        group.scales[half] =
            scaling == Scaling::bytesOfHalves ? hn::Mul(scale, toFloats(signedByte(entry, half))) : scale;
        group.offsets[half] = hn::NegMulAdd(zero, group.scales[half], offset);
    }
}

/// Calls visit(group, its number among these). Memory is slower than the branches on the format.
template <class Visit>
HWY_INLINE void forEachGroup(const WeightPanel& shared, Visit visit) {
    const WeightPanel panel = shared;
    const BlockFormat format = *panel.format;
    for (Count index = 0; index < panel.groups; ++index) {
        Group group;
        loadCodes(panel, format, panel.firstGroup + index, group);
        loadScales(panel, format, panel.firstGroup + index, group);
        visit(group, index);
    }
}

/// Calls visit(depth, which of four neighbours it is, values).
template <class Visit>
HWY_INLINE void forEachDepth(const WeightPanel& panel, Visit visit) {
    if (panel.format != nullptr) {
        forEachGroup(panel, [&](const Group& group, Count index) HWY_ATTR {
            HWY_UNROLL(32)
            for (int i = 0; i < groupLength; ++i) {
                const Vector codes = toFloats(unsignedByte(group.codes[i / 4], i % 4));
                visit(index * groupLength + i, i % 4, hn::MulAdd(codes, group.scales[i / 16], group.offsets[i / 16]));
            }
        });
        return;
    }
    const DataType type = panel.type;
    const Count vectors = type == DataType::float32 ? 4 : 2;
    const std::int32_t* words = panel.codes + panel.firstGroup * wordsPerGroup * vectors * lanes;
    for (Count depth = 0, end = panel.groups * groupLength; depth < end; depth += 4, words += vectors * lanes) {
        fetchAhead(words, vectors);
        HWY_UNROLL(4)
        for (int i = 0; i < 4; ++i) {
            if (type == DataType::float32) {
                visit(depth + i, i, hn::BitCast(Full(), loadInts(words + i * lanes)));
            } else {
                const Bytes pair = loadInts(words + i / 2 * lanes);
                visit(depth + i, i, type == DataType::float16 ? halfOf(pair, i % 2) : bfloatOf(pair, i % 2));
            }
        }
    }
}

HWY_INLINE Bytes levelsOf(const Int8Block& block, Count word) {
    std::int32_t four = 0;
    std::memcpy(&four, block.levels.data() + 4 * word, sizeof four);
    return allInts(four);
}

template <bool AreWide>
HWY_FLATTEN void multiplyBlocks(const WeightPanel& panel, const Int8Block* x, float* sums) {
    Vector total = all(0);
    forEachGroup(panel, [&](const Group& group, Count index) HWY_ATTR {
        const Int8Block& block = x[index];
        Vector scaled = all(0);
        Vector shifts = all(0);
        HWY_UNROLL(2)
        for (Count half = 0; half < 2; ++half) {
            Bytes dots = allInts(0);
            HWY_UNROLL(4)
            for (Count i = 4 * half; i < 4 * half + 4; ++i)
                dots = addDots<AreWide>(dots, group.codes[i], levelsOf(block, i));
            scaled = hn::MulAdd(toFloats(dots), group.scales[half], scaled);
            shifts = hn::MulAdd(all(block.sumsOfHalves[half]), group.offsets[half], shifts);
        }
        total = hn::Add(total, hn::MulAdd(scaled, all(block.scale), shifts));
    });
    AllLanes::store(total, sums);
}

HWY_FLATTEN void multiplyFloats(const WeightPanel& panel, const float* x, float* sums) {
    std::array totals{all(0), all(0), all(0), all(0)};
    forEachDepth(panel, [&](Count depth, int chain, Vector values)
                            HWY_ATTR { totals[chain] = hn::MulAdd(values, all(x[depth]), totals[chain]); });
    AllLanes::store(hn::Add(hn::Add(totals[0], totals[1]), hn::Add(totals[2], totals[3])), sums);
}

HWY_FLATTEN void expandToFloats(const WeightPanel& panel, float* target, Count stride) {
    forEachDepth(panel,
                 [&](Count depth, int, Vector values) HWY_ATTR { AllLanes::store(values, target + depth * stride); });
}

HWY_FLATTEN void expandToBytes(const WeightPanel& panel, float* target) {
    forEachGroup(panel, [&](const Group& group, Count index) HWY_ATTR {
        float* to = target + index * vectorsPerExpandedGroup * lanes;
        HWY_UNROLL(8)
        for (Count i = 0; i < wordsPerGroup; ++i) AllLanes::store(hn::BitCast(Full(), group.codes[i]), to + i * lanes);
        HWY_UNROLL(2)
        for (Count half = 0; half < 2; ++half) {
            AllLanes::store(group.scales[half], to + (wordsPerGroup + 2 * half) * lanes);
            AllLanes::store(group.offsets[half], to + (wordsPerGroup + 2 * half + 1) * lanes);
        }
    });
}

// Every loop over these must be unrolled, or they would not stay in registers.
constexpr Count tileVectors = tileRows * tilePanels;
using Sums = std::array<Vector, tileVectors>;
using Rows = std::array<const Int8Block*, tileRows>;

/// Adds one of a group's `Parts`, which has one scale.
template <bool AreWide, Count Parts>
HWY_INLINE void addPart(const Rows& rows, Count index, const float* group, Count panelStride, Count part, Sums& sums) {
    const auto vectorOf = [&](Count i, Count place)
                              HWY_ATTR { return AllLanes::load(group + i % tilePanels * panelStride + place * lanes); };
    std::array<Bytes, tileVectors> dots;
    HWY_UNROLL(12)
    for (Bytes& each : dots) each = allInts(0);
    HWY_UNROLL(8)
    for (Count word = part * wordsPerGroup / Parts; word < (part + 1) * wordsPerGroup / Parts; ++word) {
        HWY_UNROLL(12)
        for (Count i = 0; i < tileVectors; ++i) {
            dots[i] = addDots<AreWide>(dots[i], hn::BitCast(Ints(), vectorOf(i, word)),
                                       levelsOf(rows[i / tilePanels][index], word));
        }
    }
    HWY_UNROLL(12)
    for (Count i = 0; i < tileVectors; ++i) {
        const Int8Block& block = rows[i / tilePanels][index];
        const Vector shifted = hn::MulAdd(vectorOf(i, wordsPerGroup + 2 * part + 1),
                                          all(Parts == 1 ? block.sum : block.sumsOfHalves[part]), sums[i]);
        sums[i] =
            hn::MulAdd(hn::Mul(toFloats(dots[i]), all(block.scale)), vectorOf(i, wordsPerGroup + 2 * part), shifted);
    }
}

template <bool AreWide, Count Parts>
HWY_NOINLINE HWY_FLATTEN void sumTile(const BlockTile& tile, float* results) {
    constexpr Count groupFloats = vectorsPerExpandedGroup * lanes;
    Rows rows;
    std::copy_n(tile.rows, tileRows, rows.begin());
    const Count groups = tile.groups;
    const Count panelStride = tile.columnCount > lanes ? groups * groupFloats : 0;
    const float* group = tile.panels;
    Sums sums;
    HWY_UNROLL(12)
    for (Vector& sum : sums) sum = all(0);
    for (Count index = 0; index < groups; ++index, group += groupFloats) {
        addPart<AreWide, Parts>(rows, index, group, panelStride, 0, sums);
        if constexpr (Parts == 2) addPart<AreWide, Parts>(rows, index, group, panelStride, 1, sums);
    }
    HWY_UNROLL(12)
    for (Count i = 0; i < tileVectors; ++i) AllLanes::store(sums[i], results + i * lanes);
}

void multiplyBlockTile(const BlockTile& tile, const Finish& shared) {
    const bool hasHalves = tile.format->scaling == Scaling::bytesOfHalves;
    std::array<float, tileVectors * lanes> sums;
    if (hasWideCodes(*tile.format)) {
        (hasHalves ? sumTile<true, 2> : sumTile<true, 1>)(tile, sums.data());
    } else {
        (hasHalves ? sumTile<false, 2> : sumTile<false, 1>)(tile, sums.data());
    }
    const Finish finish = shared;
    for (Count row = 0; row < tile.rowCount; ++row) {
        forEachVector(tile.columnCount, [&](auto some, Count i) HWY_ATTR {
            finishVector(some, AllLanes::load(&sums[row * tilePanels * lanes + i]), finish, tile.outputOffsets[row],
                         tile.column + i);
        });
    }
}

void multiplyBlocksOfAnyWidth(const WeightPanel& panel, const Int8Block* x, float* sums) {
    (hasWideCodes(*panel.format) ? multiplyBlocks<true> : multiplyBlocks<false>)(panel, x, sums);
}

}  // namespace

WeightLoops listWeightLoops() {
    return {hwy::TargetName(HWY_TARGET),
            tilePanels * lanes,
            multiplyBlocksOfAnyWidth,
            multiplyFloats,
            expandToBytes,
            expandToFloats,
            multiplyBlockTile};
}

}  // namespace tensordyno::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace tensordyno::cpu {

HWY_EXPORT(listWeightLoops);

WeightLoops chooseWeightLoops() { return HWY_DYNAMIC_DISPATCH(listWeightLoops)(); }

const WeightLoops& weightLoops() {
    static const WeightLoops chosen = chooseWeightLoops();
    return chosen;
}

}  // namespace tensordyno::cpu
#endif
