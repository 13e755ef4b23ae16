#include "engine/formats/model_names.h"

#include <fmt/format.h>

#include <regex>

#include "engine/formats/files.h"
#include "engine/system/files.h"

namespace tensordyno {
namespace {

/// Empty for a home folder, whose name is the user's and not the model's.
std::string modelFolderOf(const std::filesystem::path& file) {
    static const std::regex saysNothing("onnx|models?|snapshots|[0-9a-f]{40}", std::regex::icase);
    std::filesystem::path folder = file.parent_path();
    while (std::regex_match(utf8FromPath(folder.filename()), saysNothing)) folder = folder.parent_path();
    const std::string above = lowercase(utf8FromPath(folder.parent_path().filename()));
    if (above.empty() || above == "home" || above == "users") return "";
    const std::string name = utf8FromPath(folder.filename());
    return name.starts_with("models--") ? name.substr(name.rfind("--") + 2) : name;  // Hugging Face's cache
}

}  // namespace

std::string fileTitleOf(const std::filesystem::path& file) {
    static const std::regex usualName(R"((encoder_|decoder_(with_past_)?|text_|vision_)?model(_\w{1,20})?\.onnx)",
                                      std::regex::icase);
    const std::string name = printable(utf8FromPath(file.filename()));
    const std::string folder = std::regex_match(name, usualName) ? printable(modelFolderOf(file)) : "";
    return folder.empty() ? name : folder + " " + name;
}

std::string suffixOf(const FileSettings& settings) {
    std::string suffix;
    for (const auto& [name, size] : settings.dimensions) suffix += fmt::format("+{}={}", printable(name), size);
    for (const auto& [name, shape] : settings.shapes)
        suffix += fmt::format("+{}=[{}]", printable(name), describeShape(shape));
    for (const InputValues& input : settings.values) {
        if (input.number) suffix += fmt::format("+{}:={}", printable(input.name), *input.number);
    }
    for (const std::string& name : settings.outputs) suffix += "+to:" + printable(name);
    return suffix;
}

}  // namespace tensordyno
