#include "engine/backends/vulkan/glsl.h"

#include <fmt/format.h>
#include <glslang/Public/ResourceLimits.h>
#include <glslang/Public/ShaderLang.h>
#include <glslang/SPIRV/GlslangToSpv.h>
#include <glslang/build_info.h>

#include <cstring>

#include "engine/system/files.h"

namespace tensordyno::vulkan {
namespace {

std::vector<std::uint32_t> runCompiler(const std::string& text, bool optimises) {
    [[maybe_unused]] static const bool initialised = glslang::InitializeProcess();
    glslang::TShader shader(EShLangCompute);
    const char* start = text.c_str();
    shader.setStrings(&start, 1);
    shader.setEnvInput(glslang::EShSourceGlsl, EShLangCompute, glslang::EShClientVulkan, 100);
    const bool needsVulkan13 = text.find("#define MATRICES_2 1") != std::string::npos;
    shader.setEnvClient(glslang::EShClientVulkan,
                        needsVulkan13 ? glslang::EShTargetVulkan_1_3 : glslang::EShTargetVulkan_1_2);
    shader.setEnvTarget(glslang::EShTargetSpv, needsVulkan13 ? glslang::EShTargetSpv_1_6 : glslang::EShTargetSpv_1_5);
    glslang::TProgram program;
    program.addShader(&shader);
    if (!shader.parse(GetDefaultResources(), 460, false, EShMsgDefault) || !program.link(EShMsgDefault)) {
        throw std::logic_error(
            fmt::format("a kernel does not compile: {}{}", shader.getInfoLog(), program.getInfoLog()));
    }
    std::vector<std::uint32_t> words;
    glslang::SpvOptions options;
    options.disableOptimizer = !optimises;
    options.optimizeSize = optimises;  // or it would only optimise HLSL
    glslang::GlslangToSpv(*program.getIntermediate(EShLangCompute), words, &options);
    return words;
}

}  // namespace

std::vector<std::uint32_t> compileGlsl(const std::string& text, const std::filesystem::path& cacheDirectory,
                                       bool optimises) {
    const std::string version =
        fmt::format("spirv-{}.{}{}", GLSLANG_VERSION_MAJOR, GLSLANG_VERSION_MINOR, optimises ? "-optimised" : "");
    const std::string code = compileThroughCache(cacheDirectory.empty() ? "" : cacheDirectory / version, text, [&] {
        const std::vector<std::uint32_t> words = runCompiler(text, optimises);
        return std::string(reinterpret_cast<const char*>(words.data()), words.size() * sizeof(std::uint32_t));
    });
    std::vector<std::uint32_t> words(code.size() / sizeof(std::uint32_t));
    std::memcpy(words.data(), code.data(), words.size() * sizeof(std::uint32_t));
    return words;
}

std::vector<std::uint32_t> roundingLikeHalves(std::vector<std::uint32_t> code,
                                              const std::vector<std::uint32_t>& widths) {
    constexpr std::ptrdiff_t headerWords = 5;
    constexpr std::uint32_t executionModeWithOperand = 4U << 16U | 16U;  // the length and the opcode
    constexpr std::uint32_t roundToNearest = 4462;
    for (auto at = code.begin() + headerWords; at < code.end(); at += *at >> 16U) {
        if (*at != executionModeWithOperand || at[2] != roundToNearest) continue;
        const std::uint32_t entryPoint = at[1];
        for (const std::uint32_t width : widths)
            at = code.insert(at, {executionModeWithOperand, entryPoint, roundToNearest, width});
        break;
    }
    return code;
}

bool compilesMatricesOf(Precision factors) {
    return GLSLANG_VERSION_MAJOR >= 16 || (factors != Precision::bf16 && factors != Precision::fp8);
}

}  // namespace tensordyno::vulkan
