#include "engine/backends/hip/peak_instructions.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/kernels/peak_code.h"

namespace tensordyno::hip {
namespace {

using kernels::peakCode;
using kernels::PeakInstruction;
using kernels::PeakOperand;

bool isOneOf(const std::string& architecture, std::initializer_list<std::string_view> prefixes) {
    return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return architecture.starts_with(prefix); });
}

/// `count` elements, each made by `from`. One alone is no vector.
struct Registers {
    std::string_view element;
    Index count;
    std::string_view from = "v";

    std::string declaration(std::string_view name) const {
        return count == 1 ? fmt::format("typedef {} {};\n", element, name)
                          : fmt::format("typedef VECTOR({}, {}) {};\n", element, count, name);
    }
    PeakOperand operand(const std::string& name) const {
        const std::string one = fmt::format("({})({})", element, from);
        return {name, count == 1 ? one : fmt::format("filledWith<{}, {}>({})", name, count, one)};
    }
    std::string mean() const { return count == 1 ? "float(s)" : fmt::format("meanOf<{}>(s)", count); }
};

/// RDNA 3 and 4 issue two at once only if each adds to its own register, and their other registers lie in different
/// banks.
PeakInstruction dualMultiplyAdd() {
    const Registers pair{"float", 2};
    const PeakOperand plain = pair.operand("Sums");
    const std::string inOwnRegisters = R"(FN Sums inOwnRegisters(Sums both) { asm("" : "+v"(both)); return both; })";
    return {.name = "dual fma",
            .macsPerLane = 2,
            .code = pair.declaration("Sums") + inOwnRegisters + "\n" +
                    peakCode(plain, plain, {"Sums", fmt::format("inOwnRegisters({})", plain.from)},
                             "s = Sums{fmaf(one[0], step[0], s[0]), fmaf(one[1], step[1], s[1])}", pair.mean())};
}

std::vector<PeakInstruction> vectorInstructions(const std::string& architecture) {
    const auto multiplyAdd = [](Precision precision, const Registers& r) {
        return PeakInstruction{
            .precision = precision,
            .name = r.count == 1 ? "fma" : "fma on pairs",
            .macsPerLane = r.count,
            .code = r.declaration("Sums") + peakCode(r.operand("Sums"), "s = s * one + step", r.mean())};
    };
    // Pairs let the compiler use packed instructions, where the card has them.
    std::vector all{
        multiplyAdd(Precision::fp64, {"double", 1}),
        isOneOf(architecture, {"gfx11", "gfx120"}) ? dualMultiplyAdd() : multiplyAdd(Precision::fp32, {"float", 2}),
        multiplyAdd(Precision::fp16, {"_Float16", 2})};
    std::string_view dot;
    if (isOneOf(architecture, {"gfx906", "gfx908", "gfx90a", "gfx94", "gfx950", "gfx1011", "gfx1012", "gfx103"}))
        dot = "s = __builtin_amdgcn_sdot4(s, one, step, false)";
    if (isOneOf(architecture, {"gfx11", "gfx120"}))
        dot = "s = __builtin_amdgcn_sudot4(true, s, true, one, step, false)";
    if (dot.empty()) return all;
    const PeakOperand whole{"int", "int(v)"};
    all.push_back({.precision = Precision::int8,
                   .name = "dot4",
                   .macsPerLane = 4,
                   .code = peakCode(whole, {"int", "int(wordOfBytes(v))"}, whole, dot, "float(s)")});
    return all;
}

/// All make 16x16 sums.
struct Matrix {
    Precision precision;
    std::string_view name;
    Index depth;
    Registers factors;
    std::string_view arguments;
};

constexpr auto plain = "one, step, s";
constexpr auto unswizzled = "one, step, s, 0, 0, 0";
constexpr auto signedBytes = "true, one, true, step, s, false";
constexpr auto bfloat = "floatBitsToUint(v) >> 16";

