#pragma once

#include <algorithm>

#include "engine/kernels/portable.h"

namespace tensordyno::kernels {

/// For the kernels that leave the choice to us.
inline Index usualThreads(const Target& target) { return target.threadsPerBlock >= 256 ? 256 : 128; }

/// A step that is being turned into dispatches.
struct Site {
    const Step& step;
    const Target& target;
    const Addresses& addresses;

    Index threads() const { return usualThreads(target); }
    Index quads() const { return step.outputs[0].layout.pitch / 4; }
    Index places() const { return step.outputs[0].layout.rows() * quads(); }
};

/// Then all threads of a block must store together; see int8_blocks.kernel.
inline bool writesBlocks(const Step& step) {
    return std::ranges::any_of(step.outputs,
                               [](const Operand& output) { return output.layout.type == DataType::int8Blocks; });
}

/// As storage.kernel names it.
inline std::string_view bufferTypeOf(DataType type) { return infoOf(type).gpuBuffer; }

/// Assembles one kernel. Each argument is declared and given its value in one call, so the kernel's Args struct and the
/// bytes that fill it cannot disagree.
class KernelBuilder {
public:
    KernelBuilder(const Site& site, Index threads);

    // Unlike what is defined, flags and choices have no suffix, so GLSL's preprocessor can test them.
    void setFlag(std::string_view name, bool value) { choose(name, value ? 1 : 0); }
    void choose(std::string_view name, Index value);
    void define(std::string_view name, Index value);
    void useMatrixUnit(const MatrixUnit& unit);
    void useHalfDots();

    // These return the expression that reads the argument. A name that is already there keeps its value.
    std::string addNumber(const std::string& name, Index value);  ///< negative values wrap
    std::string addReal(const std::string& name, double value);
    std::string addDivisor(const std::string& name, Index value);
    std::string addBuffer(const std::string& name, std::string_view type, std::uint64_t address);
    std::string addTensor(const std::string& name, DataType type, std::uint64_t address);
    std::string addInput(const std::string& name, std::size_t slot);
    std::string addOutput(std::size_t slot);

    /// For arguments that are to be an element of an array.
    void padArguments() { alignTo(sizeof(std::uint32_t) * 4); }

    void append(std::string_view code) { code_ += code; }
    void include(std::string_view file) { append(kernelTexts().at(file)); }

    const Site& site() const { return site_; }
    Dispatch build(Index blocks) const;

private:
    void useType(DataType type);
    void alignTo(std::size_t bytes);
    template <class T>
    std::string addField(std::string_view type, const std::string& name, const T& value);

    Site site_;
    Index threads_;
    std::map<std::string, std::string, std::less<>> definitions_;
    std::string fields_;
    std::vector<std::byte> arguments_;
    std::string code_;
};

}  // namespace tensordyno::kernels
