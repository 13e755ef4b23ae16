#include "ui/report/picture.h"

#include <fmt/core.h>

#include <QCoreApplication>

#include <set>

#include "engine/analysis/chosen_comparison.h"
#include "engine/analysis/ranking.h"
#include "engine/analysis/text/score_wording.h"
#include "engine/analysis/text/wording.h"
#include "engine/analysis/verdict.h"
#include "engine/planning/checkup_plan.h"
#include "engine/planning/suite.h"
#include "ui/report/bar_charts.h"
#include "ui/report/line_charts.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

using Captions = std::vector<Poster::Caption>;
using Look = Poster::Look;

constexpr std::size_t mostSummaryRemarks = 6;

class Words {
    Q_DECLARE_TR_FUNCTIONS(Captions)
};

void append(Captions& captions, const Captions& more) { captions.insert(captions.end(), more.begin(), more.end()); }

QString titleOf(const Subject& subject, const Chart& chart) {
    if (!subject.choices.title.empty()) return toQString(subject.choices.title).simplified();
    if (!subject.choices.name.empty()) return toQString(subject.choices.name).simplified();
    if (chart.name == "heat") return Words::tr("Heat and power in deep learning");
    if (chart.isRanking()) return Words::tr("Deep-learning speed, compared");
    QString title = chart.title();
    if (chart.name == "speed" || chart.name == "summary")
        title =
            subject.runs.size() == 1 ? Words::tr("Deep-learning speed") : Words::tr("Deep-learning speed, compared");
    if ((chart.name == "speed" || chart.name == "summary") && std::ranges::all_of(subject.runs, isAllMicrobenchmarks))
        title = toQString(workloadTitle(subject.runs.front().info));
    if (chart.name == "loss") title = Words::tr("Does it learn?");
    const std::string& label = subject.runs.front().info.label;
    return subject.runs.size() == 1 && !label.empty() ? title + ": " + toQString(label) : title;
}

QString daysOf(const std::vector<RunRecord>& runs) {
    std::set<QString> days;
    for (const RunRecord& run : runs) days.insert(toQString(run.info.started).section('T', 0, 0));
    days.erase("");
    if (days.empty()) return {};
    return days.size() == 1 ? *days.begin() : Words::tr("%1 to %2").arg(*days.begin(), *days.rbegin());
}

QString precisionsOf(const std::vector<RunRecord>& runs) {
    QStringList names;
    for (const RunRecord& run : runs) {
        for (const Result& result : run.results) {
            if (result.status != Status::unsupported) names.append(toQString(nameOf(result.work.precision)));
        }
    }
    names.removeDuplicates();
    return names.join(", ");
}

/// One paragraph, which names a card only where its set-up differs from the others'. Qualifiers stand on the bars.
Captions briefFootnotesOf(const RunComparison& comparison) {
    const std::vector<Contender>& all = comparison.contenders;
    const auto differ = [&](auto textOf) { return distinctTexts(all, textOf).size() > 1; };
    const bool namesMachines = differ([](const Contender& each) { return each.system.cpu; });
    const auto setUpOf = [&](const Contender& each) {
        if (each.origin) return each.origin->software;
        return listed(distinctTexts(
            std::vector{apiTitle(each.device.api), each.device.driver, listed(each.device.overrides),
                        each.kernels == KernelSet::best ? "" : fmt::format("{} kernels", nameOf(each.kernels)),
                        namesMachines ? each.system.cpu : ""},
            std::identity()));
    };
    QStringList sentences;
    for (const std::string& setUp : distinctTexts(all, setUpOf)) {
        const auto nameIfItsOwn = [&](const Contender& each) { return setUpOf(each) == setUp ? each.shortName : ""; };
        sentences.append(toQString(differ(setUpOf) ? listed(distinctTexts(all, nameIfItsOwn)) + ": " + setUp : setUp) +
                         '.');
    }
    for (const Contender& each : all) {
        if (!each.publishedNote.empty()) sentences.append(toQString(each.shortName + ": " + each.publishedNote));
    }
    if (comparison.across.batches) sentences.append(Words::tr("Each card's fastest batch counts."));
    const auto engines = distinctTexts(all, [](const Contender& each) { return each.origin ? "" : each.engine; });
    if (!engines.empty()) sentences.prepend(Words::tr("Measured with Tensordyno %1.").arg(toQString(listed(engines))));
    return {{sentences.join(' '), Look::note}};
}

