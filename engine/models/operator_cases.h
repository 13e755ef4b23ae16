// One table of small forward graphs with awkward sizes. It drives the self-test, and the tests of gradients and
// kernels.
#pragma once

#include <functional>

#include "engine/graph/rearranging.h"
#include "engine/graph/training.h"

namespace tensordyno {

struct OperatorCase {
    std::string name;
    Shape input;
    std::function<Value(Value x)> forward;
    std::vector<Mode> modes{Mode::inference, Mode::training};
};

const std::vector<OperatorCase>& operatorCases();

/// Those of them that are for attention; and a further one, of any width.
std::vector<OperatorCase> attentionCases();
OperatorCase attentionCaseOf(Index width, Index queries);

/// Those of them that are for language models; and further ones, which take one type of weights through each kernel.
std::vector<OperatorCase> languageCases();
std::vector<OperatorCase> linearCasesOf(DataType type);

/// In training the input is a parameter too, so that it gets a gradient, and the loss is a random projection.
Graph buildCase(const OperatorCase& operatorCase, Mode mode, const TrainingRecipe& recipe = {});

// The parts of cases.
Value weights(Value x, const std::string& name, const Shape& shape, Fill fill = {0.1, 0.5});
Value convolve(Value x, Index filters, const Window& window);
Value convolveDepthwise(Value x, const Window& window);
Value plusBias(Value x);
Value normalise(Value x, Moments moments);
Value normaliseAsStored(Value x);

}  // namespace tensordyno
