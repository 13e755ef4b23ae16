#include "engine/backends/cuda/cudnn.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "engine/backends/cuda/cudnn_api.h"
#include "engine/system/files.h"

namespace tensordyno::cuda {
namespace {

using namespace cuda_hip;

constexpr int ampere = 80;  // the first with TF32 and bfloat16
constexpr float one = 1;
constexpr float zero = 0;

/// What an algorithm's rounding errors suit.
enum class Suits : std::uint8_t {
    anything,
    floatResults,  ///< it adds atomically into the result
    strictFloats,  ///< it multiplies transforms of its inputs, which must not be rounded
    strict3x3,     ///< likewise, and its transforms for larger windows are too coarse even in float32
};

struct Known {
    Direction direction;
    int algorithm;
    const char* name;
    Suits suits = Suits::anything;
};

constexpr auto knownAlgorithms = std::to_array<Known>({
    {Direction::forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_GEMM, "implicit GEMM"},
    {Direction::forward, CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM, "implicit precomputed GEMM"},
    {Direction::forward, CUDNN_CONVOLUTION_FWD_ALGO_GEMM, "GEMM"},
    {Direction::forward, CUDNN_CONVOLUTION_FWD_ALGO_FFT, "FFT", Suits::strictFloats},
    {Direction::forward, CUDNN_CONVOLUTION_FWD_ALGO_FFT_TILING, "tiled FFT", Suits::strictFloats},
    {Direction::forward, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD, "Winograd", Suits::strict3x3},
    {Direction::forward, CUDNN_CONVOLUTION_FWD_ALGO_WINOGRAD_NONFUSED, "non-fused Winograd", Suits::strict3x3},
    {Direction::dataGradient, CUDNN_CONVOLUTION_BWD_DATA_ALGO_0, "algorithm 0", Suits::floatResults},
    {Direction::dataGradient, CUDNN_CONVOLUTION_BWD_DATA_ALGO_1, "algorithm 1"},
    {Direction::dataGradient, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT, "FFT", Suits::strictFloats},
    {Direction::dataGradient, CUDNN_CONVOLUTION_BWD_DATA_ALGO_FFT_TILING, "tiled FFT", Suits::strictFloats},
    {Direction::dataGradient, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD, "Winograd", Suits::strict3x3},
    {Direction::dataGradient, CUDNN_CONVOLUTION_BWD_DATA_ALGO_WINOGRAD_NONFUSED, "non-fused Winograd",
     Suits::strict3x3},
    {Direction::weightGradient, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_0, "algorithm 0", Suits::floatResults},
    {Direction::weightGradient, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_1, "algorithm 1"},
    {Direction::weightGradient, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_3, "algorithm 3", Suits::floatResults},
    {Direction::weightGradient, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT, "FFT", Suits::strictFloats},
    {Direction::weightGradient, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_FFT_TILING, "tiled FFT", Suits::strictFloats},
    {Direction::weightGradient, CUDNN_CONVOLUTION_BWD_FILTER_ALGO_WINOGRAD_NONFUSED, "non-fused Winograd",
     Suits::strict3x3},
});

bool isStrict(const MainOp& mainOp) { return mainOp.inputType == DataType::float32 && !mainOp.allowsTf32; }

bool suits(const Known& known, const MainOp& mainOp) {
    const bool lacksActivation = mainOp.form == Form::fused && !mainOp.epilogue.relu;
    if (lacksActivation && known.algorithm != CUDNN_CONVOLUTION_FWD_ALGO_IMPLICIT_PRECOMP_GEMM) return false;
    const bool is3x3 = mainOp.convolution->windowHeight == 3 && mainOp.convolution->windowWidth == 3;
    switch (known.suits) {
        case Suits::floatResults: return mainOp.resultType == DataType::float32 && !mainOp.mustRepeat;
        case Suits::strictFloats: return isStrict(mainOp);
        case Suits::strict3x3: return isStrict(mainOp) && is3x3;
        default: return true;
    }
}

const Known* findSuitable(const MainOp& mainOp, int algorithm) {
    for (const Known& known : knownAlgorithms) {
        if (known.direction == mainOp.direction && known.algorithm == algorithm && suits(known, mainOp)) return &known;
    }
    return nullptr;
}

/// The default permits TF32, and only CUDNN_FMA_MATH forbids it.
cudnnMathType_t mathFor(const MainOp& mainOp, bool tensorCores) {
    if (isStrict(mainOp)) return CUDNN_FMA_MATH;
    return tensorCores ? CUDNN_TENSOR_OP_MATH : CUDNN_DEFAULT_MATH;
}

cudnnDataType_t typeOf(DataType type) {
    static const std::map<DataType, cudnnDataType_t> types{{DataType::float16, CUDNN_DATA_HALF},
                                                           {DataType::bfloat16, CUDNN_DATA_BFLOAT16},
                                                           {DataType::float32, CUDNN_DATA_FLOAT}};
    return types.at(type);
}

/// Named for the forward direction.
struct Descriptors {
    Shared<cudnnTensorDescriptor_t> x, y, bias;
    Shared<cudnnFilterDescriptor_t> w;
    Shared<cudnnConvolutionDescriptor_t> convolution;
    Shared<cudnnActivationDescriptor_t> activation;
};

class Cudnn final : public VendorContractions {
public:
    Cudnn(CudnnApi api, int capability, void* stream, const kernels::Target& target)
        : VendorContractions(cudnnName, target), api_(std::move(api)), capability_(capability) {
        cudnnHandle_t handle = nullptr;
        const cudnnStatus_t status = api_.cudnnCreate(&handle);
        if (status != CUDNN_STATUS_SUCCESS) throw std::runtime_error(api_.cudnnGetErrorString(status));
        handle_ = {handle, api_.cudnnDestroy};
        api_.check(api_.cudnnSetStream(handle, static_cast<cudaStream_t>(stream)), "take a stream");
    }

private:
    std::vector<Algorithm> algorithms(const MainOp& mainOp) override {
        if (!canRun(mainOp)) return {};
        const Descriptors d = describe(mainOp, isSixteenBits(mainOp.inputType));
        switch (mainOp.direction) {
            case Direction::forward:
                return rank<cudnnConvolutionFwdAlgoPerf_t>(mainOp, api_.cudnnGetConvolutionForwardAlgorithm_v7,
                                                           api_.cudnnGetConvolutionForwardWorkspaceSize, d.x.get(),
                                                           d.w.get(), d.convolution.get(), d.y.get());
            case Direction::dataGradient:
                return rank<cudnnConvolutionBwdDataAlgoPerf_t>(mainOp, api_.cudnnGetConvolutionBackwardDataAlgorithm_v7,
                                                               api_.cudnnGetConvolutionBackwardDataWorkspaceSize,
                                                               d.w.get(), d.y.get(), d.convolution.get(), d.x.get());
            default:
                return rank<cudnnConvolutionBwdFilterAlgoPerf_t>(mainOp,
                                                                 api_.cudnnGetConvolutionBackwardFilterAlgorithm_v7,
                                                                 api_.cudnnGetConvolutionBackwardFilterWorkspaceSize,
                                                                 d.x.get(), d.y.get(), d.convolution.get(), d.w.get());
        }
    }

