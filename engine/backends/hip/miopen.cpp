#include "engine/backends/hip/miopen.h"

#include <fmt/format.h>

#include <map>

#include "engine/backends/hip/miopen_api.h"
#include "engine/system/files.h"

namespace tensordyno::hip {
namespace {

using namespace cuda_hip;
using Api = MiopenApi;

constexpr std::size_t mostSolutions = 16;

// ConvAsmImplicitGemmGTCDynamic{Fwd,Bwd}XdlopsNHWC, which may split their sums and add them atomically. MIOpen never
// reuses an id. Before ROCm 7, its attribute for determinism rules out the repeatable solvers for channels last too.
bool addsAtomically(std::uint64_t solver) { return solver == 107 || solver == 108; }

Api::Type typeOf(DataType type) {
    static const std::map<DataType, Api::Type> types{{DataType::float16, Api::Type::float16},
                                                     {DataType::bfloat16, Api::Type::bfloat16},
                                                     {DataType::float32, Api::Type::float32}};
    return types.at(type);
}

/// Null if the solution does not suit.
const char* familyName(const Api::Solution& solution, const MainOp& mainOp) {
    if (mainOp.mustRepeat && addsAtomically(solution.id)) return nullptr;
    const bool isFloat = mainOp.inputType == DataType::float32;
    switch (solution.family) {
        case Api::Family::gemm: return "GEMM";
        case Api::Family::implicitGemm: return "implicit GEMM";
        case Api::Family::fft: return isFloat ? "FFT" : nullptr;
        case Api::Family::winograd: return isFloat ? "Winograd" : nullptr;
        // For channels last, the only direct solvers are the reference loops, which can outlast a desktop's watchdog.
        default: return nullptr;
    }
}

/// In the order of the calls' arguments.
struct Descriptors {
    Shared<Api::Tensor> a, b, result;
    Shared<Api::Convolution> convolution;
};

class Miopen final : public VendorContractions {
public:
    Miopen(Api api, void* stream, const kernels::Target& target)
        : VendorContractions(miopenName, target), api_(std::move(api)) {
        Api::Handle handle = nullptr;
        const Api::Code code = api_.create(&handle, stream);
        if (code != Api::Code::success) throw std::runtime_error(api_.describe(code));
        handle_ = {handle, api_.destroy};
        // TF32 and the attribute that forbids it came together, in the course of ROCm 7.
        hasTf32_ = api_.mayHaveTf32 &&
                   api_.setAttribute(newConvolution().get(), Api::Attribute::pedanticMath, 1) == Api::Code::success;
    }

private:
    std::vector<Algorithm> algorithms(const MainOp& mainOp) override {
        if (!mainOp.convolution || mainOp.form != Form::plain || mainOp.inputType != mainOp.resultType) return {};
        const Descriptors d = describe(mainOp);
        const auto ask = [&](auto* function, auto... rest) {
            return function(handle_.get(), d.a.get(), d.b.get(), d.convolution.get(), d.result.get(), rest...);
        };
        std::array<Api::Solution, mostSolutions> solutions{};
        std::size_t count = 0;
        check(ask(callsFor(mainOp).list, solutions.size(), &count, solutions.data()), "list its solutions");
        std::vector<Algorithm> found;
        for (const Api::Solution& solution : std::span(solutions).first(count)) {
            const char* family = familyName(solution, mainOp);
            // The list's own sizes come from a database, which another release may have written.
            std::size_t bytes = 0;
            if (family != nullptr && ask(callsFor(mainOp).measure, solution.id, &bytes) == Api::Code::success)
                found.push_back({fmt::format("{} (solver {})", family, solution.id), solution.id, bytes});
        }
        return found;
    }

