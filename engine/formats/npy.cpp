#include "engine/formats/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <ostream>

namespace tensordyno {

static_assert(std::endian::native == std::endian::little);

void writeNpy(std::ostream& stream, std::string_view type, const Shape& shape, std::span<const std::byte> bytes) {
    using namespace std::string_view_literals;
    constexpr auto magic = "\x93NUMPY\x01\x00"sv;
    constexpr Index prefixBytes = magic.size() + 2;
    constexpr Index alignment = 64;
    std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{})}}", type,
                                     fmt::join(shape, ", "), shape.empty() ? "" : ",");
    header.resize(roundUp(prefixBytes + std::ssize(header) + 1, alignment) - prefixBytes, ' ');
    header.back() = '\n';
    stream << magic << static_cast<char>(header.size() % 256) << static_cast<char>(header.size() / 256) << header;
    stream.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
}

void writeNpy(std::ostream& stream, const HostTensor& tensor) {
    writeNpy(stream, fmt::format("f{}", bytesOf(tensor.layout().type)), tensor.layout().shape, tensor.bytes());
}

void writeIntegerNpy(std::ostream& stream, const HostTensor& tensor) {
    const Layout& layout = tensor.layout();
    std::vector<Index> numbers(elementsOf(layout.shape));
    for (Index index = 0; index < std::ssize(numbers); ++index)
        numbers[index] = static_cast<Index>(tensor.at(index / layout.channels(), index % layout.channels()));
    writeNpy(stream, "i8", layout.shape, std::as_bytes(std::span(numbers)));
}

}  // namespace tensordyno