    LibraryCall bind(const MainOp& mainOp, std::size_t number, const Pointers& pointers) override {
        return
            [this, mainOp, pointers, algorithm = static_cast<int>(number / 2), d = describe(mainOp, number % 2 == 1)] {
                api_.check(run(mainOp, d, algorithm, pointers), "run a convolution");
            };
    }

    bool canRun(const MainOp& mainOp) const {
        if (!mainOp.convolution || mainOp.inputType != mainOp.resultType) return false;
        if (mainOp.form == Form::fused && !mainOp.epilogue.bias) return false;
        return capability_ >= ampere || (mainOp.inputType != DataType::bfloat16 && mainOp.form != Form::widened);
    }

    /// An algorithm's number is twice cuDNN's, plus one if it asks for tensor cores.
    template <class Performance>
    std::vector<Algorithm> rank(const MainOp& mainOp, auto* heuristic, auto* measure, auto* first, auto* second,
                                cudnnConvolutionDescriptor_t convolution, auto* result) const {
        std::array<Performance, 2 * CUDNN_CONVOLUTION_FWD_ALGO_COUNT> ranked{};
        int count = 0;
        api_.check(heuristic(handle_.get(), first, second, convolution, result, static_cast<int>(ranked.size()), &count,
                             ranked.data()),
                   "rank its algorithms");
        std::vector<Algorithm> found;
        for (const Performance& each : std::span(ranked).first(count)) {
            const Known* known = findSuitable(mainOp, each.algo);
            if (each.status != CUDNN_STATUS_SUCCESS || known == nullptr) continue;
            const bool tensorCores = !isStrict(mainOp) && each.mathType == CUDNN_TENSOR_OP_MATH;
            Algorithm algorithm{fmt::format("{}{}", known->name, tensorCores ? " on tensor cores" : ""),
                                2 * static_cast<std::size_t>(each.algo) + (tensorCores ? 1 : 0)};
            if (std::ranges::count(found, algorithm.number, &Algorithm::number) > 0) continue;
            // The ranking's own sizes are for the math type that it proposes, which may not be ours.
            api_.check(api_.cudnnSetConvolutionMathType(convolution, mathFor(mainOp, tensorCores)), "set a math type");
            const cudnnStatus_t status =
                measure(handle_.get(), first, second, convolution, result, each.algo, &algorithm.workspaceBytes);
            if (status == CUDNN_STATUS_SUCCESS) found.push_back(std::move(algorithm));
        }
        return found;
    }

