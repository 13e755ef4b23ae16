#include "engine/backends/cuda/cublaslt.h"

#include <cublasLt.h>
#include <fmt/format.h>

#include <map>

#include "engine/backends/cuda_hip/vendor_contractions.h"
#include "engine/system/files.h"
#include "engine/system/platform.h"

namespace tensordyno::cuda {
namespace {

using namespace cuda_hip;

constexpr const char* libraryName = "cuBLASLt";
constexpr int mostHeuristics = 6;

// NOLINTNEXTLINE(bugprone-macro-parentheses): it declares the name
#define CUBLAS_FUNCTION(name) decltype(&::name) name = functionOf<decltype(::name)>(library, #name)

struct Api {
    Library library;

    CUBLAS_FUNCTION(cublasLtGetVersion);
    CUBLAS_FUNCTION(cublasLtGetStatusName);
    CUBLAS_FUNCTION(cublasLtCreate);
    CUBLAS_FUNCTION(cublasLtDestroy);
    CUBLAS_FUNCTION(cublasLtMatrixLayoutCreate);
    CUBLAS_FUNCTION(cublasLtMatrixLayoutDestroy);
    CUBLAS_FUNCTION(cublasLtMatmulDescCreate);
    CUBLAS_FUNCTION(cublasLtMatmulDescSetAttribute);
    CUBLAS_FUNCTION(cublasLtMatmulDescDestroy);
    CUBLAS_FUNCTION(cublasLtMatmulPreferenceCreate);
    CUBLAS_FUNCTION(cublasLtMatmulPreferenceSetAttribute);
    CUBLAS_FUNCTION(cublasLtMatmulPreferenceDestroy);
    CUBLAS_FUNCTION(cublasLtMatmulAlgoGetHeuristic);
    CUBLAS_FUNCTION(cublasLtMatmulAlgoConfigGetAttribute);
    CUBLAS_FUNCTION(cublasLtMatmul);
};

cudaDataType typeOf(DataType type) {
    static const std::map<DataType, cudaDataType> types{{DataType::float16, CUDA_R_16F},
                                                        {DataType::bfloat16, CUDA_R_16BF},
                                                        {DataType::float32, CUDA_R_32F},
                                                        {DataType::float8, CUDA_R_8F_E4M3}};
    return types.at(type);
}

cublasLtEpilogue_t epilogueOf(const Epilogue& epilogue) {
    if (epilogue.bias) return epilogue.relu ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_BIAS;
    return epilogue.relu ? CUBLASLT_EPILOGUE_RELU : CUBLASLT_EPILOGUE_DEFAULT;
}

struct Descriptors {
    Shared<cublasLtMatmulDesc_t> operation;
    Shared<cublasLtMatrixLayout_t> a, b, result;
};

class CublasLt final : public VendorContractions {
public:
    CublasLt(const Api& api, void* stream, const kernels::Target& target)
        : VendorContractions(libraryName, target), api_(api), stream_(static_cast<cudaStream_t>(stream)) {
        cublasLtHandle_t handle = nullptr;
        const cublasStatus_t status = api_.cublasLtCreate(&handle);
        if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error(api_.cublasLtGetStatusName(status));
        handle_ = {handle, api_.cublasLtDestroy};
    }

private:
    /// An algorithm's number is its place among the heuristic's answers, which are the same every time.
    std::vector<Algorithm> algorithms(const MainOp& mainOp) override {
        if (!mainOp.product || mainOp.form == Form::widened) return {};
        const std::vector<cublasLtMatmulHeuristicResult_t> ranked = rank(mainOp);
        std::vector<Algorithm> found;
        for (std::size_t place = 0; place < ranked.size(); ++place) {
            if (ranked[place].state != CUBLAS_STATUS_SUCCESS) continue;
            std::int32_t id = 0;
            std::size_t written = 0;
            check(api_.cublasLtMatmulAlgoConfigGetAttribute(&ranked[place].algo, CUBLASLT_ALGO_CONFIG_ID, &id,
                                                            sizeof id, &written));
            found.push_back(
                {fmt::format("algorithm {} (choice {})", id, place + 1), place, ranked[place].workspaceSize});
        }
        return found;
    }

    LibraryCall bind(const MainOp& mainOp, std::size_t place, const Pointers& p) override {
        const std::vector<cublasLtMatmulHeuristicResult_t> ranked = rank(mainOp);
        if (place >= ranked.size()) failCall(libraryName, "find an algorithm again", "its heuristic changed");
        return [this, p, algorithm = ranked[place].algo, d = describe(mainOp, p.bias)] {
            const float alpha = 1;
            const float beta = p.addend ? 1 : 0;
            check(api_.cublasLtMatmul(handle_.get(), d.operation.get(), &alpha, p.second, d.a.get(), p.first, d.b.get(),
                                      &beta, p.addend ? p.addend : p.result, d.result.get(), p.result, d.result.get(),
                                      &algorithm, p.workspace, p.workspaceBytes, stream_),
                  "run a matrix product");
        };
    }

