#include "engine/formats/gguf/file.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

namespace tensordyno::gguf {
namespace {

constexpr Index mostEntries = 65536;  // of keys, and of tensors
constexpr Index longestName = 65535;
constexpr Index longestList = Index{1} << 24;

using enum DataType;
constexpr auto types = std::to_array<std::pair<std::uint32_t, DataType>>({{0, float32},
                                                                          {1, float16},
                                                                          {30, bfloat16},
                                                                          {2, q40},
                                                                          {3, q41},
                                                                          {6, q50},
                                                                          {7, q51},
                                                                          {8, q80},
                                                                          {12, q4k},
                                                                          {13, q5k},
                                                                          {14, q6k},
                                                                          {20, iq4nl},
                                                                          {23, iq4xs},
                                                                          {39, mxfp4}});

constexpr auto otherTypes = std::to_array<std::pair<std::uint32_t, std::string_view>>({{10, "Q2_K"},
                                                                                       {11, "Q3_K"},
                                                                                       {15, "Q8_K"},
                                                                                       {16, "IQ2_XXS"},
                                                                                       {17, "IQ2_XS"},
                                                                                       {18, "IQ3_XXS"},
                                                                                       {19, "IQ1_S"},
                                                                                       {21, "IQ3_S"},
                                                                                       {22, "IQ2_S"},
                                                                                       {24, "I8"},
                                                                                       {25, "I16"},
                                                                                       {26, "I32"},
                                                                                       {27, "I64"},
                                                                                       {28, "F64"},
                                                                                       {29, "IQ1_M"},
                                                                                       {34, "TQ1_0"},
                                                                                       {35, "TQ2_0"},
                                                                                       {40, "NVFP4"},
                                                                                       {41, "Q1_0"}});

using Named = std::pair<std::uint32_t, std::string_view>;
constexpr auto mixes = std::to_array<Named>(
    {{0, "f32"},     {1, "f16"},     {2, "q4_0"},     {3, "q4_1"},    {7, "q8_0"},    {8, "q5_0"},    {9, "q5_1"},
     {10, "q2_k"},   {11, "q3_k_s"}, {12, "q3_k_m"},  {13, "q3_k_l"}, {14, "q4_k_s"}, {15, "q4_k_m"}, {16, "q5_k_s"},
     {17, "q5_k_m"}, {18, "q6_k"},   {19, "iq2_xxs"}, {20, "iq2_xs"}, {21, "q2_k_s"}, {22, "iq3_xs"}, {23, "iq3_xxs"},
     {24, "iq1_s"},  {25, "iq4_nl"}, {26, "iq3_s"},   {27, "iq3_m"},  {28, "iq2_s"},  {29, "iq2_m"},  {30, "iq4_xs"},
     {31, "iq1_m"},  {32, "bf16"},   {38, "mxfp4"}});

[[noreturn]] void refuse(const std::string& fault) { throw std::invalid_argument(fault); }

class Cursor {
public:
    explicit Cursor(std::span<const std::byte> bytes) : bytes_(bytes) {}
    Index offset() const { return offset_; }

    std::span<const std::byte> take(Index count) {
        if (count > std::ssize(bytes_) - offset_) refuse("it ends within its header; download it again");
        offset_ += count;
        return bytes_.subspan(offset_ - count, count);
    }

    template <class T>
    T number() {
        T value{};
        std::memcpy(&value, take(sizeof value).data(), sizeof value);
        return value;
    }

    Index count(std::string_view subject, Index most) {
        const auto value = number<std::uint64_t>();
        if (std::cmp_greater(value, most))
            refuse(fmt::format("it is damaged: it claims {} {}, and the limit is {}", value, subject, most));
        return static_cast<Index>(value);
    }

