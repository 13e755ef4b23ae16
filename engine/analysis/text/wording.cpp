#include "engine/analysis/text/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "engine/analysis/methods.h"
#include "engine/analysis/metrics.h"
#include "engine/core/microbenchmark.h"
#include "engine/planning/checkup_plan.h"
#include "engine/planning/identity.h"
#include "engine/planning/suite.h"
#include "engine/planning/team_device.h"

namespace tensordyno {
namespace {

constexpr std::size_t mostSubjectsNamed = 3;

/// Names a result by as little as tells it from the run's others.
std::string subjectOf(const RunRecord& run, const Result& result) {
    const bool swept = std::ranges::any_of(run.results, [&](const Result& other) {
        return other.work.model == result.work.model && other.work.mode == result.work.mode &&
               other.work.language == result.work.language &&
               (other.work.batch != result.work.batch || other.work.precision != result.work.precision);
    });
    const bool sweptSizes = std::ranges::any_of(run.results, [&](const Result& other) {
        return other.test == result.test && other.work.size != result.work.size;
    });
    std::string subject = workTitle(run.info, result);
    if (isMicrobenchmark(result.work.model)) {
        const std::string details = workDetails(result);
        return subject + (details.empty() ? "" : " (" + details + ")") +
               (run.info.devices.size() > 1 ? " " + placeText(result.device) : "");
    }
    if (result.work.language) subject += ", " + llamaBenchName(result.work.language);
    if (sweptSizes && result.work.size) subject += ", " + formatSizes(*result.work.size);
    if (swept) subject += fmt::format(", batch {}, {}", formatBatch(result.work.batch), nameOf(result.work.precision));
    if (run.info.devices.size() > 1) subject += " " + placeText(result.device);
    return subject;
}

std::string variantAndMethod(const Result& result) {
    if (result.work.variant == Variant::aiBenchmark && result.work.method == Method::aiBenchmark) return "AI Benchmark";
    return dotted({result.work.variant == Variant::usual ? "" : fmt::format("{} variant", nameOf(result.work.variant)),
                   result.work.method == Method::aiBenchmark ? "ai-benchmark method" : "",
                   result.work.method == Method::withTransfers ? "with transfers" : "",
                   result.work.method == Method::tfCnnBenchmarks ? "tf_cnn_benchmarks" : ""});
}

std::string verifiedSentence(std::size_t verified, std::size_t planned) {
    if (verified == 0) return "Nothing was measured.";
    if (planned == 1) return "The result was verified on its device.";
    if (verified == planned) return fmt::format("All {} results were verified on their device.", planned);
    return fmt::format("{} of {} tests gave a verified result.", verified, planned);
}

bool met(const Result& result, Throttle throttle) {
    return result.sensors && result.sensors->throttles && std::ranges::count(*result.sensors->throttles, throttle) > 0;
}

std::string slowdownRemark(const Result& result) {
    const std::optional<double> startC = result.sensors ? result.sensors->startTemperatureC : std::nullopt;
    return fmt::format("It slowed down, from a burst of {} to a sustained {} {}.{}",
                       formatFigure(*result.measurement.burstThroughput),
                       formatFigure(*result.measurement.sustainedThroughput), result.unit,
                       startC ? fmt::format(" It began at {:.0f} °C.", *startC) : "");
}

void addSensorRemarks(std::vector<std::string>& remarks, const Result& result) {
    if (slowedDown(result)) remarks.push_back(slowdownRemark(result));
    if (met(result, Throttle::thermal))
        remarks.emplace_back("Throttled: heat held the clock down. Check the fans and the airflow.");
    if (met(result, Throttle::hardware))
        remarks.emplace_back("Throttled: the board held the clock down. Check the power supply and its cables.");
    if (met(result, Throttle::power))
        remarks.emplace_back("The power limit held the clock down, as is usual under full load.");
    if (result.measurement.joulesPerItem && result.sensors && result.sensors->energyCaveat)
        remarks.push_back(*result.sensors->energyCaveat);
}

std::string linkRemark(const PcieLink& link) {
    const std::string actual = fmt::format("PCIe {}.0 x{}", link.generation, link.width);
    if (link.generation >= link.cardGeneration && link.width >= link.cardWidth)
        return fmt::format("The link is {}, the card's best.", actual);
    return fmt::format(
        "Warning: the link is {}, below the card's {}.0 x{}. Check the slot, any riser, and the firmware's settings.",
        actual, link.cardGeneration, link.cardWidth);
}

/// The suite's own name for a layer, such as "alexnet_conv1".
std::string microbenchmarkTitle(const Microbenchmark& work, const Result& result) {
    std::string title = infoOf(work).title;
    if (isOneOf<microbenchmark::Recurrence>(work)) return fmt::format("{} {}", title, nameOf(result.work.mode));
    const std::string id = idWithinSuite(result.test);
    if (!result.test.starts_with(layersSuite) || isMicrobenchmark(id)) return title;
    return id.substr(0, id.find('/')) + title.substr(std::min(title.find(','), title.size()));
}

std::string languageDetails(const Work& work, NamedDetails named) {
    const auto& [weights, prompt, generate, depth] = work.language;
    const std::int64_t tokens = work.language.tokens();
    return dotted({prompt > 0 && generate > 0 ? fmt::format("{} + {} tokens", prompt, generate)
                                              : fmt::format("{} token{}", tokens, tokens == 1 ? "" : "s"),
                   named.depth && depth > 0 ? fmt::format("depth {}", depth) : "",
                   named.batch && work.batch > 1 ? "batch " + formatBatch(work.batch) : "",
                   std::string(named.precision ? nameOf(work.precision) : "")});
}

/// The figures that people know such models by, and where the time goes.
std::string phasesRemark(const Result& result) {
    const auto figure = [&](std::string_view metric) {
        return formatFigure(metricNamed(metric).valueIn(result).value_or(0));
    };
    std::vector<std::string> parts;
    for (const auto& [name, ms, repeats, timed] : result.measurement.phases) {
        const std::string time = ms < 1000 ? formatFigure(ms) + " ms" : formatFigure(ms / 1000) + " s";
        const bool isCounted = name == stepsPhase || name == tokensPhase;
        const std::string subject =
            isCounted ? fmt::format("{} {}", repeats, name.substr(0, name.size() - (repeats == 1 ? 1 : 0)))
                      : "the " + name;
        parts.push_back(subject + " in " + time);
    }
    const std::string lead = result.unit == audioUnit
                                 ? fmt::format("{} times as fast as real time, at {} ms a token",
                                               figure(throughputMetric), figure(tokenTimeMetric))
                                 : fmt::format("{} s for a picture, at {} steps/s", figure(secondsPerImageMetric),
                                               figure(stepsPerSecondMetric));
    return fmt::format("{}: {}.", lead, fmt::join(parts, ", "));
}

std::string importedSentence(std::size_t measured, std::size_t planned) {
    return fmt::format("Imported from a file, and not verified here. It has {} of {} results.", measured, planned);
}

std::string reportedSentence(const Origin& origin, std::size_t reported, std::size_t planned) {
    return fmt::format("Measured by other software, and not verified by Tensordyno: {}. It reports {} of {} results.",
                       originText(origin), reported, planned);
}

}  // namespace

std::string placeText(const std::string& device) { return device == teamId ? device : "on " + device; }

std::string deviceDetails(const DeviceInfo& device) {
    if (!device.members.empty()) return dotted({listMembers(device), device.driver, device.library});
    const bool shared = device.sharedMemory && device.kind != DeviceKind::cpu;
    return dotted({device.threads ? fmt::format("{} thread{}", *device.threads, *device.threads == 1 ? "" : "s") : "",
                   device.memoryBytes > 0 ? formatBytes(device.memoryBytes) + (shared ? " shared" : "") : "",
                   device.architecture, placeOf(device), device.driver, device.library, dotted(device.overrides)});
}

std::string workTitle(const RunInfo& run, const Result& result) {
    if (const std::optional<Microbenchmark> work = microbenchmarkNamed(result.work.model))
        return microbenchmarkTitle(*work, result);
    if (const LanguageWork& work = result.work.language) {
        const char* part = work.generate == 0 ? "prompt" : work.prompt == 0 ? "generation" : "prompt and generation";
        return fmt::format("{} {} {}", modelOf(run, result.work.model).title, weightsTitle(work.weights), part);
    }
    const std::string number = result.work.method == Method::aiBenchmark ? idWithinSuite(result.test) + " " : "";
    return fmt::format("{}{} {}", number, modelOf(run, result.work.model).title, nameOf(result.work.mode));
}

std::string shortWorkDetails(const Result& result, NamedDetails named) {
    if (const std::optional<Microbenchmark> work = microbenchmarkNamed(result.work.model)) {
        return dotted(
            {infoOf(*work).summary, named.batch && takesBatch(*work) ? "batch " + formatBatch(result.work.batch) : "",
             std::string(named.precision && takesPrecision(*work) ? nameOf(result.work.precision) : ""),
             std::string(named.kernels && result.work.kernels != KernelSet::best ? nameOf(result.work.kernels) : "")});
    }
    if (result.work.language) return languageDetails(result.work, named);
    const bool isSpeech = result.work.steps && result.work.size && result.work.size->isSequence();
    return dotted(
        {named.batch ? "batch " + formatBatch(result.work.batch) + (result.device == teamId ? " each" : "") : "",
         !named.size        ? ""
         : isSpeech         ? fmt::format("{} s", result.work.size->length())
         : result.work.size ? formatSizes(*result.work.size)
                            : "",
         result.work.steps ? fmt::format("{} {}{}", *result.work.steps, isSpeech ? "token" : "step",
                                         *result.work.steps == 1 ? "" : "s")
                           : "",
         std::string(named.precision ? nameOf(result.work.precision) : ""),
         result.work.optimizer ? std::string(nameOf(*result.work.optimizer)) : ""});
}

std::string workDetails(const Result& result, NamedDetails named) {
    return dotted({shortWorkDetails(result, named), variantAndMethod(result)});
}

std::string axesText(const InputInfo& input) {
    std::vector<std::string> axes = input.axes;
    axes.resize(input.shape.size());
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        if (axes[axis].empty()) axes[axis] = std::to_string(input.shape[axis]);
    }
    return fmt::to_string(fmt::join(axes, ", "));
}

