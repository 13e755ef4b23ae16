#include "engine/tune/attempts.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/tune/tuning_cache.h"

namespace tensordyno {

std::string nameKernel(const Step& step, const Candidate& candidate) {
    const std::string_view name = candidate.name;
    const DataType type = (step.inputs.empty() ? step.outputs : step.inputs).front().layout.type;
    const Precision precision = step.allowsTf32 ? Precision::tf32 : infoOf(type).precision.value_or(Precision::fp32);
    return fmt::format("{} in {}: the kernel '{}'", step.mainOp ? nameOf(*step.mainOp) : "pointwise", nameOf(precision),
                       name.ends_with(" parts") ? name.substr(0, name.rfind(" in ")) : name);
}

std::string describeFatal(const std::string& kernel) {
    return kernel + " crashed or hung the driver twice, and is left out";
}

void attempt(const Context& context, const std::string& kernel, const Moment& moment,
             const std::function<void()>& work) {
    const auto end = [&] {
        context.cache.endTrial();
        context.report(moment.phase, moment.fraction, moment.seconds);
    };
    context.cache.beginTrial(kernel);
    context.report(moment.phase, moment.fraction, moment.seconds, kernel);
    try {
        work();
    } catch (const std::exception& error) {
        const auto* failure = dynamic_cast<const TestFailure*>(&error);
        if (failure == nullptr || failure->status != Status::crashed) end();
        throw;
    }
    end();
}

void compileSideBySide(const Context& context, std::span<const Launch> launches, double fraction) {
    constexpr double secondsPerKernel = 0.1;
    const std::string all = "several kernels at once";
    if (launches.empty() || context.device.info().kind == DeviceKind::cpu || context.cache.sitsOut(all)) return;
    attempt(context, all, {Phase::tuning, fraction, secondsPerKernel * static_cast<double>(launches.size())},
            [&] { context.device.anticipate(launches); });
}

void dropFatalKernels(const Context& context, const Step& step, std::vector<Candidate>& candidates, Result& result) {
    std::string fault;
    std::erase_if(candidates, [&](const Candidate& candidate) {
        const std::string kernel = nameKernel(step, candidate);
        if (!context.cache.sitsOut(kernel)) return false;
        fault = describeFatal(kernel);
        if (std::ranges::count(result.rejected, fault) == 0) result.rejected.push_back(fault);
        return true;
    });
    if (candidates.empty())
        throw TestFailure(
            Status::unsupported,
            fmt::format("Not tested: {}. There is no other for {}. Try another driver.", fault, step.describe()));
}

}  // namespace tensordyno
