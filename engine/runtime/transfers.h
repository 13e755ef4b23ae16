#pragma once

#include "engine/runtime/executable.h"

namespace tensordyno {

/// What a timed call moves between the host and the device. Only the constructor allocates.
class Transfers {
public:
    Transfers(const Executable& executable, Mode mode);

    /// Every input and target from float64, as a NumPy array holds it. AI Benchmark times this too.
    void convert();
    void upload();

    /// In inference, the whole output; in training, nothing.
    void download();

private:
    struct Input {
        Region region;
        HostTensor given;
        HostTensor converted;
    };

    struct Answer {
        Region region;
        HostTensor values;
    };

    Device& device_;
    std::vector<Input> inputs_;
    std::vector<Answer> answers_;
};

}  // namespace tensordyno
