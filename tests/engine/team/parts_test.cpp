// What can be shown without a team: routes from counters, launchers' settings, and who is blamed.
#include <gmock/gmock.h>

#include "app/worker/mpi_launch.h"
#include "app/worker/vital_signs.h"
#include "engine/team/network.h"
#include "tests/engine/system/made_up_host.h"

namespace tensordyno {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

class Routes : public testing::Test {
protected:
    static constexpr std::int64_t bytes = 1 << 20;

    Routes() {
        host.addFile("sys/class/infiniband/mlx5_0/ports/1/state", "4: ACTIVE");
        host.addFile("sys/class/infiniband/mlx5_0/ports/1/rate", "200 Gb/sec (4X HDR)");
        host.addFile("sys/class/net/eth0/operstate", "up");
        host.addFile("sys/class/net/eth0/carrier", "1");
        host.addFile("sys/class/net/eth0/speed", "10000");
    }

    Route routeAfter(std::int64_t overRdma, std::int64_t overEthernet) {
        const Traffic before = trafficOf(host.root());
        host.addFile("sys/class/infiniband/mlx5_0/ports/1/counters/port_xmit_data", std::to_string(overRdma / 4));
        host.addFile("sys/class/net/eth0/statistics/tx_bytes", std::to_string(overEthernet));
        return routeOf(networkPortsOf(host.root()), before, trafficOf(host.root()), bytes);
    }

    MadeUpHost host;
};

TEST_F(Routes, PortsAreListedWithTheirSpeeds) {
    EXPECT_THAT(networkPortsOf(host.root()),
                ElementsAre(NetworkPort{"mlx5_0:1", true, true, 200}, NetworkPort{"eth0", false, true, 10}));
}

TEST_F(Routes, RdmaIsNotMistakenForTheChatterBesideIt) {
    const Route route = routeAfter(bytes, 2000);
    EXPECT_EQ(route.protocol, "RDMA");
    EXPECT_THAT(route.adapters, ElementsAre("mlx5_0:1"));
    EXPECT_FALSE(route.warning);
}

TEST_F(Routes, TcpBesideAnRdmaPortIsWarnedOf) {
    const Route route = routeAfter(0, bytes);
    EXPECT_EQ(route.protocol, "TCP");
    EXPECT_THAT(route.warning.value_or(""), HasSubstr("Try --adapter mlx5_0:1"));
}

TEST_F(Routes, ButNotIfThatPortIsDown) {
    host.addFile("sys/class/infiniband/mlx5_0/ports/1/state", "1: DOWN");
    EXPECT_FALSE(routeAfter(0, bytes).warning);
}

TEST_F(Routes, ACardsNameChoosesItsPort) {
    EXPECT_EQ(settingsFor("mlx5_0", networkPortsOf(host.root())).at("UCX_NET_DEVICES"), "mlx5_0:1");
    EXPECT_EQ(settingsFor("eth0", networkPortsOf(host.root())).at("OMPI_MCA_btl_tcp_if_include"), "eth0");
}

TEST(Launchers, AStepOfSrunCountsAndABatchScriptDoesNot) {
    qputenv("SLURM_PROCID", "3");
    qputenv("SLURM_NTASKS", "8");
    EXPECT_FALSE(outsideLaunch());
    qputenv("SLURM_STEP_NUM_TASKS", "8");
    EXPECT_EQ(outsideLaunch().value_or(OutsideLaunch()).rank, 3);
    for (const char* name : {"SLURM_PROCID", "SLURM_NTASKS", "SLURM_STEP_NUM_TASKS"}) qunsetenv(name);
}

TEST(Launchers, MpirunsBlameIsReadInBothItsForms) {
    EXPECT_EQ(rankBlamedIn("mpirun noticed that process rank 12 with PID 0 on node b exited on signal 9"), 12);
    EXPECT_EQ(rankBlamedIn("  Process name: [[4711,1],13]\n  Exit code:    1"), 13);
    EXPECT_EQ(rankBlamedIn("  Process name: [prterun-a-4711@1,14]\n  Exit code:    1"), 14);
    EXPECT_EQ(rankBlamedIn("ssh: connect to host b port 22: No route to host"), std::nullopt);
}

const TeamPlan& twoRanks() {
    static const TeamPlan plan{.members = {{"a", "cuda:0"}, {"b", "cuda:0"}}, .launcher = Launcher::mpirun};
    return plan;
}

TEST(Stalls, AHostThatNeverStartedIsNamed) {
    VitalSigns signs(twoRanks(), std::nullopt);
    signs.hear(0, Pulse{Doing::waiting});
    signs.letPass(defaultPatienceS - 1);
    EXPECT_FALSE(signs.stall());
    signs.letPass(2);
    EXPECT_THAT(signs.stall().value_or(""), testing::StartsWith("Nothing was heard from b/cuda:0 "));
}

TEST(Stalls, AMemberMayWaitAsLongAsAnotherMakesProgress) {
    VitalSigns signs(twoRanks(), std::nullopt);
    signs.restart(twoRanks());
    for (int second = 0; second < 10 * defaultPatienceS; ++second) {
        signs.hear(0, Pulse{Doing::waiting});
        signs.hear(1, Progress());
        signs.letPass(1);
    }
    EXPECT_FALSE(signs.stall());
}

TEST(Stalls, WhenAllFallSilentTheOneThatSpeaksForThemIsNamed) {
    VitalSigns signs(twoRanks(), std::nullopt);
    signs.restart(twoRanks());
    signs.letPass(pulseLimitS + 1);
    EXPECT_THAT(signs.stall().value_or(""), testing::StartsWith("a/cuda:0 gave no sign of life"));
}

}  // namespace
}  // namespace tensordyno