Captions remarksOf(const std::vector<RunRecord>& runs) {
    Captions lines;
    for (const RunRecord& run : runs) {
        for (const RunRemark& remark : remarksOn(run))
            lines.push_back(
                {toQString(remark.subject + ": " + remark.text), remark.failure ? Look::warning : Look::note});
    }
    if (lines.size() <= mostSummaryRemarks) return lines;
    const std::size_t more = lines.size() - mostSummaryRemarks;
    lines.resize(mostSummaryRemarks);
    lines.push_back({Words::tr("Further remarks in the full report: %1.").arg(more), Look::note});
    return lines;
}

Poster summaryOfReview(const Subject& subject, const RunComparison& comparison) {
    Poster poster{.above = headingOf(subject, comparison, chartNamed("overall")),
                  .below = briefFootnotesOf(comparison),
                  .logo = logoOf(subject.choices),
                  .staysWhole = true};
    for (const char* name : {"overall", "per-watt", "value"})
        std::ranges::move(chartNamed(name).draw({subject.runs, comparison, baselineOf(subject, comparison)}),
                          std::back_inserter(poster.drawings));
    append(poster.above, hardwareVerdictsOf(subject.runs));
    return poster;
}

}  // namespace

Captions hardwareVerdictsOf(const std::vector<RunRecord>& runs) {
    Captions lines;
    for (const RunRecord& run : runs) {
        for (const DeviceVerdict& verdict : verdictsOf(run)) {
            if (verdict.suite != burnInName && verdict.suite != acceptanceSuite) continue;
            const std::string whose = runs.size() > 1 ? verdict.device + " in run " + run.info.id : verdict.device;
            lines.push_back({Words::tr("Verdict on %1, %2").arg(toQString(whose), toQString(verdictText(verdict))),
                             verdict.passes.value_or(false) ? Look::plain : Look::warning});
        }
    }
    return lines;
}

Subject forSharing(Subject subject) {
    subject.runs = forSharing(std::move(subject.runs), subject.identifiers);
    return subject;
}

RunComparison comparisonOf(const Subject& subject) {
    if (subject.runs.size() > mostRunsDrawn)
        throw UsageError(fmt::format("at most {} runs can be drawn together", mostRunsDrawn));
    return compareAsChosen(subject.runs, subject.choices);
}

bool isReview(const Subject& subject, const RunComparison& comparison) {
    const RunRecord& first = subject.runs.front();
    const bool isTeam = std::ranges::count(first.info.devices, teamId, &DeviceInfo::id) > 0;
    if (subject.runs.size() == 1 && (isTeam || isCheckup(first.info) || !verdictsOf(first).empty())) return false;
    return usualChartOf(subject.runs).name == "speed" &&
           commonWorkOf(comparison).unranked() + 1 < comparison.contenders.size();
}

std::optional<std::size_t> baselineOf(const Subject& subject, const RunComparison& comparison) {
    return contenderWithKey(comparison, subject.choices.baseline);
}

QImage logoOf(const ComparisonChoices& choices) {
    QImage logo = QImage::fromData(QByteArray::fromBase64(QByteArray::fromStdString(choices.logo)), "PNG");
    if (logo.isNull() && !choices.logo.empty()) throw UsageError("the logo is no readable PNG");
    return logo;
}

Captions headingOf(const Subject& subject, const RunComparison& comparison, const Chart& chart) {
    QStringList workloads;
    for (const RunRecord& run : subject.runs) workloads.append(toQString(workloadTitle(run.info)));
    workloads.removeDuplicates();
    QStringList facts{workloads.join("; "), daysOf(subject.runs)};
    if (subject.runs.size() == 1) facts.append(toQString(outcomeOf(subject.runs.front())));
    if (const auto baseline = baselineOf(subject, comparison); baseline && !chart.isRanking())
        facts.append(Words::tr("baseline: %1").arg(toQString(comparison.contenders[*baseline].name)));
    facts.removeAll("");
    facts.removeAll(titleOf(subject, chart));
    return {{titleOf(subject, chart), Look::title}, {facts.join(" · "), Look::subtitle}};
}

Captions meaningsOf(const RunComparison& comparison) {
    std::set<std::string> seen;
    Captions lines;
    for (const Contender& contender : comparison.contenders) {
        for (const Score& score : contender.scores) {
            if (score.hasFigures() && seen.insert(scoreMeaning(score)).second)
                lines.push_back({toQString(scoreMeaning(score)), Look::subtitle});
        }
    }
    return lines;
}

