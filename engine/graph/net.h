#pragma once

#include <functional>
#include <optional>
#include <string_view>

#include "engine/core/inventory.h"
#include "engine/graph/rearranging.h"
#include "engine/graph/training.h"

namespace tensordyno {

inline constexpr Index imageNetClasses = 1001;  // with TensorFlow's background class

// Biases and statistics are a little off their neutral values, so that a kernel that ignores them is caught.
inline constexpr double smallDeviation = 0.05;

// As float32 holds it, so that an exported file describes the same network.
inline constexpr double darknetSlope = 0.1F;

enum class Activation : std::uint8_t { none, relu, relu6, leaky };

enum class Statistics : std::uint8_t {
    batch,  ///< in training, the batch's own; but AI Benchmark's variant always uses the stored ones
    stored,
    frozen,    ///< stored, and the scale and shift are not trained either
    instance,  ///< each image's own. The convolution keeps its bias
};

struct NormStyle {
    double epsilon = 1e-5;
    double decay = 0.9;  ///< of the running statistics
    bool scales = true;
    double shift = 0;  ///< at the start; the stored mean starts there too, so that in inference the two cancel
    Statistics statistics = Statistics::batch;
};

/// What comes between a convolution and its activation.
enum class Offset : std::uint8_t { usual, bias, none };

struct LayerStyle {
    std::optional<Activation> activation;  ///< absent: the network's
    double gain = 1;                       ///< of the layer's output, at the start of training
    Offset offset = Offset::usual;         ///< the usual one is the network's batch norm, or else a bias
};

/// Builds a forward pass from a notation that reads like a paper's table. Words are separated by spaces:
///
///     3x3:64      a convolution (rows x columns : filters), then batch norm or else a bias, then the activation
///     dw3         the same with a 3x3 depthwise convolution
///     fc:4096     the same with a fully connected layer
///     bn          batch norm and the activation alone
///     max3 avg3   pools
///     mean        the mean over the whole map
///     drop:0.8    dropout that keeps 80 %, in training
///     [a | b]     branches on one input, whose channels are concatenated
///
/// Windows have stride 1 and TensorFlow's SAME padding. The suffix /2 is stride 2, d2 is dilation 2, v is no padding,
/// and p3 is 3 on all sides.
class Net {
public:
    Net(Graph& graph, Mode mode, Variant variant) : graph_(graph), mode_(mode), variant_(variant) {}

    Graph& graph() const { return graph_; }
    Variant variant() const { return variant_; }
    bool dropsOut() const { return mode_ == Mode::training && variant_ != Variant::aiBenchmark; }

    /// For all the layers that follow.
    void setStyle(std::optional<NormStyle> norm, Activation activation);

    void setFrozen(bool frozen) { frozen_ = frozen; }

    /// Layers are named after their block: "stage2.unit1.conv3".
    void beginBlock(std::string name);

    Value layers(Value x, std::string_view notation, const LayerStyle& style = {});
    Value residual(Value branch, Value shortcut, Activation activation, double branchScale = 1);

    /// A layer with a bias and no activation: fully connected, or a convolution such as "1x1".
    Value classifier(Value x, Index classes, std::string_view kind = "fc");

    Value resized(Value x, Index height, Index width, Resampling rule);

    /// Any other layer. `build` must not add layers itself.
    Value layer(const std::string& stem, std::string kind, const std::function<Value()>& build);

    /// The same under a whole name. A decoder comes back to each of its layers in every time step.
    Value namedLayer(const std::string& name, std::string kind, const std::function<Value()>& build);

    // These serve a layer that is being built. Asked again, they give the same value.
    Value own(Op op, const std::string& role, Shape shape, Fill fill, bool decays = false);
    Value weights(const std::string& role, Shape shape,
                  double gain = 1);  ///< filters that keep their input's variance, times gain
    Value bias(const std::string& role, Index channels, double gain = 1);
    Value normalise(Value x, double gain);      ///< by the network's style
    Value dropped(Value x, double keep) const;  ///< only in training, and not in AI Benchmark's variant

    Value input(const std::string& name, Shape shape, Fill fill);
    Value output(const std::string& name, Value value);

    const std::vector<LayerInfo>& table() const { return table_; }

    TrainingRecipe recipe;  ///< a model may change it

private:
    Value sequence(Value x, std::string_view& notation, const LayerStyle& style);
    Value branches(Value x, std::string_view& notation, const LayerStyle& style);
    Value word(Value x, const std::string& text, const LayerStyle& style);
    Value convolution(Value x, const Window& window, std::optional<Index> filters, const LayerStyle& style);

    Graph& graph_;
    Mode mode_;
    Variant variant_;
    bool frozen_ = false;
    std::optional<NormStyle> norm_;
    Activation activation_ = Activation::relu;
    std::string block_;
    std::map<std::string, int> layersInBlock_;
    std::vector<LayerInfo> table_;
    std::map<std::string, std::size_t> lineOf_;
};

}  // namespace tensordyno
