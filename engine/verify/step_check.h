#pragma once

#include "engine/compile/program.h"
#include "engine/graph/reference.h"

namespace tensordyno {

/// Where a sum cancels, its rounding error is held against this share of what it would have been otherwise.
inline constexpr double cancellationShare = 0.01;
/// The worst of millions of segments is allowed this many times the error of a typical one.
inline constexpr double worstSegmentAllowance = 10;

/// The relative L2 error that the step's own arithmetic may have:
/// what a 16-bit run keeps in 32 bits is held to more than the segment's.
double toleranceOf(const Step& step);

/// Whether its kernels may round its weights to the 16 bits of its activations.
bool roundsWeights(const Step& step);

struct CheckOutcome {
    double error = 0;                  ///< relative L2, of the worst output
    std::optional<std::string> fault;  ///< continues "the kernel ..."
    bool rivalIsWrong = false;
    std::optional<std::string>
        doubt;  ///< instead of a fault: why the model cannot be checked; continues "the layer ..."
};

/// Checks that the outputs are finite and were all written.
std::optional<std::string> scanOutputs(std::span<const HostTensor> outputs);

/// On an autotuning round's random inputs, a few hundred samples are recomputed. On a pass's actual inputs, so are some
/// outputs from every part of the tensor, and integers must be exact.
enum class Inputs : std::uint8_t { random, actual };

class Conditioning;

/// Checks outputs of one step on one set of inputs, which must outlive it.
class StepChecker {
public:
    StepChecker(const Program& program, const Step& step, const KnownValues& inputs, Inputs kind = Inputs::random)
        : program_(program), step_(step), inputs_(inputs), kind_(kind) {}

    /// Scans the outputs, and recomputes samples of them in float64, from the unfused operators and the step's actual
    /// inputs. Samples miss a single bad tile, so the outputs are compared whole with another kernel's, if `rival` is
    /// not empty, and the reference decides where they differ most, unless they agree even there. In a user's model,
    /// what fails is judged again with allowance for the step's conditioning.
    CheckOutcome check(std::span<const HostTensor> outputs, std::span<const HostTensor> rival = {});

private:
    void recompute(const std::vector<Segment>& segments);
    CheckOutcome compare(std::span<const HostTensor> outputs, std::span<const HostTensor> rival,
                         Conditioning* conditioning);
    CheckOutcome judgeNotFinite(std::span<const HostTensor> outputs, std::string fault) const;
    std::optional<std::string> doubtOfIntegers(std::span<const HostTensor> outputs) const;
    bool computesLargeIntegers() const;
    bool mustBeExact(std::size_t slot) const;

    const Program& program_;
    const Step& step_;
    const KnownValues& inputs_;
    Inputs kind_;
    std::map<Segment, std::vector<Exact>> exact_;  // for each output; one sample of a weight gradient can take a second
};

inline CheckOutcome checkStep(const Program& program, const Step& step, const KnownValues& inputs,
                              std::span<const HostTensor> outputs, std::span<const HostTensor> rival = {}) {
    return StepChecker(program, step, inputs, Inputs::actual).check(outputs, rival);
}

/// On the calling thread alone, and reading only what those samples need.
bool agreesOnAFewSamples(const Program& program, const Step& step, const KnownValues& inputs,
                         std::span<const HostTensor> outputs);

}  // namespace tensordyno
