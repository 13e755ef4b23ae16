#pragma once

#include <nlohmann/json.hpp>

#include <QProcess>

#include <memory>
#include <string>
#include <vector>

#include "tests/db/sandbox.h"

namespace tensordyno {

using Statuses = std::vector<std::string>;

/// Runs the command line as a user would, on a history in the sandbox.
class CliFixture : public SandboxTest {
protected:
    static constexpr int patienceMs = 240'000;  // only ends a test that has already failed

    struct Reply {
        int code = -1;
        QString out;
        QString err;

        [[nodiscard]] nlohmann::json json() const { return nlohmann::json::parse(out.toStdString()); }

        [[nodiscard]] Statuses statuses() const {
            Statuses statuses;
            const nlohmann::json document = json();
            for (const auto& result : document.at("results")) statuses.push_back(result.at("status"));
            return statuses;
        }
    };

    explicit CliFixture(QString program) : program_(std::move(program)) {}

    [[nodiscard]] std::unique_ptr<QProcess> start(const QString& words) const {
        auto process = std::make_unique<QProcess>();
        process->setWorkingDirectory(path(""));
        process->start(program_, QProcess::splitCommand(words) << "--db" << historyPath());
        return process;
    }

    static Reply finish(QProcess& process) {
        EXPECT_TRUE(process.waitForFinished(patienceMs));
        return {
            .code = process.exitCode(), .out = process.readAllStandardOutput(), .err = process.readAllStandardError()};
    }

    Reply cli(const QString& words) const { return finish(*start(words)); }

    static bool waitForProgressLine(QProcess& process, const QByteArray& start) {
        process.setReadChannel(QProcess::StandardError);
        while (process.canReadLine() || process.waitForReadyRead(patienceMs)) {
            if (process.canReadLine() && process.readLine().startsWith(start)) return true;
        }
        return false;
    }

private:
    QString program_;
};

}  // namespace tensordyno
