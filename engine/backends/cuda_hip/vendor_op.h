// A step's contraction, in the terms of the vendors' libraries.
#pragma once

#include <optional>

#include "engine/compile/step.h"

namespace tensordyno::cuda_hip {

enum class Direction : std::uint8_t { forward, dataGradient, weightGradient };

/// Packed tensors, channels last, whose padding counts as channels of zeros. The image is padded alike on both sides.
struct Convolution {
    int images, height, width, channels;
    int outHeight, outWidth, filters;
    int windowHeight, windowWidth, strideY, strideX, padY, padX, dilationY, dilationX;
};

/// result = A x B, stored by columns as in BLAS. A is the main operator's second input, and B its first.
struct Product {
    int rows, columns, depth;
    int pitchA, pitchB, pitchResult;
    bool transposesA, transposesB;
};

/// What a library does of the epilogue.
struct Epilogue {
    std::optional<std::size_t> bias;  ///< a slot of the step's inputs, like the addend
    std::optional<std::size_t> addend;
    bool relu = false;
};

enum class Form : std::uint8_t {
    fused,    ///< the library does the whole step
    plain,    ///< it does the main operator, and a kernel of ours any epilogue
    widened,  ///< likewise, on float32 copies of 16-bit inputs, for a library that cannot mix the two
};

struct MainOp {
    Form form = Form::plain;
    Direction direction = Direction::forward;
    DataType inputType = DataType::float32;
    DataType resultType = DataType::float32;  ///< also the bias's and the addend's
    bool allowsTf32 = false;

    /// Sums must not depend on the order of atomic additions, or the replayed pass would not reproduce the checked
    /// one's gradients: a last bit can flip a ReLU, and a gradient that cancels consists of nothing but last bits.
    bool mustRepeat = false;

    Epilogue epilogue;
    std::optional<Convolution> convolution;
    std::optional<Product> product;
};

/// Null if the step is no convolution, or has no such form.
std::optional<MainOp> mainOpOf(const Step& step, Form form);

}  // namespace tensordyno::cuda_hip
