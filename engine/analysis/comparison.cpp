#include "engine/analysis/comparison.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <utility>

#include "engine/analysis/comparison_caveats.h"
#include "engine/analysis/contender_names.h"
#include "engine/analysis/statistics.h"
#include "engine/analysis/text/wording.h"
#include "engine/core/protocol.h"
#include "engine/core/quantities.h"
#include "engine/planning/identity.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

/// A language model's speed depends on its shape and its types, and not on the file that they came from. Within one
/// run, two such models must still keep their rows.
std::string sharedNameOf(const RunInfo& run, const Work& work) {
    const auto own = std::ranges::find(run.models, work.model, &ModelInfo::name);
    if (own == run.models.end() || own->network.empty()) return work.model;
    const auto isAlike = [&](const ModelInfo& other) {
        return other.name == own->network || (other.network == own->network && other.weights == own->weights);
    };
    return std::ranges::count_if(run.models, isAlike) == 1 ? own->network : work.model;
}

/// The kernels tell contenders apart instead.
Work sharedWorkOf(const RunInfo& run, const Result& result, const Across& across) {
    Work work = result.work;
    work.model = across.models ? "" : sharedNameOf(run, work);
    work.kernels = {};
    if (across.batches) work.batch = 0;
    if (across.precisions) work.precision = {};
    return work;
}

SizedWork sizedWorkIn(const RunInfo& run, const Result& result, const Across& across) {
    SizedWork sized = sizedWorkOf(modelOf(run, result.work.model), sharedWorkOf(run, result, across));
    sized.title =
        dotted({fmt::format("{} {}", across.models ? "Each model's" : sized.title, nameOf(result.work.mode)),
                workDetails(result, {.batch = !across.batches, .precision = !across.precisions, .size = false})});
    return sized;
}

ComparedWork rowFor(const RunInfo& run, const Result& result, const Across& across) {
    return {
        .test = result.test,
        .mode = result.work.mode,
        .title = across.models ? fmt::format("Each model's {}", nameOf(result.work.mode)) : workTitle(run, result),
        .details = workDetails(result, {.batch = !across.batches, .precision = !across.precisions, .kernels = false}),
        .detailsButBatch = workDetails(result, {.batch = false, .precision = !across.precisions, .kernels = false}),
        .unit = result.unit,
        .isMicrobenchmark = isMicrobenchmark(result.work.model),
        .language = result.work.language,
        .detailsButDepth =
            workDetails(result, {.batch = !across.batches, .precision = !across.precisions, .depth = false}),
        .key = rowKeyOf(run, result, across),
        .model = result.work.model,
        .precision = result.work.precision,
        .sized = sizedWorkIn(run, result, across)};
}

/// Adds to a device's title what tells it from its namesakes.
std::string distinctTitle(const DeviceInfo& device, const RunInfo& run, std::span<const RunRecord> runs) {
    const auto isOtherOfItsModel = [&](const DeviceInfo& other) {
        return other.name == device.name && areDifferentGpus(other, device);
    };
    const bool needsPlace = std::ranges::any_of(
        runs, [&](const RunRecord& each) { return std::ranges::any_of(each.info.devices, isOtherOfItsModel); });
    const bool needsId = std::ranges::any_of(run.devices, [&](const DeviceInfo& other) {
        return other.id != device.id && deviceTitle(other) == deviceTitle(device) &&
               (!needsPlace || placeOf(other) == placeOf(device));
    });
    return deviceTitle(device) + (needsPlace ? " " + placeOf(device) : "") + (needsId ? " " + device.id : "");
}

std::string runName(const RunInfo& run) {
    if (run.origin && run.origin->published) return "published, " + run.origin->software;
    if (run.id.starts_with("ref-")) return "published, Tensordyno " + run.engine;
    const char* kind = run.origin ? "other software, run " : run.imported ? "imported run " : "run ";
    const std::string id = kind + run.id.substr(0, shortIdLength);
    return run.label.empty() ? id : run.label + ", " + id;
}

