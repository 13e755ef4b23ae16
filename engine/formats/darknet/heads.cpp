// The sections that turn features into predictions.
#include <fmt/core.h>

#include "engine/formats/darknet/layers.h"

namespace tensordyno::darknet {
namespace {

/// The channels of one box, with a letter for each that comes before the classes: p for a position, which scale_x_y
/// stretches about the cell's centre, s for a size, and c for a confidence.
class Box {
public:
    Box(const Layer& layer, std::string_view parts, Index boxes)
        : parts_(parts), channels_(std::ssize(parts) + layer.section.count("classes", 0, 20)) {
        if (layer.input.channels() == boxes * channels_) return;
        throw std::invalid_argument(fmt::format("{} boxes of {} classes need filters={} before it, and not {}", boxes,
                                                classes(), boxes * channels_, layer.input.channels()));
    }

    Index classes() const { return channels_ - std::ssize(parts_); }

    /// A constant for each of the layer's channels.
    Value byPart(const Layer& layer, const std::string& role, double position, double size, double rest) const {
        const auto valueOf = [=, box = *this](Index /*row*/, Index channel) {
            const Index place = channel % box.channels_;
            const char part = place < std::ssize(box.parts_) ? box.parts_[place] : 'c';
            return part == 'p' ? position : part == 's' ? size : rest;
        };
        return layer.net.own(Op::state, role, {layer.input.channels()}, {.given = valueOf});
    }

private:
    std::string_view parts_;
    Index channels_;
};

/// All but the sizes pass through a sigmoid, unless the layer before has seen to that.
Value anchoredBoxes(const Layer& layer, std::string_view parts, bool squashes) {
    const Section& section = layer.section;
    const Box box(layer, parts,
                  section.find("mask") != nullptr ? std::ssize(section.integers("mask")) : section.count("num", 1, 1));
    const Value x = layer.input;
    const double stretch = section.real("scale_x_y", 1);
    const Value factors = box.byPart(layer, "stretch", stretch, squashes ? 0 : 1, 1);
    const Value stretched = (squashes ? sigmoid(x) : x) * factors + box.byPart(layer, "shift", (1 - stretch) / 2, 0, 0);
    return squashes ? stretched + x * box.byPart(layer, "is_size", 0, 1, 0) : stretched;
}

/// Of each run of so many channels.
Value softmaxOfRuns(Value x, Index length) {
    const Index batch = x.shape()[0];
    return reshape(softmax(reshape(x, {batch, 1, elementsOf(x.shape()) / batch / length, length})), x.shape());
}

}  // namespace

Value probabilities(const Layer& layer) {
    const Value flat = flattened(layer.input);
    const Index groups = layer.section.count("groups", 1, 1);
    const double temperature = layer.section.real("temperature", 1);
    if (flat.channels() % groups != 0)
        throw std::invalid_argument(fmt::format("{} groups do not divide its {} values", groups, flat.channels()));
    if (temperature < 1e-6) throw std::invalid_argument("its temperature must be positive");
    return softmaxOfRuns(flat * (1 / temperature), flat.channels() / groups);
}

Value yolo(const Layer& layer) { return anchoredBoxes(layer, "ppssc", layer.section.count("new_coords", 0, 0) == 0); }

/// Each of a box's four numbers is followed by its uncertainty.
Value gaussianYolo(const Layer& layer) { return anchoredBoxes(layer, "pcpcscscc", true); }

/// As in AlexeyAB's Darknet, the positions get their sigmoid only when boxes are drawn.
Value region(const Layer& layer) {
    if (layer.section.count("coords", 0, 4) != 4) throw std::invalid_argument("it is supported only with coords=4");
    const Index boxes = layer.section.count("num", 1, 1);
    const Index classes = Box(layer, "ppssc", boxes).classes();
    const Shape shape = layer.input.shape();
    const Value rows = reshape(layer.input, {shape[0], shape[1], shape[2] * boxes, 5 + classes});
    std::vector parts{slice(rows, 3, 0, 4), sigmoid(slice(rows, 3, 4, 1))};
    if (classes > 0) {
        const Value scores = slice(rows, 3, 5, classes);
        parts.push_back(layer.section.count("softmax", 0, 0) != 0 ? softmax(scores) : scores);
    }
    return reshape(concat(parts), shape);
}

/// The classes of all cells come first, then the confidences and the boxes.
Value detection(const Layer& layer) {
    const Section& section = layer.section;
    const Value flat = flattened(layer.input);
    const Index side = section.count("side", 1, 7);
    const Index classes = section.count("classes", 1, 1);
    const Index perCell = classes + section.count("num", 1, 1) * (section.count("coords", 0, 1) + 1);
    if (flat.channels() % perCell != 0 || flat.channels() / perCell != side * side) {
        throw std::invalid_argument(fmt::format("it needs {0}x{0} cells of {1} values before it, and not {2} values",
                                                side, perCell, flat.channels()));
    }
    if (section.count("softmax", 0, 0) == 0) return flat;
    const Index scores = side * side * classes;
    return concat(
        {softmaxOfRuns(slice(flat, 3, 0, scores), classes), slice(flat, 3, scores, flat.channels() - scores)});
}

}  // namespace tensordyno::darknet
