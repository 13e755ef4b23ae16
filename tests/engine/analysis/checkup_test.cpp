#include "engine/analysis/checkup/checkup.h"

#include <gmock/gmock.h>

#include "engine/analysis/text/checkup_text.h"
#include "engine/analysis/verdict.h"
#include "engine/core/text.h"
#include "tests/engine/analysis/healthy_peaks.h"
#include "tests/made_up_checkup.h"

namespace tensordyno {
namespace {

using made_up::Card;
using ::testing::Contains;
using ::testing::ElementsAre;
using ::testing::HasSubstr;

Checkup checked(const RunRecord& run) { return checkupsOf(run).at(0); }
Checkup checked(const Card& card) { return checked(made_up::checkupOf(card)); }

Card cardWith(Maker maker, PciId id, double gib) { return {.maker = maker, .gib = gib, .idle = {.pciId = id}}; }

std::string matchOf(Maker maker, PciId id, double gib) {
    const CardMatch match = matchCard(cardWith(maker, id, gib).device(), id);
    return match.rating ? match.rating->name : match.isAmbiguous ? "ambiguous" : "unknown";
}

void expectAttention(const Card& card, const std::string& cause) {
    const Checkup checkup = checked(card);
    EXPECT_EQ(checkup.condition, Condition::attention) << cause;
    EXPECT_THAT(checkup.headline, HasSubstr(cause));
}

TEST(Ratings, AreMatchedByIdMemoryAndRevision) {
    EXPECT_EQ(matchOf(Maker::nvidia, {0x2504, 0xa1}, 11.75), "GeForce RTX 3060 12 GB");
    EXPECT_EQ(matchOf(Maker::nvidia, {0x2504}, 7.8), "GeForce RTX 3060 8 GB");
    EXPECT_EQ(matchOf(Maker::nvidia, {0x2786}, 12), "GeForce RTX 4070") << "its two kinds of memory are close";
    EXPECT_EQ(matchOf(Maker::nvidia, {0x1f82}, 4), "ambiguous") << "a GTX 1650's are not";
    EXPECT_EQ(matchOf(Maker::nvidia, {0x2330}, 9.75), "unknown") << "a slice of an H100";
    EXPECT_EQ(matchOf(Maker::amd, {0x73bf, 0xc3}, 16), "Radeon RX 6800");
    EXPECT_EQ(matchOf(Maker::amd, {0x73bf, 0xc0}, 16), "Radeon RX 6900 XT");
    EXPECT_EQ(matchOf(Maker::amd, {0x7480, 0xc7}, 8), "unknown") << "a laptop's chip with the RX 7600's id";
    EXPECT_EQ(matchOf(Maker::amd, {0x687f, 0xc1}, 8), "ambiguous");
    EXPECT_EQ(matchOf(Maker::intel, {0x2786}, 12), "unknown");
}

TEST(Checkups, CallEveryCardSoundThatIsKnownToBe) {
    for (const auto& [name, tflops, gbPerS] : healthyPeaks) {
        const auto rating = std::ranges::find(allRatings(), name, &Rating::name);
        ASSERT_NE(rating, allRatings().end()) << name;
        Card card = cardWith(rating->maker, rating->ids.front(), 0.97 * rating->memoryGib.value());
        card.name = name;
        card.tflops = tflops;
        card.gbPerS = gbPerS > 0 ? gbPerS : rating->gbPerS.value();
        EXPECT_EQ(checked(card).condition, Condition::good) << name << ": " << checked(card).headline;
        card.gbPerS = rating->gbPerS.value() / 2;
        expectAttention(card, "memory reaches only");
        card.tflops = rating->tflops / 3;
        expectAttention(card, "arithmetic reaches only 33 %");
    }
}

TEST(Checkups, NameWhatHoldsACardBack) {
    const auto idling = [](auto change) {
        Card card;
        change(card.idle);
        return card;
    };
    expectAttention(idling([](Inspection& idle) { idle.powerLimitW = 120; }), "120 W, of the usual 200 W");
    expectAttention(idling([](Inspection& idle) { idle.onBattery = true; }), "battery");
    expectAttention(idling([](Inspection& idle) { idle.busyShare = 0.9; }), "90 % busy");
    expectAttention(idling([](Inspection& idle) { idle.memoryUsedBytes = std::int64_t{9} << 30; }), "hold 9 GB");
    expectAttention({.name = "NVIDIA GeForce RTX 4090"}, "its chip is that of the GeForce RTX 4070");
    expectAttention({.peakC = 104}, "104 °C");
    expectAttention({.throttles = {Throttle::hardware}}, "power runs short");
    expectAttention({.uploadGbPerS = 3.2, .link = {1, 16, 4, 16}}, "PCIe 1.0");

    RunRecord fading = made_up::checkupOf({});
    fading.results.back().measurement.burstThroughput = 20;
    fading.results.back().measurement.sustainedThroughput = 15;
    EXPECT_THAT(checked(fading).headline, HasSubstr("slows down by 25 %"));
    EXPECT_TRUE(succeeded(fading));
    fading.results.back().newEccErrors = EccErrors{.uncorrected = 1};
    EXPECT_EQ(checked(fading).condition, Condition::faulty);
    EXPECT_EQ(checked(fading).findings.size(), 2U);
    EXPECT_FALSE(succeeded(fading));
}

TEST(Checkups, RaiseNoFalseAlarm) {
    Card narrowByDesign = cardWith(Maker::amd, {0x743f, 0xc1}, 4);
    narrowByDesign.link = {4, 4, 4, 16};
    narrowByDesign.uploadGbPerS = 6;
    narrowByDesign.tflops = 5.5;
    narrowByDesign.gbPerS = 130;
    for (const Card& card :
         {narrowByDesign, Card{.uploadGbPerS = 12, .link = {4, 8, 4, 16}},
          Card{.uploadGbPerS = 12, .link = {3, 16, 4, 16}}, Card{.link = {1, 16, 4, 16}},  // read when it had gone idle
          Card{.link = {1, 1, 1, 1}}})                                                     // a bridge on the card
        EXPECT_EQ(checked(card).condition, Condition::good) << checked(card).headline;

    RunRecord flash = made_up::checkupOf({});
    flash.results.back().sensors.value().readings[1].throttles = {Throttle::hardware};
    EXPECT_EQ(checked(flash).condition, Condition::good);
}

TEST(Checkups, CallNoCardHealthyThatIsFarFromWhatIsUsual) {
    EXPECT_EQ(checked(Card{.gbPerS = 330}).headline, "No fault was found");
    EXPECT_THAT(checked(Card{.gbPerS = 330}).ratingText, HasSubstr("lower than usual"));
    EXPECT_EQ(checked(Card{.tflops = 80}).condition, Condition::notJudged);
    RunRecord slowChat = made_up::checkupOf({});
    slowChat.results.at(3).measurement.throughput = 8;
    EXPECT_EQ(checked(slowChat).headline, "Chat runs far slower than its memory allows");
}

TEST(Checkups, CallNoCardHealthyOnAPartOfTheEvidence) {
    RunRecord run = made_up::checkupOf({});
    run.results.back().measurement.timedS = 5;
    EXPECT_EQ(checked(run).condition, Condition::notJudged);
    run = made_up::checkupOf({});
    run.results[4] = made_up::failed(run.info.request.jobs[0].tests[4], "vulkan:0", Status::cancelled, "Skipped.");
    EXPECT_EQ(checked(run).condition, Condition::notJudged);
    EXPECT_THAT(checked(run).advice, HasSubstr("Run the rest"));
    EXPECT_THAT(checked(run).passed, testing::Not(Contains("Computes correctly")));
    EXPECT_THAT(checked(Card()).passed, Contains("Computes correctly"));
    run.results.clear();
    EXPECT_THAT(checked(run).passed, testing::IsEmpty());
}

TEST(Checkups, RankOnlyTheSameWorkAndSayWhoMeasuredIt) {
    const Checkup checkup = checked(Card{});
    const std::vector<Rung>& chat = checkup.chatLadder.rungs;
    EXPECT_TRUE(std::ranges::is_sorted(chat, std::greater(), &Rung::throughput));
    const auto published = std::ranges::find(chat, "GeForce RTX 4070 SUPER", &Rung::name);
    ASSERT_NE(published, chat.end());
    EXPECT_EQ(published->throughput, 108.74);
    EXPECT_EQ(rungDetails(*published), "llama.cpp, Vulkan");
    EXPECT_THAT(published->sources, Contains(HasSubstr("llama.cpp/discussions")));
    EXPECT_EQ(checkup.chatLadder.neighbours(3).at(1).owner, Owner::self);
    EXPECT_EQ(checkup.chatLadder.neighbours(8).front().name, chat.front().name);
    for (const Rung& rung : checkup.trainingLadder.rungs) {
        EXPECT_EQ(rungDetails(rung).starts_with("Lambda's PyTorch 1.13, batch"), rung.owner == Owner::published);
    }
    EXPECT_GT(checkup.trainingLadder.rungs.size(), 5U);

    const Checkup small = checked(Card{.gib = 3.9});
    EXPECT_EQ(small.chatLadder.rungs.size(), 1U);
    EXPECT_EQ(small.trainingLadder.rungs.size(), 1U);
    EXPECT_EQ(small.speeds[0].work, "Llama 3.2 1B Q4_K_M");
    EXPECT_THAT(small.speeds[0].marks, ElementsAre("smaller work"));
    EXPECT_THAT(small.speeds[1].marks, testing::IsEmpty());
}

TEST(Checkups, EstimateFromTheBytesOfATokenAndALayersCost) {
    const std::vector<Outlook> outlooks = checked(Card{}).outlooks;
    EXPECT_EQ(outlooks[1].text(), "100 tokens/s");
    // Of its 10.0 ms, 32 layers take 30 µs each, and 3.6 GiB the rest.
    EXPECT_NEAR(outlooks[0].throughput.value(), 1000 / (16 * 0.03 + (9.995 - 32 * 0.03) * 0.8 / 3.6), 0.1);
    EXPECT_EQ(outlooks[0].text(), "about 400 tokens/s");
    EXPECT_EQ(outlooks[4].text(), "needs 18 GB");
    EXPECT_EQ(outlooks[6].text(), "fits");
}

TEST(Wording, FirstScreensHavePlainNamesAndFigures) {
    EXPECT_EQ(formatPlainFigure(0.248), "0.25");
    EXPECT_EQ(formatPlainFigure(999.7), "1,000");
    EXPECT_EQ(formatPlainFigure(1234567), "1,234,567");
    EXPECT_EQ(plainNameOf({.name = "AMD Radeon RX 7600 (RADV NAVI33)"}), "Radeon RX 7600");
    EXPECT_EQ(plainNameOf({.name = "Intel(R) Arc(tm) A770 Graphics (DG2)"}), "Arc A770 Graphics");
}

}  // namespace
}  // namespace tensordyno