Contender contenderOf(const RunRecord& record, const Job& job, std::optional<Precision> precision, KernelSet kernels,
                      std::span<const RunRecord> runs) {
    const RunInfo& run = record.info;
    Contender contender{.run = run.id,
                        .device = deviceOf(run, job.device),
                        .engine = engineTitle(run.engine, run.engineBuild),
                        .origin = run.origin,
                        .precision = precision,
                        .kernels = kernels,
                        .scores = scoresOf(record),
                        .system = run.system,
                        .imported = run.imported,
                        .ranToItsEnd = run.state == RunState::finished,
                        .label = run.label,
                        .started = run.started,
                        .parts = {{run.id, job.device}}};
    std::erase_if(contender.scores, [&](const Score& score) {
        return score.device != job.device || score.precision != precision.value_or(score.precision);
    });

    if (run.origin && run.origin->published) contender.publishedNote = run.notes;
    contender.name = distinctTitle(contender.device, run, runs);
    if (precision) contender.name += fmt::format(" · {}", nameOf(*precision));
    if (std::ranges::count(job.tests, kernels, &Test::kernels) < std::ssize(job.tests))
        contender.name += fmt::format(" · {} kernels", nameOf(kernels));
    if (runs.size() > 1 || run.origin || run.imported) contender.name += " · " + runName(run);
    return contender;
}

/// One for each of the job's contenders. A precision that the device lacks makes none.
std::set<std::optional<Precision>> precisionsOf(const RunRecord& run, const Job& job, const Across& across) {
    if (!across.precisions) return {std::nullopt};
    std::set<std::optional<Precision>> precisions;
    for (const Result& result : run.results) {
        if (result.device == job.device && result.status != Status::unsupported)
            precisions.insert(result.work.precision);
    }
    return precisions;
}

/// Likewise; but there is at least one.
std::set<KernelSet> kernelSetsOf(const RunRecord& run, const Job& job) {
    std::set<KernelSet> sets;
    for (const Result& result : run.results) {
        if (result.device == job.device && result.status != Status::unsupported) sets.insert(result.work.kernels);
    }
    if (sets.empty()) sets.insert(job.tests.empty() ? KernelSet::best : job.tests.front().kernels);
    return sets;
}

/// Across models, one for each that it ran.
std::vector<Contender> byModel(const Contender& whole, const RunRecord& run, const Across& across) {
    if (!across.models) return {whole};
    std::vector<Contender> parts;
    for (const Result& result : run.results) {
        if (!whole.gave(result) || std::ranges::count(parts, result.work.model, &Contender::model) > 0) continue;
        Contender& part = parts.emplace_back(whole);
        part.model = result.work.model;
        part.modelTitle = modelOf(run.info, part.model).title;
        part.name = dotted({part.modelTitle, part.name});
        part.scores.clear();
    }
    return parts.empty() ? std::vector{whole} : parts;
}

using Repeats = std::vector<const Result*>;

std::optional<Spread> spreadOf(const Repeats& repeats, const Metric& metric) {
    std::vector<double> values;
    for (const Result* result : repeats) {
        if (const auto value = metric.valueIn(*result); result->status == Status::ok && value > 0)
            values.push_back(*value);
    }
    if (values.empty()) return std::nullopt;
    const auto [lowest, highest] = std::ranges::minmax(values);
    return Spread{.median = median(values), .lowest = lowest, .highest = highest, .repeats = values};
}

