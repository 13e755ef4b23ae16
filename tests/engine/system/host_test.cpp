#include "engine/system/host.h"

#include <gmock/gmock.h>

#include "engine/planning/survey.h"
#include "tests/engine/system/made_up_host.h"

namespace tensordyno {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

const std::string slot = "0000:01:00.0";

class Host : public testing::Test, public MadeUpHost {
protected:
    /// Of an API whose driver offers nothing.
    [[nodiscard]] Inventory surveyOf(const std::string& api, ProblemKind kind = ProblemKind::noDevice) const {
        Inventory survey{.problems = {{api, "the driver's guess", "Try.", kind}}};
        addHostFindings(root(), api, survey);
        return survey;
    }

    [[nodiscard]] std::vector<std::string> findings(const std::string& api) const {
        return problemLines(surveyOf(api).problems);
    }

    static auto onlyTheGuess() { return ElementsAre(HasSubstr("the driver's guess")); }
    static auto only(const char* cause, const char* remedy) {
        return ElementsAre(AllOf(HasSubstr(cause), HasSubstr(remedy)));
    }
};

TEST_F(Host, AnEmptyTreeTellsNothing) {
    for (const char* api : {"cuda", "hip", "vulkan", "cpu"}) EXPECT_THAT(findings(api), onlyTheGuess());
}

TEST_F(Host, ListsOnlyGpusThatCompute) {
    addCard("0000:00:02.0", intel, "i915");
    addCard("0000:00:02.1", intel, "vfio-pci");
    addFile("sys/bus/pci/devices/0000:00:02.1/physfn");
    addCard("0000:00:0b.0", intel, "intel_vpu", "0x120000");
    addCard("0000:01:00.0", nvidia, "", "0x030200");
    addCard("0000:01:00.1", nvidia, "snd_hda_intel", "0x040300");
    addCard("0000:02:00.0", "0x1a03", "ast");
    addCard("0000:03:00.0", amd, "amdgpu", "0x120000");
    addCard("0000:04:00.0", "garbage", "", "");
    EXPECT_THAT(surveyOf("cpu").cards,
                ElementsAre(PciCard{"0000:00:02.0", Maker::intel, "i915"}, PciCard{"0000:01:00.0", Maker::nvidia, ""},
                            PciCard{"0000:03:00.0", Maker::amd, "amdgpu"}));
}

TEST_F(Host, NamesAMissingOrWrongKernelModule) {
    addCard(slot, nvidia, "");
    EXPECT_THAT(findings("cuda"), only("no kernel module has taken the NVIDIA GPU", "Secure Boot"));
    EXPECT_THAT(findings("hip"), onlyTheGuess());
    addCard("0000:02:00.0", nvidia, "nouveau");
    EXPECT_THAT(findings("cuda"), only("nouveau, not by nvidia", "Install NVIDIA's driver"));
    addCard("0000:03:00.0", amd, "vfio-pci");
    EXPECT_THAT(findings("hip"), only("reserved for a virtual machine", "back to amdgpu"));
}

TEST_F(Host, FollowsAmdsDeviceFiles) {
    addCard(slot, amd, "amdgpu");
    EXPECT_THAT(findings("hip"), only("has made no /dev/kfd", "CONFIG_HSA_AMD"));
    addFile("run/.containerenv");
    EXPECT_THAT(findings("hip"), only("container was not given /dev/kfd", "--device /dev/kfd"));
    addFile("dev/kfd");
    EXPECT_THAT(findings("hip"), only("container was not given /dev/dri", "--device /dev/dri"));
    addForbiddenFile("dev/dri/renderD128");
    EXPECT_THAT(findings("vulkan"), only("may not open /dev/dri/renderD*", "'render'"));
    addFile("dev/dri/renderD129");
    EXPECT_THAT(findings("hip"), onlyTheGuess());
}

TEST_F(Host, NoAccessToKfdDoesNotHideThatRocmIsMissingToo) {
    addCard(slot, amd, "amdgpu");
    addForbiddenFile("dev/kfd");
    EXPECT_THAT(findings("hip"), only("may not open /dev/kfd", "render,video"));
    const std::vector<Problem> problems = surveyOf("hip", ProblemKind::noDriver).problems;
    ASSERT_EQ(problems.size(), 2U);
    EXPECT_EQ(problems[0].kind, ProblemKind::noAccess);
}

TEST_F(Host, FollowsNvidiasDriverIntoAContainer) {
    addCard(slot, nvidia, "nvidia");
    EXPECT_THAT(findings("cuda"), onlyTheGuess());
    EXPECT_THAT(findings("vulkan"), only("without its Vulkan part", "libnvidia-gl"));
    addFile(".dockerenv");
    EXPECT_THAT(findings("cuda"), only("container was not given /dev/nvidia*", "--gpus all"));
    addFile("dev/nvidiactl");
    EXPECT_THAT(findings("cuda"), onlyTheGuess());
    EXPECT_THAT(findings("vulkan"), only("without its Vulkan part", "NVIDIA_DRIVER_CAPABILITIES"));
    addFile("etc/vulkan/icd.d/nvidia_icd.json");
    EXPECT_THAT(findings("vulkan"), onlyTheGuess());
}

TEST_F(Host, FindsNoFaultWithACardThatWorks) {
    addCard(slot, nvidia, "nouveau");
    Inventory survey{.devices = {{.kind = DeviceKind::discreteGpu, .maker = Maker::nvidia}}};
    addHostFindings(root(), "vulkan", survey);
    EXPECT_THAT(survey.problems, testing::IsEmpty());
}

TEST_F(Host, KnowsWsl) {
    addFile("proc/sys/kernel/osrelease", "5.15.167.4-microsoft-standard-WSL2");
    EXPECT_THAT(findings("cuda"), testing::Contains(AllOf(HasSubstr("no /dev/dxg"), HasSubstr("wsl --update"))));
    addFile("dev/dxg");
    EXPECT_THAT(findings("cuda"), onlyTheGuess());
    EXPECT_THAT(findings("vulkan"), only("Dozen", "CUDA or HIP"));
}

TEST(SharedMemory, WhatTheFirmwareReservesForAGpuCounts) {
    EXPECT_EQ(sharedMemoryBudget(96, 25, 32), 89) << "a Strix Halo that has 96 of 128 GiB";
    EXPECT_EQ(sharedMemoryBudget(12, 5, 16), 5) << "all of that may be the host's";
    EXPECT_EQ(sharedMemoryBudget(4, 10, 16), 4);
}

}  // namespace
}  // namespace tensordyno
