#include "engine/backends/hip/hiprtc.h"

#include <fmt/format.h>

#include "engine/backends/hip/peak_instructions.h"
#include "engine/system/files.h"
#include "engine/system/platform.h"

namespace tensordyno::hip {
namespace {

/// The digits between "gfx" and the last two.
std::string generationOf(const std::string& architecture) {
    return architecture.size() > 5 ? architecture.substr(3, architecture.size() - 5) : "0";
}

/// hipRTC crashes on a target that the compiler behind it, comgr, does not list. True if there is no list to be had.
bool knowsTarget(const Runtime& runtime, const Library& hiprtc, const std::string& architecture) {
    const int abi = std::pair(runtime.major, runtime.minor) < std::pair(6, 4) ? 2 : 3;
    const std::optional<Library> comgr =
        hiprtc.has("amd_comgr_get_isa_name")
            ? hiprtc
            : loadBeside(hiprtc, {fmt::format("libamd_comgr.so.{}", abi), "libamd_comgr.so",
                                  fmt::format("amd_comgr{:02}{:02}.dll", runtime.major, runtime.minor),
                                  fmt::format("amd_comgr_{}.dll", abi), "amd_comgr.dll"});
    if (!comgr) return true;
    int (*countTargets)(std::size_t*) = nullptr;
    int (*nameTarget)(std::size_t, const char**) = nullptr;
    comgr->bind(countTargets, "amd_comgr_get_isa_count");
    comgr->bind(nameTarget, "amd_comgr_get_isa_name");
    std::size_t count = 0;
    countTargets(&count);
    for (std::size_t index = 0; index < count; ++index) {
        const char* name = "";
        nameTarget(index, &name);
        if (name == "amdgcn-amd-amdhsa--" + architecture) return true;
    }
    return false;
}

}  // namespace

cuda_hip::Capabilities capabilitiesOf(const std::string& architecture) {
    const bool isCdna3 = architecture.starts_with("gfx94");
    const bool isCdna2OrLater = isCdna3 || architecture == "gfx90a" || architecture == "gfx950";
    const bool isCdna = isCdna2OrLater || architecture == "gfx908";
    const bool hasWmma = generationOf(architecture) == "11" || architecture.starts_with("gfx120");

    cuda_hip::Capabilities result{{.threadsPerBlock = 1024, .sharedBytes = 64 << 10}};
    result.target.peakInstructions = peakInstructionsOf(architecture);
    const auto offer = [&](Precision precision, bool isOffered, bool hasUnit) {
        if (isOffered) result.precisions.push_back(precision);
        if (hasUnit)
            result.target.matrixUnits.push_back(
                {precision, 16, 16, 16, isCdna ? 64 : 32, generationOf(architecture) == "11"});
    };
    offer(Precision::fp32, true, isCdna);
    offer(Precision::tf32, isCdna3, isCdna3);
    offer(Precision::fp16, true, isCdna || hasWmma);
    offer(Precision::bf16, isCdna2OrLater || hasWmma, isCdna2OrLater || hasWmma);
    offer(Precision::int8, kernels::hasByteDots(result.target), false);
    // Vega 20, some of RDNA 1 and all of RDNA 2, which got both kinds of dot product together.
    result.target.hasHalfDots = !isCdna && !hasWmma && kernels::hasByteDots(result.target);
    if (!isCdna && !hasWmma) return result;
    const bool isCdna3OrLater = isCdna3 || architecture == "gfx950";
    kernels::MatrixUnit bytes = result.target.matrixUnits.back();
    bytes.factors = Precision::int8;
    bytes.depth = isCdna3OrLater ? 32 : 16;
    result.target.levelUnits.push_back(bytes);
    if (isCdna3OrLater || architecture.starts_with("gfx120")) {
        bytes.factors = Precision::fp8;
        bytes.halvesFactors = isCdna3;
        result.target.levelUnits.push_back(bytes);
        result.precisions.push_back(Precision::fp8);
    }
    return result;
}

cuda_hip::Compiler findHiprtc(const Runtime& runtime, const std::string& architecture) {
    try {
        if (!runtime.hiprtc) throw LibraryNotFound("its library was not found");
        const Library& library = *runtime.hiprtc;
        if (!knowsTarget(runtime, library, architecture)) {
            throw cuda_hip::Obstacle(
                ProblemKind::unsupportedTarget,
                fmt::format("HIP {} does not support the target {}", runtime.component.version, architecture),
                "Use Vulkan for this card, or install a newer ROCm.");
        }
        return {library,
                {.component = {"hip", "hipRTC", runtime.component.version, utf8FromPath(library.file())},
                 .toolkit = {runtime.major, architecture},
                 .prefix = "hiprtc",
                 .codeName = "Code",
                 .options = {"--offload-arch=" + architecture, "-std=c++17", "-O3"},
                 .prelude = fmt::format("#define GFX {}\n{}{}", generationOf(architecture),
                                        kernelTexts().at("prelude.cuda_hip"), kernelTexts().at("prelude.hip"))}};
    } catch (const cuda_hip::Obstacle&) {
        throw;
    } catch (const std::runtime_error& error) {
        throw cuda_hip::Obstacle(ProblemKind::noCompiler,
                                 fmt::format("HIP {} has no hipRTC: {}", runtime.component.version, error.what()),
                                 "A graphics driver has only HIP's runtime. " + installAdvice());
    }
}

}  // namespace tensordyno::hip
