// Layers under the names that diffusers and transformers give them, so that a dump's weights load into their classes.
// A name such as "to_q+to_k+to_v" is one layer that does the work of several.
#pragma once

#include "engine/graph/attention_operators.h"
#include "engine/models/tasks.h"

namespace tensordyno {

class NamedLayers {
public:
    NamedLayers(Net& net, std::string prefix) : net_(net), prefix_(std::move(prefix)) {}

    /// Of a module inside this one.
    NamedLayers in(std::string_view module) const { return {net_, nameOf(module)}; }
    NamedLayers in(std::string_view list, Index number) const { return in(list).in(std::to_string(number)); }
    std::string nameOf(std::string_view layer) const { return prefix_ + "." + std::string(layer); }
    Net& net() const { return net_; }

    Value layer(std::string_view name, std::string kind, const std::function<Value()>& build) const {
        return net_.namedLayer(nameOf(name), std::move(kind), build);
    }

    // Their outputs are about `gain` times as large as their inputs.
    Value convolution(std::string_view name, Value x, Index channels, const Window& window, double gain = 1) const;
    Value linear(std::string_view name, Value x, Index channels, double gain = 1) const;
    Value linearWithoutBias(std::string_view name, Value x, Index channels) const;

    Value layerNorm(std::string_view name, Value x) const;
    Value groupNorm(std::string_view name, Value x, Index groups, double epsilon) const;

    /// A row for each token or position. It is [rows, 1, 1, width], so that it can serve as filters too.
    Value table(std::string_view name, Index rows, Index width, Fill fill) const;

    Value selfAttention(Value projected, Index heads, Mask mask = Mask::none) const;
    Value add(std::string_view name, Value branch, Value shortcut) const;

private:
    Value bias(Index channels, double gain = 1) const;
    Value scale(Index channels) const;

    Net& net_;
    std::string prefix_;
};

/// [items, tokens, 1, width]: the tokens' rows of one table, plus the first rows of the other.
Value embedTokens(Value words, Value positions, Value tokens);

}  // namespace tensordyno
