#include "engine/graph/int8_blocks.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace tensordyno {
namespace {

Int8Block blockAt(const std::byte* blocks, Index index) {
    Int8Block block{};
    std::memcpy(&block, blocks + index * sizeof block, sizeof block);
    return block;
}

Int8Block withSums(Int8Block block) {
    const auto middle = block.levels.begin() + groupLength / 2;
    const int first = std::accumulate(block.levels.begin(), middle, 0);
    const int second = std::accumulate(middle, block.levels.end(), 0);
    block.sum = block.scale * static_cast<float>(first + second);
    block.sumsOfHalves = {block.scale * static_cast<float>(first), block.scale * static_cast<float>(second)};
    return block;
}

bool isSound(const Int8Block& block) {
    const Int8Block right = withSums(block);
    const auto agree = [&](float a, float b) { return std::abs(a - b) <= 0.01F * block.scale; };
    const auto [lowest, highest] = std::ranges::minmax(block.levels);
    return std::max<int>(-lowest, highest) == (block.scale > 0 ? largestLevel : 0) && agree(block.sum, right.sum) &&
           std::ranges::equal(block.sumsOfHalves, right.sumsOfHalves, agree);
}

}  // namespace

void decodeInt8Blocks(const std::byte* row, Index first, Index count, double* values) {
    for (Index place = first; place < first + count;) {
        const Int8Block block = blockAt(row, place / groupLength);
        for (Index i = place % groupLength; i < groupLength && place < first + count; ++i, ++place)
            values[place - first] = static_cast<double>(block.scale) * block.levels[i];
    }
}

void encodeInt8Blocks(const double* values, Index first, Index count, std::byte* row) {
    for (Index done = 0; done < count; done += groupLength) {
        const auto [lowest, highest] = std::ranges::minmax(std::span(values + done, groupLength));
        Int8Block block{.scale = static_cast<float>(std::max(-lowest, highest) / largestLevel)};
        for (Index i = 0; i < groupLength && block.scale > 0; ++i)
            block.levels[i] = static_cast<std::int8_t>(std::lround(values[done + i] / block.scale));
        block = withSums(block);
        std::memcpy(row + (first + done) / groupLength * sizeof block, &block, sizeof block);
    }
}

double roundingAt(const HostTensor& tensor, Index row, Index channel) {
    if (isIntegerLevels(tensor.layout().type)) return 0.5;
    if (tensor.layout().type == DataType::float8)
        return std::ldexp(1, std::ilogb(std::max(std::abs(tensor.at(row, channel)), 0x1p-6)) - 4);
    if (tensor.layout().type != DataType::int8Blocks) return 0;
    return blockAt(tensor.rowAt(row), channel / groupLength).scale / 2;
}

bool hasSoundBlocks(const HostTensor& tensor) {
    if (tensor.layout().type != DataType::int8Blocks) return true;
    const std::span<const std::byte> bytes = tensor.bytes();
    for (Index index = 0; index < std::ssize(bytes) / Index{sizeof(Int8Block)}; ++index) {
        if (!isSound(blockAt(bytes.data(), index))) return false;
    }
    return true;
}

}  // namespace tensordyno
