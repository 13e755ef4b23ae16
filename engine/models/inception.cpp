// Inception-V3 and -V4 as tf_cnn_benchmarks and AI Benchmark run them, and the latter's Inception-ResNet-V2
// (Szegedy et al., 2015 and 2016), without auxiliary heads.
#include <fmt/format.h>

#include "engine/models/families.h"

namespace tensordyno {
namespace {

/// Numbers the modules as it adds them.
class Modules {
public:
    Modules(Net& net, Value x, std::string_view stem) : net_(net), x_(x) {
        // Without shortcuts, every batch norm before a half-closed ReLU amplifies rounding errors, until any two
        // float32 gradients of V4 differ by a tenth, PyTorch's too. A positive shift opens the ReLUs, and changes no
        // work.
        net.setStyle(NormStyle{.epsilon = 1e-3, .decay = 0.999, .scales = false, .shift = 1}, Activation::relu);
        net.beginBlock("stem");
        x_ = net.layers(x_, stem);
    }

    void add(std::string_view module, int repeats = 1) {
        for (int repeat = 0; repeat < repeats; ++repeat) {
            net_.beginBlock(fmt::format("mixed{}", ++count_));
            x_ = net_.layers(x_, module);
        }
    }

    /// Each module is projected back to its input's channels, scaled, and added to that input.
    void addResidual(std::string_view module, int repeats, double scale, Activation activation = Activation::relu) {
        for (int repeat = 0; repeat < repeats; ++repeat) {
            net_.beginBlock(fmt::format("mixed{}", ++count_));
            const Value branch = net_.layers(net_.layers(x_, module), fmt::format("1x1:{}", x_.channels()),
                                             {.activation = Activation::none, .offset = Offset::bias});
            x_ = net_.residual(branch, x_, activation, scale);
        }
    }

    Value finish(std::string_view head) {
        net_.beginBlock("head");
        return net_.classifier(net_.layers(x_, head), imageNetClasses);
    }

