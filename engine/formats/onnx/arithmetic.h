// Arithmetic on arrays, with NumPy's broadcasting. A result has its first operand's type of element.
#pragma once

#include "engine/formats/onnx/storage.h"

namespace tensordyno::onnx_import {

using Values = std::vector<Value>;

/// Works in the order in which the newest operand is stored, so that the formula joins the step that made that one.
Array pointwise(const std::vector<Array>& operands, const std::function<Value(const Values&)>& formula);
Array mapped(const Array& x, const std::function<Value(Value)>& formula);
Array combined(const Array& a, const Array& b, const std::function<Value(Value, Value)>& formula);

Array operator+(const Array& a, const Array& b);
Array operator-(const Array& a, const Array& b);
Array operator*(const Array& a, const Array& b);
Array operator/(const Array& a, const Array& b);
Array operator+(const Array& a, double b);
Array operator*(const Array& a, double b);
Array isGreater(const Array& a, const Array& b);
Array larger(const Array& a, const Array& b);
Array chosen(const Array& condition, const Array& ifTrue, const Array& ifFalse);

Value absolute(Value x);
Value above(Value x, double limit);

/// Halves go to the even neighbour.
Value rounded(Value x);

// These keep the axes, with a size of 1.
Array sumOver(const Array& x, const Axes& axes);
Array meanOver(const Array& x, const Axes& axes);
Array largestOver(const Array& x, const Axes& axes);
Array lengthOver(const Array& x, const Axes& axes);

/// NumPy's matmul. A second factor of two axes is a layer's weights.
Array product(const Array& a, const Array& b);

/// Integers of 8 or 16 bits overflow as they do in C. Any other array stays as it is.
Array wrappedAround(const Array& x);

}  // namespace tensordyno::onnx_import