Captions standingsOf(const Subject& subject, const RunComparison& comparison) {
    Captions lines;
    const bool several = comparison.contenders.size() > 1;
    const std::vector<std::string> standings =
        standingTexts(comparison, commonWorkOf(comparison, baselineOf(subject, comparison)));
    for (std::size_t index = 0; index < comparison.contenders.size(); ++index) {
        const Contender& contender = comparison.contenders[index];
        if (several) lines.push_back({toQString(contender.name), Look::plain});
        for (const Score& score : contender.scores) {
            lines.push_back({toQString(scoreLine(score)), Look::figure});
            for (const std::string& remark : remarksOn(score)) lines.push_back({toQString(remark), Look::note});
        }
        if (several) lines.push_back({toQString(standings[index]), Look::note});
    }
    append(lines, hardwareVerdictsOf(subject.runs));
    append(lines, meaningsOf(comparison));
    return lines;
}

Captions footnotesOf(const RunComparison& comparison) {
    Captions lines;
    lines.reserve(comparison.caveats.size() + comparison.contenders.size());
    for (const std::string& caveat : comparison.caveats) lines.push_back({toQString(caveat), Look::warning});
    for (const Contender& contender : comparison.contenders) {
        const std::string setUp =
            contender.origin
                ? originText(*contender.origin)
                : dotted({deviceDetails(contender.device), fmt::format("{} kernels", nameOf(contender.kernels)),
                          "Tensordyno " + contender.engine});
        lines.push_back({toQString(contender.name + ": " + setUp), Look::note});
    }
    return lines;
}

const Chart& chartOf(const Subject& subject, const RunComparison& comparison) {
    if (!subject.choices.chart.empty()) return chartNamed(subject.choices.chart);
    return isReview(subject, comparison) ? chartNamed("overall") : usualChartOf(subject.runs);
}

bool hasChart(const Subject& subject) {
    const RunComparison comparison = comparisonOf(subject);
    return !chartOf(subject, comparison).draw({subject.runs, comparison, baselineOf(subject, comparison)}).empty();
}

Poster posterOf(const Subject& whole) {
    const Subject subject = forSharing(whole);
    const RunComparison comparison = comparisonOf(subject);
    const Chart& usual = usualChartOf(subject.runs);
    const Chart& chart = chartOf(subject, comparison);
    if (chart.name == "summary" && isReview(subject, comparison)) return summaryOfReview(subject, comparison);
    Poster poster{.above = headingOf(subject, comparison, chart.name == "summary" ? usual : chart),
                  .drawings = chart.draw({subject.runs, comparison, baselineOf(subject, comparison)}),
                  .logo = logoOf(subject.choices)};
    if (poster.drawings.empty()) {
        throw UsageError(fmt::format("these runs have nothing to show in a '{}' chart{}", chart.name,
                                     chart.name == "value" ? "; give their cards a price" : ""));
    }
    if (chart.isRanking()) {
        poster.below = briefFootnotesOf(comparison);
        poster.layout = Poster::Layout::filling;
        const CommonWork common = commonWorkOf(comparison, baselineOf(subject, comparison));
        if (chart.name != "tests")
            poster.below.front().text.prepend(
                Words::tr("Over %1. ").arg(toQString(commonWorkText(comparison, common))));
        return poster;
    }
    if (const std::size_t shown = headlineCount(comparison);
        chart.name == "summary" && usual.name == "speed" && shown < comparison.rows.size())
        poster.above.push_back(
            {Words::tr("The bars show %1 of %2 tests.").arg(shown).arg(comparison.rows.size()), Look::subtitle});
    if (usual.name == "speed" && (chart.name == "speed" || chart.name == "summary"))
        append(poster.above, standingsOf(subject, comparison));
    if (chart.name == "stability") append(poster.above, hardwareVerdictsOf(subject.runs));
    if (chart.name == "score") append(poster.above, meaningsOf(comparison));
    if (chart.name == "summary") poster.below = remarksOf(subject.runs);
    poster.staysWhole = chart.name == "summary";
    if (chart.name == "loss" || chart.name == "sensors") poster.above.back().text += " · " + precisionsOf(subject.runs);
    append(poster.below, footnotesOf(comparison));
    return poster;
}

Poster trendPoster(History& history, const RunRecord& whole, const Result& work, Identifiers identifiers) {
    const RunRecord run = forSharing(whole, identifiers);
    return {.above = {{chartNamed("trend").title(), Look::title},
                      {Words::tr("Every run of this work on these devices. The footnotes describe the run of %1.")
                           .arg(daysOf({run})),
                       Look::subtitle}},
            .drawings = {trendDrawing(history, run, work)},
            .below = footnotesOf({.contenders = compareRuns({&run, 1}).contenders})};
}

}  // namespace tensordyno