ComparedCell cellOf(const Repeats& repeats, std::int64_t plannedRepeats) {
    ComparedCell cell{.speed = spreadOf(repeats, metricNamed(throughputMetric)),
                      .batch = repeats.front()->work.batch,
                      .plannedRepeats = plannedRepeats};
    for (const Metric& metric : allMetrics()) {
        std::optional<Spread> spread = metric.name == throughputMetric ? std::nullopt : spreadOf(repeats, metric);
        if (spread) cell.otherMetrics.emplace(metric.name, std::move(*spread));
    }
    if (!cell.speed) {
        cell.status = repeats.front()->status;
        cell.absence = absenceText(*repeats.front());
    }
    std::vector<double> powers;
    for (const Result* result : repeats) {
        if (result->sensors && result->status == Status::ok) {
            if (result->sensors->meanPowerW) powers.push_back(*result->sensors->meanPowerW);
            cell.peakC = std::max(cell.peakC, result->sensors->peakTemperatureC);
        }
        cell.uncertainty = std::max(cell.uncertainty, result->measurement.uncertainty.value_or(0));
        cell.failedRepeats += wentWrong(result->status) ? 1 : 0;
        addQualifiers(cell.qualifiers, *result);
        cell.roughEnergy = cell.roughEnergy || (result->sensors && result->sensors->energyCaveat);
    }
    if (!powers.empty()) cell.powerW = median(powers);
    return cell;
}

/// A batch that does not fit is a sweep's usual end. Any other failure counts against the fastest batch too.
ComparedCell fastestCellOf(const std::map<std::int64_t, Repeats>& repeatsByBatch, std::int64_t plannedRepeats) {
    std::vector<ComparedCell> cells;
    cells.reserve(repeatsByBatch.size());
    for (const auto& [batch, repeats] : repeatsByBatch) cells.push_back(cellOf(repeats, plannedRepeats));
    ComparedCell fastest =
        std::ranges::max(cells, {}, [](const ComparedCell& cell) { return cell.speed ? cell.speed->median : 0; });
    for (const ComparedCell& other : cells) {
        fastest.fitsAtBatch[other.batch] = other.status != Status::outOfMemory;

        if (other.batch != fastest.batch && other.status != Status::outOfMemory)
            fastest.failedBatches += other.failedRepeats > 0 ? 1 : 0;
    }
    return fastest;
}

bool isOneCard(const Contender& first, const Contender& second) {
    return !first.origin && !second.origin && first.run != second.run && first.device.api == second.device.api &&
           cardKeyOf(first.device) == cardKeyOf(second.device) && first.device.nickname == second.device.nickname &&
           first.precision == second.precision && first.kernels == second.kernels && first.model == second.model;
}

/// A score is of one run, so of several it keeps the lower median.
void keepMedianScores(std::vector<Score>& scores) {
    std::map<std::tuple<std::string, std::int64_t, Precision>, std::vector<Score>> byKind;
    for (Score& score : std::exchange(scores, {}))
        byKind[{score.suite, score.version, score.precision}].push_back(std::move(score));
    for (auto& [kind, all] : byKind) {
        std::ranges::sort(all, std::greater(), [](const Score& score) { return score.figures.total; });
        const auto complete =
            std::ranges::count_if(all, [](const Score& score) { return score.figures.total.has_value(); });
        scores.push_back(all[static_cast<std::size_t>(complete / 2)]);
    }
}

/// Returns its place.
std::size_t addContender(RunComparison& comparison, Contender contender, bool mergesRuns) {
    std::vector<Contender>& all = comparison.contenders;
    const auto same =
        std::ranges::find_if(all, [&](const Contender& other) { return mergesRuns && isOneCard(other, contender); });
    if (same == all.end()) {
        all.push_back(std::move(contender));
        return all.size() - 1;
    }
    if (same->device.driver != contender.device.driver || same->engine != contender.engine)
        comparison.caveats.push_back(plainNameOf(same->device) +
                                     ": its merged runs have different drivers or engines.");
    same->parts.push_back(contender.parts.front());
    same->name = dotted({same->modelTitle, deviceTitle(same->device), fmt::format("{} runs", same->parts.size())});
    same->imported = same->imported || contender.imported;
    same->ranToItsEnd = same->ranToItsEnd && contender.ranToItsEnd;
    std::ranges::move(contender.scores, std::back_inserter(same->scores));
    return static_cast<std::size_t>(same - all.begin());
}

