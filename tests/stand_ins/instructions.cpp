#include "tests/stand_ins/instructions.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <vector>

namespace tensordyno::stand_in {
namespace {

template <class T>
T elementOf(const void* values, unsigned index) {
    T value{};
    std::memcpy(&value, static_cast<const char*>(values) + index * sizeof(T), sizeof(T));
    return value;
}

float decodeHalf(unsigned bits) {
    const int exponent = static_cast<int>(bits >> 10U & 31U);
    const auto fraction = static_cast<float>(bits & 1023U);
    const float size = exponent == 31  ? NAN
                       : exponent == 0 ? std::ldexp(fraction, -24)
                                       : std::ldexp(1024 + fraction, exponent - 25);
    return bits >> 15U != 0 ? -size : size;
}

float readHalf(const void* values, unsigned index) {
    static const std::vector<float> table = [] {
        std::vector<float> all(1U << 16U);
        for (unsigned bits = 0; bits < all.size(); ++bits) all[bits] = decodeHalf(bits);
        return all;
    }();
    return table[elementOf<std::uint16_t>(values, index)];
}

float readBfloat(const void* values, unsigned index) {
    return std::bit_cast<float>(std::uint32_t{elementOf<std::uint16_t>(values, index)} << 16U);
}

/// The hardware ignores the low bits.
float readTf32(const void* values, unsigned index) {
    return std::bit_cast<float>(elementOf<std::uint32_t>(values, index) & 0xffffe000U);
}

float readByte(const void* values, unsigned index) { return elementOf<std::int8_t>(values, index); }

/// OCP's E4M3 has a bias of 7 and two NaNs at its ends. CDNA 3's has a bias of 8, and its NaN is where -0 would be.
template <int Bias>
float readFloat8(const void* values, unsigned index) {
    const unsigned bits = elementOf<std::uint8_t>(values, index);
    if (Bias == 7 ? (bits & 127U) == 127 : bits == 128) return NAN;
    const int exponent = static_cast<int>(bits >> 3U & 15U);
    const float size =
        std::ldexp(static_cast<float>((bits & 7U) + (exponent > 0 ? 8 : 0)), std::max(exponent, 1) - Bias - 3);
    return bits > 127 ? -size : size;
}

/// Where element e of lane l lies. In A and B, the line and the depth; in the result, the row and the column.
struct Place {
    unsigned first, second;
};
using Layout = Place (*)(unsigned l, unsigned e);

// From the PTX ISA.
Place mmaA(unsigned l, unsigned e) { return {l / 4 + 8 * (e / 2 % 2), 2 * (l % 4) + e % 2 + 8 * (e / 4)}; }
Place mmaB(unsigned l, unsigned e) { return {l / 4, 2 * (l % 4) + e % 2 + 8 * (e / 2)}; }
Place mmaTf32A(unsigned l, unsigned e) { return {l / 4 + 8 * (e % 2), l % 4 + 4 * (e / 2)}; }
Place mmaTf32B(unsigned l, unsigned e) { return {l / 4, l % 4 + 4 * e}; }
Place mmaBytesA(unsigned l, unsigned e) { return {l / 4 + 8 * (e / 4 % 2), 4 * (l % 4) + e % 4 + 16 * (e / 8)}; }
Place mmaBytesB(unsigned l, unsigned e) { return {l / 4, 4 * (l % 4) + e % 4 + 16 * (e / 4)}; }
Place mmaSums(unsigned l, unsigned e) { return {l / 4 + 8 * (e / 2), 2 * (l % 4) + e % 2}; }

// From the manuals of CDNA, RDNA 3 and RDNA 4.
template <unsigned perLane>
Place mfmaFactors(unsigned l, unsigned e) {
    return {l % 16, perLane * (l / 16) + e};
}
Place mfmaSums(unsigned l, unsigned e) { return {4 * (l / 16) + e, l % 16}; }
Place rdna3Factors(unsigned l, unsigned e) { return {l % 16, e}; }
Place rdna3Sums(unsigned l, unsigned e) { return {2 * e + l / 16, l % 16}; }
Place rdna4Factors(unsigned l, unsigned e) { return {l % 16, 8 * (e / 4) + 4 * (l / 16) + e % 4}; }
Place rdna4Sums(unsigned l, unsigned e) { return {8 * (l / 16) + e, l % 16}; }

struct Product {
    std::string_view name;
    float (*read)(const void* values, unsigned index);
    unsigned lanes, columns, depth;
    Layout a, b, sums;
    unsigned copies = 1;  ///< of each factor; they are averaged, so that a wrong one shows
    unsigned rows = 16;
};

constexpr auto products = std::to_array<Product>({
    {"mma.m16n8k8.f16", readHalf, 32, 8, 8, mmaA, mmaB, mmaSums},
    {"mma.m16n8k16.f16", readHalf, 32, 8, 16, mmaA, mmaB, mmaSums},
    {"mma.m16n8k16.bf16", readBfloat, 32, 8, 16, mmaA, mmaB, mmaSums},
    {"mma.m16n8k8.tf32", readTf32, 32, 8, 8, mmaTf32A, mmaTf32B, mmaSums},
    {"mfma_f32_16x16x4f32", elementOf<float>, 64, 16, 4, mfmaFactors<1>, mfmaFactors<1>, mfmaSums},
    {"mfma_f32_16x16x8_xf32", readTf32, 64, 16, 8, mfmaFactors<2>, mfmaFactors<2>, mfmaSums},
    {"mfma_f32_16x16x16f16", readHalf, 64, 16, 16, mfmaFactors<4>, mfmaFactors<4>, mfmaSums},
    {"mfma_f32_16x16x16bf16_1k", readBfloat, 64, 16, 16, mfmaFactors<4>, mfmaFactors<4>, mfmaSums},
    {"wmma_f32_16x16x16_f16_w32", readHalf, 32, 16, 16, rdna3Factors, rdna3Factors, rdna3Sums, 2},
    {"wmma_f32_16x16x16_bf16_w32", readBfloat, 32, 16, 16, rdna3Factors, rdna3Factors, rdna3Sums, 2},
    {"wmma_f32_16x16x16_f16_w32_gfx12", readHalf, 32, 16, 16, rdna4Factors, rdna4Factors, rdna4Sums},
    {"wmma_f32_16x16x16_bf16_w32_gfx12", readBfloat, 32, 16, 16, rdna4Factors, rdna4Factors, rdna4Sums},
    {"mma.m8n8k16.s8", readByte, 32, 8, 16, mmaBytesA, mmaBytesB, mmaSums, 1, 8},
    {"mma.m16n8k32.s8", readByte, 32, 8, 32, mmaBytesA, mmaBytesB, mmaSums},
    {"mfma_i32_16x16x16i8", readByte, 64, 16, 16, mfmaFactors<4>, mfmaFactors<4>, mfmaSums},
    {"mfma_i32_16x16x32_i8", readByte, 64, 16, 32, mfmaFactors<8>, mfmaFactors<8>, mfmaSums},
    {"wmma_i32_16x16x16_iu8_w32", readByte, 32, 16, 16, rdna3Factors, rdna3Factors, rdna3Sums, 2},
    {"wmma_i32_16x16x16_iu8_w32_gfx12", readByte, 32, 16, 16, mfmaFactors<8>, mfmaFactors<8>, rdna4Sums},
    {"mma.m16n8k32.e4m3", readFloat8<7>, 32, 8, 32, mmaBytesA, mmaBytesB, mmaSums},
    {"mfma_f32_16x16x32_fp8_fp8", readFloat8<8>, 64, 16, 32, mfmaFactors<8>, mfmaFactors<8>, mfmaSums},  // gfx94x's
    {"wmma_f32_16x16x16_fp8_fp8_w32_gfx12", readFloat8<7>, 32, 16, 16, mfmaFactors<8>, mfmaFactors<8>, rdna4Sums},
});

using Matrix = std::array<std::array<float, 32>, 16>;

Matrix gather(const Product& product, std::span<const Operands> lanes, const void* Operands::* operand, Layout layout,
              unsigned lines) {
    Matrix matrix{};
    for (unsigned l = 0; l < product.lanes; ++l) {
        for (unsigned e = 0; e < product.copies * lines * product.depth / product.lanes; ++e) {
            const Place place = layout(l, e);
            matrix[place.first][place.second] +=
                product.read(lanes[l].*operand, e) / static_cast<float>(product.copies);
        }
    }
    return matrix;
}

void multiply(const Product& product, std::span<const Operands> lanes) {
    const Matrix a = gather(product, lanes, &Operands::a, product.a, product.rows);
    const Matrix b = gather(product, lanes, &Operands::b, product.b, product.columns);
    for (unsigned l = 0; l < product.lanes; ++l) {
        for (unsigned e = 0; e < product.rows * product.columns / product.lanes; ++e) {
            const auto [row, column] = product.sums(l, e);
            float sum = 0;
            for (unsigned k = 0; k < product.depth; ++k) sum += a[row][k] * b[column][k];
            if (product.read == readByte) {  // so few products of bytes are exact in a float
                static_cast<std::int32_t*>(lanes[l].result)[e] += static_cast<std::int32_t>(sum);
            } else {
                static_cast<float*>(lanes[l].result)[e] += sum;
            }
        }
    }
}

/// Lanes 8m to 8m+7 name the rows of matrix m. Of each, lane l gets two neighbours in row l/4, or in that column.
bool loadMatrices(std::span<const Operands> lanes, bool transposes) {
    for (unsigned l = 0; l < lanes.size(); ++l) {
        if (reinterpret_cast<std::uintptr_t>(lanes[l].a) % 16 != 0) return false;
        std::array<std::uint16_t, 8> loaded{};
        for (unsigned e = 0; e < loaded.size(); ++e) {
            const unsigned along = 2 * (l % 4) + e % 2;
            loaded[e] =
                elementOf<std::uint16_t>(lanes[e / 2 * 8 + (transposes ? along : l / 4)].a, transposes ? l / 4 : along);
        }
        std::memcpy(lanes[l].result, loaded.data(), sizeof loaded);
    }
    return true;
}

}  // namespace

bool executeInstruction(std::string_view name, std::span<const Operands> lanes) {
    if (name == "wait") return true;
    if (name.starts_with("ldmatrix")) return lanes.size() == 32 && loadMatrices(lanes, name.ends_with(".trans"));
    const auto* product = std::ranges::find(products, name, &Product::name);
    if (product == products.end() || lanes.size() != product->lanes) return false;
    multiply(*product, lanes);
    return true;
}

}  // namespace tensordyno::stand_in
