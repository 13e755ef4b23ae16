#pragma once

#include <gmock/gmock.h>

#include <QDeadlineTimer>
#include <QThread>

#include "tests/engine/backends/cuda_hip/cli_on_stand_ins.h"

namespace tensordyno {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

/// Three alike stand-in cards of each maker, beside the real CPU and software Vulkan. No test may leave a process.
class TeamTest : public OnStandIns {
protected:
    static constexpr auto tinyModel = " --model srcnn --size 8x8 --batch 1 --tuning-limit 0 ";
    static constexpr auto twoSums = " --model link:all-reduce:100,link:all-reduce:50000 ";

    TeamTest() {
        install({"cuda-driver", "nvrtc13", "rocm6", "nvml", "collectives"});
        set("HIP_VISIBLE_DEVICES", "0,1,2");
        set("STAND_IN_CUDA_CARDS",
            "Twin,sm_80,0000:01:00.0,aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa,64;"
            "Twin,sm_80,0000:02:00.0,bbbbbbbbbbbbbbbbbbbbbbbbbbbbbbbb,64;"
            "Twin,sm_80,0000:03:00.0,cccccccccccccccccccccccccccccccc,64");
        set("STAND_IN_HIP_CARDS",
            "Pair,gfx90a,0000:04:00.0,dddddddddddddddddddddddddddddddd,64;"
            "Pair,gfx90a,0000:05:00.0,eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee,64");
    }

    void TearDown() override {
        const QDeadlineTimer deadline(20'000);
        while (!ownProcesses().empty() && !deadline.hasExpired()) QThread::msleep(50);
        EXPECT_THAT(ownProcesses(), testing::IsEmpty());
    }

    /// Those that this test started, however indirectly, whose environment also has this text.
    [[nodiscard]] std::vector<int> ownProcesses(const QByteArray& program = "", const QByteArray& setting = "") const {
        std::vector<int> found;
        for (const QString& id : QDir("/proc").entryList({"[0-9]*"}, QDir::Dirs)) {
            const QByteArray environment = contentsOf("/proc/" + id + "/environ");
            const QByteArray name = contentsOf("/proc/" + id + "/cmdline").split('\0').front();
            if (environment.contains(path("user").toUtf8()) && environment.contains(setting) && name.endsWith(program))
                found.push_back(id.toInt());
        }
        return found;
    }

    void strikeSecondCard(const QString& fault, const QString& aboveBytes = "100000") {
        set("STAND_IN_FAULT", fault);
        set("STAND_IN_FAULT_CARD", "0000:02:00.0");
        set("STAND_IN_FAULT_ABOVE_BYTES", aboveBytes);
    }

    /// The command line, behind other programs and their arguments.
    [[nodiscard]] std::unique_ptr<QProcess> startBehind(QStringList front, const QString& words) const {
        auto process = std::make_unique<QProcess>();
        const QString program = front.takeFirst();
        process->start(program, front << REAL_CLI << QProcess::splitCommand(words) << "--db" << historyPath());
        return process;
    }

    static QStringList mpirunOfTwo() {
        return {"mpirun", "--allow-run-as-root", "--bind-to", "none", "-H", "localhost:2", "-np", "2"};
    }

    static nlohmann::json resultOf(const Reply& run, int index = 0) {
        EXPECT_THAT(run.err.toStdString(), testing::Not(HasSubstr("misuse")));
        EXPECT_FALSE(run.out.isEmpty()) << run.err.toStdString();
        return run.json().at("results").at(index);
    }

    static std::string reasonOf(const Reply& run, int index) { return resultOf(run, index).at("reason"); }
};

}  // namespace tensordyno
