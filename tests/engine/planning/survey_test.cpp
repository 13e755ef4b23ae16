#include "engine/planning/survey.h"

#include <gmock/gmock.h>

#include <map>

#include "engine/analysis/comparison.h"
#include "engine/analysis/text/wording.h"
#include "engine/planning/default_route.h"
#include "engine/planning/selection.h"
#include "tests/made_up.h"

namespace tensordyno {
namespace {

using made_up::route;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using Variables = std::map<std::string, std::string>;

const std::string upper = "0000:01:00.0";
const std::string lower = "0000:02:00.0";

Inventory merged(Inventory survey, const Variables& variables = {}) {
    survey.system.os = "Made-up OS";
    survey.devices.push_back(made_up::device("cpu:0", DeviceKind::cpu, "CPU"));
    return mergeSurveys({survey, {}}, [&](const char* name) {
        return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
    });
}

/// The ids of each GPU's routes.
std::vector<std::string> gpusOf(const Inventory& inventory) {
    std::vector<std::string> gpus;
    for (const auto& routes : groupByHardware(inventory)) {
        if (!isGpu(routes.front())) continue;
        std::string& ids = gpus.emplace_back();
        for (const DeviceInfo& each : routes) ids += (ids.empty() ? "" : " ") + each.id;
    }
    return gpus;
}

std::vector<std::string> defaultsOf(const Inventory& inventory) { return selectDevices({}, inventory).ids; }

DeviceInfo layeredRoute(const std::string& id, const std::string& card) {
    DeviceInfo device = route(id, {}, "of " + id, "Microsoft Direct3D12 (" + card + ")");
    device.layered = true;
    return device;
}

DeviceInfo amdRoute(const std::string& id, const std::string& address) {
    DeviceInfo device = route(id, address, "of " + id, "Radeon");
    device.maker = Maker::amd;
    return device;
}

TEST(Identity, FollowsTheAddressWhateverTheOrderAndTheUuids) {
    const Inventory machine = merged({.devices = {amdRoute("hip:0", lower), amdRoute("hip:1", upper),
                                                  amdRoute("vulkan:0", upper), amdRoute("vulkan:1", lower)}});
    EXPECT_THAT(gpusOf(machine), ElementsAre("hip:0 vulkan:1", "hip:1 vulkan:0"));
    EXPECT_THAT(defaultsOf(machine), ElementsAre("hip:0", "hip:1"));
}

TEST(Identity, FollowsTheUuidOnlyWhereAnAddressIsMissing) {
    EXPECT_THAT(gpusOf(merged({.devices = {route("cuda:0", upper, "a"), route("cuda:1", lower, "b"),
                                           route("vulkan:0", {}, "b")}})),
                ElementsAre("cuda:0", "cuda:1 vulkan:0"));
    EXPECT_THAT(defaultsOf(merged({.devices = {route("cuda:0", upper, "a"), route("vulkan:0", lower, "a")}})),
                ElementsAre("cuda:0", "vulkan:0"));
}

TEST(Identity, ACardsSecondVulkanDriverComesAlong) {
    DeviceInfo second = layeredRoute("vulkan:1", "Other name");
    second.physical = "vulkan:0";
    EXPECT_THAT(gpusOf(merged({.devices = {route("cuda:0", upper, "a"), route("vulkan:0", upper, "a"), second}})),
                ElementsAre("cuda:0 vulkan:0 vulkan:1"));
}

TEST(Identity, EqualUuidsUnderOneDriverStayTwoGpus) {
    EXPECT_THAT(defaultsOf(merged({.devices = {route("vulkan:0", {}, "same"), route("vulkan:1", {}, "same")}})),
                ElementsAre("vulkan:0", "vulkan:1"));
}

TEST(Identity, SlicesAreNeverMergedWithEachOtherOrWithTheirCard) {
    const DeviceInfo slice = route("cuda:0", upper, "a", "A100 MIG 1g.5gb");
    const DeviceInfo whole = route("vulkan:0", upper, "c", "A100");
    const Inventory machine = merged({.devices = {slice, route("cuda:1", upper, "b", slice.name), whole}});
    EXPECT_THAT(gpusOf(machine), ElementsAre("cuda:0", "cuda:1", "vulkan:0"));
    EXPECT_THAT(defaultsOf(machine), ElementsAre("cuda:0", "cuda:1"));
    EXPECT_THAT(gpusOf(merged({.devices = {slice, whole}})), ElementsAre("cuda:0", "vulkan:0"));
}

TEST(Identity, ALayeredDriverJoinsByNameUnlessTwoCardsHaveIt) {
    EXPECT_THAT(
        gpusOf(merged({.devices = {route("cuda:0", upper, "a", "RTX 4070"), route("cuda:1", lower, "b", "RTX 4070 Ti"),
                                   layeredRoute("vulkan:0", "RTX 4070 Ti"), layeredRoute("vulkan:1", "UHD")}})),
        ElementsAre("cuda:0", "cuda:1 vulkan:0", "vulkan:1"));
    const Inventory twins = merged({.devices = {route("cuda:0", upper, "a", "RTX"), route("cuda:1", lower, "b", "RTX"),
                                                layeredRoute("vulkan:0", "RTX"), layeredRoute("vulkan:1", "RTX")}});
    EXPECT_THAT(defaultsOf(twins), ElementsAre("cuda:0", "cuda:1"));
    EXPECT_EQ(twins.devices[2].onlyByName, "it may be the same card as cuda:0 or cuda:1");
}

TEST(Identity, ComparisonsTellTwinsApartThoughTheyHadOneId) {
    std::vector runs(2, made_up::finishedRun({made_up::work("vgg-16")}, 10, "cuda:0"));
    runs[0].info.devices = runs[1].info.devices = {route("cuda:0", upper, "a")};
    EXPECT_EQ(compareRuns(runs).contenders[0].name, "Made-up card (CUDA) · run 012345");
    runs[1].info.devices = {route("cuda:0", lower, "b")};
    runs[1].info.devices[0].overrides = {"NVIDIA_TF32_OVERRIDE=0"};
    const RunComparison comparison = compareRuns(runs);
    EXPECT_THAT(comparison.contenders[0].name, HasSubstr(upper));
    EXPECT_THAT(comparison.contenders[1].name, HasSubstr(lower));
    EXPECT_THAT(comparison.caveats, ElementsAre("Overrides differ: NVIDIA_TF32_OVERRIDE=0; none."));
}

TEST(Survey, AHiddenCardRunsOnlyByName) {
    const Inventory survey{
        .devices = {route("cuda:0", lower, "b"), route("vulkan:0", upper, "a"), route("vulkan:1", lower, "b")},
        .cards = {{upper, Maker::nvidia}, {lower, Maker::nvidia}, {"0000:03:00.0", Maker::nvidia}}};
    const Inventory machine = merged(survey, {{"CUDA_VISIBLE_DEVICES", "1"}});
    EXPECT_THAT(defaultsOf(machine), ElementsAre("cuda:0"));
    EXPECT_THAT(selectDevices({"vulkan:0"}, machine).ids, ElementsAre("vulkan:0"));
    EXPECT_THAT(machine.problems, IsEmpty());
    EXPECT_THAT(defaultsOf(merged(survey, {{"HIP_VISIBLE_DEVICES", "1"}})), ElementsAre("cuda:0", "vulkan:0"));
}

TEST(Survey, WithEveryCardHiddenTheCpuSaysWhyItRuns) {
    const Inventory machine =
        merged({.devices = {route("vulkan:0", upper, "a")}, .problems = {{"cuda", "none", "", ProblemKind::noDevice}}},
               {{"CUDA_VISIBLE_DEVICES", ""}});
    EXPECT_THAT(defaultsOf(machine), ElementsAre("cpu:0"));
    EXPECT_TRUE(machine.devices.back().chosenBecause);
}

TEST(Survey, ACardThatHipCannotServeIsOfferedThroughVulkan) {
    const Inventory machine =
        merged({.devices = {amdRoute("hip:0", upper), amdRoute("vulkan:0", upper), amdRoute("vulkan:1", lower)},
                .problems = {{"hip", "gfx803 is unknown", "Sorry.", ProblemKind::unsupportedTarget, lower}}},
               {{"HIP_VISIBLE_DEVICES", "0,1"}});
    EXPECT_THAT(problemLines(machine.problems),
                ElementsAre("HIP: gfx803 is unknown. Sorry. Vulkan reaches Radeon as vulkan:1."));
    EXPECT_THAT(defaultsOf(machine), ElementsAre("hip:0", "vulkan:1"));
}

TEST(Survey, AMissingDriverMattersOnlyWithACardOfItsMaker) {
    Inventory survey{.problems = {{"cuda", "no libcuda", "Install it.", ProblemKind::noDriver},
                                  {"hip", "no libamdhip64", "Install it.", ProblemKind::noDriver},
                                  {"vulkan", "no GPU", "Install it.", ProblemKind::noDevice}}};
    EXPECT_THAT(problemLines(merged(survey).problems), IsEmpty());
    EXPECT_FALSE(merged(survey).devices.back().chosenBecause);
    EXPECT_THAT([&] { selectDevices({"cuda:0"}, merged(survey)); },
                testing::ThrowsMessage<UsageError>(HasSubstr("CUDA: no NVIDIA GPU was found (no libcuda).")));
    survey.problems.pop_back();
    survey.devices = {amdRoute("vulkan:0", upper)};
    EXPECT_THAT(problemLines(merged(survey).problems), ElementsAre(HasSubstr("HIP: no libamdhip64")));
}

TEST(Survey, ACardThatNoApiReachesIsNamed) {
    Inventory survey{.problems = {{"cuda", "nouveau", "Replace it.", ProblemKind::noDriver},
                                  {"vulkan", "nouveau", "Replace it.", ProblemKind::noDriver}},
                     .cards = {{upper, Maker::nvidia}}};
    EXPECT_THAT(
        problemLines(merged(survey).problems),
        ElementsAre(HasSubstr("No API reaches the NVIDIA GPU at " + upper), "CUDA, Vulkan: nouveau. Replace it."));
    EXPECT_TRUE(merged(survey).devices.back().chosenBecause);

    survey = {.devices = {route("cuda:0", lower, "b")}, .cards = {{upper, Maker::nvidia}, {lower, Maker::nvidia}}};
    EXPECT_EQ(merged(survey).problems.at(0).pciAddress, upper);
    survey.inContainer = true;
    EXPECT_THAT(merged(survey).problems, IsEmpty());
}

class DefaultRoute : public testing::Test {
protected:
    static Result ran(const std::string& id, double speed) { return made_up::measured(probeTest(), id, speed); }
    static Result died(const std::string& id) { return made_up::failed(probeTest(), id, Status::invalid, "Wrong."); }