std::vector<Matrix> matricesOf(const std::string& architecture) {
    if (architecture.starts_with("gfx11")) {
        return {{Precision::fp16, "wmma_f32_16x16x16_f16_w32", 16, {"_Float16", 16}, plain},
                {Precision::bf16, "wmma_f32_16x16x16_bf16_w32", 16, {"short", 16, bfloat}, plain},
                {Precision::int8, "wmma_i32_16x16x16_iu8_w32", 16, {"int", 4, "wordOfBytes(v)"}, signedBytes}};
    }
    if (architecture.starts_with("gfx120")) {
        return {{Precision::fp16, "wmma_f32_16x16x16_f16_w32_gfx12", 16, {"_Float16", 8}, plain},
                {Precision::bf16, "wmma_f32_16x16x16_bf16_w32_gfx12", 16, {"short", 8, bfloat}, plain},
                {Precision::fp8, "wmma_f32_16x16x16_fp8_fp8_w32_gfx12", 16, {"int", 2, "wordOfFloat8s(v, 7u)"}, plain},
                {Precision::int8, "wmma_i32_16x16x16_iu8_w32_gfx12", 16, {"int", 2, "wordOfBytes(v)"}, signedBytes}};
    }
    std::vector<Matrix> all;
    const auto offer = [&](std::initializer_list<std::string_view> takers, Precision precision, std::string_view name,
                           Index depth, const Registers& factors) {
        if (isOneOf(architecture, takers)) all.push_back({precision, name, depth, factors, unswizzled});
    };
    offer({"gfx90a", "gfx94", "gfx950"}, Precision::fp64, "mfma_f64_16x16x4f64", 4, {"double", 1});
    offer({"gfx908", "gfx90a", "gfx94", "gfx950"}, Precision::fp32, "mfma_f32_16x16x4f32", 4, {"float", 1});
    offer({"gfx94"}, Precision::tf32, "mfma_f32_16x16x8_xf32", 8, {"float", 2});
    offer({"gfx908", "gfx90a", "gfx94", "gfx950"}, Precision::fp16, "mfma_f32_16x16x16f16", 16, {"_Float16", 4});
    offer({"gfx90a", "gfx94", "gfx950"}, Precision::bf16, "mfma_f32_16x16x16bf16_1k", 16, {"short", 4, bfloat});
    offer({"gfx908", "gfx90a"}, Precision::int8, "mfma_i32_16x16x16i8", 16, {"int", 1, "wordOfBytes(v)"});
    offer({"gfx94", "gfx950"}, Precision::int8, "mfma_i32_16x16x32_i8", 32,
          {"long long", 1, "wordOfBytes(v) * 0x100000001ull"});
    // gfx94x's 8-bit floats have a bias of their own.
    offer({"gfx94"}, Precision::fp8, "mfma_f32_16x16x32_fp8_fp8", 32,
          {"long long", 1, "wordOfFloat8s(v, 8u) * 0x100000001ull"});
    offer({"gfx950"}, Precision::fp8, "mfma_f32_16x16x32_fp8_fp8", 32,
          {"long long", 1, "wordOfFloat8s(v, 7u) * 0x100000001ull"});
    return all;
}

PeakInstruction instructionOf(const Matrix& matrix, const std::string& architecture) {
    const Precision precision = matrix.precision;
    const Registers sums{precision == Precision::fp64   ? "double"
                         : precision == Precision::int8 ? "int"
                                                        : "float",
                         architecture.starts_with("gfx9") ? 4 : 8};
    const PeakOperand factors = matrix.factors.operand("Factors");
    const std::string advance = fmt::format("s = __builtin_amdgcn_{}({})", matrix.name, matrix.arguments);
    PeakInstruction instruction{Units::matrix,
                                precision,
                                std::string(matrix.name),
                                8,
                                matrix.depth,
                                matrix.depth * sums.count,
                                sums.declaration("Sums") + matrix.factors.declaration("Factors") +
                                    peakCode(sums.operand("Sums"), factors, factors, advance, sums.mean())};
    // With a loop over the steps, hipRTC 6.3 never finishes for gfx908.
    instruction.code += "#define EACH_STEP UNROLL\n";
    if (architecture == "gfx950" && precision != Precision::fp64 && precision != Precision::fp32)
        instruction.caveat = "This card has a deeper instruction too, which is faster.";
    return instruction;
}

}  // namespace

std::vector<PeakInstruction> peakInstructionsOf(const std::string& architecture) {
    std::vector<PeakInstruction> all = vectorInstructions(architecture);
    for (const Matrix& matrix : matricesOf(architecture)) all.push_back(instructionOf(matrix, architecture));
    return all;
}

}  // namespace tensordyno::hip
