#include "app/cli/run_display.h"

#include <fmt/core.h>

#include <QElapsedTimer>
#include <QEventLoop>
#include <QTemporaryDir>
#include <QTimer>

#include <algorithm>
#include <cstdio>

#include "app/cli/commands.h"
#include "app/cli/interrupt.h"
#include "app/cli/output.h"
#include "app/cli/result_lines.h"
#include "app/cli/run_report.h"
#include "app/cli/terminal.h"
#include "app/worker/worker.h"
#include "db/history.h"
#include "engine/analysis/text/wording.h"
#include "engine/analysis/verdict.h"
#include "engine/planning/tracker.h"

namespace tensordyno {
namespace {

constexpr int redrawMs = 100;
constexpr std::size_t barCells = 16;

bool sweepsSizes(const RunRequest& request) {
    const auto differInSize = [](const Test& a, const Test& b) { return a.model == b.model && a.size != b.size; };
    return request.suite.empty() && std::ranges::any_of(request.jobs, [&](const Job& job) {
               return std::ranges::adjacent_find(job.tests, differInSize) != job.tests.end();
           });
}

class RunDisplay {
public:
    explicit RunDisplay(const RunRecord& run)
        : run_(run.info), tracker_(run.info.request, run.results), sweepsSizes_(sweepsSizes(run.info.request)) {
        clock_.start();
    }

    void startTest(std::size_t index) {
        tracker_.startTest(index, static_cast<double>(clock_.elapsed()) / 1000);
        speed_.clear();
        if (!errorTerminalWidth() && !wasInterrupted())
            printNotice(fmt::format("{} {} ...", position(), currentWork()));
    }

    void advance(const Progress& progress) { tracker_.advance(progress.phase, progress.fraction); }

    void addSample(const Sample& sample) {
        tracker_.advance(Phase::measuring, sample.fraction);
        const Test& test = tracker_.schedule().at(tracker_.index()).test;
        speed_ = fmt::format(" {} {}", formatFigure(sample.throughput), unitOf(run_, test.model, test.precision));
    }

    void endTest(const Result& result) {
        if (result.status == Status::cancelled) return;
        eraseBar();
        printNotice(result.work.method == Method::aiBenchmark
                        ? fmt::format("{} {}", position(), aiBenchmarkLine(result))
                        : fmt::format("{} {}: {}", position(), currentWork(), speedLine(result)));
    }

    void warn(const QString& warning) {
        eraseBar();
        printNotice(warning.toStdString());
    }

    void drawBar() {
        const std::optional<std::size_t> width = errorTerminalWidth();
        if (!width) return;
        const auto filled = static_cast<std::size_t>(tracker_.fraction() * barCells);
        std::string line =
            fmt::format("[{:.<{}}] {:3.0f}% {} left | {} | {}{}", std::string(filled, '#'), barCells,
                        100 * tracker_.fraction(), formatRoughTime(tracker_.secondsLeft()),
                        tracker_.schedule().at(tracker_.index()).test.model, nameOf(tracker_.phase()), speed_);
        line.resize(*width - 1, ' ');  // a line that wrapped could not be drawn over
        barLength_ = line.size();
        std::fputs(('\r' + line).c_str(), stderr);
    }

    void eraseBar() {
        if (barLength_ > 0) std::fputs(('\r' + std::string(barLength_, ' ') + '\r').c_str(), stderr);
        barLength_ = 0;
    }

private:
    [[nodiscard]] std::string position() const {
        return fmt::format("[{}/{}]", tracker_.index() + 1, tracker_.schedule().size());
    }

    [[nodiscard]] std::string currentWork() const {
        const ScheduledTest& current = tracker_.schedule().at(tracker_.index());
        const Result work = blankResult(current.test, current.device);
        const std::string where = placeText(current.device);
        if (isMicrobenchmark(work.work.model) || work.work.language || sweepsSizes_)
            return fmt::format("{}, {}", dotted({workTitle(run_, work), workDetails(work)}), where);
        return fmt::format("{}, batch {}, {}, {}", workTitle(run_, work), formatBatch(work.work.batch),
                           nameOf(work.work.precision), where);
    }

    RunInfo run_;
    RunTracker tracker_;
    bool sweepsSizes_;
    QElapsedTimer clock_;
    std::string speed_;
    std::size_t barLength_ = 0;
};

/// Lists multiply, so a short command can ask for months of work.
void requireWanted(const Invocation& invocation, const RunRequest& request) {
    const std::int64_t tests = countTests(request);
    if (tests > mostTestsInARun)
        throw UsageError(fmt::format("that makes {} tests, and a run can have {}", tests, mostTestsInARun));
    if (tests <= mostTestsUnasked || invocation.option("--yes")) return;
    throw UsageError(fmt::format("that makes {} tests, or about {}; add --yes if you mean it", tests,
                                 formatRoughTime(RunTracker(request).secondsLeft())));
}

/// Pictures are drawn from a history, so a run that is in none gets one for the moment.
void writeReportOfUnsaved(Invocation invocation, const RunRecord& run) {
    const QTemporaryDir folder;
    if (folder.isValid()) {
        invocation.locations.history = folder.filePath("history.db");
        try {
            History(invocation.locations.history).importRuns({&run, 1});
        } catch (const std::exception& error) {
            printError(error.what());  // JSON and CSV do without
        }
    }
    writeReport(invocation, run);
}

}  // namespace

ExitCode runInTerminal(const Invocation& invocation, const RunRecord& run, Ranks* launched) {
    if (run.info.id.empty()) requireWanted(invocation, run.info.request);
    RunRecord ended;
    QString failure;
    RunDisplay display(run);
    QEventLoop loop;
    Worker worker(invocation.locations, launched);
    QObject::connect(&worker, &Worker::testStarted, &loop, [&](std::size_t index) { display.startTest(index); });
    QObject::connect(&worker, &Worker::progressed, &loop, [&](const Progress& progress) { display.advance(progress); });
    QObject::connect(&worker, &Worker::sampled, &loop, [&](const Sample& sample) { display.addSample(sample); });
    QObject::connect(&worker, &Worker::testEnded, &loop, [&](const Result& result) { display.endTest(result); });
    QObject::connect(&worker, &Worker::warned, &loop, [&](const QString& warning) { display.warn(warning); });
    QObject::connect(&worker, &Worker::runEnded, &loop, [&](const RunRecord& record, const QString& error) {
        ended = record;
        failure = error;
        loop.quit();
    });

    QTimer ticker;
    ticker.callOnTimeout([&] {
        if (wasInterrupted()) worker.stop();
        display.drawBar();
    });
    ticker.start(redrawMs);

    const InterruptGuard guard;
    worker.start(run.info);
    loop.exec();
    display.eraseBar();
    if (!failure.isEmpty() && ended.results.empty()) throw UsageError(failure.toStdString());
    printRun(ended, invocation.json);
    if (!failure.isEmpty()) printError(failure.toStdString());
    if (invocation.option("--report"))
        failure.isEmpty() ? writeReport(invocation, ended) : writeReportOfUnsaved(invocation, ended);
    return succeeded(ended) ? allWell : testFailed;
}

}  // namespace tensordyno
