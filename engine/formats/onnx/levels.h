// A quantised file's tensors. A level stands for (level - zero) x scale.
//
// Levels of 8 bits are nodes of type int8 or float8, which are rounded as they are stored. An unsigned one is such a
// node plus 128. Wider and narrower levels are ordinary whole numbers. Those of constants stay in the file.
#pragma once

#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {

/// Both arrays broadcast to the tensor. The zero's type is that of the levels.
struct Grid {
    Array scale;
    Array zero;
    std::optional<std::size_t> axis;  ///< if each place along it has one scale and one zero

    bool isUniform() const { return scale.count() == 1 && zero.count() == 1; }
};

/// For a tensor of that shape. A list of scales runs along the axis. With a block size, each scale serves so many
/// places of it.
Grid gridOf(const Array& x, const Array& scale, const Array& zero, Index axis, Index blockSize = 0);

Array quantised(const Array& x, const Grid& grid);
Array dequantised(const Array& levels, const Grid& grid);

/// DynamicQuantizeLinear's: of uint8, from x's smallest value to its largest, zero included.
Grid gridSpanning(const Array& x);

/// To that grid, and back.
Array roundedDynamically(const Array& x);

/// Bytes that hold so many bits of each value, the low ones first, along their last axis.
Array unpacked(const Array& bytes, Index bits);

/// What is taken off a level to store it with a sign.
inline double middleOf(Element element) { return element == Element::uint8 ? 128 : 0; }

/// How the graph stores such levels, if they have 8 bits.
std::optional<DataType> levelTypeOf(Element element);

/// A node that is (levels - zero) x scale, with one number for each of the two. Absent, they are 0 and 1.
struct Dequantisation {
    Value levels;
    std::optional<Value> zero;
    std::optional<Value> scale;
};

std::optional<Dequantisation> dequantisationOf(Value x);

/// The Known of a constant that was dequantised. Its arrays have one shape.
struct DequantisedValues {
    Array levels;
    Grid grid;
    bool isUniform = false;
    std::shared_ptr<Weight> storedLevels;  ///< for the products that read them

    double operator()(Index place) const;
};

}  // namespace tensordyno::onnx_import