std::string suiteTitle(const std::string& name) {
    const auto suite = std::ranges::find(allSuites(), name, &Suite::name);
    return suite == allSuites().end() ? name : suite->title;
}

std::string workloadTitle(const RunInfo& run) {
    if (!run.request.list.empty()) return run.request.list;
    if (!run.request.suite.empty()) return suiteTitle(run.request.suite) + " suite";
    std::vector<std::string> titles;
    titles.reserve(run.models.size());
    for (const ModelInfo& model : run.models) titles.push_back(model.title);
    for (const Test& test : run.request.jobs.empty() ? std::vector<Test>() : run.request.jobs.front().tests) {
        if (!isMicrobenchmark(test.model)) continue;
        const std::string whole = modelOf(run, test.model).title;
        const std::string title = whole.substr(0, whole.find(','));
        if (std::ranges::count(titles, title) == 0) titles.push_back(title);
    }
    return fmt::to_string(fmt::join(titles, ", "));
}

std::string speedText(const Result& result) {
    return result.measurement.throughput ? formatFigure(*result.measurement.throughput) + " " + result.unit : "";
}

std::string passTimeText(const Result& result) {
    const std::optional<double> passMs = passMsOf(result);
    if (!passMs) return "";
    const std::string time = formatFigure(*passMs) + " ms";
    return result.measurement.uncertainty ? fmt::format("{} ±{:.1f}%", time, 100 * *result.measurement.uncertainty)
                                          : time;
}

