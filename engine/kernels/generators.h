// The parts of portable.cpp.
#pragma once

#include "engine/compile/implicit_gemm.h"
#include "engine/kernels/kernel_builder.h"

namespace tensordyno::kernels {

/// Windows up to this size are compiled in.
inline constexpr Index mostUnrolledTaps = 9;

/// See CompileOptions.
inline constexpr Index mostVectorRows = 8;

/// Defines NUMBER_AT(at) for row numbers, which may be int32 or whole floats. A negative one counts as 0.
void addNumbers(KernelBuilder& kernel, std::size_t slot);

/// A kernel without sums. The statements give `v` the main operator's value at `row`, `quad` and `place`.
Dispatch buildMap(KernelBuilder& kernel, std::string_view mainOpStatements);

/// Generates the epilogue: `Results evaluateAt(p, row, quad, mainValues)` and `evaluate(p, place, mainValues)`
/// load and compute, `keep(p, place, results)` stores the outputs, and `finish(p, place, mainValues)` does both.
void addFinish(KernelBuilder& kernel);

/// Generates `TYPE NAMEAt(p, row, quad, mainValues)`, which gives the results in that struct's array `at`.
void addFormula(KernelBuilder& kernel, const Formula& formula, const std::string& name, const std::string& type,
                Index pitch);

/// Generates `MainValues prologueAt(p, row, quad, mainValues)`, where those are the reductions that are known by then.
void addPrologue(KernelBuilder& kernel);

/// Adds quads.kernel, which leads through the epilogue if there is one part, and to the workspace if there are more.
void addQuads(KernelBuilder& kernel, Index quads, Index parts);
Index bytesOfParts(const Step& step, Index parts);

/// Adds up the parts in the workspace, and finishes them.
Dispatch sumParts(const Site& site, Index parts);

/// Likewise for the means and squares of each `rowsPerPart` rows, where the step takes moments around that input.
Dispatch sumMoments(const Site& site, Index rowsPerPart, std::size_t pivotSlot);

/// Adds implicit_gemm.kernel and its arguments.
void addImplicitGemm(KernelBuilder& kernel, const ImplicitGemm& gemm, const Window& window, bool isBackward);

std::vector<Candidate> contractionCandidates(const Step& step, const Target& target);
std::vector<Dispatch> planContraction(const Site& site, const Candidate& candidate);

// For a compound around a product: the kernels that do all of its parts. planContraction plans them.
std::vector<Candidate> joinedCandidates(const Step& compound, const Target& target);
void addOperandMaker(KernelBuilder& kernel);
void addTallies(KernelBuilder& kernel, Index firstTally);
std::vector<Dispatch> sumTallies(const Site& site, Index tallies, Index rowsPerTally);

/// Adds mask.kernel, if this pointwise step, or part, has a mask among its own parts. Returns whether it has.
bool addMaskOf(KernelBuilder& kernel, const Step& map);

std::vector<Candidate> compoundCandidates(const Step& compound, const Target& target);
std::vector<Dispatch> planCompound(const Site& site, const Candidate& candidate);

/// Pointwise steps that do not depend on one another.
std::vector<Dispatch> planBatch(const Site& site);

/// Their names start with this, and their variants are those of their products.
inline constexpr std::string_view winogradPrefix = "Winograd on ";
std::vector<Candidate> winogradCandidates(const Step& step, const Target& target);
std::vector<Dispatch> planWinograd(const Site& site, const Candidate& candidate);

/// Likewise for products on matrices that span a block.
inline constexpr std::string_view workgroupPrefix = "workgroup matrices ";
std::vector<Candidate> workgroupCandidates(const Step& step, const Target& target);
std::vector<Dispatch> planWorkgroupProducts(const Site& site, const Candidate& candidate);

/// Sums over rows, and depthwise weight gradients.
Candidate sumCandidate(const Step& step, const Target& target);
std::vector<Dispatch> planSum(const Site& site);

/// Reductions over channels.
Dispatch planRows(const Site& site);

// Attention, with or without a cache, and its gradient.
bool hasAttentionKernel(const Node& node);
std::vector<Candidate> attentionCandidates(const Step& step, const Target& target);
std::vector<Dispatch> planAttention(const Site& site, const Candidate& candidate);

/// `unit` is the values that the kernel loads at once.
void addHeadStrides(KernelBuilder& kernel, const std::string& name, const HeadStrides& strides, Index unit);

/// Adds the number of keys and of their sharers, and for a mask POSITION.
void addAttentionMask(KernelBuilder& kernel);

// For a few queries of each head. The candidates' names start with splitAttentionName.
inline constexpr std::string_view splitAttentionName = "attention by tokens";
bool suitsSplit(const Attention& attention);
std::vector<Candidate> splitAttentionCandidates(const Step& step, const Target& target);
std::vector<Dispatch> planSplitAttention(const Site& site, const Candidate& candidate);

std::vector<Candidate> languageCandidates(const Step& step, const Target& target);
std::vector<Dispatch> planLanguageOperator(const Site& site, const Candidate& candidate);

/// Defines POSITION, which is at most `last`.
void addPosition(KernelBuilder& kernel, Index last);

// Linear layers. A routed one has experts.
bool isRouted(const Step& step);
Index tokensOf(const Step& step);
std::vector<Candidate> linearCandidates(const Step& step, const Target& target);
std::vector<Dispatch> planLinear(const Site& site, const Candidate& candidate);
void addLinearOperands(KernelBuilder& kernel);

/// Adds choices.kernel, for the third input.
void addChoices(KernelBuilder& kernel, Index experts);

Dispatch planMapOrCopy(const Site& site);
Dispatch planWindow(const Site& site);
Dispatch planResize(const Site& site);
Dispatch planUtilityKernel(const Site& site);

}  // namespace tensordyno::kernels
