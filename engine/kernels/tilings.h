// Matrix products, and convolutions in all three directions as such: which tilings suit one.
#pragma once

#include "engine/compile/implicit_gemm.h"
#include "engine/kernels/kernel_builder.h"

namespace tensordyno::kernels {

enum class Core : std::uint8_t { matrix, dots, shared, direct };

/// How much of its operands a block keeps in shared memory.
enum class Staging : std::uint8_t {
    usual,
    deep,    ///< twice the depth in each stage, where copies need no registers
    single,  ///< one stage, so that more blocks fit on a multiprocessor and hide each other's waits
};

/// The devices that a tiling is for.
enum class Registers : std::uint8_t { many, few, any };

struct Tiling {
    Core core;
    Index rows, columns;          ///< of a block's results
    Index gridRows, gridColumns;  ///< of its threads, or for the matrix core of its subgroups
    Staging staging = Staging::usual;
    Registers registers = Registers::many;
};

/// A step is one product for each of its implicit GEMMs.
struct Product {
    ImplicitGemm gemm;
    Index sourcePitch = 0;  ///< or one group's part of it
    Index rows = 0;
    Index columns = 0;  ///< padding included
    Index depth = 0;
    Index groups = 1;  ///< of separate matrices. Those of a convolution's channels are the GEMM's; the sizes are of one
};

/// How a tiling uses shared memory.
struct Pipeline {
    Index stages = 1;
    Index packs = 0;  ///< of depth, in a stage
    bool isAsync = false;
    Index sumPacks = 0;  ///< for the matrix core's sums, once the stages are done with
    Index bytes = 0;
};

Geometry geometryFor(const Step& step);
bool readsFirstAlongDepth(const Step& step);
bool readsSecondAlongDepth(const Step& step);
std::vector<Product> productsOf(const Step& step);

Index tilesOf(const Product& product, const Tiling& tiling);

/// Splitting the depth gives a large device enough blocks, at the price of a second kernel. A very deep product may
/// also have enough to crowd each multiprocessor with several, which hide each other's waits.
std::vector<Index> partsToTry(const Product& product, Index tiles, bool mayCrowd = false);
std::string describeParts(Index parts);

/// Of a compound's sums: each tile of rows leaves one.
Index talliesOf(const Product& product, const Tiling& tiling);

/// The fastest that keeps the step's precision, if any.
const MatrixUnit* matrixUnitFor(const Step& step, const Target& target);

// These two take a unit for the matrix core, and otherwise null.
Index threadsOf(const Tiling& tiling, const MatrixUnit* unit);
Pipeline pipelineOf(const Tiling& tiling, const Step& step, const Target& target, const MatrixUnit* unit);

/// Adds what all cores share: the sizes, the operands, an epilogue for that many quads at once, and gemm_common.kernel.
void addProduct(KernelBuilder& kernel, const Product& product, Core core, Index quads, Index parts);

const Tiling& tilingOf(const Candidate& candidate);
Index partsOf(const Candidate& candidate);  ///< of the depth

}  // namespace tensordyno::kernels
