#include "engine/formats/default_loss.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace tensordyno {
namespace {

Value crossEntropyOf(Value output, Value labels) {
    constexpr double leastProbability = 1e-6;
    if ((*output.graph)[output.id].op != Op::softmax) return softmaxCrossEntropy(output, labels);
    return meanRows(sumChannels(log(output + leastProbability) * labels), {1}) * -1;
}

Value smoothErrorOf(Value output, Value target) {
    const Value error = output - target;
    return sumTo(sqrt(error * error + 1) + -1, {1}) * (1 / static_cast<double>(elementsOf(output.shape())));
}

}  // namespace

Value defaultLoss(Model& model, const std::vector<Value>& outputs, Index batch) {
    if (outputs.empty()) throw std::invalid_argument("none of its outputs is a real number, so it cannot be trained");
    model.graph.scope = {.layer = "loss", .wide = true};
    std::optional<Value> total;
    std::set<std::string_view> kinds;
    for (const Value& output : outputs) {
        const bool classifies = rowsOf(output.shape()) == batch && output.channels() > 1;
        const Value target = source(model.graph, Op::input, fmt::format("target{}", &output - outputs.data() + 1),
                                    output.shape(), {.deviation = 1, .oneHot = classifies});
        const Value loss = classifies ? crossEntropyOf(output, target) : smoothErrorOf(output, target);
        total = total ? *total + loss : loss;
        kinds.insert(classifies ? "the cross-entropy with random labels" : "a smooth L1 error from random targets");
    }
    model.notes.push_back(fmt::format("Its loss is the default: {}.", fmt::join(kinds, ", plus ")));
    return *total;
}

}  // namespace tensordyno
