// What cuDNN, cuBLASLt, MIOpen and rocBLAS share: turning their algorithms into candidates, and their calls into plans.
#pragma once

#include <memory>
#include <string_view>

#include "engine/backends/cuda_hip/vendor_library.h"
#include "engine/backends/cuda_hip/vendor_op.h"
#include "engine/system/library.h"

namespace tensordyno::cuda_hip {

struct Algorithm {
    std::string name;
    std::size_t number = 0;          ///< for the library's own use
    std::size_t workspaceBytes = 0;  ///< as the library answered, however absurd
};

/// All are multiples of regionAlignment, or null where there is no such thing.
struct Pointers {
    const void* first = nullptr;
    const void* second = nullptr;
    const void* bias = nullptr;
    const void* addend = nullptr;
    void* result = nullptr;
    void* workspace = nullptr;
    std::size_t workspaceBytes = 0;
};

/// For questions whose answer depends only on a pointer's alignment.
inline void* alignedPlaceholder() { return reinterpret_cast<void*>(regionAlignment); }

/// What NVIDIA's and AMD's libraries of matrix products are given at least. NVIDIA recommends it for Hopper.
inline constexpr std::size_t productWorkspaceBytes = 32 << 20;

class VendorContractions : public VendorKernels {
public:
    std::vector<Candidate> candidates(const Step& step) final;
    std::vector<Command> plan(const Step& step, const Candidate& candidate, const kernels::Addresses& addresses) final;

protected:
    VendorContractions(std::string_view library, const kernels::Target& target) : library_(library), target_(target) {}

private:
    /// The likely best first. It may throw TestFailure if there are none.
    virtual std::vector<Algorithm> algorithms(const MainOp& mainOp) = 0;
    virtual LibraryCall bind(const MainOp& mainOp, std::size_t algorithm, const Pointers& pointers) = 0;

    std::vector<Algorithm> usableAlgorithms(const MainOp& mainOp);

    std::string library_;
    kernels::Target target_;
};

/// Throws the TestFailure of a call that a library turned down. If the device is lost, the driver's next call says so.
[[noreturn]] void failCall(std::string_view library, std::string_view task, std::string_view status);

/// Owns one of a library's handles or descriptors.
template <class Handle>
using Shared = std::shared_ptr<std::remove_pointer_t<Handle>>;

template <class Function>
Function* functionOf(const Library& library, const char* symbol) {
    Function* function = nullptr;
    library.bind(function, symbol);
    return function;
}

}  // namespace tensordyno::cuda_hip
