#include <gmock/gmock.h>

#include <QRegularExpression>

#include "db/exchange/import.h"
#include "engine/analysis/comparison.h"
#include "tests/db/made_up_llama_bench.h"
#include "tests/made_up.h"

namespace tensordyno {
namespace {

using made_up::llamaBenchCsv;
using made_up::llamaBenchJsonl;
using made_up::llamaBenchMarkdown;
using ::testing::HasSubstr;

std::vector<RunRecord> read(const QString& text) {
    std::vector<RunRecord> runs = parseLlamaBench(text, "pasted");
    for (RunRecord& run : runs) run.info.started.clear();
    return runs;
}

std::vector<RunRecord> readChanged(QString text, const QString& from, const QString& to) {
    EXPECT_TRUE(text.contains(from)) << from.toStdString();
    return read(text.replace(from, to));
}

TEST(LlamaBench, ResultsAreMarkedAsItsOwnAndShareRowsWithOurs) {
    const RunRecord run = read(llamaBenchMarkdown).at(0);
    EXPECT_THAT(run.info.origin.value().software, ::testing::StartsWith("llama.cpp abc1234 (CUDA"));
    EXPECT_EQ(run.info.devices.at(0).name, "Made-up Card");
    const auto ours = selectTests({.suite = "language", .models = {"llama-2-7b"}}, made_up::catalog());
    ASSERT_EQ(run.results.size(), 2);
    EXPECT_EQ(keyOf(run.results[0].work), keyOf(made_up::measured(ours.at(0), "cpu:0", 1).work));
    EXPECT_EQ(keyOf(run.results[1].work), keyOf(made_up::measured(ours.at(2), "cpu:0", 1).work));
    EXPECT_EQ(run.results[0].measurement.throughput, 1234.5);
    EXPECT_EQ(run.results[1].measurement.throughputError, 0.5);
}

TEST(LlamaBench, EveryFormatGivesTheSameRun) {
    const QString json = "[\n" + QString(llamaBenchJsonl).replace("}\n{", "},\n{").replace(", \"", ",\n    \"") + "]\n";
    for (const QString& text : {QString(llamaBenchCsv), QString(llamaBenchJsonl), json})
        EXPECT_EQ(read(text), read(llamaBenchMarkdown)) << text.toStdString();
}

TEST(LlamaBench, PastingAndSpreadsheetsChangeNothing) {
    const std::vector<RunRecord> clean = read(llamaBenchMarkdown);
    const std::vector<std::pair<QString, QString>> changes{{"\n", "\r\n"},
                                                           {"\n", "\n\n"},
                                                           {"\n", "\n> "},
                                                           {"±", "Â±"},
                                                           {"±", "+/-"},
                                                           {"pp512", "**pp 512**"},
                                                           {"|", "\t"},
                                                           {"| model ", "My new card:\n```\n| Model "},
                                                           {"| model ", "Mine: | model "}};
    for (const auto& [from, to] : changes)
        EXPECT_EQ(readChanged(llamaBenchMarkdown, from, to), clean) << to.toStdString();
    const QString german = QString(llamaBenchCsv).replace(QRegularExpression(",(?! )"), ";").remove('"');
    EXPECT_EQ(readChanged(german, ".", ","), clean);
    EXPECT_EQ(readChanged(llamaBenchCsv, "6738415616", "6.74E+09"), clean);
    EXPECT_EQ(readChanged(llamaBenchCsv, R"(",")", R"(", ")"), clean);
    EXPECT_EQ(readChanged(llamaBenchJsonl, "Made-up Card", " Made-up\u00a0Card"), clean);
}

TEST(LlamaBench, OtherWorkKeepsRowsOfItsOwn) {
    const auto keyAfter = [](const char* from, const char* to) {
        return keyOf(readChanged(llamaBenchCsv, from, to).at(0).results.at(0).work);
    };
    const auto usual = keyAfter("Card", "Other card");
    EXPECT_NE(keyAfter("6738415616", "7241732096"), usual);
    EXPECT_NE(keyAfter("Q4_0", "Q4_K - Medium"), usual);
    EXPECT_NE(keyAfter("f16", "q8_0"), usual);
}

TEST(LlamaBench, AModelThatIsPartlyOnTheCpuIsNotTheCardsResult) {
    EXPECT_THAT(readChanged(llamaBenchMarkdown, " 99 ", " 20 ").at(0).info.devices.at(0).name,
                HasSubstr("left to the CPU"));
}

TEST(LlamaBench, OnlyTheCardsThatRanGetTheCredit) {
    const auto deviceWith = [](const QString& columns, const QString& cells, const QString& before = "") {
        const QString cards = "Device 0: First, compute capability 8.6\nDevice 1: Second, compute capability 8.9\n";
        const QString table =
            "| model | params | backend | %1 | test | t/s |\n| llama 70B Q4_0 | 70.55 B | %2 | tg128 | 9.5 |";
        return read(cards + before + table.arg(columns, cells)).at(0).info.devices.at(0).name;
    };
    EXPECT_EQ(deviceWith("ngl", "CUDA | 99"), "First, Second");
    EXPECT_EQ(deviceWith("dev", "CUDA | CUDA1"), "Second");
    EXPECT_EQ(deviceWith("dev", "CUDA | none"), "Unnamed processor");
    EXPECT_EQ(deviceWith("sm", "CUDA | none"), "First");
    EXPECT_EQ(deviceWith("main_gpu | sm", "CUDA | 1 | none"), "Second");
    EXPECT_EQ(deviceWith("dev | ot", "CUDA | CUDA0 | exps=CPU"), "First, with work left to the CPU");
    EXPECT_EQ(deviceWith("dev | ngl", "CUDA | CUDA0 | 45"), "First, with up to 45 layers on it");
    EXPECT_EQ(deviceWith("ngl", "Metal | 1"), "Unnamed device");
    EXPECT_EQ(deviceWith("ngl", "CUDA | 99", "build: abc1234 (7)\n"), "Unnamed device");
}

TEST(LlamaBench, AUsersFileSharesItsRowUnlessItsRunHasAnotherLikeIt) {
    const RunRecord theirs = read(llamaBenchMarkdown).at(0);
    RunRecord ours = theirs;
    ours.info.id = "ours";
    ours.info.models.at(0).network = std::exchange(ours.info.models.at(0).name, "gguf-1");
    for (Result& result : ours.results) result.work.model = "gguf-1";
    EXPECT_EQ(compareRuns(std::vector{theirs, ours}, {}).rows.size(), 2);
    ours.info.models.emplace_back(ours.info.models.at(0)).name = "gguf-2";
    EXPECT_EQ(compareRuns(std::vector{theirs, ours}, {}).rows.size(), 4);
}

TEST(LlamaBench, OtherSettingsMakeAnotherRun) {
    EXPECT_EQ(read(llamaBenchMarkdown + QString(llamaBenchMarkdown).replace("|  1 |", "|  0 |")).size(), 2);
}

TEST(LlamaBench, ADamagedRowIsRefusedWithItsLine) {
    for (const char* speed : {"", "nan ± nan", "0.00 ± 0.00", "56.75 | 0.50"}) {
        EXPECT_THAT([&] { readChanged(llamaBenchMarkdown, "56.75 ± 0.50", speed); },
                    ::testing::ThrowsMessage<UsageError>(HasSubstr("line 6: ")))
            << speed;
    }
}

}  // namespace
}  // namespace tensordyno