    DeviceInfo winner(const std::vector<Result>& probes, const std::vector<Precision>& needed = {}) {
        return groupByHardware(withBestRoutesFirst(machine_, probes, needed)).front().front();
    }

    Inventory& machine() { return machine_; }

private:
    Inventory machine_ =
        merged({.devices = {route("cuda:0", upper, "a"), route("cuda:1", lower, "b"), route("vulkan:0", upper, "a")}});
};

TEST_F(DefaultRoute, IsTheFastestAndSaysWhy) {
    EXPECT_EQ(routesToProbe(machine()).size(), 2U);
    EXPECT_EQ(winner({ran("cuda:0", 30), ran("vulkan:0", 20)}).id, "cuda:0");
    const std::vector probes{ran("cuda:0", 10), ran("vulkan:0", 20)};
    EXPECT_THAT(defaultsOf(withBestRoutesFirst(machine(), probes)), ElementsAre("vulkan:0", "cuda:1"));
    EXPECT_EQ(winner(probes).chosenBecause,
              "Vulkan is the default. In a short probe, Vulkan (vulkan:0) ran 20.0 images/s; CUDA (cuda:0) ran 10.0 "
              "images/s.");
    EXPECT_FALSE(winner({ran("vulkan:0", 20)}).chosenBecause);
}

TEST_F(DefaultRoute, IsNotOneThatFailed) {
    EXPECT_THAT(winner({died("cuda:0"), ran("vulkan:0", 1)}).chosenBecause.value(),
                testing::AllOf(testing::StartsWith("Vulkan"), HasSubstr("CUDA (cuda:0) failed (Wrong)")));
    EXPECT_THAT(winner({died("cuda:0"), died("vulkan:0")}).chosenBecause.value(), HasSubstr("for want of a better"));
}

TEST_F(DefaultRoute, HasThePrecisionAndIsNativeIfItCanBe) {
    const std::vector probes{ran("cuda:0", 10), ran("vulkan:0", 20)};
    machine().devices[0].precisions.push_back(Precision::tf32);
    EXPECT_EQ(winner(probes, {Precision::fp32, Precision::tf32}).id, "cuda:0");
    machine().devices[2].layered = true;
    EXPECT_EQ(winner(probes).id, "cuda:0");
    EXPECT_EQ(winner({died("cuda:0"), probes[1]}).id, "vulkan:0");
}

}  // namespace
}  // namespace tensordyno
