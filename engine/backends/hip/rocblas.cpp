#include "engine/backends/hip/rocblas.h"

#include <map>

#include "engine/backends/hip/rocblas_api.h"
#include "engine/system/files.h"

namespace tensordyno::hip {
namespace {

using namespace cuda_hip;
using Api = RocblasApi;

Api::Type typeOf(DataType type) {
    static const std::map<DataType, Api::Type> types{{DataType::float16, Api::Type::float16},
                                                     {DataType::bfloat16, Api::Type::bfloat16},
                                                     {DataType::float32, Api::Type::float32}};
    return types.at(type);
}

Api::Operation operationOf(bool transposes) { return transposes ? Api::Operation::transpose : Api::Operation::none; }

class Rocblas final : public VendorContractions {
public:
    Rocblas(Api api, void* stream, const kernels::Target& target)
        : VendorContractions(rocblasName, target), api_(std::move(api)) {
        Api::Handle handle = nullptr;
        const Api::Code code = api_.create(&handle);
        if (code != Api::Code::success) throw std::runtime_error(api_.describe(code));
        handle_ = {handle, api_.destroy};
        check(api_.setStream(handle, stream), "take a stream");
    }

private:
    /// rocBLAS picks its kernel by the workspace that it has. It is not asked what it wants: where it hands products on
    /// to hipBLASLt, as on RDNA 4, its size query runs them.
    std::vector<Algorithm> algorithms(const MainOp& mainOp) override {
        if (!mainOp.product || mainOp.form == Form::widened || mainOp.epilogue.bias || mainOp.epilogue.relu) return {};
        if (mainOp.inputType == DataType::float8) return {};
        return {{.name = "GEMM", .workspaceBytes = productWorkspaceBytes}};
    }

    LibraryCall bind(const MainOp& mainOp, std::size_t /*algorithm*/, const Pointers& pointers) override {
        return [this, mainOp, pointers] {
            setModes(mainOp);
            // Without a workspace of ours it would allocate one, which a capture does not survive.
            check(api_.setWorkspace(handle_.get(), pointers.workspace, pointers.workspaceBytes), "take a workspace");
            check(multiply(mainOp, pointers), "run a matrix product");
        };
    }

    void setModes(const MainOp& mainOp) const {
        const Api::Atomics atomics = mainOp.mustRepeat ? Api::Atomics::forbidden : Api::Atomics::allowed;
        check(api_.setAtomics(handle_.get(), atomics), "set its atomics mode");
        if (api_.setMath == nullptr) return;
        check(api_.setMath(handle_.get(), mainOp.allowsTf32 ? Api::Math::xf32 : Api::Math::strict),
              "set its math mode");
    }

    Api::Code multiply(const MainOp& mainOp, const Pointers& at) const {
        const Product& p = *mainOp.product;
        const Api::Type input = typeOf(mainOp.inputType);
        const Api::Type result = typeOf(mainOp.resultType);
        const float alpha = 1;
        const float beta = mainOp.epilogue.addend ? 1 : 0;
        return api_.gemm(handle_.get(), operationOf(p.transposesA), operationOf(p.transposesB), p.rows, p.columns,
                         p.depth, &alpha, at.second, input, p.pitchA, at.first, input, p.pitchB, &beta,
                         at.addend ? at.addend : at.result, result, p.pitchResult, at.result, result, p.pitchResult,
                         Api::Type::float32, 0, 0, 0);
    }

    void check(Api::Code code, std::string_view task) const {
        if (code != Api::Code::success) failCall(rocblasName, task, api_.describe(code));
    }

    Api api_;
    Shared<Api::Handle> handle_;
};

VendorLibrary load(const Toolkit& toolkit) {
    const Api api = loadRocblas(toolkit);
    return {
        {"hip", rocblasName, api.version, utf8FromPath(api.library.file())},
        [api](void* stream, const kernels::Target& target) { return std::make_unique<Rocblas>(api, stream, target); }};
}

}  // namespace

VendorLoader rocblasLoader() {
    return {rocblasName,
            "Install the rocBLAS of the HIP runtime's ROCm release, with kernels for this card. Until then, matrix "
            "products run on the portable kernels.",
            load};
}

}  // namespace tensordyno::hip
