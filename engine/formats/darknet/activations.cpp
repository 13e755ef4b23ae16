#include "engine/formats/darknet/activations.h"

#include "engine/graph/net.h"

namespace tensordyno::darknet {
namespace {

Value exponentialLinear(Value x, double depth) { return relu(x) + (exp(clamp(x, -unbounded, 0)) + -1) * depth; }

Value approximateGelu(Value x) { return x * 0.5 * (tanh(x * 0.797885 + x * x * x * 0.035677) + 1); }

}  // namespace

const std::map<std::string, Activator>& activators() {
    static const std::map<std::string, Activator> all{
        {"linear", {[](Value x) { return x; }, false}},
        {"logistic", {sigmoid, false}},
        {"loggy", {[](Value x) { return sigmoid(x) * 2 + -1; }, false}},
        {"tanh", {[](Value x) { return tanh(x); }, false}},
        {"hardtan", {[](Value x) { return clamp(x, -1, 1); }, false}},
        {"leaky", {[](Value x) { return leakyRelu(x, darknetSlope); }}},
        {"relie", {[](Value x) { return leakyRelu(x, 0.01); }}},
        {"ramp", {[](Value x) { return leakyRelu(x, 0.1 / 1.1) * 1.1; }}},
        {"relu", {relu}},
        {"relu6", {[](Value x) { return clamp(x, 0, 6); }}},
        {"elu", {[](Value x) { return exponentialLinear(x, 1); }}},
        {"selu", {[](Value x) { return exponentialLinear(x, 1.6732) * 1.0507; }, false}},
        {"gelu", {approximateGelu}},
        {"mish", {mish}},
        {"hard_mish", {[](Value x) { return x * clamp(x * 0.5 + 1, 0, 1); }}},
        {"swish", {[](Value x) { return x * sigmoid(x); }}},
    };
    return all;
}

}  // namespace tensordyno::darknet