    std::vector<cublasLtMatmulHeuristicResult_t> rank(const MainOp& mainOp) const {
        const Descriptors d = describe(mainOp, alignedPlaceholder());
        std::vector<cublasLtMatmulHeuristicResult_t> ranked(mostHeuristics);
        int count = 0;
        check(api_.cublasLtMatmulAlgoGetHeuristic(handle_.get(), d.operation.get(), d.a.get(), d.b.get(),
                                                  d.result.get(), d.result.get(), preferenceFor(mainOp).get(),
                                                  mostHeuristics, ranked.data(), &count),
              "rank its algorithms");
        ranked.resize(count);
        return ranked;
    }

    Shared<cublasLtMatmulPreference_t> preferenceFor(const MainOp& mainOp) const {
        cublasLtMatmulPreference_t preference = nullptr;
        check(api_.cublasLtMatmulPreferenceCreate(&preference));
        Shared<cublasLtMatmulPreference_t> owned(preference, api_.cublasLtMatmulPreferenceDestroy);
        const auto set = [&](cublasLtMatmulPreferenceAttributes_t attribute, auto value) {
            check(api_.cublasLtMatmulPreferenceSetAttribute(preference, attribute, &value, sizeof value));
        };
        set(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES, std::uint64_t{productWorkspaceBytes});
        for (const auto matrix :
             {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
              CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES})
            set(matrix, std::uint32_t{regionAlignment});
        // The other ways to split the depth keep partial sums in the result's type.
        if (isSixteenBits(mainOp.resultType))
            set(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK, std::uint32_t{CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE});
        return owned;
    }

    Descriptors describe(const MainOp& mainOp, const void* bias) const {
        const Product& p = *mainOp.product;
        const cublasComputeType_t compute = mainOp.allowsTf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
        cublasLtMatmulDesc_t operation = nullptr;
        check(api_.cublasLtMatmulDescCreate(&operation, compute, CUDA_R_32F));
        Descriptors d{.operation = {operation, api_.cublasLtMatmulDescDestroy}};
        const auto set = [&](cublasLtMatmulDescAttributes_t attribute, auto value) {
            check(api_.cublasLtMatmulDescSetAttribute(operation, attribute, static_cast<const void*>(&value),
                                                      sizeof value));
        };
        set(CUBLASLT_MATMUL_DESC_TRANSA, p.transposesA ? CUBLAS_OP_T : CUBLAS_OP_N);
        set(CUBLASLT_MATMUL_DESC_TRANSB, p.transposesB ? CUBLAS_OP_T : CUBLAS_OP_N);
        set(CUBLASLT_MATMUL_DESC_EPILOGUE, epilogueOf(mainOp.epilogue));
        if (mainOp.epilogue.bias) set(CUBLASLT_MATMUL_DESC_BIAS_POINTER, bias);
        d.a = layout(mainOp.inputType, p.rows, p.depth, p.pitchA, p.transposesA);
        d.b = layout(mainOp.inputType, p.depth, p.columns, p.pitchB, p.transposesB);
        d.result = layout(mainOp.resultType, p.rows, p.columns, p.pitchResult, false);
        return d;
    }

    /// A layout describes the matrix as it is stored, before any transposition.
    Shared<cublasLtMatrixLayout_t> layout(DataType type, int rows, int columns, int pitch, bool transposed) const {
        if (transposed) std::swap(rows, columns);
        cublasLtMatrixLayout_t matrix = nullptr;
        check(api_.cublasLtMatrixLayoutCreate(&matrix, typeOf(type), rows, columns, pitch));
        return {matrix, api_.cublasLtMatrixLayoutDestroy};
    }

    void check(cublasStatus_t status, std::string_view task = "describe a matrix product") const {
        if (status != CUBLAS_STATUS_SUCCESS) failCall(libraryName, task, api_.cublasLtGetStatusName(status));
    }

    Api api_;
    cudaStream_t stream_;
    Shared<cublasLtHandle_t> handle_;
};

VendorLibrary load(const Toolkit& toolkit) {
    const std::string file =
        onWindows ? fmt::format("cublasLt64_{}.dll", toolkit.major) : fmt::format("libcublasLt.so.{}", toolkit.major);
    VendorLibrary loaded;
    useFirstLibrary({file}, [&](const Library& library) {
        const Api api{library};
        const std::size_t number = api.cublasLtGetVersion();
        const std::string version = fmt::format("{}.{}.{}", number / 10000, number / 100 % 100, number % 100);
        loaded = {{"cuda", libraryName, version, utf8FromPath(library.file())},
                  [api](void* stream, const kernels::Target& target) {
                      return std::make_unique<CublasLt>(api, stream, target);
                  }};
    });
    return loaded;
}

}  // namespace

VendorLoader cublasLtLoader() {
    return {
        libraryName,
        fmt::format("Install cuBLAS, a part of the CUDA Toolkit, for the same CUDA version as NVRTC. {} Until then, "
                    "matrix products run on other kernels.",
                    folderAdvice),
        load};
}

}  // namespace tensordyno::cuda