    LibraryCall bind(const MainOp& mainOp, std::size_t id, const Pointers& pointers) override {
        const Descriptors d = describe(mainOp);
        check(callsFor(mainOp).compile(handle_.get(), d.a.get(), d.b.get(), d.convolution.get(), d.result.get(), id),
              "compile a convolution");
        Pointers p = pointers;
        if (mainOp.direction == Direction::forward) std::swap(p.first, p.second);
        return [this, run = callsFor(mainOp).run, d, p, id] {
            check(run(handle_.get(), d.a.get(), p.first, d.b.get(), p.second, d.convolution.get(), d.result.get(),
                      p.result, p.workspace, p.workspaceBytes, id),
                  "run a convolution");
        };
    }

    const Api::Calls& callsFor(const MainOp& mainOp) const {
        return api_.calls.at(static_cast<std::size_t>(mainOp.direction));
    }

    Descriptors describe(const MainOp& mainOp) const {
        const Convolution& c = *mainOp.convolution;
        const Shared<Api::Tensor> x = tensor(mainOp.inputType, c.images, c.channels, c.height, c.width);
        const Shared<Api::Tensor> y = tensor(mainOp.inputType, c.images, c.filters, c.outHeight, c.outWidth);
        const Shared<Api::Tensor> w = tensor(mainOp.inputType, c.filters, c.channels, c.windowHeight, c.windowWidth);
        const Shared<Api::Convolution> own = newConvolution();
        check(api_.setConvolution(own.get(), Api::Mode::crossCorrelation, c.padY, c.padX, c.strideY, c.strideX,
                                  c.dilationY, c.dilationX));
        // By default, gfx90a rounds the float16 factors of gradients to bfloat16's precision.
        check(api_.setAttribute(own.get(), Api::Attribute::alternativeFloat16, 0));
        if (hasTf32_) check(api_.setAttribute(own.get(), Api::Attribute::pedanticMath, mainOp.allowsTf32 ? 0 : 1));
        // From ROCm 7, Composable Kernel's data gradients may split their sums too.
        if (api_.mayHaveTf32 && mainOp.mustRepeat && mainOp.direction == Direction::dataGradient)
            check(api_.setAttribute(own.get(), Api::Attribute::deterministic, 1));
        if (mainOp.direction == Direction::forward) return {w, x, y, own};
        return mainOp.direction == Direction::dataGradient ? Descriptors{y, w, x, own} : Descriptors{y, x, w, own};
    }

    /// Sizes keep the order NCHW, and the strides say that channels come last.
    Shared<Api::Tensor> tensor(DataType type, int count, int channels, int height, int width) const {
        Api::Tensor raw = nullptr;
        check(api_.createTensor(&raw));
        Shared<Api::Tensor> own(raw, api_.destroyTensor);
        const std::array sizes{count, channels, height, width};
        const std::array strides{height * width * channels, 1, width * channels, channels};
        check(api_.setTensor(raw, typeOf(type), static_cast<int>(sizes.size()), sizes.data(), strides.data()));
        return own;
    }

    Shared<Api::Convolution> newConvolution() const {
        Api::Convolution raw = nullptr;
        check(api_.createConvolution(&raw));
        return {raw, api_.destroyConvolution};
    }

    void check(Api::Code code, std::string_view task = "describe a convolution") const {
        if (code != Api::Code::success) failCall(miopenName, task, api_.describe(code));
    }

    Api api_;
    Shared<Api::Handle> handle_;
    bool hasTf32_ = false;
};

VendorLibrary load(const Toolkit& toolkit) {
    const Api api = loadMiopen(toolkit);
    return {
        {"hip", miopenName, api.version, utf8FromPath(api.library.file())},
        [api](void* stream, const kernels::Target& target) { return std::make_unique<Miopen>(api, stream, target); }};
}

}  // namespace

VendorLoader miopenLoader() {
    return {miopenName,
            "Install the MIOpen and rocBLAS of the HIP runtime's ROCm release. Until then, convolutions run on the "
            "portable kernels.",
            load};
}

}  // namespace tensordyno::hip