bool hasSharedRow(const RunComparison& comparison) {
    return std::ranges::any_of(comparison.rows, [](const ComparedWork& row) {
        return std::ranges::count_if(row.cells, [](const ComparedCell& cell) { return cell.speed.has_value(); }) > 1;
    });
}

bool isSuiteHeadline(const std::string& test) {
    return std::ranges::any_of(allSuites(),
                               [&](const Suite& suite) { return std::ranges::count(suite.headlines, test) > 0; });
}

/// The last prompt and the last generation that ran from an empty cache. In the suite, those are the largest model's.
std::vector<const ComparedWork*> lastLanguageRows(const RunComparison& comparison, std::size_t contender) {
    std::vector<const ComparedWork*> rows(2);
    for (const ComparedWork& row : comparison.rows) {
        if (row.language && row.language.depth == 0 && row.cells.at(contender).speed)
            rows[row.language.prompt > 0 ? 0 : 1] = &row;
    }
    std::erase(rows, nullptr);
    return rows;
}

}  // namespace

std::string rowKeyOf(const RunInfo& run, const Result& result, const Across& across) {
    return keyOf(sharedWorkOf(run, result, across)) + result.unit;
}

const Spread* ComparedCell::valueOf(const Metric& metric) const {
    if (metric.name == throughputMetric) return speed ? &*speed : nullptr;
    const auto found = otherMetrics.find(metric.name);
    return found == otherMetrics.end() ? nullptr : &found->second;
}

std::string Contender::key() const {
    return fmt::format("{}/{}/{}/{}", run, device.id, precision ? nameOf(*precision) : "", nameOf(kernels)) +
           (model.empty() ? "" : "/" + model);
}

Across parseAcross(std::string_view list) {
    constexpr std::array<std::string_view, 4> words{"precision", "batch", "model", "nothing"};
    Across across;
    for (const std::string& word : splitList(list)) {
        const std::size_t index = indexOfWord({.subject = "difference", .words = words}, word);
        across.precisions = across.precisions || index == 0;
        across.batches = across.batches || index == 1;
        across.models = across.models || index == 2;
    }
    return across;
}

RunComparison compareRuns(std::span<const RunRecord> runs, Across across, bool mergesRuns) {
    RunComparison comparison{.across = across};
    std::map<std::string, std::size_t> rowOfWork;
    struct Gathered {
        std::map<std::int64_t, Repeats> byBatch;
        std::int64_t plannedRepeats = 0;
        const RunRecord* lastRun = nullptr;
    };
    std::map<std::pair<std::size_t, std::size_t>, Gathered> byRowAndContender;
    const auto enter = [&](const RunRecord& run, const Contender& contender) {
        const std::size_t place = addContender(comparison, contender, mergesRuns);
        for (const Result& result : run.results) {
            if (!contender.gave(result)) continue;
            const auto [row, isNew] = rowOfWork.try_emplace(rowKeyOf(run.info, result, across), comparison.rows.size());
            if (isNew) comparison.rows.push_back(rowFor(run.info, result, across));
            Gathered& cell = byRowAndContender[{row->second, place}];
            cell.byBatch[result.work.batch].push_back(&result);
            if (std::exchange(cell.lastRun, &run) != &run) cell.plannedRepeats += run.info.request.repeats;
        }
    };
    for (const RunRecord& run : runs) {
        std::set<std::string> entered;  // a device's burn-in can be a second job
        for (const Job& job : run.info.request.jobs) {
            if (!entered.insert(job.device).second) continue;
            for (const std::optional<Precision>& precision : precisionsOf(run, job, across)) {
                for (const KernelSet kernels : kernelSetsOf(run, job)) {
                    for (const Contender& each : byModel(contenderOf(run, job, precision, kernels, runs), run, across))
                        enter(run, each);
                }
            }
        }
    }
    for (ComparedWork& row : comparison.rows) row.cells.resize(comparison.contenders.size());
    for (const auto& [at, cell] : byRowAndContender)
        comparison.rows[at.first].cells[at.second] = fastestCellOf(cell.byBatch, cell.plannedRepeats);
    for (Contender& contender : comparison.contenders) {
        if (contender.parts.size() > 1) keepMedianScores(contender.scores);
    }
    giveShortNames(comparison.contenders);
    noteCaveats(comparison);
    for (const Contender& each : comparison.contenders) {
        if (!each.publishedNote.empty()) comparison.caveats.push_back(each.device.name + ": " + each.publishedNote);
    }
    return comparison;
}

