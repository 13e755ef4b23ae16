#include "engine/backends/cuda_hip/modules.h"

#include <fmt/format.h>

#include "engine/kernels/compiled_kernels.h"
#include "engine/system/files.h"

namespace tensordyno::cuda_hip {

Modules::Modules(const Gpu& gpu, Compiler compiler, const std::filesystem::path& cacheDirectory)
    : gpu_(gpu), compiler_(std::move(compiler)) {
    const Component& component = compiler_.component();
    if (!cacheDirectory.empty())
        cacheFolder_ = cacheDirectory /
                       fmt::format("{}-{}-{}", component.name, component.version, compiler_.toolkit().architecture);
}

void Modules::compile(const std::vector<const kernels::Source*>& sources) {
    kernels::compileMissing(loaded_, sources, [this](const kernels::Source& source) { return compileOne(source); });
}

void Modules::prepare(const std::vector<const kernels::Source*>& sources) {
    compile(sources);
    gpu_.makeCurrent();
    for (const kernels::Source* source : sources) {
        if (Loaded& kernel = loaded_.at(*source); kernel.function == nullptr) load(*source, kernel);
    }
}

Modules::Loaded Modules::compileOne(const kernels::Source& source) const {
    const std::string text = compiler_.textOf(source);
    try {
        return {.code = compileThroughCache(cacheFolder_, text, [&] { return compiler_.compile(text).code; })};
    } catch (const CompileError& error) {
        const Component& component = compiler_.component();
        throw TestFailure(
            Status::unsupported,
            fmt::format("Not tested: {} {} could not compile a kernel ({}). Try another version of it, or Vulkan.",
                        component.name, component.version, error.what()));
    }
}

void Modules::load(const kernels::Source& source, Loaded& kernel) const {
    constexpr int firstCodeError = 200;
    constexpr int lastCodeError = 303;
    Handle module = nullptr;
    const int error = gpu_.driver().loadModule(&module, kernel.code.data());
    if (error >= firstCodeError && error <= lastCodeError) {
        const Obstacle obstacle = gpu_.api().rejectedCode(gpu_.card(), compiler_, error);
        throw TestFailure(Status::unsupported, fmt::format("{}. {}", obstacle.what(), obstacle.remedy));
    }
    gpu_.check(error, "loading a kernel");
    kernel.module = gpu_.own(module, gpu_.driver().unloadModule);
    gpu_.check(gpu_.driver().findFunction(&kernel.function, module, "entry"), "loading a kernel");
    if (source.launchSharedBytes == 0) return;
    gpu_.check(gpu_.driver().setFunctionAttribute(kernel.function, launchSharedBytesAttribute,
                                                  static_cast<int>(source.launchSharedBytes)),
               "loading a kernel");
}

}  // namespace tensordyno::cuda_hip