    std::string_view text(Index most) { return textOf(take(count("bytes of text", most))); }

private:
    std::span<const std::byte> bytes_;
    Index offset_ = 0;
};

ValueType readType(Cursor& cursor) {
    const auto number = cursor.number<std::uint32_t>();
    if (number > static_cast<std::uint32_t>(ValueType::f64))
        refuse(fmt::format("it is damaged: a key has the unknown type {}", number));
    return static_cast<ValueType>(number);
}

Value readValue(Cursor& cursor, ValueType type) {
    switch (type) {
        case ValueType::boolean:
        case ValueType::u8: return Index{cursor.number<std::uint8_t>()};
        case ValueType::i8: return Index{cursor.number<std::int8_t>()};
        case ValueType::u16: return Index{cursor.number<std::uint16_t>()};
        case ValueType::i16: return Index{cursor.number<std::int16_t>()};
        case ValueType::u32: return Index{cursor.number<std::uint32_t>()};
        case ValueType::i32: return Index{cursor.number<std::int32_t>()};
        case ValueType::u64:
        case ValueType::i64: return cursor.number<Index>();
        case ValueType::f32: return double{cursor.number<float>()};
        case ValueType::f64: return cursor.number<double>();
        case ValueType::string: return cursor.text(Index{1} << 30);
        case ValueType::array: break;
    }
    const ValueType itemType = readType(cursor);
    if (itemType == ValueType::array) refuse("it has a list of lists, which llama.cpp does not read either");
    const List list{cursor.count("items in a list", longestList)};
    for (Index item = 0; item < list.length; ++item) readValue(cursor, itemType);
    return list;
}

void readStart(Cursor& cursor, std::span<const std::byte> bytes) {
    const std::string_view start = textOf(bytes).substr(0, magic.size());
    if (start == "tjgg" || start == "lmgg" || start == "fmgg")
        refuse("it is in GGML's old format; download the model as GGUF");
    if (start != magic) refuse("it is no GGUF file, since it does not begin with those letters");
    cursor.take(std::ssize(magic));
    const auto version = cursor.number<std::uint32_t>();
    if (version != 0 && version % 0x10000 == 0) refuse("it is for big-endian machines");
    if (version != 2 && version != 3) refuse(fmt::format("it has GGUF's version {}, and 2 and 3 are read", version));
}

DataType typeNumbered(std::uint32_t number, std::string_view tensor) {
    const auto known = std::ranges::find(types, number, &std::pair<std::uint32_t, DataType>::first);
    if (known != types.end()) return known->second;
    const auto other = std::ranges::find(otherTypes, number, &Named::first);
    refuse(fmt::format(
        "its tensor {} has the type {}; those that run are F32, F16, BF16, Q4_0, Q4_1, Q5_0, Q5_1, Q8_0, "
        "Q4_K, Q5_K, Q6_K, IQ4_NL, IQ4_XS and MXFP4",
        printable(tensor), other != otherTypes.end() ? std::string(other->second) : std::to_string(number)));
}

struct Entry {
    std::string name;
    Weight weight;
    Index offset = 0;
};

Entry readEntry(Cursor& cursor) {
    constexpr double mostElements = 0x1p40;
    Entry entry{.name = std::string(cursor.text(longestName))};
    const auto rank = cursor.number<std::uint32_t>();
    if (rank < 1 || rank > 4) refuse(fmt::format("it is damaged: {} has {} axes", printable(entry.name), rank));
    Shape& shape = entry.weight.shape;
    while (shape.size() < rank) shape.insert(shape.begin(), cursor.count("values along an axis", Index{1} << 31));
    while (shape.size() > 1 && shape.front() == 1) shape.erase(shape.begin());
    requireAtMost(shape, mostElements);
    entry.weight.type = typeNumbered(cursor.number<std::uint32_t>(), entry.name);
    entry.offset = cursor.count("bytes before a tensor", Index{1} << 50);
    if (elementsOf(shape) == 0 || channelsOf(shape) % infoOf(entry.weight.type).blockLength != 0)
        refuse(fmt::format("it is damaged: {} has the sizes {}", printable(entry.name), describeShape(shape)));
    return entry;
}

Index alignmentOf(const File& file) {
    const auto key = file.keys.find("general.alignment");
    if (key == file.keys.end()) return usualAlignment;
    const Index* alignment = std::get_if<Index>(&key->second);
    if (alignment == nullptr || *alignment > 1 << 30 || *alignment < 1 ||
        !std::has_single_bit(static_cast<std::size_t>(*alignment)))
        refuse("it is damaged: its alignment is no power of two");
    return *alignment;
}

}  // namespace

File parseFile(const SharedBytes& contents) {
    Cursor cursor(contents.bytes);
    readStart(cursor, contents.bytes);
    const Index tensors = cursor.count("tensors", mostEntries);
    File file;
    for (Index keys = cursor.count("keys", mostEntries); keys > 0; --keys) {
        const std::string_view key = cursor.text(longestName);
        if (!file.keys.emplace(key, readValue(cursor, readType(cursor))).second)
            refuse(fmt::format("it is damaged: it has the key {} twice", printable(key)));
    }
    std::vector<Entry> entries;
    while (std::ssize(entries) < tensors) entries.push_back(readEntry(cursor));
    file.header = {contents.bytes.first(cursor.offset()), contents.owner};

    const Index start = roundUp(cursor.offset(), alignmentOf(file));
    Index end = 0;
    for (const Entry& entry : entries) end = std::max(end, start + entry.offset + entry.weight.layout().bytes());
    if (end > std::ssize(contents.bytes))
        refuse(fmt::format("it is cut short, with {} of {} bytes; download it again", contents.bytes.size(), end));
    for (auto& [name, weight, offset] : entries) {
        const Layout layout = weight.layout();
        weight.fill = fillFrom({contents.bytes.subspan(start + offset, layout.bytes()), contents.owner}, layout);
        if (!file.tensors.emplace(name, std::move(weight)).second)
            refuse(fmt::format("it is damaged: it has the tensor {} twice", printable(name)));
    }
    return file;
}

std::uint32_t numberOf(DataType type) {
    return std::ranges::find(types, type, &std::pair<std::uint32_t, DataType>::second)->first;
}

std::optional<std::string_view> mixOfFileType(Index fileType) {
    const auto found = std::ranges::find_if(mixes, [&](const Named& mix) { return mix.first == fileType; });
    return found == mixes.end() ? std::nullopt : std::optional(found->second);
}

std::uint32_t fileTypeOf(std::string_view mix) { return std::ranges::find(mixes, mix, &Named::second)->first; }

}  // namespace tensordyno::gguf
