#include "engine/formats/onnx/file.h"

#include <fmt/core.h>

#include <bit>
#include <cstring>

#include "engine/graph/narrow_floats.h"

namespace tensordyno::onnx_import {
namespace {

template <class Number>
Number numberAt(std::span<const std::byte> bytes, Index index) {
    Number number{};
    std::memcpy(&number, bytes.data() + index * sizeof number, sizeof number);
    return number;
}

int nibbleAt(std::span<const std::byte> bytes, Index index) {
    return std::to_integer<int>(bytes[index / 2] >> index % 2 * 4) & 15;
}

}  // namespace

Index bitsOf(Element element) {
    using enum Element;
    switch (element) {
        case uint4:
        case int4: return 4;
        case uint8:
        case int8:
        case float8:
        case boolean: return 8;
        case uint16:
        case int16:
        case float16:
        case bfloat16: return 16;
        case float32:
        case int32:
        case uint32: return 32;
        case int64:
        case uint64:
        case float64: return 64;
    }
    return 0;
}

std::string typeNameOf(Element element) {
    using enum Element;
    if (bytesOf(element) == 0) return fmt::format("type {}", static_cast<int>(element));
    if (element == boolean) return "bool";
    if (element == float8) return "float8_e4m3fn";
    const bool isUnsigned =
        element == uint4 || element == uint8 || element == uint16 || element == uint32 || element == uint64;
    const char* kind = element == bfloat16 ? "bfloat" : isReal(element) ? "float" : isUnsigned ? "uint" : "int";
    return fmt::format("{}{}", kind, bitsOf(element));
}

Element requireKnown(Element element) {
    if (bytesOf(element) > 0) return element;
    throw std::invalid_argument(
        fmt::format("values of ONNX's type {} are not supported: only floats of 16 bits or more, E4M3, integers of 4 "
                    "bits or more, and booleans",
                    static_cast<int>(element)));
}

double decode(Element element, std::span<const std::byte> bytes, Index index) {
    using enum Element;
    switch (element) {
        case float32: return numberAt<float>(bytes, index);
        case float16: return fromHalf(numberAt<std::uint16_t>(bytes, index));
        case bfloat16: return fromBfloat(numberAt<std::uint16_t>(bytes, index));
        case float64: return numberAt<double>(bytes, index);
        case boolean: return bytes[index] != std::byte{0} ? 1 : 0;
        case float8: return fromFloat8(numberAt<std::uint8_t>(bytes, index));
        case uint4: return nibbleAt(bytes, index);
        case int4: return (nibbleAt(bytes, index) ^ 8) - 8;
        case uint8: return numberAt<std::uint8_t>(bytes, index);
        case int8: return numberAt<std::int8_t>(bytes, index);
        case uint16: return numberAt<std::uint16_t>(bytes, index);
        case int16: return numberAt<std::int16_t>(bytes, index);
        case uint32: return numberAt<std::uint32_t>(bytes, index);
        case int32: return numberAt<std::int32_t>(bytes, index);
        case uint64: return static_cast<double>(numberAt<std::uint64_t>(bytes, index));
        case int64: return static_cast<double>(numberAt<std::int64_t>(bytes, index));
    }
    return 0;
}

void forEachNode(const FileGraph& graph, const std::function<void(const FileNode&)>& visit) {
    for (const FileNode& node : graph.nodes) {
        visit(node);
        for (const auto& [name, attribute] : node.attributes) {
            if (attribute.graph) forEachNode(*attribute.graph, visit);
        }
    }
}

std::string describe(const FileNode& node) {
    const std::string& name = node.name.empty() && !node.outputs.empty() ? node.outputs.front() : node.name;
    return fmt::format("node '{}' ({})", printable(name), printable(node.type));
}

}  // namespace tensordyno::onnx_import
