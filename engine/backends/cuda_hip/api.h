// What differs between CUDA and HIP, beyond the names of their calls.
#pragma once

#include "engine/backends/cuda_hip/compiler.h"

namespace tensordyno::cuda_hip {

/// Why an API or a card cannot be used.
class Obstacle : public std::runtime_error {
public:
    Obstacle(ProblemKind problemKind, const std::string& cause, std::string advice)
        : std::runtime_error(cause), kind(problemKind), remedy(std::move(advice)) {}
    ProblemKind kind;
    std::string remedy;
};

/// What an architecture can do, whichever card has it.
struct Capabilities {
    kernels::Target target;
    std::vector<Precision> precisions;
};

struct Card {
    int device = 0;  ///< the driver's name for it
    DeviceInfo info;
    kernels::Target target;
    bool hasWatchdog = false;  ///< the desktop resets it when one submission takes too long
};

/// A started driver. Its functions throw Obstacle.
class Api {
public:
    virtual ~Api() = default;

    virtual const Driver& driver() const = 0;
    virtual const Component& component() const = 0;

    /// Adds what only this API can tell: the architecture and what follows from it, the UUID, the kind, the overrides.
    virtual void describe(Card& card) const = 0;
    virtual Compiler findCompiler(const Card& card) const = 0;
    virtual std::vector<VendorLoader> vendorLoaders() const = 0;

    /// The card's context lives as long as the function, which makes it this thread's current one and returns an error
    /// code.
    virtual std::function<int()> openContext(const Card& card) const = 0;

    /// "CUDA_ERROR_OUT_OF_MEMORY"
    virtual std::string nameOfError(int error) const = 0;

    /// "Not tested: ..." with the versions, and what to try, for code that the driver does not take.
    Obstacle rejectedCode(const Card& card, const Compiler& compiler, int error) const;
};

void adopt(Card& card, const Capabilities& capabilities, bool isIntegrated);

/// A backend whose API is started by `start`, which adds the driver to the components as soon as it has found it.
using ApiStarter = std::unique_ptr<Api> (*)(std::vector<Component>& components);
std::unique_ptr<Backend> makeBackend(std::string apiName, ApiStarter start);

template <class OwnApi>
std::unique_ptr<Backend> makeBackend(std::string apiName) {
    return makeBackend(std::move(apiName), [](std::vector<Component>& components) -> std::unique_ptr<Api> {
        return std::make_unique<OwnApi>(components);
    });
}

}  // namespace tensordyno::cuda_hip
