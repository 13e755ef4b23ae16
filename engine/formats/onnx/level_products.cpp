#include "engine/formats/onnx/level_products.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/formats/onnx/levels.h"

namespace tensordyno::onnx_import {
namespace {

bool hasOneGridForEachFilter(const Array& filters, const DequantisedValues& values) {
    const auto byAxis = stridesByAxis(filters, filters.shape);
    if (!byAxis || values.isUniform) return byAxis.has_value();
    if (!values.grid.axis || filters.count() != values.levels.count() || filters.start != 0) return false;
    const std::size_t axis = *values.grid.axis;
    const Stride own{values.levels.shape[axis], values.levels.countBetween(axis + 1, values.levels.rank())};
    return (*byAxis)[0] == merged({own});
}

class LevelProduct {
public:
    LevelProduct(const Layer& layer, const DequantisedValues& values, DataType type)
        : layer_(layer), graph_(layer.x.graph()), values_(values), type_(type), outputs_(layer.filters.shape[0]) {}

    Array of(const Dequantisation& input) const {
        Array x = layer_.x;
        x.value = input.levels;
        const Array sums = sumsOf(x);
        const std::optional<Array> scale = scaleWith(input.scale);
        std::optional<Array> offset;
        if (input.zero) {
            const Array zero = arrayOf(*input.zero, {});
            offset = negatedSums() * (scale ? alongOutputs(*scale * zero) : zero);
        }
        if (layer_.bias) offset = offset ? *offset + alongOutputs(*layer_.bias) : alongOutputs(*layer_.bias);
        const Array scaled = scale ? sums * alongOutputs(*scale) : sums;
        return offset ? scaled + *offset : scaled;
    }

private:
    Array alongOutputs(const Array& numbers) const {
        Shape shape(layer_.filters.rank() - 1, 1);
        shape[0] = outputs_;
        return reshaped(numbers, shape);
    }

    /// Layers with the same filters share it, as a recurrent layer's time steps do.
    Array shared(std::string_view role, const Array& known) const {
        std::string name = fmt::format("{} of {} {}", role, values_.storedLevels->name, layer_.filters.start);
        for (const Stride& stride : layer_.filters.strides) name += fmt::format(" {}:{}", stride.extent, stride.step);
        const Shape stored = storedShape(known.shape);
        const auto given = [known, channels = channelsOf(stored)](Index row, Index channel) {
            return known.at(row * channels + channel);
        };
        return arrayOf(source(graph_, Op::state, name, stored, {.given = given}), known.shape);
    }

    /// Of the grid's scales or zeros, less `middle`.
    Array ofEachFilter(const Array& numbers, double middle = 0) const {
        const Index depth = layer_.filters.count() / outputs_;
        return knownArray(graph_, {outputs_}, Element::float32, [=, filters = layer_.filters](Index filter) {
            return numbers.at(filters.placeOf(filter * depth)) - middle;
        });
    }

    /// The filters with other values, by the same places.
    Array filtersOf(Known values, std::shared_ptr<Weight> weight) const {
        Array filters = layer_.filters;
        filters.known = std::make_shared<Known>(std::move(values));
        filters.weight = std::move(weight);
        return filters;
    }

    /// Whatever the layer rearranges on the way is levels too.
    Array multiply(const Array& x, const Array& filters) const {
        const NodeId first = graph_.size();
        Array sums = layer_.apply(x, filters);
        for (NodeId id = first; id < graph_.size(); ++id) {
            if (graph_.macs(id) == 0) continue;
            for (const NodeId input : graph_[id].inputs) graph_.setType(input, type_);
        }
        return sums;
    }

    Array windowSumsOf(const Array& x) const {
        Shape shape = layer_.filters.shape;
        if (layer_.groups == 1) shape[0] = 1;
        const bool isCounted = std::exchange(graph_.scope.counted, false);
        Array sums = multiply(x, filled(graph_, shape, Element::float32, 1));
        graph_.scope.counted = isCounted;
        return sums;
    }

    Array sumsOf(const Array& x) const {
        const double middle = middleOf(values_.levels.element);
        // The name of the stored levels has the address of the dequantised values, which this keeps taken.
        const auto level = [levels = values_.levels, middle, named = layer_.filters.known](Index place) {
            return levels.at(place) - middle;
        };
        const Array filters = filtersOf(level, values_.storedLevels);
        const Array zeros = ofEachFilter(values_.grid.zero, middle);
        if (std::ranges::count(realsOf(zeros), 0) == outputs_) return multiply(x, filters);
        const Array windowSums = windowSumsOf(x);  // first, so that the correction joins the larger product
        return multiply(x, filters) - windowSums * alongOutputs(shared("zeros", zeros));
    }

    std::optional<Array> scaleWith(std::optional<Value> ofInput) const {
        const Array scales = ofEachFilter(values_.grid.scale);
        if (ofInput) return shared("scales", scales) * arrayOf(*ofInput, {});
        return std::ranges::count(realsOf(scales), 1) == outputs_ ? std::nullopt : std::optional(scales);
    }

    /// Of (zero - level), over each stretch of the filters' last places.
    Array negatedSumsOf(const Array& filters, const Shape& shape) const {
        const Index terms = filters.count() / elementsOf(shape);
        return knownArray(graph_, shape, Element::float32,
                          [=, levels = values_.levels, zero = values_.grid.zero](Index sum) {
                              double total = static_cast<double>(terms) * zero.at(filters.placeOf(sum * terms));
                              for (Index term = 0; term < terms; ++term)
                                  total -= levels.at(filters.placeOf(sum * terms + term));
                              return total;
                          });
    }

    Array negatedSums() const {
        if (!layer_.pads) return alongOutputs(shared("sums", negatedSumsOf(layer_.filters, {outputs_})));
        Shape taps = layer_.filters.shape;
        Shape image = layer_.x.shape;
        taps[1] = image[0] = 1;
        image[1] = layer_.groups;
        return layer_.apply(filled(graph_, image, Element::float32, 1),
                            negatedSumsOf(moved(layer_.filters, 1, taps.size() - 1), taps));
    }

    const Layer& layer_;
    Graph& graph_;
    const DequantisedValues& values_;
    DataType type_;
    Index outputs_;
};

}  // namespace

std::optional<Array> productOfLevels(const Layer& layer) {
    const Graph& graph = layer.x.graph();
    if (!graph.statesLevels || layer.x.known || !layer.filters.known) return std::nullopt;
    const auto* values = layer.filters.known->target<DequantisedValues>();
    const std::optional<Dequantisation> input = dequantisationOf(layer.x.value);
    if (values == nullptr || !input || !hasOneGridForEachFilter(layer.filters, *values)) return std::nullopt;
    const DataType type = graph[input->levels.id].type;
    if (levelTypeOf(values->levels.element) != type) return std::nullopt;
    return LevelProduct(layer, *values, type).of(*input);
}

}  // namespace tensordyno::onnx_import