    /// Pools only the map's top left corner.
    Value finishOnCorner(Index side) {
        net_.beginBlock("head");
        const Shape shape = x_.shape();
        const Window corner{std::min(side, shape[1]), std::min(side, shape[2]), shape[1], shape[2]};
        return net_.classifier(net_.layer("pool", "average pool", [&] { return averagePool(x_, corner); }),
                               imageNetClasses);
    }

private:
    Net& net_;
    Value x_;
    int count_ = 0;
};

constexpr std::string_view plainStem = "3x3:32/2v 3x3:32v 3x3:64 max3/2v 1x1:80v 3x3:192v max3/2v";

/// The same widths as inceptionV4, with the branches in another order and some kernels turned.
Value slimInceptionV4(Net& net, Value x) {
    Modules modules(net, x, "3x3:32/2v 3x3:32v 3x3:64");
    modules.add("[max3/2v | 3x3:96/2v]");
    modules.add("[1x1:64 3x3:96v | 1x1:64 1x7:64 7x1:64 3x3:96v]");
    modules.add("[3x3:192/2v | max3/2v]");
    modules.add("[1x1:96 | 1x1:64 3x3:96 | 1x1:64 3x3:96 3x3:96 | avg3 1x1:96]", 4);
    modules.add("[3x3:384/2v | 1x1:192 3x3:224 3x3:256/2v | max3/2v]");
    modules.add("[1x1:384 | 1x1:192 1x7:224 7x1:256 | 1x1:192 7x1:192 1x7:224 7x1:224 1x7:256 | avg3 1x1:128]", 7);
    modules.add("[1x1:192 3x3:192/2v | 1x1:256 1x7:256 7x1:320 3x3:320/2v | max3/2v]");
    modules.add("[1x1:256 | 1x1:384 [1x3:256 | 3x1:256] | 1x1:384 3x1:448 1x3:512 [1x3:256 | 3x1:256] | avg3 1x1:256]",
                3);
    return modules.finish("mean");
}

}  // namespace

Value inceptionV3(Net& net, Value x) {
    const bool isAiBenchmark = net.variant() == Variant::aiBenchmark;
    Modules modules(net, x, plainStem);
    for (const int n : {32, 64, 64}) {
        modules.add(fmt::format("[1x1:64 | 1x1:48 5x5:64 | 1x1:64 3x3:96 3x3:96 | avg3 1x1:{}]", n));
    }
    modules.add("[3x3:384/2v | 1x1:64 3x3:96 3x3:96/2v | max3/2v]");
    for (const int n : {128, 160, 160, 192}) {
        modules.add(fmt::format(
            "[1x1:192 | 1x1:{0} 1x7:{0} 7x1:192 | 1x1:{0} 7x1:{0} 1x7:{0} 7x1:{0} 1x7:192 | avg3 1x1:192]", n));
    }
    modules.add("[1x1:192 3x3:320/2v | 1x1:192 1x7:192 7x1:192 3x3:192/2v | max3/2v]");
    for (const char* pool : {"avg3", isAiBenchmark ? "avg3" : "max3"}) {
        modules.add(fmt::format(
            "[1x1:320 | 1x1:384 [1x3:384 | 3x1:384] | 1x1:448 3x3:384 [1x3:384 | 3x1:384] | {} 1x1:192]", pool));
    }
    return isAiBenchmark ? modules.finishOnCorner(8) : modules.finish("mean");
}

Value inceptionV4(Net& net, Value x) {
    if (net.variant() == Variant::aiBenchmark) return slimInceptionV4(net, x);
    Modules modules(net, x, "3x3:32/2v 3x3:32v 3x3:64");
    modules.add("[max3/2v | 3x3:96/2v]");
    modules.add("[1x1:64 3x3:96v | 1x1:64 7x1:64 1x7:64 3x3:96v]");
    modules.add("[3x3:192/2v | max3/2v]");
    modules.add("[avg3 1x1:96 | 1x1:96 | 1x1:64 3x3:96 | 1x1:64 3x3:96 3x3:96]", 4);
    modules.add("[max3/2v | 3x3:384/2v | 1x1:192 3x3:224 3x3:256/2v]");
    modules.add("[avg3 1x1:128 | 1x1:384 | 1x1:192 1x7:224 7x1:256 | 1x1:192 1x7:192 7x1:224 1x7:224 7x1:256]", 7);
    modules.add("[max3/2v | 1x1:192 3x3:192/2v | 1x1:256 1x7:256 7x1:320 3x3:320/2v]");
    modules.add("[avg3 1x1:256 | 1x1:256 | 1x1:384 [1x3:256 | 3x1:256] | 1x1:384 1x3:448 3x1:512 [3x1:256 | 1x3:256]]",
                3);
    return modules.finish("mean drop:0.8");
}

Value inceptionResNetV2(Net& net, Value x) {
    constexpr std::string_view last = "[1x1:192 | 1x1:192 1x3:224 3x1:256]";
    Modules modules(net, x, plainStem);
    modules.add("[1x1:96 | 1x1:48 5x5:64 | 1x1:64 3x3:96 3x3:96 | avg3 1x1:64]");
    modules.addResidual("[1x1:32 | 1x1:32 3x3:32 | 1x1:32 3x3:48 3x3:64]", 10, 0.17);
    modules.add("[3x3:384/2v | 1x1:256 3x3:256 3x3:384/2v | max3/2v]");
    modules.addResidual("[1x1:192 | 1x1:128 1x7:160 7x1:192]", 20, 0.1);
    modules.add("[1x1:256 3x3:384/2v | 1x1:256 3x3:288/2v | 1x1:256 3x3:288 3x3:320/2v | max3/2v]");
    modules.addResidual(last, 9, 0.2);
    modules.addResidual(last, 1, 1, Activation::none);
    return modules.finish("1x1:1536 mean");
}

}  // namespace tensordyno
