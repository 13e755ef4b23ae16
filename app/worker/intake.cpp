#include "app/worker/intake.h"

#include <algorithm>

#include "app/worker/supervisor.h"
#include "engine/planning/checkup_plan.h"

namespace tensordyno {
namespace {

std::vector<ModelFit> askWhatFits(const Locations& locations, Job job, const DeviceInfo& device,
                                  const CancelCheck& cancelled) {
    std::vector<ModelFit> models = modelsToFit(device);
    job.kind = JobKind::fit;
    job.tests.resize(models.size());
    std::ranges::transform(models, job.tests.begin(), &ModelFit::test);
    const std::vector<Fit> fits = askRunnerFor<Fit>(locations, job, cancelled);
    for (std::size_t index = 0; index < models.size(); ++index) models[index].fit = fits[index];
    return models;
}

}  // namespace

std::vector<DeviceFacts> gatherFacts(const Locations& locations, const RunInfo& run, const CancelCheck& cancelled) {
    std::vector<DeviceFacts> all;
    for (const Job& job : run.request.jobs) {
        if (std::ranges::count(all, job.device, &DeviceFacts::device) > 0) continue;
        DeviceFacts& facts = all.emplace_back(DeviceFacts{job.device});
        try {
            facts.inspection =
                askRunnerFor<Inspection>(locations, Job{.kind = JobKind::inspect, .device = job.device}, cancelled)
                    .at(0);
            facts.fits = askWhatFits(locations, job, deviceOf(run, job.device), cancelled);
        } catch (const std::exception& error) {
            if (!cancelled()) qWarning("Could not inspect %s: %s", job.device.c_str(), error.what());
        }
    }
    return all;
}

}  // namespace tensordyno