RunComparison compareWhatIsShared(std::span<const RunRecord> runs) {
    RunComparison strict = compareRuns(runs);
    if (hasSharedRow(strict)) return strict;
    for (const Across across : {Across{.batches = true}, Across{.precisions = true}, Across{true, true}}) {
        if (RunComparison looser = compareRuns(runs, across); hasSharedRow(looser)) return looser;
    }
    return strict;
}

std::vector<std::string> gapsOf(const ComparedCell& cell) {
    std::vector<std::string> gaps;
    if (!cell.speed) return gaps;
    const std::int64_t notRun = cell.plannedRepeats - cell.failedRepeats - std::ssize(cell.speed->repeats);
    const std::int64_t all = std::max(cell.plannedRepeats, cell.plannedRepeats - notRun);
    if (cell.failedRepeats > 0) gaps.push_back(fmt::format("{} of {} repeats failed", cell.failedRepeats, all));
    if (notRun > 0) gaps.push_back(fmt::format("{} of {} repeats not run", notRun, all));
    if (cell.failedBatches > 0) gaps.emplace_back("failed at another batch");
    return gaps;
}

std::vector<std::string> marksOf(const ComparedCell& cell) {
    std::vector<std::string> marks = gapsOf(cell);
    marks.insert(marks.end(), cell.qualifiers.begin(), cell.qualifiers.end());
    return marks;
}

std::string marksText(const ComparedCell& cell, const Across& across) {
    std::vector<std::string> marks = marksOf(cell);
    if (across.batches) marks.insert(marks.begin(), "batch " + formatBatch(cell.batch));
    return bracketed(marks);
}

std::vector<const ComparedWork*> headlinesOf(const RunComparison& comparison, std::size_t contender) {
    std::vector<const ComparedWork*> headlines;
    for (const ComparedWork& work : comparison.rows) {
        if ((work.isMicrobenchmark || work.language) && work.cells.at(contender).speed && isSuiteHeadline(work.test))
            headlines.push_back(&work);
    }
    if (headlines.empty()) headlines = lastLanguageRows(comparison, contender);
    if (!headlines.empty()) return headlines;
    for (const Mode mode : {Mode::inference, Mode::training}) {
        const ComparedWork* best = nullptr;
        for (const ComparedWork& work : comparison.rows) {
            if (work.mode != mode || !work.cells.at(contender).speed) continue;
            if (best == nullptr || (isSuiteHeadline(work.test) && !isSuiteHeadline(best->test))) best = &work;
        }
        if (best != nullptr) headlines.push_back(best);
    }
    return headlines;
}

std::vector<std::vector<const ComparedWork*>> sweepsOf(const RunComparison& comparison,
                                                       std::string ComparedWork::* details) {
    std::vector<std::vector<const ComparedWork*>> sweeps;
    std::map<std::pair<std::string, std::string>, std::size_t> places;
    for (const ComparedWork& row : comparison.rows) {
        const auto [place, isNew] = places.try_emplace({row.title, row.*details}, sweeps.size());
        if (isNew) sweeps.emplace_back();
        sweeps[place->second].push_back(&row);
    }
    std::erase_if(sweeps, [&](const std::vector<const ComparedWork*>& rows) {
        for (std::size_t contender = 0; contender < comparison.contenders.size(); ++contender) {
            const auto hasSpeed = [&](const ComparedWork* row) { return row->cells[contender].speed.has_value(); };
            if (std::ranges::count_if(rows, hasSpeed) > 1) return false;
        }
        return true;
    });
    return sweeps;
}

}  // namespace tensordyno
