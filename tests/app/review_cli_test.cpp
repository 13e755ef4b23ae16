// Lists, names, prices, saved comparisons and a review's exports, beside the stand-in runner.
#include <QStringEncoder>

#include "db/files.h"
#include "tests/app/cli_fixture.h"
#include "tests/db/made_up_log.h"

namespace tensordyno {
namespace {

class ReviewInTerminal : public CliFixture {
protected:
    ReviewInTerminal() : CliFixture(STAND_IN_FOLDER "/tensordyno-cli") {
        qunsetenv("STAND_IN_GPUS");
        fit(0);
        writeExport(path("list.json"), list);
    }

    ~ReviewInTerminal() override {
        for (const char* name : {"STAND_IN_CARD", "STAND_IN_FAULT"}) qunsetenv(name);
    }

    static constexpr auto list = R"({"title": "Mine", "defaults": {"precision": "fp16"}, "tests": [
        {"model": "resnet-50", "batch": 32, "size": "128x128"},
        {"model": "vgg-16", "mode": "training", "precision": "fp32"}]})";

    static void fit(int card) { qputenv("STAND_IN_CARD", "review-" + QByteArray::number(card)); }

    [[nodiscard]] QString idOf(const QString& command) const {
        const Reply reply = cli(command + " --json");
        EXPECT_EQ(reply.code, 0) << reply.err.toStdString();
        return QString::fromStdString(reply.json()["run"]["id"]);
    }

    [[nodiscard]] QString runOnTwoCards() const {
        const QString first = idOf("run --suite list.json");
        fit(1);
        return first + " " + idOf("rerun last --device all");
    }
};

TEST_F(ReviewInTerminal, AListIsTheSameHoweverNotepadSavedIt) {
    const auto jobsOf = [&](const QByteArray& bytes) {
        writeExport(path("list.json"), bytes);
        return cli("run --json --suite list.json").json()["run"]["request"];
    };
    const nlohmann::json clean = jobsOf(list);
    const nlohmann::json& first = clean["jobs"][0]["tests"][0];
    EXPECT_EQ(first["batch"], 32);
    EXPECT_EQ(first["precision"], "fp16");
    EXPECT_EQ(clean["jobs"][0]["tests"][1]["precision"], "fp32");
    const QString windows =
        QString(list).replace("\n", "\r\n").replace("\"batch\"", "\"Batch\"").replace("vgg-16", "VGG16");
    EXPECT_EQ(jobsOf("\xEF\xBB\xBF" + windows.toUtf8()), clean);
    for (const auto encoding : {QStringConverter::Utf16LE, QStringConverter::Utf16BE})
        EXPECT_EQ(jobsOf(QStringEncoder(encoding, QStringConverter::Flag::WriteBom)(windows)), clean);
}

TEST_F(ReviewInTerminal, ABadListIsRefusedWithItsLine) {
    for (const char* entry :
         {R"({"model": "vgg-61"})", R"({"model": "vgg-16", "batch": 0})", R"({"model": "vgg-16" "batch": 1})",
          R"({"modle": "vgg-16"})", R"("vgg-16")", R"({"model": "missing.cfg"})", R"({"suite": "none"})",
          R"({"model": "C:\models\a.onnx"})", "{“model”: 1}", R"({"model": "vgg-16", "batch": 1, "Batch": 2})"}) {
        writeExport(path("bad.json"), QByteArray("{\"tests\": [\n{\"model\": \"vgg-16\"},\n") + entry + "\n]}");
        const Reply reply = cli("run --suite bad.json");
        EXPECT_EQ(reply.code, 2) << entry;
        EXPECT_TRUE(reply.err.contains("'bad.json': line 3: ")) << reply.err.toStdString();
    }
    writeExport(path("bad.json"), "{\"tests\": [{\"model\": \"vgg-16\"},\n]}");
    EXPECT_TRUE(cli("run --suite bad.json").err.contains("line 2: remove the comma before the ']'"));
    EXPECT_FALSE(QFile::exists(historyPath()));
}

TEST_F(ReviewInTerminal, AFailureIsMadeUpAndCompletesTheScore) {
    qputenv("STAND_IN_FAULT", "bert-base:loses-device");
    EXPECT_EQ(cli("run --suite standard --precision fp32").code, 1);
    EXPECT_EQ(cli("history --json").json()["runs"][0]["score"], "");
    qunsetenv("STAND_IN_FAULT");
    EXPECT_EQ(cli("resume last").code, 2);
    const nlohmann::json score = cli("resume last --failed --json").json()["scores"].at(0);
    EXPECT_GT(score["total"], 0);
    EXPECT_EQ(score["qualifiers"], nlohmann::json::array({"failed before"}));
    const nlohmann::json runs = cli("history --json").json()["runs"];
    ASSERT_EQ(runs.size(), 1U);
    EXPECT_EQ(runs[0]["failed"], 0);
    EXPECT_NE(runs[0]["score"], "");
}

