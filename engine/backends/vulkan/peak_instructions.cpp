#include <fmt/format.h>

#include <map>

#include "engine/backends/vulkan/adapter.h"
#include "engine/kernels/peak_code.h"

namespace tensordyno::vulkan {
namespace {

using kernels::peakCode;
using kernels::PeakInstruction;
using kernels::PeakOperand;

constexpr auto halves = "GL_EXT_shader_explicit_arithmetic_types_float16";

std::string requiring(std::string_view extension) { return fmt::format("#extension {} : require\n", extension); }

/// The same value, but no compiler can tell that it is the same in all lanes.
constexpr auto inEachLane = "v + float(thread >> 31u)";

PeakInstruction multiplyAdd(Precision precision, const std::string& type, Index macs, std::string_view value,
                            std::string_view one) {
    const PeakOperand plain{type, type + "(v)"};
    return {.precision = precision,
            .name = "fma on " + type,
            .macsPerLane = macs,
            .code = peakCode(plain, {type, fmt::format("{}({})", type, one)}, plain, "s = fma(s, one, step)", value),
            .preamble = precision == Precision::fp16 ? requiring(halves) : ""};
}

PeakInstruction byteDot() {
    const PeakOperand whole{"int", "int(v)"};
    return {.precision = Precision::int8,
            .name = "packed dot product",
            .macsPerLane = 4,
            .code = peakCode(whole, {"int", "int(wordOfBytes(v))"}, whole, "s = dotPacked4x8EXT(s, one) + step",
                             "float(s)"),
            .preamble = requiring("GL_EXT_integer_dot_product")};
}

PeakInstruction cooperative(const kernels::MatrixUnit& unit, std::string_view value) {
    static const std::map<Precision, std::pair<std::string_view, std::string_view>> typesAndExtensions{
        {Precision::fp16, {"float16_t", halves}},
        {Precision::bf16, {"bfloat16_t", "GL_EXT_bfloat16"}},
        {Precision::fp8, {"floate4m3_t", "GL_EXT_float_e4m3"}},
        {Precision::int8, {"int8_t", "GL_EXT_shader_explicit_arithmetic_types_int8"}}};
    const auto& [factor, extension] = typesAndExtensions.at(unit.factors);
    const auto matrix = [&](std::string_view element, Index rows, Index columns, std::string_view use) {
        const std::string type =
            fmt::format("coopmat<{}, gl_ScopeSubgroup, {}, {}, gl_MatrixUse{}>", element, rows, columns, use);
        return PeakOperand{type, fmt::format("{}({}({}))", type, element, value)};
    };
    const PeakOperand sums =
        matrix(unit.factors == Precision::int8 ? "int" : "float", unit.rows, unit.columns, "Accumulator");
    const std::string mean = fmt::format(
        "float meanOf({} s) {{ float sum = 0.0f; for (int e = 0; e < s.length(); ++e) sum += float(s[e]); return sum / "
        "float(s.length()); }}\n",
        sums.type);
    return {
        Units::matrix,
        unit.factors,
        fmt::format("cooperative matrices {}x{}x{}", unit.rows, unit.columns, unit.depth),
        4,
        unit.depth,
        unit.rows * unit.columns * unit.depth / unit.lanes,
        mean + peakCode(sums, matrix(factor, unit.rows, unit.depth, "A"), matrix(factor, unit.depth, unit.columns, "B"),
                        "s = coopMatMulAdd(one, step, s)", "meanOf(s)"),
        requiring("GL_KHR_cooperative_matrix") + requiring("GL_KHR_memory_scope_semantics") + requiring(extension)};
}

}  // namespace

std::vector<PeakInstruction> peakInstructionsOf(const Adapter& adapter) {
    // GCN reads only one scalar register in an instruction, and would multiply and add apart. Intel's compiler keeps a
    // matrix that is the same throughout as one number, and would fill it anew for each product.
    const auto valueFor = [&](Maker maker) { return adapter.info.maker == maker ? inEachLane : "v"; };
    const char* one = valueFor(Maker::amd);
    std::vector all{multiplyAdd(Precision::fp32, "float", 1, "(s)", one)};
    if (adapter.hasDoubles) all.push_back(multiplyAdd(Precision::fp64, "double", 1, "float(s)", one));
    if (adapter.hasHalves)
        all.push_back(multiplyAdd(Precision::fp16, "f16vec2", 2, "(0.5f * (float(s.x) + float(s.y)))", one));
    if (adapter.hasByteDots) all.push_back(byteDot());
    // An emulation makes the loop's one product once, and would seem faster than its processor.
    if (adapter.info.kind == DeviceKind::software) return all;
    for (const auto* units : {&adapter.target.matrixUnits, &adapter.byteMatrixUnits}) {
        for (const kernels::MatrixUnit& unit : *units) {
            all.push_back(cooperative(unit, valueFor(Maker::intel)));
            // Intel's compiler copies every accumulator at the end of a loop's body, so the body must be long.
            if (adapter.info.maker == Maker::intel) all.back().code += "#define EACH_STEP UNROLL\n";
        }
    }
    return all;
}

}  // namespace tensordyno::vulkan
