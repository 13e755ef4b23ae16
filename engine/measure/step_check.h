#pragma once

#include "engine/compile/program.h"
#include "engine/graph/reference.h"

namespace tensordyno {

/// The relative L2 error that one step may have. fp32's is tight enough to catch TF32.
double toleranceOf(Precision precision);

struct Verdict {
    double error = 0;                  ///< relative L2, of the worst output
    std::optional<std::string> fault;  ///< continues "the kernel ..."
    bool rivalIsWrong = false;
};

/// Checks that the outputs are finite and were all written.
std::optional<std::string> scanOutputs(std::span<const HostTensor> outputs);

/// Also recomputes samples of them in float64, from the unfused operators and the step's actual inputs. Samples miss a
/// single bad tile, so the outputs are compared whole with another kernel's, if `rival` is not empty, and the reference
/// decides where they differ most.
Verdict checkStep(const Program& program, const Step& step, const KnownValues& inputs,
                  std::span<const HostTensor> outputs, std::span<const HostTensor> rival = {});

}  // namespace tensordyno
