#include "engine/backends/vulkan/glsl.h"

#include <fmt/format.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <glslang/build_info.h>

#include <cstring>
#include <ostream>

#include "engine/graph/fill.h"
#include "engine/system/files.h"

namespace tensordyno::vulkan {
namespace {

std::vector<std::uint32_t> runCompiler(const std::string& text) {
    [[maybe_unused]] static const bool initialised = glslang::InitializeProcess();
    glslang::TShader shader(EShLangCompute);
    const char* start = text.c_str();
    shader.setStrings(&start, 1);
    shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
    shader.setEnvClient(glslang::EShClientVulkan, glslang::EShTargetVulkan_1_2);
    shader.setEnvTarget(glslang::EShTargetSpv, glslang::EShTargetSpv_1_5);
    glslang::TProgram program;
    program.addShader(&shader);
    if (!shader.parse(GetDefaultResources(), 460, false, EShMsgDefault) || !program.link(EShMsgDefault)) {
        throw std::logic_error(
            fmt::format("a kernel does not compile: {}{}", shader.getInfoLog(), program.getInfoLog()));
    }
    std::vector<std::uint32_t> words;
    glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words);  // drivers do their own optimising
    return words;
}

std::string hexHash(std::string_view bytes) { return fmt::format("{:016x}", stableHash(bytes)); }

}  // namespace

std::vector<std::uint32_t> compileGlsl(const std::string& text, const std::filesystem::path& cacheDirectory) {
    if (cacheDirectory.empty()) return runCompiler(text);
    const auto file =
        cacheDirectory / fmt::format("spirv-{}.{}", GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR) / hexHash(text);

    // An entry is a checksum and then the code: drivers crash on damaged SPIR-V.
    const std::string entry = readFile(file);
    const std::string_view code = std::string_view(entry).substr(std::min(entry.size(), hexHash("").size()));
    std::vector<std::uint32_t> words(code.size() / sizeof(std::uint32_t));
    if (!words.empty() && entry.starts_with(hexHash(code))) {
        std::memcpy(words.data(), code.data(), words.size() * sizeof(std::uint32_t));
        return words;
    }
    words = runCompiler(text);
    const std::string_view fresh(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t));
    try {
        replaceFile(file, [&](std::ostream& stream) { stream << hexHash(fresh) << fresh; });
    } catch (const std::filesystem::filesystem_error&) {  // NOLINT(bugprone-empty-catch): a cache is only a convenience
    }
    return words;
}

}  // namespace tensordyno::vulkan
