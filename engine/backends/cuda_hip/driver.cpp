#include "engine/backends/cuda_hip/driver.h"

namespace tensordyno::cuda_hip {

Driver bindDriver(const Library& library, Dialect dialect, bool graphs) {
    Driver driver{};
#define BIND(call, inCuda, inHip) library.bind(driver.call, dialect == Dialect::cuda ? #inCuda : #inHip);
    TENSORDYNO_DEVICE_CALLS(BIND)
    if (graphs) {
        TENSORDYNO_GRAPH_CALLS(BIND)
    }
#undef BIND
#define BIND(call, inCuda) library.bind(driver.call, #inCuda);
    if (dialect == Dialect::cuda) {
        TENSORDYNO_CUDA_CALLS(BIND)
    }
#undef BIND
    return driver;
}

}  // namespace tensordyno::cuda_hip
