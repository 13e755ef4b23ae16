// Between arrays and the graph's nodes.
#pragma once

#include "engine/formats/onnx/array.h"

namespace tensordyno::onnx_import {

/// A node of that shape, which has x's values in x's own order. Nothing is copied if there is one already.
Value nodeOf(const Array& x, const Shape& stored);

/// The four axes that such a tensor is stored with, as in [batch, tokens, 1, channels].
Shape storedShape(const Shape& shape);

/// x's axes, from the one whose values lie furthest apart.
Axes storageOrder(const Array& x);

/// How a node holds an array: seen as `split`, whose axes are put in this order.
struct Arrangement {
    Shape split;
    Axes order;
    Shape stored;

    static Arrangement inOrder(const Shape& shape, const Axes& order);

    /// One that needs no copy of x, if there is one.
    static Arrangement of(const Array& x);

    /// The same, but x's last axis must be the channels.
    static Arrangement ofRows(const Array& x);

    /// x with the node's shape and order.
    Array arrange(const Array& x) const;
    Value pack(const Array& x) const { return nodeOf(arrange(x), stored); }
    Array unpack(Value node, const Shape& shape, Element element) const;
};

/// After these, its strides part where its axes do; after the second, each axis also has just one.
Array copiedInOrder(const Array& x);
Array copiedAxisByAxis(const Array& x);

/// A whole node, which is x's own if it has one.
Array settled(const Array& x);

/// A weight's node, or another of its shape, as the file orders it. The weight must have been read.
Array inFileOrder(const Weight& weight, Value node);

/// Between [N, C, ...] with at most two further axes, and [N, H, W, C].
Value imagesOf(const Array& x);
Array fromImages(Value images, const Array& like);

/// For an operation on each row, whose channels are these axes. If it changes their number, there must be just one axis
/// or one channel left.
Array alongAxes(const Array& x, const Axes& axes, const std::function<Value(Value)>& operation);

}  // namespace tensordyno::onnx_import
