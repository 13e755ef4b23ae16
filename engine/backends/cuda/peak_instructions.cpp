#include "engine/backends/cuda/peak_instructions.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <array>

#include "engine/kernels/peak_code.h"

namespace tensordyno::cuda {
namespace {

using kernels::peakCode;
using kernels::PeakInstruction;
using kernels::PeakOperand;

constexpr Index lanes = 32;
constexpr int hopper = 90;

PeakOperand wordOf(Precision precision) {
    switch (precision) {
        case Precision::fp16: return {"uint", "wordOfFloat16s(v)"};
        case Precision::bf16: return {"uint", "wordOfBfloat16s(v)"};
        case Precision::fp8: return {"uint", "wordOfFloat8s(v, 7u)"};
        case Precision::int8: return {"uint", "wordOfBytes(v)"};
        case Precision::fp64: return {"double", "double(v)"};
        default: return {"uint", "floatBitsToUint(v)"};
    }
}

PeakInstruction onVectors(Precision precision, const std::string& name, Index macs, std::string code) {
    return {.precision = precision, .name = name, .macsPerLane = macs, .code = std::move(code)};
}

std::vector<PeakInstruction> vectorInstructions(int capability) {
    const auto call = [](std::string_view name) {
        return fmt::format(R"(asm("{} %0, %0, %1, %2;" : "+r"(s) : "r"(one), "r"(step)))", name);
    };
    const auto onPairs = [&](Precision precision, const std::string& name, std::string_view value) {
        return onVectors(precision, name, 2, peakCode(wordOf(precision), call(name), value));
    };
    std::vector all{
        onVectors(Precision::fp64, "fma.f64", 1,
                  peakCode({"double", "double(v)"}, "s = __fma_rn(s, one, step)", "float(s)")),
        onVectors(Precision::fp32, "fma.f32", 1, peakCode({"float", "(v)"}, "s = fmaf(s, one, step)", "(s)"))};
    if (capability >= 53) all.push_back(onPairs(Precision::fp16, "fma.rn.f16x2", "meanOfPair(s, 10u, 15u)"));
    if (capability >= 80) all.push_back(onPairs(Precision::bf16, "fma.rn.bf16x2", "meanOfPair(s, 7u, 127u)"));
    if (capability < 61) return all;
    // The sum is a factor too, or the product could be made once for all.
    const PeakOperand whole{"int", "int(v)"};
    all.push_back(onVectors(Precision::int8, "dp4a", 4,
                            peakCode(whole, wordOf(Precision::int8), whole, call("dp4a.s32.s32"), "float(s)")));
    return all;
}

/// A matrix instruction, with the registers that each lane gives its operands.
struct Mma {
    Precision precision;
    int first, last;  ///< the capabilities on which it is the fastest
    std::string_view name;
    Index depth, sums, wordsOfA, wordsOfB;
};

constexpr int any = 1000;
constexpr auto mmas = std::to_array<Mma>({
    {Precision::fp16, 70, 72, "m8n8k4.row.col.f32.f16.f16.f32", 4, 8, 2, 2},
    {Precision::fp16, 75, 75, "m16n8k8.row.col.f32.f16.f16.f32", 8, 4, 2, 1},
    {Precision::int8, 75, 75, "m8n8k16.row.col.s32.s8.s8.s32", 16, 2, 1, 1},
    {Precision::fp64, 80, 89, "m8n8k4.row.col.f64.f64.f64.f64", 4, 2, 1, 1},
    {Precision::fp64, 90, any, "m16n8k8.row.col.f64.f64.f64.f64", 8, 4, 4, 2},
    {Precision::tf32, 80, any, "m16n8k8.row.col.f32.tf32.tf32.f32", 8, 4, 4, 2},
    {Precision::fp16, 80, any, "m16n8k16.row.col.f32.f16.f16.f32", 16, 4, 4, 2},
    {Precision::bf16, 80, any, "m16n8k16.row.col.f32.bf16.bf16.f32", 16, 4, 4, 2},
    {Precision::int8, 80, any, "m16n8k32.row.col.s32.s8.s8.s32", 32, 4, 4, 2},
    {Precision::fp8, 89, any, "m16n8k32.row.col.f32.e4m3.e4m3.f32", 32, 4, 4, 2},
});

/// Hopper's own, for four subgroups together. B lies in shared memory.
struct Wgmma {
    Precision precision;
    std::string_view name;
    Index depth;
    std::string_view modifiers;
};

constexpr auto wgmmas = std::to_array<Wgmma>({
    {Precision::tf32, "m64n128k8.f32.tf32.tf32", 8, ", 1, 1"},
    {Precision::fp16, "m64n128k16.f32.f16.f16", 16, ", 1, 1, 0"},
    {Precision::bf16, "m64n128k16.f32.bf16.bf16", 16, ", 1, 1, 0"},
    {Precision::fp8, "m64n128k32.f32.e4m3.e4m3", 32, ", 1, 1"},
    {Precision::int8, "m64n128k32.s32.s8.s8", 32, ""},
});

/// The accumulators of an asm statement, which are its first operands.
struct Sums {
    Precision precision;
    Index count;

