#include "engine/analysis/checkup/ladder.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>
#include <regex>
#include <set>

#include "engine/analysis/qualifiers.h"
#include "engine/core/json.h"
#include "engine/core/stable_sort.h"
#include "engine/core/text.h"
#include "engine/planning/checkup_plan.h"
#include "engine/planning/identity.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

constexpr auto ourName = "Tensordyno";

const Json& publishedLadders() {
    static const Json file = Json::parse(cardFiles().at("ladders.json"));
    return file;
}

/// Whether it is the suite's own work for that purpose, which is what others have published.
bool isPublishedWork(Work work, std::string_view purpose) {
    const std::vector<Test>& tests = findSuite(checkupSuite).tests;
    const Work own = workOf(*std::ranges::find(tests, purpose, [](const Test& test) { return purposeOf(test.id); }));
    work.size = work.size == Sizes{224, 224} ? own.size : work.size;  // the suite leaves that to the model
    if (work.mode == Mode::training &&
        std::ranges::count(lambdaTrainingBatches, work.batch, &BatchForMemory::batch) > 0)
        work.batch = own.batch;
    return work == own;
}

Rung publishedRung(const Json& entry, std::string software) {
    Rung rung{.name = entry.at("card"), .throughput = entry.at("throughput"), .measuredBy = std::move(software)};
    if (entry.contains("batch")) rung.marks.push_back(fmt::format("batch {}", entry["batch"].get<int>()));
    for (const std::size_t source : entry.at("sources"))
        rung.sources.push_back(publishedLadders().at("sources").at(source));
    return rung;
}

Rung rungOf(const DeviceInfo& device, const Result& result, Owner owner, bool isImported) {
    Rung rung{.name = plainNameOf(device),
              .throughput = result.measurement.throughput.value(),
              .measuredBy = result.measuredBy.value_or(ourName),
              .owner = owner};
    if (result.work.mode == Mode::training) rung.marks.push_back(fmt::format("batch {}", result.work.batch));
    if (isImported && owner != Owner::published) rung.marks.emplace_back("imported");
    addQualifiers(rung.marks, result);
    return rung;
}

/// Imported results name several cards as "2 x A" or "A, B", and a share of the CPU after a comma.
bool isOneWholeCard(const DeviceInfo& device) {
    static const std::regex more(R"(^\d+ x |, (?![^(]*\)))");
    return device.members.empty() && !std::regex_search(device.name, more);
}

/// One rung for each other card, from its newest result.
void addRelatedRungs(std::vector<Rung>& rungs, const Evidence& evidence, const Work& work) {
    const std::vector<Work> works = worksRankedWith(work);
    std::vector<DeviceInfo> seen{evidence.device};
    for (const RelatedResult& other : evidence.run.related) {
        const auto isThatCard = [&](const DeviceInfo& device) {
            return plainNameOf(device) == plainNameOf(other.device) && !areDifferentGpus(device, other.device);
        };
        if (std::ranges::count(works, other.result.work) == 0 || !isOneWholeCard(other.device)) continue;
        if (!other.published && std::ranges::any_of(seen, isThatCard)) continue;
        if (!other.published) seen.push_back(other.device);
        Rung& rung = rungs.emplace_back(
            rungOf(other.device, other.result, other.published ? Owner::published : Owner::user, other.imported));
        rung.marks.insert(rung.marks.begin(),
                          other.published ? apiTitle(other.device.api) : other.started.substr(0, 10));
    }
}

Ladder ladderOf(const Evidence& evidence, const Result* own, std::string purpose, std::vector<Rung> published) {
    Ladder ladder{.purpose = std::move(purpose)};
    if (own == nullptr) return ladder;
    ladder.work = shortWorkTitle(evidence.run.info, own->work);
    ladder.unit = own->unit;
    ladder.rungs = std::move(published);
    ladder.rungs.push_back(rungOf(evidence.device, *own, Owner::self, evidence.run.info.imported));
    addRelatedRungs(ladder.rungs, evidence, own->work);
    stableSort(ladder.rungs, std::greater(), &Rung::throughput);
    for (std::size_t index = 0; index < ladder.rungs.size(); ++index) ladder.rungs[index].place = index + 1;
    return ladder;
}

