#include "engine/formats/npy.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>
#include <ostream>
#include <regex>

#include "engine/core/quantities.h"
#include "engine/formats/files.h"

namespace tensordyno {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view npyMagic = "\x93NUMPY";

std::string fieldOf(const std::string& header, const char* pattern, const char* fault) {
    std::smatch match;
    if (!std::regex_search(header, match, std::regex(pattern))) throw std::invalid_argument(fault);
    return match[1];
}

}  // namespace

NpyArray parseNpy(const SharedBytes& file) {
    constexpr std::size_t longestHeader = 1000;
    constexpr auto damaged = "it is cut short or damaged";
    const std::string_view text = textOf(file.bytes);
    if (!text.starts_with(npyMagic)) throw std::invalid_argument("it is no .npy file; numpy.save writes one");
    const std::size_t start = text.size() > npyMagic.size() && text[npyMagic.size()] == 1 ? 10 : 12;
    if (text.size() < start) throw std::invalid_argument(damaged);
    std::size_t length = 0;
    for (std::size_t place = start; place-- > 8;) length = length * 256 + static_cast<unsigned char>(text[place]);
    if (text.size() < start + length) throw std::invalid_argument(damaged);
    const std::string header(text.substr(start, std::min(length, longestHeader)));

    NpyArray array{fieldOf(header, R"('descr': *'[<|=](f[248]|[iu][1248]|b1)')",
                           "it must hold numbers or booleans, in little-endian order")};
    array.isFortranOrder = fieldOf(header, "'fortran_order': *(True|False)", damaged) == "True";
    for (const std::string& size : splitList(fieldOf(header, R"('shape': *\(((?:\d{1,15}, ?)*\d{0,15})\))", damaged))) {
        if (!size.empty()) array.shape.push_back(std::stoll(size));
    }
    requireAtMost(array.shape, 0x1p40);
    array.data = {file.bytes.subspan(start + length), file.owner};
    if (std::ssize(array.data.bytes) < elementsOf(array.shape) * (array.type[1] - '0'))
        throw std::invalid_argument(damaged);
    return array;
}

void writeNpy(std::ostream& stream, std::string_view type, const Shape& shape, std::span<const std::byte> bytes) {
    using namespace std::string_view_literals;
    constexpr auto version = "\x01\x00"sv;
    constexpr Index prefixBytes = npyMagic.size() + version.size() + 2;
    constexpr Index alignment = 64;
    std::string header = fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{})}}", type,
                                     fmt::join(shape, ", "), shape.empty() ? "" : ",");
    header.resize(roundUp(prefixBytes + std::ssize(header) + 1, alignment) - prefixBytes, ' ');
    header.back() = '\n';
    stream << npyMagic << version << static_cast<char>(header.size() % 256) << static_cast<char>(header.size() / 256)
           << header;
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
