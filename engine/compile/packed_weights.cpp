#include "engine/compile/packed_weights.h"

#include <algorithm>
#include <cstring>
#include <vector>

namespace tensordyno {
namespace {

constexpr Index wordBytes = 4;

Index highWordsOf(const BlockFormat& format) { return format.bits == 8 ? 0 : format.bits - 4; }

/// Fills one lane of one panel in one plane.
class LaneWriter {
public:
    LaneWriter(std::byte* panel, Index lane, Index lanes) : panel_(panel), place_(lane), lanes_(lanes) {}

    template <class T>
    void add(T value) {
        std::memcpy(panel_ + place_ * sizeof value, &value, sizeof value);
        place_ += lanes_;
    }

private:
    std::byte* panel_;
    Index place_;
    Index lanes_;
};

using Writers = std::array<LaneWriter, 4>;

void packCodes(const WeightGroup& group, const BlockFormat& format, Writers& to) {
    constexpr std::uint32_t eachByte = 0x01010101;
    if (format.bits == 8) {
        for (const std::uint32_t word : group.codes) to[PackedWeights::codes].add(word);
        return;
    }
    for (Index i = 0; i < 4; ++i)
        to[PackedWeights::codes].add((group.codes[i] & 15 * eachByte) | (group.codes[i + 4] & 15 * eachByte) << 4U);
    for (int bit = 4; bit < format.bits; ++bit) {
        std::uint32_t word = 0;
        for (Index i = 0; i < 8; ++i) word |= (group.codes[i] >> bit & eachByte) << i;
        to[PackedWeights::highs].add(word);
    }
}

void packRow(const std::byte* row, const Layout& layout, Writers to) {
    const BlockFormat* format = blockFormatOf(layout.type);
    const std::byte* const end = row + layout.rowBytes();
    for (std::uint32_t word = 0; format == nullptr && row < end; row += wordBytes) {
        std::memcpy(&word, row, wordBytes);
        to[PackedWeights::codes].add(word);
    }
    for (const TypeInfo& info = infoOf(layout.type); row < end; row += info.blockBytes) {
        for (Index index = 0; index < info.blockLength / groupLength; ++index) {
            const WeightGroup group = format->read(row, index);
            packCodes(group, *format, to);
            if (hasEntries(format->scaling)) to[PackedWeights::entries].add(group.entry);
            if (hasWords(format->scaling) && index == 0) to[PackedWeights::words].add(group.word);
        }
    }
}

}  // namespace

PackedWeights::PackedWeights(const Layout& weights, Index rowsPerPanel)
    : lanes(rowsPerPanel), panels(divideUp(weights.rows(), lanes)), panelBytes{lanes * weights.rowBytes()} {
    if (const BlockFormat* format = blockFormatOf(weights.type)) {
        const Index groups = lanes * weights.channels() / groupLength;
        const Index blocks = lanes * weights.channels() / infoOf(weights.type).blockLength;
        panelBytes = {groups * wordBytes * (format->bits == 8 ? 8 : 4), groups * wordBytes * highWordsOf(*format),
                      hasEntries(format->scaling) ? groups * 2 : 0, hasWords(format->scaling) ? blocks * wordBytes : 0};
    }
    for (const Plane plane : {codes, highs, entries, words}) {
        starts[plane] = bytes;
        bytes += roundUp(panels * panelBytes[plane], regionAlignment);
    }
}

void uploadPackedWeights(Device& device, const HostTensor& weights, Index lanes, const Region& region) {
    using enum PackedWeights::Plane;
    constexpr Index pieceBytes = 16 << 20;
    const Layout& layout = weights.layout();
    const PackedWeights whole(layout, lanes);
    const Index panelsAtOnce = std::clamp<Index>(pieceBytes / (lanes * layout.rowBytes()), 1, whole.panels);
    const PackedWeights piece({layout.type, {panelsAtOnce * lanes, layout.channels()}, layout.pitch}, lanes);
    std::vector<std::byte> bytes(piece.bytes);
    for (Index first = 0, lastRow = layout.rows() - 1; first < whole.panels; first += panelsAtOnce) {
        const Index panels = std::min(panelsAtOnce, whole.panels - first);
#pragma omp parallel for if (panels * lanes > 256)
        for (Index row = 0; row < panels * lanes; ++row) {
            const auto in = [&](PackedWeights::Plane plane) {
                return LaneWriter(bytes.data() + piece.offsetOf(plane, row / lanes), row % lanes, lanes);
            };
            packRow(weights.rowAt(std::min(first * lanes + row, lastRow)), layout,
                    {in(codes), in(highs), in(entries), in(words)});
        }
        for (const auto plane : {codes, highs, entries, words}) {
            const Region part{region.buffer, region.offset + whole.offsetOf(plane, first),
                              panels * piece.panelBytes[plane]};
            device.upload(part, std::span(bytes).subspan(piece.offsetOf(plane), part.bytes));
        }
    }
}

}  // namespace tensordyno