/// Lambda's software got faster between its series, so a ladder has just one: the newest with a slower card.
int seriesFor(double throughput) {
    int series = 0;
    for (const Json& entry : publishedLadders().at("training")) {
        if (entry.at("throughput") <= throughput) series = std::max(series, entry.at("series").get<int>());
    }
    return series;
}

}  // namespace

Vocabulary vocabularyOf(Owner /*unused*/) {
    static constexpr std::array<std::string_view, 3> words{"self", "user", "published"};
    return {.subject = "owner", .words = words};
}

std::vector<Rung> Ladder::neighbours(std::size_t most) const {
    const std::ptrdiff_t own = std::ranges::find(rungs, Owner::self, &Rung::owner) - rungs.begin();
    const std::ptrdiff_t count = std::ssize(rungs);
    std::set<std::ptrdiff_t> places;
    const auto take = [&](std::ptrdiff_t place) {
        if (place >= 0 && place < count && places.size() < most) places.insert(place);
    };
    for (const std::ptrdiff_t place : {own, own - 1, own + 1}) take(place);
    for (std::ptrdiff_t place = 0; place < count; ++place) {
        if (rungs[place].owner == Owner::user || rungs[place].name == rungs[own].name) take(place);
    }
    for (const std::ptrdiff_t place : {own - 2, own + 2, std::ptrdiff_t{0}, count - 1, own / 2, (own + count) / 2})
        take(place);
    for (std::ptrdiff_t distance = 0; distance < count; ++distance) {
        take(own - distance);
        take(own + distance);
    }
    std::vector<Rung> shown(places.size());
    std::ranges::transform(places, shown.begin(), [&](std::ptrdiff_t place) { return rungs[place]; });
    return shown;
}

Ladder chatLadderOf(const Evidence& evidence) {
    const Result* own = evidence.verifiedFor("chat");
    std::vector<Rung> published;
    if (own != nullptr && isPublishedWork(own->work, "chat")) {
        for (const Json& entry : publishedLadders().at("chat")) {
            published.push_back(publishedRung(entry, "llama.cpp"));
            published.back().marks.push_back(entry.at("api"));
        }
    }
    return ladderOf(evidence, own, "Chat", std::move(published));
}

Ladder trainingLadderOf(const Evidence& evidence) {
    const Result* own = evidence.verifiedFor("training");
    std::vector<Rung> published;
    if (own != nullptr && isPublishedWork(own->work, "training")) {
        const int series = seriesFor(own->measurement.throughput.value());
        for (const Json& entry : publishedLadders().at("training")) {
            if (entry.at("series") == series)
                published.push_back(publishedRung(entry, "Lambda's PyTorch " + entry.at("pytorch").get<std::string>()));
        }
    }
    return ladderOf(evidence, own, "Training", std::move(published));
}

std::vector<Work> worksRankedWith(const Work& work) {
    if (!isPublishedWork(work, "training")) return {work};
    std::vector works(lambdaTrainingBatches.size(), work);
    for (std::size_t index = 0; index < works.size(); ++index)
        works[index].batch = lambdaTrainingBatches.at(index).batch;
    return works;
}

std::string shortWorkTitle(const RunInfo& run, const Work& work) {
    std::string model = modelOf(run, work.model).title;
    if (work.language) return model + " " + weightsTitle(work.language.weights);
    if (work.mode == Mode::training) return fmt::format("{}, {}", model, nameOf(work.precision));
    if (!work.size || work.size->isSequence()) return model;
    return fmt::format("{}, {}×{}", model, work.size->width(), work.size->height());
}

}  // namespace tensordyno
