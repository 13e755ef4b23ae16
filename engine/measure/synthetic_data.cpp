#include "engine/measure/synthetic_data.h"

#include <array>
#include <functional>
#include <numbers>

#include "engine/graph/fill.h"

namespace tensordyno {
namespace {

/// A stream of random numbers, which can be read at any place.
class Draws {
public:
    explicit Draws(std::string_view name, Index step = 0) : seed_(randomBits(stableHash(name), step)) {}

    Index below(Index bound, Index place) const { return static_cast<Index>(randomBits(seed_, place) % bound); }

    /// With mean 0 and variance 1.
    double centred(Index place) const {
        return std::numbers::sqrt3 * 0x1p-63 * static_cast<double>(static_cast<std::int64_t>(randomBits(seed_, place)));
    }

private:
    std::uint64_t seed_;
};

class SyntheticBatch {
public:
    explicit SyntheticBatch(const Program& program) : program_(program) {}

    Shape shapeOf(std::string_view input) const { return program_.graph[nodeOf(input)].shape; }

    void write(std::string_view input, const std::function<double(Index row, Index channel)>& valueAt) {
        const NodeId node = nodeOf(input);
        HostTensor tensor = HostTensor::zeros(program_.tensors[program_.tensorOf.at(node)].layout);
        forEachSegment(tensor.layout().shape, [&](const Segment& segment) {
            std::array<double, longestSegment> values{};
            for (Index i = 0; i < segment.count; ++i) values[i] = valueAt(segment.row, segment.channel + i);
            tensor.write(segment, values.data());
        });
        inputs_.emplace(node, std::move(tensor));
    }

    KnownValues take() { return std::move(inputs_); }

private:
    NodeId nodeOf(std::string_view input) const { return program_.graph.findSource(input).value(); }

    const Program& program_;
    KnownValues inputs_;
};

/// Each class is a texture, a small tile that repeats, under noise. The classes take turns, so that batch statistics
/// are steady.
void writeImages(SyntheticBatch& data, Index classes, Index step) {
    constexpr Index tileSide = 4;
    constexpr double textureShare = 0.6;  // their squares add up to 1
    constexpr double noiseShare = 0.8;
    const Shape shape = data.shapeOf("images");
    const Index height = shape[1];
    const Index width = shape[2];
    const Index colours = shape[3];
    const Draws tiles("tiles");
    const Draws noise("noise", step);
    const Index firstClass = Draws("classes").below(classes, step);
    const auto classOf = [&](Index image) { return (firstClass + image) % classes; };
    data.write("images", [&](Index pixel, Index colour) {
        const Index line = classOf(pixel / (height * width)) * tileSide + pixel / width % height % tileSide;
        return textureShare * tiles.centred((line * tileSide + pixel % width % tileSide) * colours + colour) +
               noiseShare * noise.centred(pixel * colours + colour);
    });
    data.write("labels", [&](Index image, Index label) { return label == classOf(image) ? 1 : 0; });
}

/// In the source language, each word has a few that may follow it. The translation is word for word, so a decoder
/// gets some way by the last word alone, and the rest of the way only by reading the source.
void writeSentences(SyntheticBatch& data, Index vocabulary, Index step) {
    constexpr Index successors = 2;
    constexpr Index startToken = 0;
    const Shape shape = data.shapeOf("source");
    const Index batch = channelsOf(shape);
    const Index words = vocabulary - 1;
    const Draws grammar("grammar");
    const Draws choices("choices", step);
    std::vector<Index> text(elementsOf(shape));
    for (Index place = 0; place < std::ssize(text); ++place) {
        text[place] = place < batch
                          ? choices.below(words, place)
                          : grammar.below(words, text[place - batch] * successors + choices.below(successors, place));
    }
    const auto original = [&](Index time, Index sentence) { return 1 + text[time * batch + sentence]; };
    const auto translated = [&](Index time, Index sentence) { return vocabulary - original(time, sentence); };
    data.write("source", original);
    data.write("labels", translated);
    data.write("target",
               [&](Index time, Index sentence) { return time == 0 ? startToken : translated(time - 1, sentence); });
}

}  // namespace

Index classesOf(const Graph& graph) { return channelsOf(graph[graph.output(Role::prediction).node].shape); }

KnownValues syntheticBatch(const Program& program, Index step) {
    SyntheticBatch data(program);
    (program.graph.findSource("images") ? writeImages : writeSentences)(data, classesOf(program.graph), step);
    return data.take();
}

}  // namespace tensordyno