    std::string_view type() const {
        return precision == Precision::fp64 ? "double" : precision == Precision::int8 ? "int" : "float";
    }
    char letter() const { return precision == Precision::fp64 ? 'd' : precision == Precision::int8 ? 'r' : 'f'; }
    PeakOperand operand() const { return {"Sums", fmt::format("filledWith<Sums, {}>({}(v))", count, type())}; }
    std::string mean() const { return fmt::format("meanOf<{}>(s)", count); }

    std::string declaration() const {
        return fmt::format("struct Sums {{ {0} at[{1}]; FN {0}& operator[](uint e) {{ return at[e]; }} }};\n", type(),
                           count);
    }

    /// `form` takes an index.
    std::string listed(const std::string& form) const {
        std::vector<std::string> items;
        items.reserve(count);
        for (Index index = 0; index < count; ++index) items.push_back(fmt::format(fmt::runtime(form), index));
        return fmt::to_string(fmt::join(items, ", "));
    }
    std::string places() const { return "{" + listed("%{}") + "}"; }
    std::string constraints() const { return listed(fmt::format(R"("+{}"(s.at[{{}}]))", letter())); }
};

std::string repeated(Index place, Index count) {
    return fmt::format("{{{}}}", fmt::join(std::vector(count, fmt::format("%{}", place)), ", "));
}

PeakInstruction instructionOf(const Mma& mma, int capability) {
    const Sums sums{mma.precision, mma.sums};
    const std::string advance =
        fmt::format(R"(asm volatile("mma.sync.aligned.{0} {1}, {2}, {3}, {1};" : {4} : "{5}"(one), "{5}"(step)))",
                    mma.name, sums.places(), repeated(mma.sums, mma.wordsOfA), repeated(mma.sums + 1, mma.wordsOfB),
                    sums.constraints(), mma.precision == Precision::fp64 ? 'd' : 'r');
    const PeakOperand word = wordOf(mma.precision);
    PeakInstruction instruction{Units::matrix,
                                mma.precision,
                                fmt::format("mma.sync {}", mma.name.substr(0, mma.name.find('.'))),
                                8,
                                mma.depth,
                                mma.depth * mma.sums,
                                sums.declaration() + peakCode(sums.operand(), word, word, advance, sums.mean())};
    if (capability >= 100 && capability < 120 && mma.precision != Precision::fp64)
        instruction.caveat =
            "This card's own instruction, tcgen05, is faster. The large product reaches it through cuBLASLt.";
    return instruction;
}

// Ones fill B, as 16 by 2 blocks of 128 bytes without swizzling. Each descriptor field counts 16 bytes.
constexpr auto wgmmaSupport = R"(
SHARED uvec4 ones[256];
FN unsigned long long describeOnes(uint word) {
    for (uint e = THREAD; e < 256u; e += THREADS) ones[e] = uvec4(word);
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
    barrier();
    return (__cvta_generic_to_shared(ones) & 0x3ffffull) >> 4 | 8ull << 16 | 16ull << 32;
}
#define EACH_STEP UNROLL
#define BEFORE_ROUND asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#define AFTER_ROUND asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;" ::: "memory");
)";

PeakInstruction instructionOf(const Wgmma& wgmma) {
    const Sums sums{wgmma.precision, 64 * 128 / (4 * lanes)};
    const std::string advance = fmt::format(
        R"(asm volatile("wgmma.mma_async.sync.aligned.{} {}, {}, %{}, 1{};" : {} : "r"(step), "l"(one)))", wgmma.name,
        sums.places(), repeated(sums.count, 4), sums.count + 1, wgmma.modifiers, sums.constraints());
    const PeakOperand word = wordOf(wgmma.precision);
    const PeakOperand described{"unsigned long long", fmt::format("describeOnes({})", word.from)};
    return {Units::matrix,
            wgmma.precision,
            fmt::format("wgmma {}", wgmma.name.substr(0, wgmma.name.find('.'))),
            1,
            wgmma.depth,
            wgmma.depth * sums.count,
            wgmmaSupport + sums.declaration() + peakCode(sums.operand(), described, word, advance, sums.mean())};
}

}  // namespace

std::vector<PeakInstruction> peakInstructionsOf(int capability) {
    std::vector<PeakInstruction> all = vectorInstructions(capability);
    for (const Wgmma& wgmma : wgmmas) {
        if (capability == hopper) all.push_back(instructionOf(wgmma));
    }
    for (const Mma& mma : mmas) {
        const bool isOutdone = capability == hopper && mma.precision != Precision::fp64;
        if (capability >= mma.first && capability <= mma.last && !isOutdone)
            all.push_back(instructionOf(mma, capability));
    }
    return all;
}

}  // namespace tensordyno::cuda
