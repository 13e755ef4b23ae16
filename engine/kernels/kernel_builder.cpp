#include "engine/kernels/kernel_builder.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>

namespace tensordyno::kernels {

KernelBuilder::KernelBuilder(const Site& site, Index threads) : site_(site), threads_(threads) {
    addNumber("firstBlock", 0);
    define("THREADS", threads);
    define("MAIN_VALUES", std::max<Index>(static_cast<Index>(site.step.mainValues), 1));
    setFlag("HALVES", false);
    setFlag("BFLOATS", false);
    setFlag("MATRIX", false);
    setFlag("MATRICES_2", false);
    setFlag("ASYNC", false);
    setFlag("BYTE_DOTS", false);
    setFlag("BYTE_STORES", false);
    setFlag("HALF_DOTS", false);
    setFlag("LEVELS", false);
    setFlag("FLOAT8S", false);
    setFlag("FEW_REGISTERS", site.target.hasFewRegisters);
}

void KernelBuilder::choose(std::string_view name, Index value) {
    definitions_[std::string(name)] = std::to_string(value);
}
void KernelBuilder::define(std::string_view name, Index value) {
    definitions_[std::string(name)] = fmt::format("{}u", value);
}

void KernelBuilder::useType(DataType type) {
    if (isSixteenBits(type)) setFlag("HALVES", true);
    if (type == DataType::bfloat16) setFlag("BFLOATS", true);
}

void KernelBuilder::useHalfDots() {
    useType(DataType::float16);
    setFlag("HALF_DOTS", true);
}

void KernelBuilder::useMatrixUnit(const MatrixUnit& unit) {
    useType(site_.step.inputs[0].layout.type);
    setFlag("TF32", unit.factors == Precision::tf32);
    setFlag("FLOAT8S", unit.factors == Precision::fp8);
    setFlag("HALVES_FACTORS", unit.halvesFactors);
    setFlag("MATRIX", true);
    define("MAT_M", unit.rows);
    define("MAT_N", unit.columns);
    define("MAT_K", unit.depth);
    define("LANES", unit.lanes);
}

// Padding is spelled out, so that C++ and std140 agree.
void KernelBuilder::alignTo(std::size_t bytes) {
    for (; arguments_.size() % bytes != 0; arguments_.resize(arguments_.size() + sizeof(std::uint32_t)))
        fields_ += fmt::format("    uint padding{};\n", arguments_.size());
}

template <class T>
std::string KernelBuilder::addField(std::string_view type, const std::string& name, const T& value) {
    if (fields_.find(fmt::format(" {};", name)) == std::string::npos) {
        alignTo(sizeof(T));
        fields_ += fmt::format("    {} {};\n", type, name);
        std::ranges::copy(std::as_bytes(std::span(&value, 1)), std::back_inserter(arguments_));
    }
    return fmt::format("p.{}", name);
}

std::string KernelBuilder::addNumber(const std::string& name, Index value) {
    return addField("uint", name, static_cast<std::uint32_t>(value));
}
std::string KernelBuilder::addReal(const std::string& name, double value) {
    return addField("float", name, static_cast<float>(value));
}

std::string KernelBuilder::addDivisor(const std::string& name, Index value) {
    const auto divisor = static_cast<std::uint32_t>(std::max<Index>(value, 1));  // nothing is divided by an empty size
    const auto shift = static_cast<std::uint32_t>(std::bit_width(divisor - 1));
    const auto multiplier = static_cast<std::uint32_t>((((std::uint64_t{1} << shift) - divisor) << 32U) / divisor + 1);
    return addField("Divisor", name, std::array{static_cast<std::uint32_t>(value), multiplier, shift, 0U});
}

std::string KernelBuilder::addBuffer(const std::string& name, std::string_view type, std::uint64_t address) {
    return addField(type, name, address);
}

std::string KernelBuilder::addTensor(const std::string& name, DataType type, std::uint64_t address) {
    useType(type);
    return addBuffer(name, bufferTypeOf(type), address);
}

std::string KernelBuilder::addInput(const std::string& name, std::size_t slot) {
    return addTensor(name, site_.step.inputs[slot].layout.type, site_.addresses.inputs[slot]);
}

std::string KernelBuilder::addOutput(std::size_t slot) {
    if (site_.step.outputs[slot].layout.type == DataType::mask) setFlag("BYTE_STORES", true);
    return addTensor(fmt::format("output{}", slot), site_.step.outputs[slot].layout.type,
                     site_.addresses.outputs[slot]);
}

Dispatch KernelBuilder::build(Index blocks) const {
    const auto hasIntegers = [](const Formula& formula) {
        return std::ranges::any_of(formula.terms, &Term::isInteger);
    };
    const bool needsIntegers = hasIntegers(site_.step.prologue) || hasIntegers(site_.step.epilogue);
    Source source{.body = fmt::format(
                      "{}\n{}{}{}\nstruct Args {{\n{}}};\n\n{}", kernelTexts().at("storage.kernel"),
                      kernelTexts().at("functions.kernel"), needsIntegers ? kernelTexts().at("integers.kernel") : "",
                      writesBlocks(site_.step) ? kernelTexts().at("int8_blocks.kernel") : "", fields_, code_),
                  .usesMatrixUnit = definitions_.at("MATRIX") == "1"};
    for (const auto& [name, value] : definitions_) source.definitions += fmt::format("#define {} {}\n", name, value);
    return {.source = std::move(source), .arguments = arguments_, .blocks = blocks, .threads = threads_};
}

}  // namespace tensordyno::kernels
