// The commands that work on saved runs, beside the stand-in runner.
#include <QRegularExpression>
#include <QtEndian>

#include <set>

#include "db/exchange/published.h"
#include "db/files.h"
#include "tests/app/cli_fixture.h"
#include "tests/db/made_up_log.h"

namespace tensordyno {
namespace {

class SavedRuns : public CliFixture {
protected:
    SavedRuns() : CliFixture(STAND_IN_FOLDER "/tensordyno-cli") {
        qunsetenv("STAND_IN_FAULT");
        qunsetenv("STAND_IN_DRIVER");
        qputenv("STAND_IN_GPUS", "two-apis");
        qputenv("STAND_IN_SENSORS", "1");
    }

    ~SavedRuns() override {
        for (const char* name : {"STAND_IN_SENSORS", "QT_SCALE_FACTOR", "FONTCONFIG_FILE", "LC_ALL"}) qunsetenv(name);
    }

    [[nodiscard]] QString run(const QString& options) const {
        return QString::fromStdString(cli("run --json --model vgg-16,resnet-50 " + options).json()["run"]["id"]);
    }

    [[nodiscard]] std::size_t listed(const QString& options = {}) const {
        return cli("history --json " + options).json()["runs"].size();
    }

    [[nodiscard]] QByteArray exported(const QString& words, const QString& file) const {
        const Reply reply = cli("export " + words + " --out " + file);
        EXPECT_EQ(reply.code, 0) << reply.err.toStdString();
        return contentsOf(path(file));
    }
};

TEST_F(SavedRuns, CompareTellsApisApartButNotARunFromItsTwin) {
    const QString cuda = run("--device cuda:0 --repeat 3");
    const QString vulkan = run("--device vulkan:0");
    const auto apis = cli("compare --json " + cuda + " " + vulkan).json();
    EXPECT_EQ(apis["contenders"][1]["standing"], "faster");
    EXPECT_NEAR(apis["contenders"][1]["ratio"], 10.0 / 3, 1e-9);
    EXPECT_EQ(apis["rows"][0]["cells"][0]["repeats"].size(), 3U);
    EXPECT_EQ(apis["caveats"][0], "APIs differ: CUDA; Vulkan.");
    EXPECT_TRUE(cli("compare --baseline 2 " + cuda + " " + vulkan).out.contains("0.30× (slower)"));

    qputenv("STAND_IN_DRIVER", " 2");
    EXPECT_EQ(cli("rerun --label again " + cuda).code, 0);
    const auto drivers = cli("compare --json last " + cuda).json();
    EXPECT_EQ(drivers["contenders"][1]["standing"], "same");
    EXPECT_TRUE(drivers["caveats"][0].get<std::string>().starts_with("Drivers differ"));
    for (const char* words : {"compare last", "compare last last", "compare last ref-rtx-3090 --baseline 3",
                              "compare last ref-rtx-3090 --across time"})
        EXPECT_EQ(cli(words).code, 2) << words;
}

TEST_F(SavedRuns, PublishedResultsAreThereWithoutAHistoryAndAlwaysMarked) {
    EXPECT_EQ(cli("references --json").json()["runs"].size(), publishedRuns().size());
    const QString compared = cli("compare ref-gtx-1080ti ref-rtx-3090 --across batch").out;
    EXPECT_TRUE(compared.contains("568 (batch 112) · 2.72× (faster)")) << compared.toStdString();
    EXPECT_TRUE(compared.contains("not verified by Tensordyno"));
    const QString shown = cli("show ref-titan-v-directml").out;
    EXPECT_TRUE(shown.contains("Device AI Score: 11739"));
    EXPECT_TRUE(shown.contains("not verified by Tensordyno"));
    EXPECT_FALSE(shown.contains("Tensordyno, not TensorFlow"));
    EXPECT_FALSE(QFile::exists(historyPath()));
}

TEST_F(SavedRuns, AreAnnotatedFilteredDeletedAndRestored) {
    const QString first = run("--device cpu:0 --label stock");
    EXPECT_NE(run("--device cuda:0"), first);
    EXPECT_EQ(cli("annotate --json --notes \"New paste\" " + first).json()["label"], "stock");
    EXPECT_EQ(listed("--search PASTE"), 1U);
    EXPECT_EQ(listed("--device card"), 1U);
    EXPECT_EQ(listed("--suite quick"), 0U);
    EXPECT_EQ(listed("--since 2020-01-01 --until 2999-01-01"), 2U);
    EXPECT_EQ(cli("history --since 01/02/2026").code, 2);

    EXPECT_EQ(cli("delete " + first).code, 0);
    EXPECT_EQ(cli("show " + first).code, 2);
    EXPECT_EQ(listed("--deleted"), 1U);
    EXPECT_EQ(cli("restore last").code, 0);
    EXPECT_EQ(cli("show --json " + first).json()["run"]["notes"], "New paste");
}

TEST_F(SavedRuns, AKilledRunIsResumedWhereItBrokeOff) {
    qputenv("STAND_IN_FAULT", "resnet-50@cuda:0:waits");
    const auto process = start("run --model vgg-16,resnet-50 --device cpu:0,cuda:0 --repeat 2");
    ASSERT_TRUE(waitForProgressLine(*process, "[4/8]"));
    process->kill();
    process->waitForFinished();
    EXPECT_EQ(cli("history --json").json()["runs"][0]["state"], "interrupted");

    qunsetenv("STAND_IN_FAULT");
    const Reply resumed = cli("resume last --json");
    EXPECT_EQ(resumed.code, 0);
    EXPECT_TRUE(resumed.err.startsWith("[4/8]"));
    EXPECT_EQ(resumed.statuses(), Statuses(8, "ok"));
    EXPECT_EQ(resumed.json()["results"][3]["device"], "cuda:0");
    EXPECT_EQ(resumed.json()["results"][4]["repeat"], 1);
    EXPECT_EQ(cli("history --json").json()["runs"][0]["verified"], 8);
    EXPECT_EQ(cli("resume last").code, 2);
}

TEST_F(SavedRuns, ImportStoresAllOrNothingAndNoDuplicates) {
    writeExport(path("日志.txt"), made_up::logStart().toUtf8());
    writeExport(path("letter.txt"), "Dear reader");
    const Reply refused = cli("import 日志.txt letter.txt");
    EXPECT_EQ(refused.code, 2);
    EXPECT_TRUE(refused.err.contains("letter.txt"));
    EXPECT_EQ(listed(), 0U);

    const Reply imported = cli("import 日志.txt --label theirs --json");
    EXPECT_EQ(imported.code, 0);
    EXPECT_EQ(imported.json(), cli("show last --json").json());
    EXPECT_TRUE(exported("last", "theirs.csv").contains("AI Benchmark 0.1.2 on TensorFlow 2.10.0"));
    EXPECT_FALSE(exported("last " + run("--device cpu:0"), "both.json").isEmpty());
    EXPECT_EQ(cli("import 日志.txt both.json").out.count("Already had"), 2);
    EXPECT_EQ(listed(), 2U);
}

TEST_F(SavedRuns, EveryChartIsDrawnAtItsSizeAtAnyScale) {
    const QString sweep = run("--device cpu:0,cuda:0 --batch 1,4");
    std::set<QByteArray> pictures;
    for (const char* chart : {"overall", "tests", "per-watt", "heat", "speed", "efficiency", "memory", "sweep",
                              "sensors", "trend", "summary"}) {
        const QByteArray png = exported(sweep + " --size 1080x1920 --chart " + chart, "chart.png");
        EXPECT_EQ(qFromBigEndian<qint32>(png.mid(16).constData()), 1920) << chart;
        EXPECT_EQ(qFromBigEndian<qint32>(png.mid(20).constData()), 1080) << chart;
        EXPECT_TRUE(pictures.insert(png).second) << chart;
    }
    for (const char* scale : {"1.25", "1.5", "2"}) {
        qputenv("QT_SCALE_FACTOR", scale);
        EXPECT_TRUE(pictures.contains(exported(sweep + " --size 1080x1920", "chart.png"))) << scale;
    }
    EXPECT_TRUE(cli("export last --chart loss --out chart.png").err.contains("nothing to show"));
    EXPECT_TRUE(cli("export last --table samples --out chart.png").err.contains("only for --format csv"));
}

TEST_F(SavedRuns, TextIsDrawnOnAServerWithoutFonts) {
    writeExport(path("fonts.conf"), "<fontconfig/>");
    qputenv("FONTCONFIG_FILE", path("fonts.conf").toUtf8());
    const QString id = run("--device cpu:0 --label oooo");
    const QByteArray round = exported(id, "chart.png");
    EXPECT_EQ(cli("annotate last --label llll").code, 0);
    EXPECT_NE(exported(id, "chart.png"), round) << "without a font, all letters are equal boxes";
}

TEST_F(SavedRuns, TheHtmlReportStandsAloneAndKeepsTextAsText) {
    const QString id = run("--device cpu:0,cuda:0 --label \"<script>%1&\"");
    EXPECT_EQ(cli("annotate last --notes \"</p><img src=x>\"").code, 0);
    const QString html = exported(id, "报告.html");
    EXPECT_TRUE(html.contains("&lt;script&gt;%1&amp;"));
    EXPECT_TRUE(html.contains("&lt;/p&gt;&lt;img src=x&gt;"));
    EXPECT_FALSE(html.contains("<script"));
    EXPECT_TRUE(html.contains("<td>27.0 images/s</td>"));
    EXPECT_FALSE(html.contains("<img"));
    EXPECT_LT(html.indexOf(">Overall speed</text>"), html.indexOf("<table>"));
    EXPECT_EQ(html.count("<svg "), 6) << "overall, per watt, power, heat, and two tests";
    EXPECT_FALSE(html.contains("href"));
}

TEST_F(SavedRuns, CsvIsTheSameBytesInAGermanLocale) {
    const QString id = run("--device cpu:0 --label =1+1");
    const QByteArray plain = exported(id + " --table samples", "a.csv");
    EXPECT_EQ(plain.count(",'=1+1,"), 6);
    qputenv("LC_ALL", "de_DE.UTF-8");
    EXPECT_EQ(exported(id + " --table samples", "a.csv"), plain);
    EXPECT_EQ(exported(id + " --table samples --separator semicolon", "a.csv"),
              QByteArray(plain).replace(',', ';').replace('.', ','));
}

TEST_F(SavedRuns, ARunKeepsTheMachineAwakeUntilItEnds) {
    writeExport(path("systemd-inhibit"), "#!/bin/sh\necho \"$1\" > awake\n\"$4\"\necho released >> awake\n");
    QFile::setPermissions(path("systemd-inhibit"), QFile::ReadOwner | QFile::ExeOwner);
    const QByteArray usualPath = qgetenv("PATH");
    qputenv("PATH", path("").toUtf8() + ":" + usualPath);
    EXPECT_EQ(cli("run --model vgg-16 --device cpu:0").code, 0);
    qputenv("PATH", usualPath);
    EXPECT_EQ(contentsOf(path("awake")), "--what=sleep\nreleased\n");
}

}  // namespace
}  // namespace tensordyno
