// Two replicas with different data at batch N learn what one does at batch 2N.
#include <QCoreApplication>

#include "tests/engine/team/team_fixture.h"

namespace tensordyno {
namespace {

struct Pairing {
    std::string name;
    QStringList devices;  ///< one, for both ranks of MPI
    std::string transport;
};

void PrintTo(const Pairing& pairing, std::ostream* out) { *out << pairing.name; }

class Replicas : public TeamTest, public testing::WithParamInterface<Pairing> {
protected:
    static std::vector<nlohmann::json> train(const QString& exchange) {
        const QStringList& devices = GetParam().devices;
        std::vector<QProcess> processes(devices.size());
        if (devices.size() == 1) {
            // Open MPI leaks from plugins that it unloads, so no suppression could name them.
            const QStringList replica{"env", "LSAN_OPTIONS=detect_leaks=0", TANH_REPLICA, devices[0], exchange, "mpi"};
            processes[0].start("mpirun", mpirunOfTwo().mid(1) + replica);
        }
        for (int rank = 0; devices.size() == 2 && rank < 2; ++rank) {
            const QString name = "tanh-" + QString::number(QCoreApplication::applicationPid());
            processes[rank].start(TANH_REPLICA, {devices[rank], exchange, QString::number(rank), name});
        }
        std::vector<nlohmann::json> reports;
        for (QProcess& process : processes) {
            const Reply reply = finish(process);
            EXPECT_EQ(reply.code, 0) << reply.err.toStdString();
            EXPECT_THAT(reply.err.toStdString(), testing::Not(HasSubstr("misuse")));
            for (const QString& line : reply.out.split('\n', Qt::SkipEmptyParts))
                reports.push_back(nlohmann::json::parse(line.toStdString()));
        }
        EXPECT_EQ(reports.size(), 2);
        return reports;
    }
};

TEST_P(Replicas, ChangeTheirWeightsAsOneWithTwiceTheBatch) {
    for (const nlohmann::json& replica : train("all-reduce")) {
        EXPECT_LT(replica["error"].get<double>(), 1e-3);
        EXPECT_EQ(replica["tensors"], 6);
        EXPECT_GT(replica["buckets"], 1);
        EXPECT_THAT(replica["transport"].get<std::string>(), testing::StartsWith(GetParam().transport));
        EXPECT_TRUE(replica["gradients_pass"] && replica["weights_pass"]) << replica;
        std::cout << replica << '\n';
    }
}

TEST_P(Replicas, FailThatAndTheirOwnChecksWithoutTheAllReduce) {
    for (const nlohmann::json& replica : train("none")) {
        EXPECT_GT(replica["error"].get<double>(), 0.1);
        EXPECT_FALSE(replica["gradients_pass"] || replica["weights_pass"]) << replica;
        std::cout << replica << '\n';
    }
}

INSTANTIATE_TEST_SUITE_P(Of, Replicas,
                         testing::Values(Pairing{"CpuAndVulkan", {"cpu:0", "vulkan:0"}, "host memory"},
                                         Pairing{"TwoCuda", {"cuda:0", "cuda:1"}, "NCCL 2.28.9"},
                                         Pairing{"TwoHip", {"hip:0", "hip:1"}, "RCCL 2.28.9"},
                                         Pairing{"CudaAndHip", {"cuda:0", "hip:1"}, "host memory"},
                                         Pairing{"TwoMpiRanks", {"cpu:0"}, "Open MPI"}),
                         testing::PrintToStringParamName());

}  // namespace
}  // namespace tensordyno