TEST_F(ReviewInTerminal, ACardKeepsItsNameAndPriceInLaterRuns) {
    const QString both = runOnTwoCards();
    EXPECT_EQ(cli("export " + both + " --chart value --out value.svg").code, 2);
    EXPECT_EQ(cli("annotate last --price -5").code, 2);
    EXPECT_EQ(cli(R"(annotate last --device-name "Big <one>" --price 1500)").code, 0);
    const nlohmann::json later = cli("rerun last --json").json()["run"]["devices"][0];
    EXPECT_EQ(later["nickname"], "Big <one>");
    EXPECT_EQ(later["price"], 1500);
    EXPECT_TRUE(cli("export " + both + " --chart value --format svg --out -").out.contains(">Big &lt;one&gt;</text>"));
}

TEST_F(ReviewInTerminal, ASavedComparisonGivesEveryExport) {
    ASSERT_EQ(cli("compare " + runOnTwoCards() +
                  R"( --baseline "geforce rtx 4090" --test vgg-16 --title "T <&>" --save Spring)")
                  .code,
              0);
    EXPECT_EQ(cli("comparisons --json").json()["comparisons"][0]["name"], "Spring");
    const QStringList table = cli("export --saved spring --format md --table scores --out -").out.split('\n');
    EXPECT_TRUE(table.at(2).startsWith("| GeForce RTX 4090 | 100 |")) << table.at(2).toStdString();
    EXPECT_TRUE(table.at(3).startsWith("| GeForce RTX 4070 | 41 |")) << "(30 / 83) to the power of 0.88";
    EXPECT_TRUE(cli("export --saved spring --format svg --out -").out.contains(">T &lt;&amp;&gt;</text>"));
    for (const QString format : {"pdf", "svg", "md", "png", "csv --table systems"}) {
        for (int time = 0; time < 2; ++time)
            EXPECT_EQ(cli("export --saved spring --out out." + format.left(2) + "x1 --format " + format).code, 0)
                << format.toStdString();
    }
    EXPECT_EQ(cli("export --saved autumn --out x.png").code, 2);
    EXPECT_TRUE(cli("compare ref-gtx-1080ti ref-rtx-3090 --save Spring").err.contains("add --yes"));
    EXPECT_EQ(cli("delete last").code, 0);
    EXPECT_TRUE(cli("export --saved spring --out x.png").err.contains("'restore "));
}

TEST_F(ReviewInTerminal, ASavedComparisonRanksWhatAnExportOfItsRunsDoes) {
    const QString runs = "ref-gtx-1080ti ref-rtx-2080ti ref-rtx-3090";
    const QString scores = " --format md --table scores --out -";
    ASSERT_EQ(cli("compare " + runs + " --save loose").code, 0);
    ASSERT_EQ(cli("compare " + runs + " --across nothing --save strict").code, 0);
    EXPECT_EQ(cli("export --saved loose" + scores).out, cli("export " + runs + scores).out);
    EXPECT_NE(cli("export --saved strict" + scores).out, cli("export " + runs + scores).out);
}

TEST_F(ReviewInTerminal, FurtherPagesReplaceOnlyTheirOwnKind) {
    const QString both = "export ref-gtx-1080ti ref-rtx-3090 --chart tests --out t.png";
    writeExport(path("t-page-2.png"), "the user's");
    EXPECT_EQ(cli(both).code, 2);
    EXPECT_EQ(contentsOf(path("t-page-2.png")), "the user's");
    QFile::remove(path("t-page-2.png"));
    for (int time = 0; time < 2; ++time) EXPECT_EQ(cli(both + " --json").json()["files"].size(), 2U);
    EXPECT_EQ(cli(both + " --test vgg-16").code, 0);
    EXPECT_FALSE(QFile::exists(path("t-page-2.png")));
}

TEST_F(ReviewInTerminal, OtherSoftwaresDevicesKeepTheirNamesToThemselves) {
    writeExport(path("a.txt"), made_up::logStart().toUtf8());
    writeExport(path("b.txt"), made_up::logStart().replace("x224: ", "x224: 1").toUtf8());
    const QString first = idOf("import a.txt");
    ASSERT_NE(idOf("import b.txt"), first);
    EXPECT_EQ(cli("annotate " + first + " --device-name Mine --price 300").code, 0);
    EXPECT_EQ(cli("show " + first + " --json").json()["run"]["devices"][0]["nickname"], "Mine");
    EXPECT_EQ(cli("show last --json").json()["run"]["devices"][0]["nickname"], "");
    EXPECT_EQ(cli("history --json --search Mine").json()["runs"].size(), 1U);
    EXPECT_TRUE(
        cli("export ref-rtx-3090 ref-v100-32gb --format md --out -").out.contains("3090 (other software, TF32)"));
}

}  // namespace
}  // namespace tensordyno
