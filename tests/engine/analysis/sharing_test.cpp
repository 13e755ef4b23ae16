#include "engine/analysis/sharing.h"

#include <gmock/gmock.h>

#include <nlohmann/json.hpp>

#include "engine/core/json.h"
#include "engine/planning/identity.h"
#include "engine/planning/run_setup.h"
#include "tests/made_up_team.h"

namespace tensordyno {
namespace {

using ::testing::HasSubstr;
using ::testing::Not;

/// Two cards on two hosts, with "secret" in every identifier.
RunRecord runOnCluster() {
    Test test = made_up::work("onnx-0123", 8, Mode::training);
    test.together = true;
    test.file = ModelFile{.path = "/home/secret user/model.onnx"};
    const TeamPlan plan{.members = {{"secret-a", "cuda:0"}, {"secret-a.lab", "cuda:0"}},
                        .launcher = Launcher::mpirun,
                        .adapter = "secret_0"};
    Inventory inventory;
    for (const Member& member : plan.members) {
        inventory.devices.push_back(made_up::route(member.device, std::nullopt, "uuid-of-" + member.host));
        inventory.devices.back().host = member.host;
        inventory.devices.back().overrides = {"SOME_FILE=C:\\Users\\secret\\driver.json"};
        inventory.hosts.push_back({.name = member.host, .adapters = {{.name = "secret_0:1"}, {.name = "enxsecret"}}});
    }
    const Catalog catalog{{{.name = test.model, .title = "secret user model.onnx (0123)", .file = test.file}}};
    RunRecord run{
        prepareRun({.jobs = {{.device = std::string(teamId), .tests = {test}, .team = plan}}}, "", inventory, catalog)};
    Result& team = run.results.emplace_back(made_up::teamTraining(test, plan));
    team.adapters = {"secret_0:1"};
    team.measurement.pairs = {{"secret-a/cuda:0", "secret-a.lab/cuda:0"}};
    team.measurement.streams = {{"secret-a.lab"}};
    team.notes = {"Warning: the data went through enxsecret, and not through secret_0."};
    team.reason = "The runner of secret-a.lab/cuda:0 crashed. MPI said: secret words";
    return run;
}

std::string textOf(const RunRecord& run) { return jsonText(toJson(run.info)) + jsonText(toJson(run.results.at(0))); }

TEST(Sharing, LeavesNoIdentifier) {
    const RunRecord shared = forSharing(runOnCluster());
    EXPECT_THAT(textOf(shared), Not(HasSubstr("secret")));
    EXPECT_EQ(shared.results[0].reason, "The runner of host2/cuda:0 crashed.");
    EXPECT_EQ(shared.results[0].members[0].device, "host1/cuda:0");
    EXPECT_EQ(shared.info.models[0].file->path, "model.onnx");
    EXPECT_EQ(shared.info.models[0].title, "model.onnx (0123)");
    EXPECT_EQ(forSharing(shared), shared);
    EXPECT_EQ(forSharing(runOnCluster(), Identifiers::kept), runOnCluster());
}

TEST(Sharing, KeepsCardsApartAndEachLikeItself) {
    const std::vector<DeviceInfo> own = runOnCluster().info.devices[0].members;
    const std::vector<DeviceInfo> shared = forSharing(runOnCluster()).info.devices[0].members;
    EXPECT_FALSE(isSameDevice(shared[0], shared[1]));
    EXPECT_FALSE(isSameDevice(shared[0], own[1]));
    EXPECT_TRUE(isSameDevice(shared[0], own[0]));
}

TEST(Sharing, TakesPathsAndQuotedOutputOutOfSentences) {
    const std::vector<std::pair<std::string, std::string>> texts{
        {"It died. Its last output: /home/ann/x says no", "It died."},
        {"cuDNN failed (/home/Ann B. Lee, Jr/lib/libcudnn.so.9: bad ELF). Mend it.",
         "cuDNN failed (libcudnn.so.9: bad ELF). Mend it."},
        {R"(No 'C:\Program Files (x86)\Ann\cudnn64_9.dll' here.)", "No 'cudnn64_9.dll' here."},
        {R"(\\server\ann\a.dll and /opt/ann/b.so)", "a.dll and b.so"},
        {"Nothing in '/home/ann lee'.", "Nothing in '…'."},
        {"Nothing in /srv/ann.json/cache", "Nothing in …"},
        {"layer /stem/conv/Conv (convolution): 3 GB/s, +/- 1", "layer /stem/conv/Conv (convolution): 3 GB/s, +/- 1"}};
    for (const auto& [text, expected] : texts)
        EXPECT_EQ(forSharing(RunRecord{.results = {{.notes = {text}}}}).results[0].notes[0], expected);
}

}  // namespace
}  // namespace tensordyno
