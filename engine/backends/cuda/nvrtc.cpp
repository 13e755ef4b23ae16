#include "engine/backends/cuda/nvrtc.h"

#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>

#include "engine/backends/cuda/peak_instructions.h"
#include "engine/system/files.h"
#include "engine/system/platform.h"

namespace tensordyno::cuda {
namespace {

constexpr int maxwell = 50;
constexpr int turing = 75;  // the first with ldmatrix, and the oldest that CUDA 13 compiles for
constexpr int ampere = 80;
constexpr int ada = 89;
constexpr int hopper = 90;  // its own instructions need the target sm_90a

/// The newest that the library knows and the card can run; 0 if there is none.
int nearestArchitecture(const Library& library, int capability) {
    decltype(&nvrtcGetNumSupportedArchs) count = nullptr;
    decltype(&nvrtcGetSupportedArchs) list = nullptr;
    library.bind(count, "nvrtcGetNumSupportedArchs");
    library.bind(list, "nvrtcGetSupportedArchs");
    int size = 0;
    count(&size);
    std::vector<int> known(size + 1);
    list(known.data());
    std::erase_if(known, [&](int architecture) { return architecture > capability; });
    return std::ranges::max(known);
}

/// NVRTC opens this part by name, and some of pip's packages do not tell the loader to look beside it.
void preloadBuiltins(const Library& nvrtc, const std::string& version) {
    const std::filesystem::path file = nvrtc.file().parent_path() / ("libnvrtc-builtins.so." + version);
    std::error_code ignored;
    if (std::filesystem::exists(file, ignored)) openLibrary(file);
}

cuda_hip::Compiler compilerFrom(const Library& library, int capability) {
    decltype(&nvrtcVersion) getVersion = nullptr;
    library.bind(getVersion, "nvrtcVersion");
    int major = 0;
    int minor = 0;
    getVersion(&major, &minor);
    const std::string version = fmt::format("{}.{}", major, minor);
    preloadBuiltins(library, version);
    const int nearest = nearestArchitecture(library, capability);
    if (nearest == 0) throw std::runtime_error(fmt::format("NVRTC {} cannot compile for sm_{}", version, capability));

    // Machine code loads on any driver of its major version, but only within its generation of cards. A card that is
    // newer than the compiler has a newer driver too, which can translate PTX.
    const bool isMachineCode = nearest / 10 == capability / 10;
    const auto& texts = kernelTexts();
    return {library,
            {.component = {"cuda", "NVRTC", version, utf8FromPath(library.file())},
             .toolkit = {major, fmt::format("sm_{}", capability)},
             .prefix = "nvrtc",
             .codeName = isMachineCode ? "CUBIN" : "PTX",
             .options = {fmt::format("--gpu-architecture={}_{}{}", isMachineCode ? "sm" : "compute", nearest,
                                     capability == hopper ? "a" : ""),
                         "--std=c++17"},
             .prelude = fmt::format("{}{}{}", texts.at("prelude.cuda_hip"), texts.at("instructions.cuda"),
                                    texts.at("prelude.cuda"))}};
}

}  // namespace

cuda_hip::Capabilities capabilitiesOf(int capability) {
    cuda_hip::Capabilities result{{.threadsPerBlock = 1024, .sharedBytes = 48 << 10},
                                  {Precision::fp32, Precision::fp16}};
    result.target.peakInstructions = peakInstructionsOf(capability);
    std::vector<kernels::MatrixUnit>& units = result.target.matrixUnits;
    if (capability >= turing) units.push_back({Precision::fp16, 16, 16, 16, 32});
    if (capability >= ampere) {
        units.insert(units.end(), {{Precision::bf16, 16, 16, 16, 32}, {Precision::tf32, 16, 16, 8, 32}});
        result.target.asyncSharedBytes = 99 << 10;  // the least that any of them grants
        result.precisions = {Precision::fp32, Precision::tf32, Precision::fp16, Precision::bf16};
    }
    for (kernels::MatrixUnit& unit : units) unit.hasKnownLayout = true;
    if (capability >= turing) result.target.levelUnits.push_back({Precision::int8, 16, 16, 32, 32});
    if (kernels::hasByteDots(result.target)) result.precisions.push_back(Precision::int8);
    if (capability >= ada) {
        result.target.levelUnits.push_back({Precision::fp8, 16, 16, 32, 32});
        result.precisions.push_back(Precision::fp8);
    }
    return result;
}

cuda_hip::Compiler findNvrtc(int capability, int driverMajor) {
    if (capability < maxwell) {
        throw cuda_hip::Obstacle(ProblemKind::unsupportedTarget,
                                 fmt::format("sm_{} is older than CUDA 12 supports", capability),
                                 "Use Vulkan for this card.");
    }
    const int newest = driverMajor >= 13 && capability >= turing ? 13 : 12;
    std::vector<std::string> names;
    for (int major = newest; major >= 12; --major)
        names.push_back(onWindows ? fmt::format("nvrtc64_{}0_0.dll", major) : fmt::format("libnvrtc.so.{}", major));
    try {
        std::optional<cuda_hip::Compiler> compiler;
        useFirstLibrary(names, [&](const Library& library) { compiler = compilerFrom(library, capability); });
        return *compiler;
    } catch (const std::runtime_error& error) {
        throw cuda_hip::Obstacle(
            ProblemKind::noCompiler,
            fmt::format("there is no NVRTC for sm_{} and a CUDA {} driver: {}", capability, driverMajor, error.what()),
            fmt::format("Install the CUDA {} Toolkit from developer.nvidia.com/cuda-toolkit-archive; only its NVRTC "
                        "and cuBLAS are used. {}",
                        newest, folderAdvice));
    }
}

}  // namespace tensordyno::cuda
