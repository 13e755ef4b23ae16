// A damaged export or log is refused with a reason, or gives a run that the whole program can use.
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "db/exchange/csv.h"
#include "db/exchange/document.h"
#include "db/exchange/import.h"
#include "db/history.h"
#include "engine/analysis/comparison.h"
#include "engine/analysis/text/team_tables.h"
#include "engine/analysis/text/wording.h"
#include "engine/core/json.h"
#include "tests/campaign/campaign.h"
#include "tests/db/made_up_llama_bench.h"
#include "tests/db/made_up_log.h"
#include "tests/db/sandbox.h"
#include "tests/made_up_health.h"
#include "tests/made_up_team.h"

namespace tensordyno {
namespace {

Json& anyPartOf(Json& whole, Dice& dice) {
    const bool descends = whole.is_structured() && !whole.empty() && dice.below(12) > 0;
    return descends ? anyPartOf(*std::next(whole.begin(), dice.below(std::ssize(whole))), dice) : whole;
}

void damage(Json& document, Dice& dice) {
    static const Json oddities =
        Json::parse(R"([null, true, "", "ok", "team", 0.5, 1e308, -1e308, 1e-320, [], {}, [null]])");
    const Json elsewhere = anyPartOf(document, dice);
    Json& part = anyPartOf(document[dice.below(2) == 0 ? "run" : "results"], dice);
    if (part.is_structured() && !part.empty() && dice.below(2) == 0) {
        part.erase(std::next(part.begin(), dice.below(std::ssize(part))));
    } else if (part.is_number() && dice.below(2) == 0) {
        part = dice.awkwardNumber();
    } else {
        part = dice.below(4) == 0 ? elsewhere : dice.pick(oddities);
    }
}

void damage(QString& text, Dice& dice) {
    static const QStringList oddities{"",    "\n", "-", "0", ".", "nan", "1e999", "99999999999999999999",
                                      "19.", "±",  "田"};
    const auto anywhere = [&] { return dice.below(text.size() + 1); };
    const QString piece = dice.below(3) == 0 ? text.mid(anywhere(), 80) : dice.pick(oddities);
    const Index place = anywhere();
    text.replace(place, dice.below(4) == 0 ? 40 : 1, piece);
}

class ImportFuzz : public SandboxTest {
protected:
    void fuzz(std::string_view subject, const std::function<std::vector<RunRecord>(Dice&)>& readDamaged) {
        const Index files = rounds(300, 10'000);
        Index accepted = 0;
        for (Index round = 0; round < files; ++round) {
            SCOPED_TRACE(round);
            Dice dice = diceOfRound(round);
            std::vector<RunRecord> runs;
            try {
                runs = readDamaged(dice);
            } catch (const UsageError&) {
                continue;
            }
            ++accepted;
            for (RunRecord& run : runs) run.info.id = fmt::format("{:012x}", ++runs_);
            EXPECT_NO_THROW(use(runs));
        }
        fmt::print("Figure: of {} damaged {}, {} were refused and {} used\n", files, subject, files - accepted,
                   accepted);
        EXPECT_GT(accepted, 0);
        EXPECT_LT(accepted, files);
    }

private:
    void use(std::vector<RunRecord> runs) {
        history_.importRuns(runs);
        for (RunRecord& run : runs) {
            run = history_.load(run.info.id);
            remarksOn(run);
            outcomeOf(run);
            teamTablesOf(run);
        }
        for (const CsvTable table : {CsvTable::results, CsvTable::samples, CsvTable::profile, CsvTable::members})
            resultsCsv(runs, table);
        compareRuns(runs);
        parseDocuments(QString::fromStdString(resultsDocument(runs)));
    }

    History history_{historyPath()};
    Index runs_ = 0;
};

TEST_F(ImportFuzz, OfDocuments) {
    RunRecord detailed = made_up::finishedRun({made_up::work("vgg-16", 8, Mode::training)}, 12.5);
    made_up::addSensors(detailed.results[0]);
    made_up::addProfile(detailed.results[0]);
    std::vector<Json> documents;
    for (RunRecord run : {detailed, made_up::healthyRun(), made_up::acceptanceOf(2),
                          parseAiBenchmarkLog(made_up::logStart(), "log").at(0)}) {
        run.info.id = "0123456789ab";
        run.info.started = "2026-01-02T03:04:05Z";
        const std::string text = resultsDocument({&run, 1});
        ASSERT_NO_THROW(parseDocuments(QString::fromStdString(text)));
        documents.push_back(Json::parse(text));
    }
    fuzz("documents", [&](Dice& dice) {
        Json document = dice.pick(documents);
        for (Index times = 1 + dice.below(2); times > 0; --times) damage(document, dice);
        QString text = QString::fromStdString(document.dump());
        if (dice.below(10) == 0) damage(text, dice);
        return parseDocuments(text);
    });
}

TEST_F(ImportFuzz, OfLogs) {
    fuzz("logs", [](Dice& dice) {
        QString text = made_up::logStart();
        for (Index times = 1 + dice.below(4); times > 0; --times) damage(text, dice);
        return parseAiBenchmarkLog(text, "log");
    });
}

TEST_F(ImportFuzz, OfLlamaBench) {
    fuzz("tables of llama-bench", [](Dice& dice) {
        QString text =
            dice.pick(std::array{made_up::llamaBenchMarkdown, made_up::llamaBenchCsv, made_up::llamaBenchJsonl});
        for (Index times = 1 + dice.below(4); times > 0; --times) damage(text, dice);
        std::vector<RunRecord> runs = parseLlamaBench(text, "table");
        if (runs.empty()) throw UsageError("it is no longer llama-bench's");
        return runs;
    });
}

}  // namespace
}  // namespace tensordyno
