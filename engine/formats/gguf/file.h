// The GGUF container: keys, and tensors that stay where the file is mapped. Faults are thrown as std::invalid_argument.
#pragma once

#include <variant>

#include "engine/formats/files.h"
#include "engine/graph/language_model.h"

namespace tensordyno::gguf {

inline constexpr std::string_view magic = "GGUF";
inline constexpr Index usualAlignment = 32;

/// The format's numbers for the types of values.
enum class ValueType : std::uint8_t { u8, i8, u16, i16, u32, i32, f32, boolean, string, array, u64, i64, f64 };

/// Of a list, only its length is kept.
struct List {
    Index length = 0;
};

using Value = std::variant<Index, double, std::string_view, List>;

struct File {
    std::map<std::string_view, Value> keys;
    std::map<std::string, Weight, std::less<>> tensors;
    SharedBytes header;
};

File parseFile(const SharedBytes& contents);

std::uint32_t numberOf(DataType type);

// A mix's name, and its number in "general.file_type".
std::optional<std::string_view> mixOfFileType(Index fileType);
std::uint32_t fileTypeOf(std::string_view mix);

}  // namespace tensordyno::gguf
