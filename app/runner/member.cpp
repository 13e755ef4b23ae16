#include "app/runner/member.h"

#include <algorithm>

#include "app/exits.h"
#include "engine/core/quantities.h"
#include "engine/graph/fill.h"
#include "engine/measure/prepare.h"
#include "engine/measure/together/together.h"
#include "engine/planning/survey.h"
#include "engine/runtime/backends.h"
#include "engine/system/host.h"
#include "engine/system/platform.h"
#include "engine/team/network.h"

namespace tensordyno {
namespace {

Inventory surveyApis(const std::string& list) {
    std::vector<Inventory> surveys;
    for (const std::string& api : splitList(list)) surveys.push_back(surveyApi(api));
    return mergeSurveys(surveys, [](const char* name) {
        const char* value = std::getenv(name);
        return value == nullptr ? std::nullopt : std::optional<std::string>(value);
    });
}

/// Members that draw on the same memory all see it free at the same moment.
void shareOutMemory(Context& context, const Team& team, const std::string& host) {
    const DeviceInfo& device = context.device.info();
    const std::uint64_t memory = stableHash(host + (device.sharedMemory ? "" : device.uuid.value_or(device.id)));
    const Index sharers = std::ranges::count(team.gatherOne(memory), memory);
    const Index share = context.device.limits().budgetBytes / sharers;
    if (sharers > 1) context.memoryLimit = std::min(share, context.memoryLimit.value_or(share));
}

}  // namespace

MemberWork::MemberWork(int rank, std::function<HostChannel&()> join, Channel& channel, ParentWatch& parentWatch)
    : rank_(rank), join_(std::move(join)), channel_(channel), parentWatch_(parentWatch) {
    channel.send(Host{hostName(), std::string(engineVersion()), describeSystem(), networkPortsOf(hostRoot()),
                      std::string(engineBuild())});
    std::thread([this] { work(); }).detach();
}

void MemberWork::work() {
    for (;; std::this_thread::sleep_for(std::chrono::milliseconds(10))) {
        const std::optional<std::string> job = jobs_.pop();
        if (!job) continue;
        busy_ = true;
        doing_ = Doing::working;
        try {
            const Event event = answer(parseJob(*job));
            doing_ = Doing::waiting;
            busy_ = false;
            channel_.send(event);
        } catch (const UsageError& error) {
            channel_.send(Refusal{error.what()});
        } catch (const std::exception& error) {
            std::cerr << error.what() << '\n';
            exitAtOnce(EXIT_FAILURE);
        }
    }
}

Event MemberWork::answer(const Job& job) {
    if (job.kind == JobKind::devices) return surveyApis(job.device);
    const Test& test = job.tests.at(0);
    return reportFailures(test, job.device, [&](Result& result) {
        if (!team_) openAndJoin(job);
        result = runTogether({device_->context(), *team_, job.team.value()}, test);
    });
}

/// Alike cards share a tuning cache, so all must have read it before any begins a trial, which would look like a crash.
void MemberWork::openAndJoin(const Job& job) {
    const Member& self = job.team.value().members.at(rank_);
    Context& context = device_.emplace(self.device, job, channel_, parentWatch_).context();
    context.replica = rank_;
    context.findsPeak = false;
    doing_ = Doing::waiting;
    team_.emplace(join_(), doing_);
    team_->meet();
    doing_ = Doing::working;
    shareOutMemory(context, *team_, self.host);
}

}  // namespace tensordyno