std::string tailTimeText(const Result& result) {
    const auto part = [&](const std::string& name) {
        const std::optional<double> ms = metricNamed(name + "_ms").valueIn(result);
        return ms ? name + " " + formatFigure(*ms) : "";
    };
    const std::string text = dotted({part("p90"), part("p99")});
    return text.empty() ? text : text + " ms";
}

std::string computeRateText(const Result& result) {
    const std::optional<double> rate = flopsPerSecondOf(result);
    return rate ? formatScaled(*rate, operationUnit(result.work.precision) + "/s") : "";
}

std::string shareOfPeakText(const Result& result) {
    if (const std::optional<double> share = metricNamed(bandwidthShareMetric).valueIn(result))
        return fmt::format("{:.0f}% of bandwidth", 100 * *share);
    const std::optional<double> share = shareOfPeak(result);
    return share ? fmt::format("{:.{}f}%", 100 * *share, *share < 0.1 ? 1 : 0) : "";
}

std::string kernelText(const Result& result) {
    if (result.kernelsUsed.empty()) return "";
    const std::string& kernel = result.kernelsUsed.front().kernel;
    const std::size_t colon = kernel.find(": ");
    return colon == std::string::npos ? kernel : kernel.substr(colon + 2);
}

std::string transportText(const Result& result) {
    return result.transport.value_or("") +
           (result.adapters.empty() ? "" : fmt::format(" ({})", fmt::join(result.adapters, ", ")));
}

std::string energyText(const Result& result) {
    if (!result.measurement.joulesPerItem) return "";
    return (result.sensors && result.sensors->energyCaveat ? "~" : "") +
           formatFigure(*result.measurement.joulesPerItem) + " J";
}

std::string absenceText(const Result& result) {
    if (result.status != Status::unsupported || !result.fit) return std::string(nameOf(result.status));
    return "does not fit: needs " + formatBytes(result.fit->neededBytes);
}

