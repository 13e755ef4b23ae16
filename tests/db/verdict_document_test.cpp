#include <gtest/gtest.h>
#include <nlohmann/json.hpp>

#include "db/exchange/document.h"
#include "engine/core/json.h"
#include "tests/made_up_health.h"

namespace tensordyno {
namespace {

TEST(Document, GivesTheVerdictWithTheStepAndLayer) {
    RunRecord run = made_up::healthyRun();
    const auto document = [&] { return Json::parse(resultsDocument({&run, 1})); };
    EXPECT_EQ(document().at("verdict"), "pass");
    made_up::fallIll(run.results.front(), 2, "conv14");
    const Json failed = document();
    EXPECT_EQ(failed.at("verdict"), "fail");
    EXPECT_EQ(failed.at("verdicts").at(0).at("device"), "cpu:0");
    EXPECT_EQ(failed.at("verdicts").at(0).at("verdict"), "fail");
    EXPECT_EQ(failed.at("results").at(0).at("failed_step"), 2);
    EXPECT_EQ(failed.at("results").at(0).at("failed_layer"), "conv14");
    run = made_up::finishedRun({made_up::work("vgg-16")}, 10);
    EXPECT_TRUE(document().at("verdict").is_null());
}

}  // namespace
}  // namespace tensordyno
