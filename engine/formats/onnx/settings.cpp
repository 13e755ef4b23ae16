#include "engine/formats/onnx/settings.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/formats/npy.h"
#include "engine/formats/onnx/inputs.h"
#include "engine/formats/onnx/ordering.h"
#include "engine/system/files.h"

namespace tensordyno::onnx_import {
namespace {

template <class Names>
std::string quoted(const Names& names) {
    std::vector<std::string> items;
    items.reserve(names.size());
    for (const std::string& name : names) items.push_back("'" + printable(name) + "'");
    return items.empty() ? "none" : listOf(items);
}

FileInput& inputNamed(FileModel& model, const std::string& name) {
    const auto found = std::ranges::find(model.inputs, name, &FileInput::name);
    if (found != model.inputs.end()) return *found;
    std::vector<std::string> names(model.inputs.size());
    std::ranges::transform(model.inputs, names.begin(), &FileInput::name);
    throw std::invalid_argument(fmt::format("it has no input '{}'; it has {}", printable(name), quoted(names)));
}

void give(FileAxis& axis, Index size) {
    if (axis.given.value_or(size) != size) {
        throw std::invalid_argument(fmt::format("the axis '{}' is given both {} and {}",
                                                axis.symbol.empty() ? "?" : printable(axis.symbol), *axis.given, size));
    }
    axis.given = size;
}

void setDimension(FileModel& model, const Dimension& dimension) {
    std::set<std::string> symbols;
    for (FileInput& input : model.inputs) {
        for (FileAxis& axis : input.axes) {
            if (axis.size || axis.symbol.empty()) continue;
            symbols.insert(axis.symbol);
            if (axis.symbol == dimension.name) give(axis, dimension.size);
        }
    }
    require(symbols.contains(dimension.name),
            fmt::format("it has no dimension '{}'; it has {}", printable(dimension.name), quoted(symbols)));
}

void setShape(FileModel& model, FileInput& input, const Shape& shape) {
    const auto admits = [](const FileAxis& axis, Index size) { return axis.size.value_or(size) == size; };
    require(std::ranges::equal(input.axes, shape, admits),
            fmt::format("its input is {}, and cannot be {}", describe(input),
                        shape.empty() ? "a single number" : describeShape(shape)));
    for (std::size_t index = 0; index < shape.size(); ++index) {
        FileAxis& axis = input.axes[index];
        if (axis.size) continue;
        axis.symbol.empty() ? give(axis, shape[index]) : setDimension(model, {axis.symbol, shape[index]});
    }
}

void requireHolds(const FileInput& input, double value) {
    if (isReal(input.element) && std::isfinite(static_cast<float>(value))) return;
    const std::string type = typeNameOf(requireKnown(input.element));
    // The engine holds whole numbers in 32 bits.
    const double count =
        input.element == Element::boolean ? 2 : std::exp2(std::min<Index>(8 * bytesOf(input.element), 32));
    const double least = type.starts_with("int") ? -count / 2 : 0;
    if (isReal(input.element) || value != std::floor(value) || value < least || value >= least + count)
        throw std::invalid_argument(
            fmt::format("the input '{}' is {}, and cannot hold {}", printable(input.name), type, value));
}

Element elementOf(const NpyArray& array) {
    using enum Element;
    static const std::map<std::string, Element> elements{
        {"f2", float16}, {"f4", float32}, {"f8", float64}, {"i1", int8},   {"i2", int16},  {"i4", int32},
        {"i8", int64},   {"u1", uint8},   {"u2", uint16},  {"u4", uint32}, {"u8", uint64}, {"b1", boolean}};
    return elements.at(array.type);
}

Index placeIn(const NpyArray& array, Index number) {
    if (!array.isFortranOrder) return number;
    Index place = 0;
    for (std::size_t axis = array.shape.size(); axis-- > 0; number /= array.shape[axis])
        place = place * array.shape[axis] + number % array.shape[axis];
    return place;
}

void setValuesFromFile(FileModel& model, FileInput& input, const std::filesystem::path& path) {
    model.files.emplace_back(path);
    const SharedBytes file = openFile(path);
    const NpyArray array = parseNpy(file);
    const Element element = elementOf(array);
    require(isReal(element) == isReal(input.element),
            fmt::format("it holds {}, and the input '{}' is {}", typeNameOf(element), printable(input.name),
                        typeNameOf(input.element)));
    const bool isOneValue = elementsOf(array.shape) == 1 && array.shape.size() + input.axes.size() == 1;
    setShape(model, input, isOneValue ? Shape(input.axes.size(), 1) : array.shape);
    input.values = [array, element](Index number) { return decode(element, array.data.bytes, placeIn(array, number)); };
    for (Index number = elementsOf(array.shape); number-- > 0;) requireHolds(input, input.values(number));
    Sha256 hash;
    for (const std::string_view part :
         {std::string_view(model.sha256), std::string_view(input.name), textOf(file.bytes)})
        hash.add(part);
    model.sha256 = hash.finish();
}

void setValues(FileModel& model, const InputValues& given) {
    FileInput& input = inputNamed(model, given.name);
    if (given.number) {
        requireHolds(input, *given.number);
        input.values = [number = *given.number](Index /*place*/) { return number; };
        return;
    }
    const std::filesystem::path path = pathFromUtf8(given.path);
    try {
        setValuesFromFile(model, input, path);
    } catch (const std::invalid_argument& error) {
        throw std::invalid_argument(fmt::format("{}: {}", printable(utf8FromPath(path.filename())), error.what()));
    }
}

void setOutputs(FileGraph& graph, const std::vector<std::string>& names) {
    const std::set<std::string> known = namesDefinedIn(graph);
    std::vector<std::string> outputs;
    for (const std::string& name : names) {
        const auto node = std::ranges::find(graph.nodes, name, &FileNode::name);
        const bool namesNode = !known.contains(name) && node != graph.nodes.end() && !node->outputs.empty();
        require(!name.empty() && (namesNode || known.contains(name)),
                fmt::format("it has no tensor or node '{}'; its own outputs are {}", printable(name),
                            quoted(graph.outputs)));
        if (const std::string& tensor = namesNode ? node->outputs[0] : name; std::ranges::count(outputs, tensor) == 0)
            outputs.push_back(tensor);
    }
    graph.outputs = outputs;
}

}  // namespace

void applySettings(FileModel& model, const FileSettings& settings) {
    for (const Dimension& dimension : settings.dimensions) setDimension(model, dimension);
    for (const auto& [name, shape] : settings.shapes) setShape(model, inputNamed(model, name), shape);
    for (const InputValues& values : settings.values) setValues(model, values);
    if (!settings.outputs.empty()) setOutputs(model.graph, settings.outputs);
}

}  // namespace tensordyno::onnx_import
