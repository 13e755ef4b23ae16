#include "engine/analysis/ranking.h"

#include <gmock/gmock.h>

#include "engine/analysis/text/review_tables.h"
#include "engine/core/quantities.h"
#include "tests/made_up.h"

namespace tensordyno {
namespace {

using ::testing::ElementsAre;

RunRecord cardWith(const std::string& name, const std::vector<double>& speeds) {
    std::vector<Test> tests;
    for (std::int64_t batch = 1; batch <= std::ssize(speeds); ++batch) tests.push_back(made_up::work("vgg-16", batch));
    RunRecord run = made_up::finishedRun(tests, 1, "vulkan:0");
    run.info.id = run.info.devices[0].name = name;
    for (std::size_t index = 0; index < speeds.size(); ++index)
        run.results[index].measurement.throughput = speeds[index];
    return run;
}

std::vector<std::string> barsOf(const std::vector<Ranking>& rankings) {
    std::vector<std::string> bars;
    for (const RankedBar& bar : rankings.at(0).bars) bars.push_back(bar.name + ": " + bar.text);
    return bars;
}

TEST(Rankings, AreMeansOverTheWorkThatAllHaveDone) {
    const std::vector runs{cardWith("A", {10, 10, 10}), cardWith("B", {20, 80, 1}), cardWith("C", {5, 5})};
    const std::vector<Ranking> overall = rankOverall(compareRuns(runs), {});
    EXPECT_THAT(barsOf(overall), ElementsAre("B: 400 %", "A: 100 %", "C: 50 %"));
    EXPECT_THAT(overall[0].subtitle, testing::EndsWith("over the 2 of 3 tests that all ran"));
    const RunComparison comparison = compareRuns(runs);
    EXPECT_THAT(standingTexts(comparison, commonWorkOf(comparison)).at(1), testing::StartsWith("Faster: 4.00×"));
}

TEST(Rankings, AreNotCutDownToARunThatWasStopped) {
    const std::vector runs{cardWith("Stopped", {10}), cardWith("A", {10, 10, 10, 10}), cardWith("B", {10, 10, 40, 40})};
    EXPECT_THAT(barsOf(rankOverall(compareRuns(runs), {})),
                ElementsAre("B: 200 %", "A: 100 %", "Stopped: not ranked: it lacks these tests"));
}

TEST(Rankings, NameEachPrecisionAndEachFailure) {
    std::vector runs{cardWith("A", {10, 10}), cardWith("B", {20, 20})};
    for (Result& result : runs[1].results) result.work.precision = Precision::fp16;
    runs[1].results[1].status = Status::crashed;
    const RunComparison comparison = compareForRanking(runs, false);
    EXPECT_THAT(barsOf(rankOverall(comparison, {})), ElementsAre("B · fp16: 200 %", "A · fp32: 100 %"));
    EXPECT_THAT(rankOverall(comparison, {}).at(0).bars[0].marks, ElementsAre("could not run 1 test"));
}

TEST(Prices, AreReadAsPeopleWriteThem) {
    for (const char* text : {"1299", "$1,299", "1 299 €", "1.299,00", "1,299.00", "1'299", "1299,0"})
        EXPECT_EQ(parsePrice(text), 1299) << text;
    for (const char* text : {"1.299", "0", "-5", "cheap", "1,29,9", ""})
        EXPECT_THROW(parsePrice(text), UsageError) << text;
}

TEST(Rankings, ForTheMoneyNeedNoPriceOfTheBaseline) {
    std::vector runs{cardWith("A", {10}), cardWith("B", {20}), cardWith("C", {30})};
    EXPECT_TRUE(rankForTheMoney(compareRuns(runs), 0).empty());
    runs[1].info.devices[0].price = 200;
    runs[2].info.devices[0].price = 600;
    EXPECT_THAT(barsOf(rankForTheMoney(compareRuns(runs), 0)), ElementsAre("B: 100 %", "C: 50 %", "A: no price"));
}

TEST(Rankings, TakeMergedRunsAsRepeats) {
    std::vector runs{cardWith("A", {10}), cardWith("A", {90}), cardWith("A", {20})};
    runs[1].info.id = "second";
    runs[2].info.id = "third";
    EXPECT_THAT(barsOf(rankByTest(compareRuns(runs, {}, true), {})), ElementsAre("A: 20.0"));
    runs[2].info.devices[0].nickname = "Another";
    EXPECT_EQ(compareRuns(runs, {}, true).contenders.size(), 2U);
}

TEST(ReviewTables, LoseNoCardWhenTheyAreSplit) {
    const RunRecord run = made_up::runOnCards(8);
    const std::vector<ReviewTable> parts =
        reviewTable(ReviewTableKind::comparison, compareRuns({&run, 1}), {}).split(6);
    ASSERT_EQ(parts.size(), 2U);
    EXPECT_THAT(parts[0].headings.at(3), testing::HasSubstr("Accelerator 7"));
    EXPECT_THAT(parts[1].headings.back(), testing::HasSubstr("Accelerator 0"));
    EXPECT_EQ(parts[0].headings.size() + parts[1].headings.size(), 8U + 2 * 3);
    EXPECT_EQ(parts[1].rows.at(41).at(0).text, parts[0].rows.at(41).at(0).text);
}

}  // namespace
}  // namespace tensordyno