std::string statusText(const RunInfo& run, const Result& result) {
    if (result.status != Status::ok) return absenceText(result);
    std::vector<std::string> words = qualifiersOf(result);
    words.emplace(words.begin(), result.measuredBy ? "reported" : run.imported ? "imported" : "verified");
    return fmt::to_string(fmt::join(words, ", "));
}

std::vector<std::string> remarksOn(const Result& result) {
    std::vector<std::string> remarks;
    if (result.reason) remarks.push_back(*result.reason);
    if (!result.measurement.phases.empty()) remarks.push_back(phasesRemark(result));
    if (result.measurement.noisy && hasStalls(result)) {
        remarks.emplace_back("Noisy: some passes stalled, so the median flatters the speed. Close other programs.");
    } else if (result.measurement.noisy) {
        remarks.emplace_back("Noisy: the passes took uneven times. Close other programs, or measure for longer.");
    }
    if (result.members.empty()) addSensorRemarks(remarks, result);
    for (const Result& member : result.members) {
        std::vector<std::string> own;
        addSensorRemarks(own, member);
        for (const std::string& remark : own) remarks.push_back(fmt::format("On {}: {}", member.device, remark));
    }
    if (result.link && isOneOf<microbenchmark::Transfer>(microbenchmarkNamed(result.work.model)))
        remarks.push_back(linkRemark(*result.link));
    remarks.insert(remarks.end(), result.notes.begin(), result.notes.end());
    for (const std::string& kernel : result.rejected) remarks.push_back("Rejected kernel: " + kernel);
    return remarks;
}

std::vector<RunRemark> remarksOn(const RunRecord& run) {
    std::vector<RunRemark> remarks;
    std::map<std::string, std::vector<std::string>> subjectsByText;
    for (const Result& result : run.results) {
        for (const std::string& text : remarksOn(result)) {
            // A checkup's findings judge these, and know what is normal for the card.
            if (isCheckup(run.info) && (text.starts_with("Throttled: ") || text.starts_with("Warning: the link")))
                continue;
            const std::string subject = subjectOf(run, result);
            std::vector<std::string>& subjects = subjectsByText[text];
            if (subjects.empty()) {
                const bool failure = wentWrong(result.status) && text == result.reason;
                const auto place = failure ? std::ranges::find(remarks, false, &RunRemark::failure) : remarks.end();
                remarks.insert(place, {.text = text, .failure = failure});
            }
            if (std::ranges::find(subjects, subject) == subjects.end()) subjects.push_back(subject);
        }
    }
    for (RunRemark& remark : remarks) {
        const std::vector<std::string>& subjects = subjectsByText[remark.text];
        remark.subject = subjects.size() > mostSubjectsNamed ? fmt::format("{} tests", subjects.size())
                                                             : fmt::to_string(fmt::join(subjects, "; "));
    }
    for (const DeviceInfo& device : run.info.devices) {
        if (device.chosenBecause) remarks.push_back({.subject = device.name, .text = *device.chosenBecause});
    }
    return remarks;
}

std::string originText(const Origin& origin) { return origin.software + ", from " + origin.source; }

std::string outcomeOf(const RunRecord& run) {
    const auto countOf = [&](Status status) {
        return static_cast<std::size_t>(std::ranges::count(run.results, status, &Result::status));
    };
    const std::size_t verified = countOf(Status::ok);
    const std::size_t unsupported = countOf(Status::unsupported);
    const std::size_t cancelled = countOf(Status::cancelled);
    const std::size_t failed = run.results.size() - verified - unsupported - cancelled;

    const std::size_t planned = scheduleOf(run.info.request).size();
    std::string outcome = run.info.origin     ? reportedSentence(*run.info.origin, verified, planned)
                          : run.info.imported ? importedSentence(verified, planned)
                                              : verifiedSentence(verified, planned);
    if (failed > 0) outcome += fmt::format(" {} failed.", failed);
    const auto tooLarge = static_cast<std::size_t>(std::ranges::count_if(
        run.results, [](const Result& result) { return result.status == Status::unsupported && result.fit; }));
    if (tooLarge > 0) outcome += fmt::format(" {} left out, since the model does not fit.", tooLarge);
    if (unsupported > tooLarge) outcome += fmt::format(" {} not supported.", unsupported - tooLarge);
    if (cancelled > 0) outcome += fmt::format(" {} cancelled.", cancelled);
    if (run.info.state == RunState::running) outcome += " The run is still going.";
    if (run.info.state == RunState::interrupted) outcome += " The run was interrupted.";
    return outcome;
}

}  // namespace tensordyno
