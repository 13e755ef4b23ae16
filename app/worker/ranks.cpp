#include "app/worker/ranks.h"

#include <fmt/core.h>

#include <QElapsedTimer>
#include <QRandomGenerator>
#include <QThread>

#include <algorithm>

#include "app/worker/mpi_launch.h"
#include "engine/analysis/sharing.h"
#include "engine/core/run.h"
#include "engine/planning/team_plan.h"

namespace tensordyno {
namespace {

constexpr int pollMs = 25;
constexpr int finishGraceMs = 8000;
constexpr double longestPollS = 0.25;  // so that a suspended program does not wake to a time-out
constexpr double stragglersS = 2;

QStringList launchedArguments(const std::string& adapter) {
    return adapter.empty() ? QStringList{launchedFlag} : QStringList{launchedFlag, QString::fromStdString(adapter)};
}

bool isAnswer(const Event& event) {
    return std::holds_alternative<Result>(event) || std::holds_alternative<Inventory>(event) ||
           std::holds_alternative<Host>(event);
}

bool isFailedTest(const std::optional<Event>& answer) {
    const Result* result = answer ? std::get_if<Result>(&*answer) : nullptr;
    return result != nullptr && wentWrong(result->status);
}

/// Members that all report a failure have agreed on it, unless one has lost its device.
bool isAgreed(const std::vector<std::optional<Event>>& answers) {
    return std::ranges::none_of(answers,
                                [](const auto& answer) { return std::get<Result>(*answer).status == Status::crashed; });
}

}  // namespace

Ranks::Ranks(const Locations& locations, TeamPlan plan, std::optional<double> silenceLimitS)
    : plan_(std::move(plan)), signs_(plan_, silenceLimitS) {
    if (plan_.launcher == Launcher::mpirun) {
        children_.push_back(std::make_unique<ChildProcess>(findMpirun(), mpirunArguments(plan_, locations.runner),
                                                           ChildProcess::Kind::mpirun));
    } else if (plan_.launcher == Launcher::outside) {
        children_.push_back(std::make_unique<ChildProcess>(locations.runner, launchedArguments(plan_.adapter)));
    } else {
        const QString memory = "tensordyno-" + QString::number(QRandomGenerator::system()->generate64(), 16);
        for (std::size_t rank = 0; rank < plan_.members.size(); ++rank) {
            const QStringList arguments{memberFlag, QString::number(rank), QString::number(plan_.members.size()),
                                        memory};
            children_.push_back(std::make_unique<ChildProcess>(locations.runner, arguments));
        }
    }
}

Ranks::~Ranks() {
    for (const auto& child : children_) child->closeInput();
    if (isSound_ || plan_.launcher == Launcher::outside) children_.front()->waitForEnd(finishGraceMs);
}

std::vector<Host> Ranks::greet(const CancelCheck& cancelled) {
    std::vector<Host> hosts;
    for (std::optional<Event>& answer : collectAnswers([](int /*rank*/, const Event& /*event*/) {}, cancelled)) {
        const int rank = static_cast<int>(hosts.size());
        Host& host = hosts.emplace_back(std::get<Host>(std::move(answer.value())));
        if (plan_.launcher == Launcher::mpirun) host.name = plan_.members[rank].host;
        if (plan_.launcher == Launcher::outside) plan_.members[rank].host = host.name;
        if (host.engine == engineVersion() && host.engineBuild == engineBuild()) continue;
        throw RunnerLost(Status::crashed,
                         fmt::format("{} has Tensordyno {}, and this is {}. Install one version everywhere.",
                                     nameOfMember(plan_, rank), engineTitle(host.engine, host.engineBuild),
                                     engineTitle(engineVersion(), engineBuild())));
    }
    return hosts;
}

std::vector<std::optional<Event>> Ranks::ask(const Job& job, const Listener& listener, const CancelCheck& cancelled) {
    plan_ = job.team.value_or(plan_);
    signs_.restart(plan_);
    for (const auto& child : children_) child->send(job);
    return collectAnswers(listener, cancelled);
}

void Ranks::moveToThread(QThread* thread) {
    for (const auto& child : children_) child->moveToThread(thread);
}

std::vector<std::optional<Event>> Ranks::collectAnswers(const Listener& listener, const CancelCheck& cancelled) {
    isSound_ = false;
    std::vector<std::optional<Event>> answers(plan_.members.size());
    const auto hear = [&](int rank, const Event& event) {
        signs_.hear(rank, event);
        if (const auto* refusal = std::get_if<Refusal>(&event))
            throw RunnerLost(Status::crashed, fmt::format("The runner could not use {}: {}", nameOfMember(plan_, rank),
                                                          refusal->reason));
        isAnswer(event) ? void(answers[rank] = event) : listener(rank, event);
    };
    QElapsedTimer clock;
    clock.start();
    for (double sinceFailureS = 0; sinceFailureS < stragglersS; QThread::msleep(pollMs)) {
        requireNotCancelled(cancelled);
        for (const auto& child : children_) readLines(*child, hear);
        const bool hasFailed = std::ranges::any_of(answers, isFailedTest);
        if (std::ranges::all_of(answers, [](const auto& answer) { return answer.has_value(); })) {
            isSound_ = !hasFailed || isAgreed(answers);
            break;
        }
        const double seconds = std::min(static_cast<double>(clock.restart()) / 1000, longestPollS);
        signs_.letPass(seconds);
        sinceFailureS += hasFailed ? seconds : 0;
        if (!hasFailed) requireAlive();
    }
    return answers;
}

void Ranks::readLines(ChildProcess& child, const Listener& listener) const {
    while (const std::optional<QByteArray> line = child.nextLine(0)) {
        const qsizetype gap = line->indexOf(" {");
        bool isNumber = false;
        const int rank = line->left(gap).toInt(&isNumber);
        // A login script on another host may print too.
        if (gap > 0 && isNumber && rank >= 0 && rank < std::ssize(plan_.members))
            listener(rank, child.eventIn(line->mid(gap)));
    }
}

void Ranks::requireAlive() const {
    for (int rank = 0; rank < std::ssize(children_); ++rank) {
        if (!children_[rank]->hasEnded()) continue;
        if (plan_.launcher == Launcher::mpirun) throw lossOfMpirun();
        std::string subject = "The runner of " + nameOfMember(plan_, rank);
        // The launcher ends ours when any rank dies, and does not tell us which.
        if (plan_.launcher == Launcher::outside && plan_.members.size() > 1)
            subject += ", or that of " + (plan_.members.size() == 2 ? nameOfMember(plan_, 1) : "another rank") + ",";
        throw children_[rank]->died(subject);
    }
    if (const std::optional<std::string> stall = signs_.stall()) {
        const std::string gist = plan_.launcher == Launcher::none ? "" : gistOf(children_.front()->errorOutput());
        throw RunnerLost(Status::timedOut, *stall + (gist.empty() ? "" : std::string(mpiOutputLead) + gist));
    }
}

RunnerLost Ranks::lossOfMpirun() const {
    const QString output = children_.front()->errorOutput();
    const std::optional<int> rank = rankBlamedIn(output);
    const std::string cause = rank && *rank < std::ssize(plan_.members)
                                  ? fmt::format("The runner of {} crashed or ended early.", nameOfMember(plan_, *rank))
                                  : "mpirun ended early.";
    return {Status::crashed, fmt::format("{}{}{}", cause, mpiOutputLead, gistOf(output))};
}

void followFirstRank(const Locations& locations, const std::string& adapter) {
    ChildProcess runner(locations.runner, launchedArguments(adapter));
    while (!runner.hasEnded()) runner.nextLine(finishGraceMs);
    if (!runner.hasEndedWell()) throw runner.died("The runner on " + QSysInfo::machineHostName().toStdString());
}

}  // namespace tensordyno
