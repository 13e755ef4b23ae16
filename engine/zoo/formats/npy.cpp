#include "engine/zoo/formats/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <ostream>

namespace tensordyno {

static_assert(std::endian::native == std::endian::little);

void writeNpy(std::ostream& stream, const HostTensor& tensor) {
    using namespace std::string_view_literals;
    constexpr auto magic = "\x93NUMPY\x01\x00"sv;
    constexpr Index prefixBytes = magic.size() + 2;
    constexpr Index alignment = 64;
    std::string header = fmt::format("{{'descr': '<f{}', 'fortran_order': False, 'shape': ({},)}}",
                                     bytesOf(tensor.layout().type), fmt::join(tensor.layout().shape, ", "));
    header.resize(roundUp(prefixBytes + std::ssize(header) + 1, alignment) - prefixBytes, ' ');
    header.back() = '\n';
    stream << magic << static_cast<char>(header.size() % 256) << static_cast<char>(header.size() / 256) << header;
    stream.write(reinterpret_cast<const char*>(tensor.bytes().data()), std::ssize(tensor.bytes()));
}

}  // namespace tensordyno
