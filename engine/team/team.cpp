#include "engine/team/team.h"

#include <algorithm>

#include "engine/compile/device.h"

namespace tensordyno {

void Team::meet() const {
    channel_.arrive();
    during(Doing::waiting, [&] { waitUntil([&] { return channel_.haveAllArrived(); }); });
}

void Team::align() const {
    meet();
    meet();  // by now nobody sleeps
}

void Team::inStep(const std::function<void()>& part) const {
    std::optional<TestFailure> own;
    try {
        part();
    } catch (const TestFailure& failure) {
        own = failure;
    }
    if (own && own->status == Status::crashed) throw TestFailure(*own);  // its process must end, and so the team
    meet();
    const bool anyFailed = std::ranges::max(gatherOne(own ? 1 : 0)) > 0;
    if (own) throw TestFailure(*own);
    if (anyFailed) throw TestFailure(Status::cancelled, "Another member of the team failed.");
}

void Team::withFirst(int members, const std::function<void(const Team&)>& part) const {
    std::unique_ptr<HostChannel> channel;
    during(Doing::waiting, [&] { channel = channel_.first(members); });
    if (channel) part(Team(*channel, doing_));
    meet();
}

void Team::during(Doing doing, const std::function<void()>& work) const {
    const Doing before = doing_.exchange(doing);
    work();
    doing_ = before;
}

}  // namespace tensordyno
