#include "db/exchange/import.h"

#include <fmt/core.h>
#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <QStringEncoder>

#include "db/exchange/document.h"
#include "db/exchange/published.h"
#include "db/files.h"
#include "db/history.h"
#include "engine/analysis/sharing.h"
#include "engine/analysis/text/score_wording.h"
#include "engine/analysis/text/wording.h"
#include "tests/db/made_up_log.h"
#include "tests/db/sandbox.h"
#include "tests/made_up_team.h"

namespace tensordyno {
namespace {

using made_up::logStart;
using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

class Import : public SandboxTest {
protected:
    [[nodiscard]] std::vector<RunRecord> read(const QByteArray& bytes) const {
        writeExport(path("file"), bytes);
        std::vector<RunRecord> runs = readRuns({path("file")});
        for (RunRecord& run : runs) {
            if (run.info.origin) run.info.started.clear();
        }
        return runs;
    }

    [[nodiscard]] RunRecord readLog(const QString& text) const { return read(text.toUtf8()).at(0); }

    void expectRefusal(const QByteArray& bytes, const std::string& cause) const {
        EXPECT_THAT([&] { return read(bytes); }, ThrowsMessage<UsageError>(HasSubstr(cause)));
    }
};

QByteArray documentOf(const std::vector<RunRecord>& runs) { return QByteArray::fromStdString(resultsDocument(runs)); }

QByteArray asPowerShellSaves(QString text) {
    return QStringEncoder(QStringEncoder::Utf16LE, QStringEncoder::Flag::WriteBom)(text.replace("\n", "\r\n"));
}

TEST_F(Import, GivesBackWhatWasExported) {
    std::vector runs{made_up::runOnCards(2), readLog(logStart()), made_up::acceptanceOf(2)};
    runs[2].info.id = "aaaaaaaaaaaa";
    runs[0].info.notes = "Two\nlines, 田中";
    runs[1].info.started = runs[0].info.started;
    writeExport(path("runs.json"), asPowerShellSaves(documentOf(runs).replace("03:04:05Z", "08:34:05+05:30")));
    for (RunRecord& run : runs) run.info.imported = true;
    EXPECT_EQ(readRuns({path("runs.json")}), runs);
}

TEST_F(Import, AddsARunOnceAndLaterItsRest) {
    const RunRecord whole = made_up::runOnCards(1);
    RunRecord part = whole;
    part.results.resize(5);
    part.info.state = RunState::running;
    History history(historyPath());
    EXPECT_THAT(history.importRuns(read(documentOf({part, part}))), ElementsAre(Arrival::added, Arrival::known));
    EXPECT_EQ(history.list().at(0).state, RunState::interrupted);
    history.annotate("last", "Mine", "Kept");
    EXPECT_THAT(history.importRuns(read(documentOf({whole, part}))), ElementsAre(Arrival::extended, Arrival::known));
    history.remove({"last"});
    EXPECT_THAT(history.importRuns({&whole, 1}), ElementsAre(Arrival::restored));
    EXPECT_EQ(history.load("last").results, whole.results);
    EXPECT_EQ(history.load("last").info.label, "Mine");
    EXPECT_EQ(history.list().size(), 1U);
}

TEST_F(Import, RefusesDamagedDocumentsWithTheCause) {
    const QByteArray sound = documentOf({made_up::runOnCards(1)});
    const std::vector<std::tuple<std::string, nlohmann::json, std::string>> damages{
        {"/format", 2, "newer"},
        {"/run/id", "../../elsewhere", "id"},
        {"/run/started", "yesterday", "start"},
        {"/run/started", "2026-01-02T03:04:05", "zone"},
        {"/run/request/repeats", 1'000'000'000, "repeats"},
        {"/run/request/jobs/0/kind", "dump", "jobs"},
        {"/run/scoring/0/tests/0/reference_ms", nullptr, "reference time"},
        {"/results/0/mean_ms", 0, "no speed"},
        {"/results/0/status", "crashed", "has a speed"},
        {"/results/0/status", "fine", "unknown status"},
        {"/results/0/device", "cuda:9", "not those of its tests"},
        {"/results/0/batch", "many", "damaged"},
        {"/results/0/throughput", 99999, "speed that contradicts"},
        {"/results/0/mean_ms", 1, "mean that contradicts"},
        {"/results/0/median_ms", 1, "median that contradicts"},
        {"/results/0/samples_ms", nlohmann::json::array(), "no timed passes"},
        {"/results/0/worst_error", 0.9, "verification does not allow"},
        {"/results/0/uncertainty", 0.5, "noisy"},
        {"/results/0/batch", 500, "other work than its test"},
        {"/results/0/precision", "fp16", "other work than its test"},
        {"/run/devices/0/api", "cpu", "is a processor"},
        {"/run/scoring/0/tests/0/reference_ms", 1e6, "not that of the suite"},
        {"/run/scoring/0/version", 2, "does not know"}};
    for (const auto& [pointer, value, cause] : damages) {
        SCOPED_TRACE(pointer);
        auto document = nlohmann::json::parse(sound.toStdString());
        document[nlohmann::json::json_pointer(pointer)] = value;
        expectRefusal(QByteArray::fromStdString(document.dump()), cause);
    }
    expectRefusal(sound.left(sound.size() / 2), "damaged");
    expectRefusal(R"({"name": "another program's"})", "no result document");
    expectRefusal(R"({"a":)" + QByteArray(100'000, '['), "too deeply");
    expectRefusal("", "neither");
}

TEST_F(Import, DoesNotOpenAHistoryThatIsInUse) {
    writeExport(path("file-wal"), "");
    QFile(path("file")).open(QIODevice::WriteOnly);
    EXPECT_THAT([&] { return readRuns({path("file")}); }, ThrowsMessage<UsageError>(HasSubstr("it is a database")));
}

TEST_F(Import, RefusesAHugeFileUnread) {
    QFile file(path("huge"));
    ASSERT_TRUE(file.open(QIODevice::WriteOnly) && file.resize(mostImportBytes + 1));
    EXPECT_THAT([&] { readRuns({path("huge")}); }, ThrowsMessage<UsageError>(HasSubstr("larger than 256 MiB")));
    EXPECT_THROW(readRuns({path("")}), UsageError);
}

TEST_F(Import, MarksALogsResultsAsAnotherProgramsAndNeverVerified) {
    const RunRecord run = readLog(logStart());
    ASSERT_EQ(run.results.size(), 3U);
    EXPECT_EQ(run.results[0].measurement.throughput, 800);
    EXPECT_EQ(run.results[0].measurement.deviationMs, 3.1);
    EXPECT_EQ(run.results[0].measuredBy, "AI Benchmark 0.1.2 on TensorFlow 2.10.0");
    EXPECT_EQ(statusText(run.info, run.results[0]), "reported");
    EXPECT_EQ(run.info.devices.at(0).name, "Made-up <b>card</b>");
    EXPECT_EQ(run.info.state, RunState::interrupted);
    EXPECT_FALSE(canResume(run));
    EXPECT_FALSE(scoresOf(run).at(0).hasFigures());
    EXPECT_EQ(summaryOf(run).verified, 0);
    EXPECT_THAT(outcomeOf(run), AllOf(HasSubstr("not verified"), HasSubstr("3 of 42")));
}

TEST_F(Import, ReadsALogHoweverItWasSaved) {
    const QString warning = "2024-01-02 03:04:05.678: W allocator.cc:1] Allocator ran out of memory, but goes on\n";
    const std::vector<QByteArray> forms{
        logStart().replace("\n", "\r\n").toUtf8(),
        logStart().replace("\n", "\r").toUtf8(),
        "\xEF\xBB\xBF" + logStart().toUtf8(),
        asPowerShellSaves(logStart().replace("±", "▒")),
        logStart().toLatin1(),
        logStart().replace("±", "ms, std:").toUtf8(),
        logStart().replace("±", "&#177;").toUtf8(),
        logStart().replace(" ± ", "&#xB1;").toUtf8(),
        logStart().replace("±", "\\xc2\\xb1").toUtf8(),
        logStart().replace("\n1.2", " 1.2").toUtf8(),
        logStart().replace("\n", " ").toUtf8(),
        logStart().replace("±", "+/-").replace("inference", "Inference").toUtf8(),
        ("My results\n\n" + logStart().replace("\n1.2", "\n" + warning + "1.2").replace("\n2.1", "\n[1 warning] 2.1"))
            .toUtf8(),
        (logStart() + "2.2 - training  | batch=20, size=346x346: 4").toUtf8()};
    for (const QByteArray& form : forms) EXPECT_EQ(read(form), std::vector{readLog(logStart())}) << form.toStdString();
    EXPECT_EQ(read((logStart() + logStart().replace("62.5", "70.0")).toUtf8()).size(), 2U);
}

TEST_F(Import, SaysWhereALogCrashedOrRanOutOfMemory) {
    const Result crashed = readLog(logStart() + "12:00: F recorder.cc:1] Check failed: ok\n").results.back();
    EXPECT_EQ(crashed.test, "ai-benchmark/2.2");
    EXPECT_EQ(crashed.status, Status::crashed);
    EXPECT_EQ(crashed.measurement.throughput, std::nullopt);
    const QString trace =
        "Traceback (most recent call last):\nResourceExhaustedError: OOM when allocating\nValueError: no\n";
    EXPECT_EQ(readLog(logStart() + trace).results.back().status, Status::outOfMemory);
    const QString abort = "2024-01-01 10:00:00.0: F rocm_dnn.cc:1] Failed to allocate scratch memory\nAborted\n";
    EXPECT_EQ(readLog(logStart() + abort).results.back().status, Status::outOfMemory);
    EXPECT_EQ(readLog(logStart() + "Aborted\n").results.back().status, Status::crashed);
    EXPECT_EQ(readLog(trace + logStart()).results.size(), 3U);
}

TEST_F(Import, LeavesOutAResultThatItCannotReadAndNamesItsLine) {
    const std::vector<std::tuple<QString, QString, std::string>> damages{
        {"62.5", "62,5", "line 12: a result should end"},
        {"batch=50, size=224x224: 250", "batch=5### 0, size=224x224: 250", "line 13"},
        {"1.2 - training", "1.2 - tra###ining", "line 13: a result should begin"},
        {"62.5", "0.0", "cannot take 0.0 ms"},
        {"2.1 -", "20.1 -", "no inference test 20.1"}};
    for (const auto& [sound, damaged, cause] : damages) {
        const RunRecord run = readLog(logStart().replace(sound, damaged));
        EXPECT_EQ(run.results.size(), 2U);
        EXPECT_THAT(run.info.notes, HasSubstr(cause));
    }
    expectRefusal("\n1.1 - inference | batch=50, size=224x224: 62,5 ± 3,1 ms\n", "line 2");
}

TEST_F(Import, StartsARunAtEveryHeader) {
    const QString header = logStart().section("1/19", 0, 0);
    const QString other = logStart().replace("Made-up <b>card</b>", "Card B").replace("62.5", "70.0");
    for (const QString banner : {">>   AI-Benchmark - 0.1.4.cm", ""}) {
        const auto namesIn = [&](QString log) {
            std::vector<std::string> names;
            for (const RunRecord& run : read(log.replace(">>   AI-Benchmark-v.0.1.2", banner).toUtf8()))
                names.push_back(run.info.devices.at(0).name);
            return names;
        };
        EXPECT_THAT(namesIn(header + "Aborted (core dumped)\n" + other), ElementsAre("Card B"));
        EXPECT_THAT(namesIn(logStart() + other), ElementsAre("Made-up <b>card</b>", "Card B"));
    }
}

TEST_F(Import, RefusesTwoRunsWhoseLinesAreMixed) {
    QString mixed;
    for (const QString& line : logStart().split('\n'))
        mixed += line + '\n' + QString(line).replace(" ms", "1 ms") + '\n';
    expectRefusal(mixed.toUtf8(), "the lines of two runs are mixed");
}

TEST_F(Import, RefusesAReferenceThatPassesForOurOwn) {
    RunRecord run = *findPublished("ref-titan-v-directml");
    run.info.id = "aaaaaaaaaaaa";
    run.info.started = "2026-01-02T03:04:05Z";
    run.info.origin.reset();
    for (Result& result : run.results) result.measuredBy.reset();
    expectRefusal(documentOf({run}), "has no timed passes");
}

TEST_F(Import, RefusesAScoreOfOtherFlopsThanTheSuites) {
    RunRecord run = made_up::finishedRunOf({.tests = {"standard/unet-inference"}, .precisions = {Precision::fp32}});
    run.results[0].flops = 1'541'624'823'808;
    EXPECT_EQ(read(documentOf({run})).size(), 1U);
    *run.results[0].flops *= 2;
    expectRefusal(documentOf({run}), "other FLOPs");
}

TEST_F(Import, CompletesARunFromItsExportAndKeepsItsIdentifiers) {
    const RunRecord whole = made_up::runOnCards(1);
    RunRecord part = whole;
    part.results.resize(5);
    part.info.state = RunState::interrupted;
    History history(historyPath());
    history.importRuns({&part, 1});
    EXPECT_THAT(history.importRuns(read(documentOf({forSharing(whole)}))), ElementsAre(Arrival::extended));
    EXPECT_EQ(history.load("last").info.devices, whole.info.devices);
    EXPECT_TRUE(history.list().at(0).imported);
}

/// The benchmark numbers only the tests that it runs.
QString logOf(const RunRecord& run, bool trainingOnly) {
    std::string log;
    for (const Result& result : run.results) {
        if (trainingOnly && result.work.mode != Mode::training) continue;
        std::string id = idWithinSuite(result.test);
        if (trainingOnly) id.back() = '1';
        std::string size = formatSizes(*result.work.size);
        if (result.work.size->isSequence()) size = result.work.model == "gnmt" ? "1x20" : "1024x300";
        log += fmt::format("{} - {} | batch={}, size={}: {} ± 1 ms\n", id, nameOf(result.work.mode), result.work.batch,
                           size, *result.measurement.meanMs);
    }
    return QString::fromStdString(log + "Device Training Score: 5271\n");
}

TEST_F(Import, ScoresACompleteLogAsItsBenchmarkDid) {
    const RunRecord& published = *findPublished("ref-titan-v-directml");
    EXPECT_EQ(scoresOf(published).at(0).figures, (ScoreFigures{6468, 5271, 11739}));
    const RunRecord run = readLog(logOf(published, false));
    EXPECT_EQ(run.info.state, RunState::finished);
    EXPECT_EQ(scoresOf(run).at(0).figures, (ScoreFigures{6468, 5271, 11739}));
    EXPECT_THAT(scoreMeaning(scoresOf(run).at(0)), HasSubstr("that AI Benchmark on TensorFlow printed"));
    EXPECT_EQ(readLog(logOf(published, false).replace('\n', ' ')).results, run.results);
    EXPECT_EQ(scoresOf(readLog(logOf(published, true))).at(0).figures, ScoreFigures{.training = 5271});
}

TEST(Published, RunsHaveTheirSource) {
    ASSERT_EQ(publishedRuns().size(), 6U + measuredFiles().size());
    for (const RunRecord& run : std::span(publishedRuns()).first(6))
        EXPECT_THAT(run.info.origin.value().source, HasSubstr("https://"));
    EXPECT_NEAR(scoresOf(*findPublished("ref-h100-cuda-standard")).at(1).figures.total.value(), 151'904, 1);
    const Result& resnet = findPublished("ref-rtx-3090")->results.at(0);
    EXPECT_EQ(resnet.measurement.throughput, 568);
    EXPECT_EQ(workDetails(resnet), "batch 112 · 224x224 · fp32 · sgd · tf_cnn_benchmarks");
}

}  // namespace
}  // namespace tensordyno
