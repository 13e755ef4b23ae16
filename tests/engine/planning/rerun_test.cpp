#include "engine/planning/rerun.h"

#include <gmock/gmock.h>

#include "engine/planning/run_setup.h"
#include "tests/made_up.h"

namespace tensordyno {
namespace {

using made_up::route;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

const Inventory twins{.devices = {route("cuda:0", "0000:01:00.0", "a"), route("cuda:1", "0000:02:00.0", "b")}};
const Inventory reversed{.devices = {route("cuda:0", "0000:02:00.0", "b"), route("cuda:1", "0000:01:00.0", "a")}};

RunRecord interruptedRun() {
    RunRecord run{.info = prepareRun({.jobs = {{.device = "cuda:0", .tests = {made_up::work("vgg-16")}}}}, "", twins,
                                     made_up::catalog())};
    run.info.state = RunState::interrupted;
    return run;
}

TEST(RunAgain, FindsTheSameCardWhateverItsId) {
    EXPECT_EQ(prepareRunAgain(interruptedRun().info, reversed, {}).request.jobs.at(0).device, "cuda:1");
    EXPECT_THAT([] { prepareRunAgain(interruptedRun().info, {.devices = {reversed.devices[0]}}, {}); },
                ThrowsMessage<UsageError>(HasSubstr("0000:01:00.0")));
}

TEST(Resume, NeedsTheSameSetUp) {
    EXPECT_NO_THROW(requireResumable(interruptedRun(), twins));
    EXPECT_THROW(requireResumable(interruptedRun(), reversed), UsageError);
    Inventory updated = twins;
    updated.devices[0].driver = "Newer";
    EXPECT_THAT([&] { requireResumable(interruptedRun(), updated); }, ThrowsMessage<UsageError>(HasSubstr("driver")));
}

TEST(Resume, NeedsTheSameBuildOfTheEngineWhateverItsVersion) {
    RunRecord run = interruptedRun();
    run.info.engineBuild = "0123456789ab";
    EXPECT_THAT([&] { requireResumable(run, twins); }, ThrowsMessage<UsageError>(HasSubstr("engine has changed")));
}

}  // namespace
}  // namespace tensordyno
