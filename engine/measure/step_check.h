#pragma once

#include "engine/compile/program.h"
#include "engine/graph/reference.h"

namespace tensordyno {

/// The relative L2 error that one step may have. fp32's is tight enough to catch TF32.
double toleranceOf(Precision precision);

/// That of the step's own arithmetic: what a 16-bit run keeps in 32 bits is held to more than the run's.
double toleranceOf(const Step& step);

struct Verdict {
    double error = 0;                  ///< relative L2, of the worst output
    std::optional<std::string> fault;  ///< continues "the kernel ..."
    bool rivalIsWrong = false;
};

/// Checks that the outputs are finite and were all written.
std::optional<std::string> scanOutputs(std::span<const HostTensor> outputs);

/// Beside a few hundred samples, `eachTile` recomputes some outputs from every part of the tensor.
enum class Coverage : std::uint8_t { samples, eachTile };

/// Checks outputs of one step on one set of inputs, which must outlive it.
class StepChecker {
public:
    StepChecker(const Program& program, const Step& step, const KnownValues& inputs,
                Coverage coverage = Coverage::samples)
        : program_(program), step_(step), inputs_(inputs), coverage_(coverage) {}

    /// Scans the outputs, and recomputes samples of them in float64, from the unfused operators and the step's actual
    /// inputs. Samples miss a single bad tile, so the outputs are compared whole with another kernel's, if `rival` is
    /// not empty, and the reference decides where they differ most, unless they agree even there.
    Verdict check(std::span<const HostTensor> outputs, std::span<const HostTensor> rival = {});

private:
    void recompute(const std::vector<Run>& runs);

    const Program& program_;
    const Step& step_;
    const KnownValues& inputs_;
    Coverage coverage_;
    std::map<Run, std::vector<Exact>> exact_;  // for each output; one sample of a weight gradient can take a second
};

inline Verdict checkStep(const Program& program, const Step& step, const KnownValues& inputs,
                         std::span<const HostTensor> outputs, std::span<const HostTensor> rival = {}) {
    return StepChecker(program, step, inputs, Coverage::eachTile).check(outputs, rival);
}

}  // namespace tensordyno
