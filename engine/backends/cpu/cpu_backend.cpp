#include <omp.h>

#include <cstdlib>

#include "engine/backends/cpu/cpu_device.h"
#include "engine/system/platform.h"

namespace tensordyno::cpu {
namespace {

/// A core's second hardware thread only competes with the first for its vector units.
int wantedThreads() {
    const char* setting = std::getenv("OMP_NUM_THREADS");
    const bool isChosen = setting != nullptr && std::strtol(setting, nullptr, 10) > 0;
    return isChosen ? omp_get_max_threads() : usableCores();
}

/// Kernels share out their work by the number that is asked for, so that must be the number that OpenMP grants.
void settleThreads() {
    omp_set_dynamic(0);  // another number of threads would add in another order
    int granted = 1;
#pragma omp parallel num_threads(wantedThreads())
#pragma omp single
    granted = omp_get_num_threads();
    omp_set_num_threads(granted);
}

class CpuBackend final : public Backend {
public:
    CpuBackend() { settleThreads(); }

    void survey(Inventory& inventory) override { inventory.devices.push_back(describeCpu()); }

    std::unique_ptr<Device> open(const std::string& id, const std::filesystem::path& /*cacheDirectory*/) override {
        const DeviceInfo info = describeCpu();
        return id == info.id ? openCpu(info) : nullptr;
    }
};

}  // namespace
}  // namespace tensordyno::cpu

extern "C" tensordyno::Backend* tensordynoBackend() {
    static tensordyno::cpu::CpuBackend backend;
    return &backend;
}
