#include "engine/formats/onnx/call.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "engine/formats/files.h"

namespace tensordyno::onnx_import {
namespace {

constexpr Index farthest = Index{1} << 62;

template <class Value>
const Value& onlyOf(const std::vector<Value>& values, const std::string& name) {
    if (values.size() != 1) throw std::invalid_argument(fmt::format("its attribute '{}' has the wrong type", name));
    return values.front();
}

}  // namespace

const Converters& converters() {
    static const Converters all = [] {
        Converters found;
        for (const auto family :
             {pointwiseConverters, shapeConverters, indexingConverters, reductionConverters, normConverters,
              windowConverters, resizeConverters, productConverters, recurrentConverters, fusedConverters,
              decoderConverters, quantisedConverters, blockConverters})
            found.merge(family());
        return found;
    }();
    return all;
}

Arrays outputsAs(const Call& call, const std::string& type, Inputs inputs, NodeAttributes attributes) {
    const FileNode node{type, call.node.name, {}, call.node.outputs, std::move(attributes)};
    return converters().at(type)({node, std::move(inputs), call.graph, call.opset, call.mode, call.findings});
}

const Array& Call::operator[](std::size_t slot) const {
    if (!has(slot)) throw std::invalid_argument(fmt::format("its input {} is missing", slot + 1));
    return *inputs[slot];
}

Arrays Call::all() const {
    Arrays arrays{(*this)[0]};
    for (std::size_t slot = 1; slot < inputs.size(); ++slot) arrays.push_back((*this)[slot]);
    return arrays;
}

const FileAttribute& Call::attribute(const std::string& name) const {
    if (!has(name)) throw std::invalid_argument(fmt::format("its attribute '{}' is missing", name));
    return node.attributes.at(name);
}

Index Call::integer(const std::string& name, std::optional<Index> otherwise) const {
    if (!has(name) && otherwise) return *otherwise;
    return std::clamp(onlyOf(attribute(name).integers, name), -farthest, farthest);
}

double Call::real(const std::string& name, double otherwise) const {
    const double value = has(name) ? onlyOf(attribute(name).reals, name) : otherwise;
    if (std::isnan(value)) throw std::invalid_argument(fmt::format("its attribute '{}' is not a number", name));
    return value;
}

std::string_view Call::word(const std::string& name, const std::vector<std::string_view>& words) const {
    if (!has(name)) return words.front();
    const std::string& text = onlyOf(attribute(name).texts, name);
    if (const auto found = std::ranges::find(words, text); found != words.end()) return *found;
    throw std::invalid_argument(
        fmt::format("its {} '{}' is none of {}", name, printable(text), fmt::join(words, ", ")));
}

std::optional<Shape> Call::integers(const std::string& name, std::size_t slot) const {
    if (has(slot)) return integersOf((*this)[slot]);
    if (!has(name)) return std::nullopt;
    Shape values = attribute(name).integers;
    for (Index& value : values) value = std::clamp(value, -farthest, farthest);
    return values;
}

Shape Call::sizes(const std::string& name, std::size_t count, Index least) const {
    constexpr Index most = 1 << 16;
    Shape values = integers(name).value_or(Shape(count, least));
    if (values.size() == count &&
        std::ranges::all_of(values, [&](Index size) { return size >= least && size <= most; }))
        return values;
    throw std::invalid_argument(fmt::format("its {} must be {} numbers from {} to {}", name, count, least, most));
}

Array Call::list(const Shape& values) const {
    return listed(graph, {std::ssize(values)}, Element::int64, {values.begin(), values.end()});
}

}  // namespace tensordyno::onnx_import
