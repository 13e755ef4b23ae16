#pragma once

#include "engine/backends/cuda_hip/gpu.h"

namespace tensordyno::cuda_hip {

/// The portable kernels that are loaded on one card.
class Modules {
public:
    Modules(const Gpu& gpu, Compiler compiler, const std::filesystem::path& cacheDirectory);

    // Both skip what they have done before, and throw TestFailure. The second also loads the kernels.
    void compile(const std::vector<const kernels::Source*>& sources);
    void prepare(const std::vector<const kernels::Source*>& sources);
    Handle functionFor(const kernels::Source& source) const { return loaded_.at(source).function; }
    std::string textOf(const kernels::Source& source) const { return compiler_.textOf(source); }

private:
    struct Loaded {
        std::string code;  // HIP may read it until the module is unloaded
        Owned module;
        Handle function = nullptr;
    };

    Loaded compileOne(const kernels::Source& source) const;
    void load(const kernels::Source& source, Loaded& kernel) const;

    const Gpu& gpu_;
    Compiler compiler_;
    std::filesystem::path cacheFolder_;
    std::map<kernels::Source, Loaded> loaded_;
};

}  // namespace tensordyno::cuda_hip
