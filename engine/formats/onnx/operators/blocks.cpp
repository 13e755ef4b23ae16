// Weights of a few bits, with a scale for each block of them.
#include <fmt/format.h>

#include <cstring>

#include "engine/formats/onnx/levels.h"
#include "engine/formats/onnx/quantisation.h"
#include "engine/graph/weight_blocks.h"

namespace tensordyno::onnx_import {
namespace {

/// Rows of packed zeros are filled up to whole bytes. Without any, the middle code is the zero.
Array zerosOf(const Call& call, const Shape& scales, Index bits) {
    if (!call.has(3)) return filled(call.graph, scales, Element::uint8, static_cast<double>(1 << (bits - 1)));
    if (call[3].element != Element::uint8) return reshaped(call[3], scales);
    Shape bytes = scales;
    bytes.back() = divideUp(scales.back() * bits, 8);
    return sliced(unpacked(reshaped(call[3], bytes), bits), scales.size() - 1, 0, scales.back());
}

/// MatMulNBits' weights. Each array has a row for each column of the product.
struct Blocks {
    explicit Blocks(const Call& call)
        : bits(call.integer("bits", 4)), size(call.integer("block_size")), depth(call.integer("K")), bytes(call[1]) {
        require(!call.has(4) && !call.flag("weight_prepacked"), "g_idx and prepacked weights are not supported");
        require(size >= 8 && size <= mostListed && depth > 0 && call.integer("N") > 0, "its sizes are out of range");
        codes = unpacked(bytes, bits);
        const Shape blocks{call.integer("N"), divideUp(depth, size)};
        requireShape({blocks[0], blocks[1], size});
        require(call[2].count() == elementsOf(blocks) && codes.count() == elementsOf(blocks) * size,
                fmt::format("its N, K and block_size make {} blocks, but it has {} scales and {} packed values",
                            elementsOf(blocks), call[2].count(), codes.count()));
        scales = reshaped(call[2], blocks);
        codes = reshaped(codes, {scales.shape[0], scales.shape[1] * size});
        zeros = zerosOf(call, scales.shape, bits);
    }

    bool suitKernels() const {
        return bits >= 4 && size % groupLength == 0 && depth % groupLength == 0 && scales.known && zeros.known &&
               !isReal(zeros.element) && bytes.known->target<FileValues>() != nullptr && bytes.start == 0 &&
               bytes.strides == merged({{bytes.count(), 1}});
    }

    Index bits;
    Index size;
    Index depth;
    Array bytes;
    Array codes;
    Array scales;
    Array zeros;
};

SharedBytes regrouped(const Blocks& blocks, const Layout& layout) {
    const auto all = std::make_shared<std::vector<std::byte>>(layout.bytes());
    const std::byte* file = blocks.bytes.known->target<FileValues>()->data.bytes.data();
    const Index codeBytes = groupLength * blocks.bits / 8;
    const int middle = blocks.bits == 8 ? 128 : 0;
#pragma omp parallel for
    for (Index row = 0; row < layout.rows(); ++row) {
        std::byte* target = all->data() + row * layout.rowBytes();
        for (Index first = 0; first < blocks.depth; first += groupLength) {
            const Index block = row * blocks.scales.shape[1] + first / blocks.size;
            const AffineHeader header{
                std::bit_cast<decltype(header.scale)>(static_cast<float>(blocks.scales.at(block))),
                static_cast<std::int16_t>(blocks.zeros.at(block) - middle)};
            std::memcpy(target, &header, sizeof header);
            const std::byte* codes = file + (row * blocks.codes.shape[1] + first) * blocks.bits / 8;
            target = std::transform(codes, codes + codeBytes, target + sizeof header,
                                    [&](std::byte code) { return code ^ static_cast<std::byte>(middle); });
        }
    }
    return {*all, all};
}

Value packedWeights(const Call& call, const Blocks& blocks) {
    const Layout layout =
        Layout::dense(blocks.bits == 4 ? DataType::affine4 : DataType::affine8, {blocks.scales.shape[0], blocks.depth});
    const SharedBytes stored = regrouped(blocks, layout);
    const std::string name = fmt::format("blocks {}", fmt::ptr(stored.bytes.data()));
    const Value weights = source(call.graph, Op::parameter, name, layout.shape, fillFrom(stored, layout));
    call.graph.setType(weights.id, layout.type);
    return weights;
}

Array multiplyBlocks(const Call& call, const Blocks& blocks) {
    const Array& x = call[0];
    if (!blocks.suitKernels() || x.known) {
        call.findings.notes.emplace(
            "Some packed weights have a form that the kernels lack, and are held in floating point.");
        const Array all = dequantised(blocks.codes, gridOf(blocks.codes, blocks.scales, blocks.zeros, 1, blocks.size));
        return product(x, moved(sliced(all, 1, 0, blocks.depth), 0, 1));
    }
    requireShapes(x.shape[x.axis(-1)] == blocks.depth, Op::linear, x.shape, {blocks.depth, blocks.scales.shape[0]});
    return alongAxes(x, {x.axis(-1)}, [&](Value rows) {
        Shape shape = rows.shape();
        shape.back() = blocks.scales.shape[0];
        const Value y = apply(Op::linear, {rows, packedWeights(call, blocks)}, shape);
        if (call.graph.statesLevels && call.integer("accuracy_level", 0) != accuracyLevelOfInt8)
            call.graph.keepWide(y.id);
        return y;
    });
}

Array gatherBlocks(const Call& call) {
    const bool isPacked = call[0].element == Element::uint8;
    const Index bits = call.integer("bits", 4);
    const Array table = isPacked ? unpacked(call[0], bits) : call[0];
    require(call[2].rank() == table.rank(), "its scales need the table's axes");
    const Array zeros = isPacked || call.has(3) ? zerosOf(call, call[2].shape, bits) : call.scalar(0);
    const Grid grid = gridOf(table, call[2], zeros, call.integer("quantize_axis", 1), call.integer("block_size", 128));
    return gathered(dequantised(table, grid), table.axis(call.integer("gather_axis", 0)), call[1]);
}

}  // namespace

Converters blockConverters() {
    return {
        {"com.microsoft.GatherBlockQuantized", single(gatherBlocks)},
        {"com.microsoft.MatMulNBits",
         single([](const Call& call) { return plusInput(multiplyBlocks(call, Blocks(call)), call, 5); })},
    };
}

}  // namespace tensordyno::onnx_import
