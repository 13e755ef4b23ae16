// Builds graphs as expressions. Every function checks shapes and throws std::invalid_argument.
#pragma once

#include <limits>

#include "engine/graph/graph.h"

namespace tensordyno {

/// A node of a graph that is being built.
struct Value {
    Graph* graph = nullptr;
    NodeId id = 0;

    // By value, because adding a node moves the others.
    Shape shape() const { return (*graph)[id].shape; }
    Index channels() const { return channelsOf((*graph)[id].shape); }
};

Value source(Graph& graph, Op op, std::string name, Shape shape, Fill fill, bool decays = false);
Value literal(Graph& graph, double number);

/// The constant 0, 1, 2, ...
Value channelNumbers(Graph& graph, Index channels);

/// How many passes came before this one. See countPasses.
Value passNumber(Graph& graph);
inline constexpr std::string_view passNumberName = "pass_number";

/// Makes a finished graph advance its pass number, if it has one.
void countPasses(Graph& graph);

void requireShapes(bool holds, Op op, const Shape& first, const Shape& second);

/// Any operator, with the shape taken on trust.
Value apply(Op op, const std::vector<Value>& inputs, Shape shape, Attributes attributes = {});

Value conv(Value x, Value filters, const Window& window);
Value depthwise(Value x, Value filters, const Window& window);
Value maxPool(Value x, const Window& window);
Value averagePool(Value x, const Window& window);
Value resize(Value x, Index height, Index width, Resampling rule);
Value matmul(Value first, Value second, Transposed transposed = Transposed::none);

/// The filters are [x's channels, rows, columns, the result's channels].
Value transposedConv(Value x, Value filters, const Window& window);

/// Reduces groups of neighbouring rows, to a shape that broadcasts back to x's.
Value sumRows(Value x, Shape shape);
Value meanRows(Value x, Shape shape);
Value sumChannels(Value x);
Value meanChannels(Value x);
Value maxChannels(Value x);
Value softmax(Value x);
Value logSoftmax(Value x);

/// The first channel that holds the maximum.
Value argmax(Value x);

/// Undoes a broadcast.
Value sumTo(Value x, const Shape& shape);

Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);
inline Value operator+(Value a, double b) { return a + literal(*a.graph, b); }
inline Value operator*(Value a, double b) { return a * literal(*a.graph, b); }
inline Value operator-(double a, Value b) { return literal(*b.graph, a) - b; }

Value greater(Value a, Value b);
Value equal(Value a, Value b);

/// Of whole numbers, rounded down. It is exact wherever both fit int32.
Value floorDivide(Value a, Value b);

/// For a condition of ones and zeros. Unlike a product with it, this passes no infinity on from the other side.
Value choose(Value condition, Value ifOne, Value ifZero);

Value tanh(Value x);
Value sigmoid(Value x);
Value erf(Value x);
Value sin(Value x);
Value cos(Value x);
Value gelu(Value x);
Value silu(Value x);
Value mish(Value x);
Value floor(Value x);
Value exp(Value x);
Value log(Value x);
Value sqrt(Value x);
Value rsqrt(Value x);
Value broadcast(Value x, const Shape& shape);
Value stopGradient(Value x);

inline constexpr double unbounded = std::numeric_limits<double>::infinity();
Value clamp(Value x, double low, double high);
inline Value relu(Value x) { return clamp(x, 0, unbounded); }

/// The slope, below zero, must be positive.
Value leakyRelu(Value x, double slope);

Value dropout(Value x, double keep);
Value noise(Graph& graph, const Shape& shape);

struct Moments {
    Value mean;
    Value variance;
};

/// The mean and biased variance: of each channel; of each channel of each image; of each row.
Moments batchMoments(Value x);
Moments instanceMoments(Value x);
Moments layerMoments(Value x);

/// The batch's moments, towards which each pass moves the stored ones.
Moments trackedMoments(Value x, Moments stored, double decay);

/// The moments are either stored values or x's own. With layerMoments, the scale and shift must be literals.
Value batchNorm(Value x, Value scale, Value shift, Moments moments, double epsilon);

/// Over all pixels of an image and each group of neighbouring channels. It reads x twice, and stores nothing of its
/// size but the result.
Value groupNorm(Value x, Index groups, Value scale, Value shift, double epsilon);

/// Each row's, for labels whose rows sum to 1.
Value crossEntropies(Value logits, Value labels);

/// Their mean.
Value softmaxCrossEntropy(Value logits, Value labels);

}  // namespace tensordyno
