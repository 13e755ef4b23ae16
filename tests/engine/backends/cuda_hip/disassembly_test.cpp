// HIP's peak loops and dot products, as hipRTC really compiles them. CUDA's are inline PTX, which names each
// instruction itself.
#include <elf.h>
#include <gmock/gmock.h>

#include <regex>

#include "engine/backends/hip/hiprtc.h"
#include "engine/compile/program.h"
#include "engine/models/operator_cases.h"
#include "tests/engine/devices.h"

namespace tensordyno::testing {
namespace {

template <class Record>
Record recordAt(std::string_view file, std::size_t offset) {
    Record record{};
    file.copy(reinterpret_cast<char*>(&record), sizeof record, offset);
    return record;
}

std::string_view instructionsOf(std::string_view code) {
    const auto file = recordAt<Elf64_Ehdr>(code, 0);
    for (std::size_t index = 0; index < file.e_shnum; ++index) {
        const auto section = recordAt<Elf64_Shdr>(code, file.e_shoff + index * file.e_shentsize);
        if ((section.sh_flags & SHF_EXECINSTR) != 0) return code.substr(section.sh_offset, section.sh_size);
    }
    throw std::runtime_error("the code has no instructions");
}

struct Listing {
    std::string_view bytes;
    std::string text;

    static std::uint64_t read(std::uint64_t from, char* to, std::uint64_t size, void* listing) {
        return static_cast<Listing*>(listing)->bytes.copy(to, size, from);
    }
    static void print(const char* line, void* listing) {
        static_cast<Listing*>(listing)->text += std::string(line) + "\n";
    }
    static void annotate(std::uint64_t /*address*/, void* /*listing*/) {}
};

/// By comgr, the compiler behind hipRTC.
std::string disassemble(const std::string& code, const std::string& architecture) {
    const Library comgr = hip::loadBeside(hip::findRuntime().library, {"libamd_comgr.so"}).value();
    int (*open)(const char*, decltype(&Listing::read), decltype(&Listing::print), decltype(&Listing::annotate),
                std::uint64_t*) = nullptr;
    int (*step)(std::uint64_t, std::uint64_t, void*, std::uint64_t*) = nullptr;
    int (*close)(std::uint64_t) = nullptr;
    comgr.bind(open, "amd_comgr_create_disassembly_info");
    comgr.bind(step, "amd_comgr_disassemble_instruction");
    comgr.bind(close, "amd_comgr_destroy_disassembly_info");
    std::uint64_t handle = 0;
    if (open(("amdgcn-amd-amdhsa--" + architecture).c_str(), Listing::read, Listing::print, Listing::annotate,
             &handle) != 0)
        throw std::runtime_error("comgr cannot disassemble " + architecture);
    Listing listing{instructionsOf(code)};
    for (std::uint64_t at = 0, size = 0; at < listing.bytes.size() && step(handle, at, &listing, &size) == 0;
         at += size) {
    }
    close(handle);
    return listing.text;
}

std::string claimOf(const kernels::PeakInstruction& instruction) {
    if (instruction.units == Units::matrix) return instruction.name.starts_with("wmma") ? "v_wmma_" : "v_mfma_";
    if (instruction.name == "dual fma") return ":: v_dual_fmac_f32";
    switch (instruction.precision) {
        case Precision::fp64: return "v_fmac?_f64";
        case Precision::fp16: return "v_pk_fma_f16";
        case Precision::int8: return "v_dot4";
        default: return "v_(pk_)?(fma|mad)c?_f32";
    }
}

class EachAmdPeak : public ::testing::TestWithParam<std::string> {};

TEST_P(EachAmdPeak, CompilesToTheInstructionThatItClaims) {
    const cuda_hip::Compiler compiler = hip::findHiprtc(hip::findRuntime(), GetParam());
    const kernels::Target target = hip::capabilitiesOf(GetParam()).target;
    const std::vector<Step> steps = utilityKernelsOf(target);
    for (std::size_t index = 0; index < target.peakInstructions.size(); ++index) {
        const kernels::PeakInstruction& instruction = target.peakInstructions[index];
        const Candidate none;
        const std::string text = compiler.textOf(kernels::sourcesOf(steps.at(index + 1), {&none, 1}, target).at(0));
        const std::string assembly = disassemble(compiler.compile(text).code, GetParam());
        const std::regex claim(claimOf(instruction));
        EXPECT_GE(std::distance(std::sregex_iterator(assembly.begin(), assembly.end(), claim), {}),
                  instruction.chains * stepsPerRound)
            << instruction.name << " in " << nameOf(instruction.precision);
    }
}

class EachAmdWithDots : public ::testing::TestWithParam<std::string> {};

TEST_P(EachAmdWithDots, MultipliesHalvesInPairsAndSpillsNothing) {
    const cuda_hip::Compiler compiler = hip::findHiprtc(hip::findRuntime(), GetParam());
    const kernels::Target target = hip::capabilitiesOf(GetParam()).target;
    const OperatorCase layer{"layer", {2, 16, 16, 64}, [](Value x) { return convolve(x, 128, {}); }};
    const Program program =
        compileProgram(buildCase(layer, Mode::inference), Precision::fp16, kernels::compileOptions());
    const Step& step = program.steps.at(0);
    const Candidate first = kernels::portableCandidates(step, target).front();
    ASSERT_EQ(first.name, "dot products 128x128");
    const std::string text = compiler.textOf(kernels::sourcesOf(step, {&first, 1}, target).at(0));
    const std::string assembly = disassemble(compiler.compile(text).code, GetParam());
    const std::regex dot("v_dot2c?_f32_f16");
    EXPECT_GE(std::distance(std::sregex_iterator(assembly.begin(), assembly.end(), dot), {}), 8 * 8 * 4);
    EXPECT_EQ(assembly.find("buffer_store"), std::string::npos);
}

INSTANTIATE_TEST_SUITE_P(Real, EachAmdWithDots, ::testing::Values("gfx906", "gfx1030"),
                         [](const auto& each) { return each.param; });
INSTANTIATE_TEST_SUITE_P(Real, EachAmdPeak, ::testing::Values("gfx900", "gfx90a", "gfx1030", "gfx1100", "gfx1201"),
                         [](const auto& each) { return each.param; });

}  // namespace
}  // namespace tensordyno::testing
