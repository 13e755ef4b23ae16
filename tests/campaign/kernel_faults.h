// The ways in which a kernel goes wrong.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "engine/compile/device.h"
#include "tests/dice.h"

namespace tensordyno::testing {

/// A launch that has just run soundly.
struct Scene {
    Device& device;
    const Launch& launch;
    bool isAlone;
    Precision precision;
    const HostTensor& before;  ///< what the output's memory held
    HostTensor& output;
    Dice always;  ///< the same in every launch
    Dice& chance;
};

struct KernelFault {
    std::string name;
    std::function<bool(const Step&)> suits;
    std::function<void(Scene&)> spoil;
    bool needsTraining = false;
};

const std::vector<KernelFault>& kernelFaults();

/// Those that only a language model's kernels can have.
const std::vector<KernelFault>& languageFaults();

}  // namespace tensordyno::testing
