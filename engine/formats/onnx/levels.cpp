#include "engine/formats/onnx/levels.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/graph/narrow_floats.h"

namespace tensordyno::onnx_import {
namespace {

struct Range {
    double low = 0;
    double high = 0;
};

Range rangeOf(Element element) {
    using enum Element;
    if (element == float8) return {-largestFloat8, largestFloat8};
    const bool isSigned = element == int4 || element == int8 || element == int16 || element == int32;
    require(isSigned || element == uint4 || element == uint8 || element == uint16,
            fmt::format("levels cannot be of {}", typeNameOf(element)));
    const double count = std::ldexp(1, static_cast<int>(bitsOf(element)));
    return isSigned ? Range{-count / 2, count / 2 - 1} : Range{0, count - 1};
}

Range storedRangeOf(Element element) { return rangeOf(element == Element::uint8 ? Element::int8 : element); }

bool isKnown(const Grid& grid) { return grid.scale.known && grid.zero.known; }

/// A source and no literal, so that layers that differ only in their scales share one kernel and one tuning. Equal
/// numbers are one node.
Value constantOf(Graph& graph, double number) {
    return source(graph, Op::state, fmt::format("level constant {:a}", number), {1}, {.mean = number});
}

Value numberOf(const Array& x) { return x.known ? constantOf(x.graph(), scalarOf(x)) : settled(x).value; }

Value inputOf(Value x, std::size_t slot) { return {x.graph, (*x.graph)[x.id].inputs[slot]}; }
bool holdsLevels(Value x) { return isLevels((*x.graph)[x.id].type); }

Value storedAs(DataType type, Value x) {
    x.graph->setType(x.id, type);
    return x;
}

/// A copy or a max pool may as well work on the levels, which are a quarter of the bytes. `round` must never fall.
Value roundBeforeCopies(Value x, DataType type, const std::function<Value(Value)>& round, int depth = 4) {
    Node node = (*x.graph)[x.id];
    const bool onlyPicks = node.op == Op::maxPool || node.op == Op::concat ||
                           (node.op == Op::view && node.attributes.view.count() == elementsOf(node.shape));
    if (!onlyPicks || depth == 0 || node.type == type) return round(x);
    for (NodeId& input : node.inputs) input = roundBeforeCopies({x.graph, input}, type, round, depth - 1).id;
    node.isWhole = false;
    return storedAs(type, {x.graph, x.graph->add(std::move(node))});
}

/// For values that are levels already.
Value storedLevelsOf(Value x, Element element) {
    const DataType type = levelTypeOf(element).value();
    const double middle = middleOf(element);
    return roundBeforeCopies(x, type, [&](Value part) {
        if (middle == 0 && holdsLevels(part)) return part;
        const bool isRaised = middle != 0 && (*x.graph)[part.id].op == Op::add && holdsLevels(inputOf(part, 0));
        if (isRaised && inputOf(part, 1).id == literal(*x.graph, middle).id) return inputOf(part, 0);
        const auto [low, high] = storedRangeOf(element);
        return storedAs(type, clamp(middle == 0 ? part : part + -middle, low, high));
    });
}

/// A uniform grid's zero, as its levels are stored.
std::optional<Value> storedZeroOf(const Grid& grid) {
    if (!grid.zero.known) return storedLevelsOf(numberOf(grid.zero), grid.zero.element);
    const double zero = scalarOf(grid.zero) - middleOf(grid.zero.element);
    return zero == 0 ? std::nullopt : std::optional(constantOf(grid.zero.graph(), zero));
}

bool isSame(std::optional<Value> a, std::optional<Value> b) { return a && b ? a->id == b->id : !a && !b; }

/// For a grid of 8 bits that is uniform and known.
Value roundToKnown(Value x, const Grid& grid) {
    const Element element = grid.zero.element;
    const DataType type = levelTypeOf(element).value();
    const double scale = scalarOf(grid.scale);
    const std::optional<Value> zero = storedZeroOf(grid);
    if (const std::optional<Dequantisation> earlier = dequantisationOf(x);
        earlier && (*x.graph)[earlier->levels.id].type == type && isSame(earlier->zero, zero) &&
        isSame(earlier->scale, numberOf(grid.scale)))
        return earlier->levels;
    Range bounds = storedRangeOf(element);
    if (const Node node = (*x.graph)[x.id]; node.op == Op::clamp && !holdsLevels(x)) {  // saturation can do its work
        const auto levelOf = [&](double value) {
            return std::clamp(value / scale + scalarOf(grid.zero) - middleOf(element), bounds.low, bounds.high);
        };
        bounds = {levelOf(node.attributes.low), levelOf(node.attributes.high)};
        x = inputOf(x, 0);
    }
    const Value scaled = x * constantOf(*x.graph, 1 / scale);
    return storedAs(type, clamp(zero ? scaled + *zero : scaled, bounds.low, bounds.high));
}

Array roundedToBytes(const Array& x, const Grid& grid, DataType type) {
    const double middle = middleOf(grid.zero.element);
    const auto raised = [&](Value levels) { return middle == 0 ? levels : levels + middle; };
    if (grid.isUniform() && isKnown(grid)) {
        require(scalarOf(grid.scale) > 0, "its scale must be positive");
        const auto round = [&](Value part) { return roundToKnown(part, grid); };
        return mapped(x, [&](Value whole) { return raised(roundBeforeCopies(whole, type, round)); });
    }
    const Range range = storedRangeOf(grid.zero.element);
    return pointwise({x, grid.scale, grid.zero}, [&](const Values& v) {
        return raised(storedAs(type, clamp(v[0] / v[1] + (v[2] + -middle), range.low, range.high)));
    });
}

Grid expandedTo(const Shape& shape, const Grid& grid) {
    return {expanded(grid.scale, shape), expanded(grid.zero, shape), grid.axis};
}

Array quantisedConstant(const Array& x, const Grid& grid) {
    const auto level = [x, all = expandedTo(x.shape, grid), range = rangeOf(grid.zero.element)](Index place) {
        const float scaled = static_cast<float>(x.at(place)) / static_cast<float>(all.scale.at(place));
        if (all.zero.element == Element::float8) return static_cast<double>(fromFloat8(toFloat8(scaled)));
        return std::clamp(std::nearbyint(scaled) + all.zero.at(place), range.low, range.high);
    };
    return knownArray(x.graph(), x.shape, grid.zero.element, level);
}

/// Its name is the same for the same values.
std::shared_ptr<Weight> weightOf(const Array& values, std::string_view kind) {
    return std::make_shared<Weight>(Weight{fmt::format("{} {}", kind, fmt::ptr(values.known.get())), values.shape});
}

Array dequantisedConstant(const Array& levels, const Grid& grid) {
    const auto stored = std::make_shared<Weight>();
    Array values = knownArray(levels.graph(), levels.shape, grid.scale.element,
                              DequantisedValues{levels, expandedTo(levels.shape, grid), grid.isUniform(), stored});
    *stored = *weightOf(values, "levels");
    if (values.count() <= 1) return values;
    values.weight = weightOf(values, "dequantised");
    values.weight->table = levels.weight;
    return values;
}

Array spreadOver(const Array& x, Array numbers, std::size_t axis, Index blockSize) {
    numbers.weight.reset();
    if (numbers.count() == 1) return reshaped(numbers, {});
    if (blockSize == 0) {
        Shape shape(x.rank() - axis, 1);
        shape[0] = x.shape[axis];
        require(numbers.rank() > 1 || numbers.count() == shape[0],
                fmt::format("it has {} scales or zero points for an axis of {}", numbers.count(), shape[0]));
        return numbers.rank() == 1 ? reshaped(numbers, shape) : compacted(expanded(numbers, x.shape));
    }
    Shape shape = x.shape;
    shape[axis] = divideUp(shape[axis], blockSize);
    Shape apart = shape;
    apart.insert(apart.begin() + static_cast<Index>(axis) + 1, 1);
    const Array once = reshaped(numbers, apart);
    apart[axis + 1] = blockSize;
    shape[axis] *= blockSize;
    const Array all = reshaped(expanded(once, apart), shape);
    return shape == x.shape ? all : sliced(all, axis, 0, x.shape[axis]);
}

/// Of a column, and at least 0.
Value largestOf(Value column) { return relu(maxChannels(reshape(column, {1, 1, 1, elementsOf(column.shape())}))); }

}  // namespace

Grid gridOf(const Array& x, const Array& scale, const Array& zero, Index axis, Index blockSize) {
    require(blockSize >= 0 && blockSize <= mostListed, "its block_size is out of range");
    const bool varies = scale.count() != 1 || zero.count() != 1;
    const std::size_t along = varies ? x.axis(axis) : 0;
    Grid grid{spreadOver(x, scale, along, blockSize), spreadOver(x, zero, along, blockSize)};
    if (varies && blockSize == 0 && std::max(scale.rank(), zero.rank()) == 1) grid.axis = along;
    return grid;
}

std::optional<DataType> levelTypeOf(Element element) {
    if (element == Element::float8) return DataType::float8;
    return element == Element::int8 || element == Element::uint8 ? std::optional(DataType::int8) : std::nullopt;
}

Array quantised(const Array& x, const Grid& grid) {
    const Element element = grid.zero.element;
    if (x.known && isKnown(grid)) return quantisedConstant(x, grid);
    if (const std::optional<DataType> type = levelTypeOf(element)) return as(element, roundedToBytes(x, grid, *type));
    const Range range = rangeOf(element);
    return as(element, pointwise({x, grid.scale, grid.zero}, [&](const Values& v) {
                  return clamp(rounded(v[0] / v[1]) + v[2], range.low, range.high);
              }));
}

Array dequantised(const Array& levels, const Grid& grid) {
    require(!isReal(levels.element), "its input holds floats, and no levels");
    if (levels.known && isKnown(grid)) return dequantisedConstant(levels, grid);
    if (levels.known || !levelTypeOf(levels.element) || !grid.isUniform() || grid.zero.element != levels.element)
        return as(grid.scale.element, (levels - grid.zero) * grid.scale);
    const std::optional<Value> zero = storedZeroOf(grid);
    const bool scales = !grid.scale.known || scalarOf(grid.scale) != 1;
    return as(grid.scale.element, mapped(levels, [&](Value x) {
                  const Value stored = storedLevelsOf(x, levels.element);
                  const Value centred = zero ? stored - *zero : stored;
                  return scales ? centred * numberOf(grid.scale) : centred;
              }));
}

Array roundedDynamically(const Array& x) {
    const Grid grid = gridSpanning(x);
    return dequantised(quantised(x, grid), grid);
}

Grid gridSpanning(const Array& x) {
    const Value all = settled(x).value;
    const Value negated = all * -1;
    const Value highs = maxChannels(all);  // both in one pass
    const Value lows = maxChannels(negated);
    const Value belowZero = largestOf(lows);
    const Value span = largestOf(highs) + belowZero;
    const Value scale = choose(above(span, 0), span / literal(x.graph(), 255), literal(x.graph(), 1));
    const Value zero = storedAs(DataType::int8, clamp(belowZero / scale + -128, -128, 127));
    return {arrayOf(scale, {}, x.element), arrayOf(zero + 128, {}, Element::uint8)};
}

Array unpacked(const Array& bytes, Index bits) {
    require(bits == 2 || bits == 4 || bits == 8, "its bits must be 2, 4 or 8");
    require(bytes.known && bytes.rank() > 0 && bytes.element == Element::uint8,
            "its packed values must be constant bytes");
    Shape shape = bytes.shape;
    shape.back() *= 8 / bits;
    return knownArray(bytes.graph(), shape, Element::uint8, [=](Index place) {
        const auto byte = static_cast<unsigned>(bytes.at(place * bits / 8));
        return static_cast<double>(byte >> place * bits % 8 & ((1U << bits) - 1));
    });
}

std::optional<Dequantisation> dequantisationOf(Value x) {
    const auto peel = [&](Op op) -> std::optional<Value> {
        if ((*x.graph)[x.id].op != op || holdsLevels(x) || elementsOf(inputOf(x, 1).shape()) != 1) return std::nullopt;
        return inputOf(std::exchange(x, inputOf(x, 0)), 1);
    };
    const std::optional<Value> scale = peel(Op::multiply);
    const std::optional<Value> zero = peel(Op::subtract);
    return holdsLevels(x) ? std::optional(Dequantisation{x, zero, scale}) : std::nullopt;
}

double DequantisedValues::operator()(Index place) const {
    return static_cast<float>((levels.at(place) - grid.zero.at(place)) * grid.scale.at(place));
}

}  // namespace tensordyno::onnx_import