    Descriptors describe(const MainOp& mainOp, bool tensorCores) const {
        const Convolution& c = *mainOp.convolution;
        const cudnnDataType_t type = typeOf(mainOp.inputType);
        const auto check = [&](cudnnStatus_t status) { api_.check(status, "describe a convolution"); };
        const auto tensor = [&](int images, int channels, int height, int width) {
            auto own = create(api_.cudnnCreateTensorDescriptor, api_.cudnnDestroyTensorDescriptor);
            check(api_.cudnnSetTensor4dDescriptor(own.get(), CUDNN_TENSOR_NHWC, type, images, channels, height, width));
            return own;
        };
        Descriptors d{
            .x = tensor(c.images, c.channels, c.height, c.width),
            .y = tensor(c.images, c.filters, c.outHeight, c.outWidth),
            .bias = tensor(1, c.filters, 1, 1),
            .w = create(api_.cudnnCreateFilterDescriptor, api_.cudnnDestroyFilterDescriptor),
            .convolution = create(api_.cudnnCreateConvolutionDescriptor, api_.cudnnDestroyConvolutionDescriptor),
            .activation = create(api_.cudnnCreateActivationDescriptor, api_.cudnnDestroyActivationDescriptor)};
        check(api_.cudnnSetFilter4dDescriptor(d.w.get(), type, CUDNN_TENSOR_NHWC, c.filters, c.channels, c.windowHeight,
                                              c.windowWidth));
        check(api_.cudnnSetConvolution2dDescriptor(d.convolution.get(), c.padY, c.padX, c.strideY, c.strideX,
                                                   c.dilationY, c.dilationX, CUDNN_CROSS_CORRELATION,
                                                   CUDNN_DATA_FLOAT));
        check(api_.cudnnSetConvolutionMathType(d.convolution.get(), mathFor(mainOp, tensorCores)));
        const cudnnActivationMode_t activation =
            mainOp.epilogue.relu ? CUDNN_ACTIVATION_RELU : CUDNN_ACTIVATION_IDENTITY;
        check(api_.cudnnSetActivationDescriptor(d.activation.get(), activation, CUDNN_NOT_PROPAGATE_NAN, 0));
        return d;
    }

    cudnnStatus_t run(const MainOp& mainOp, const Descriptors& d, int algorithm, const Pointers& p) const {
        if (mainOp.direction == Direction::dataGradient) {
            return api_.cudnnConvolutionBackwardData(handle_.get(), &one, d.w.get(), p.second, d.y.get(), p.first,
                                                     d.convolution.get(),
                                                     static_cast<cudnnConvolutionBwdDataAlgo_t>(algorithm), p.workspace,
                                                     p.workspaceBytes, &zero, d.x.get(), p.result);
        }
        if (mainOp.direction == Direction::weightGradient) {
            return api_.cudnnConvolutionBackwardFilter(handle_.get(), &one, d.x.get(), p.second, d.y.get(), p.first,
                                                       d.convolution.get(),
                                                       static_cast<cudnnConvolutionBwdFilterAlgo_t>(algorithm),
                                                       p.workspace, p.workspaceBytes, &zero, d.w.get(), p.result);
        }
        const auto forward = static_cast<cudnnConvolutionFwdAlgo_t>(algorithm);
        if (mainOp.form != Form::fused) {
            return api_.cudnnConvolutionForward(handle_.get(), &one, d.x.get(), p.first, d.w.get(), p.second,
                                                d.convolution.get(), forward, p.workspace, p.workspaceBytes, &zero,
                                                d.y.get(), p.result);
        }
        // The addend cannot be null, but it is not read if its factor is 0.
        return api_.cudnnConvolutionBiasActivationForward(
            handle_.get(), &one, d.x.get(), p.first, d.w.get(), p.second, d.convolution.get(), forward, p.workspace,
            p.workspaceBytes, p.addend ? &one : &zero, d.y.get(), p.addend ? p.addend : p.result, d.bias.get(), p.bias,
            d.activation.get(), d.y.get(), p.result);
    }

    template <class Handle>
    Shared<Handle> create(cudnnStatus_t (*make)(Handle*), cudnnStatus_t (*destroy)(Handle)) const {
        Handle handle = nullptr;
        api_.check(make(&handle), "make a descriptor");
        return {handle, destroy};
    }

    CudnnApi api_;
    int capability_;
    Shared<cudnnHandle_t> handle_;
};

VendorLibrary load(const Toolkit& toolkit) {
    const CudnnApi api = loadCudnn(toolkit);
    return {{"cuda", cudnnName, api.version, utf8FromPath(api.library.file())},
            [api, capability = capabilityOf(toolkit)](void* stream, const kernels::Target& target) {
                return std::make_unique<Cudnn>(api, capability, stream, target);
            }};
}

}  // namespace

VendorLoader cudnnLoader() {
    return {cudnnName,
            fmt::format(
                "Install cuDNN 9 from developer.nvidia.com/cudnn-archive, for the same CUDA version as NVRTC, and "
                "9.10 or older for Maxwell, Pascal and Volta. {} Until then, convolutions run on the portable kernels.",
                folderAdvice),
            load};
}

}  // namespace tensordyno::cuda
