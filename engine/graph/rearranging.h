// Operators that only move values. Like those of operators.h, they throw std::invalid_argument.
#pragma once

#include "engine/graph/operators.h"

namespace tensordyno {

/// Some of a tensor's elements, in some order. Chained calls cost no copy.
struct Strides {
    /// All elements of a tensor that is seen as having this shape.
    static Strides of(const Shape& shape);

    Strides slice(std::size_t axis, Index first, Index count) const;
    Strides reverse(std::size_t axis) const;
    Strides transpose(const std::vector<std::size_t>& order) const;

    Shape shape;
    std::vector<Index> steps;
    Index start = 0;
};

/// Those elements of x, in the given shape or else in their own.
Value take(Value x, const Strides& strides, const Shape& shape = {});

/// Zeros of the given shape, with x in those places.
Value put(Value x, const Strides& strides, const Shape& shape);

Value reshape(Value x, const Shape& shape);
Value slice(Value x, std::size_t axis, Index first, Index count);

/// Turns each pixel into `side` x `side` pixels, as TensorFlow does.
Value depthToSpace(Value x, Index side);

/// Along the channels.
Value concat(const std::vector<Value>& parts);

/// Each item of the batch, which is the first axis, gets the parts' values one after another, whatever their shapes.
Value joinItems(const std::vector<Value>& parts, const Shape& shape);

/// Along the first axis, for any number of parts.
Value stack(const std::vector<Value>& parts);

/// [numbers, 1, 1, channels]: a row of the table for each number.
Value gather(Value table, Value numbers);

}  // namespace tensordyno
