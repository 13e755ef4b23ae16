// Logs are copied from terminals, with TensorFlow's warnings in and between their lines. So each line is searched for
// what it may hold, and the rest is passed over. A web page may have joined lines, which are parted again first.
#include <fmt/core.h>
#include <fmt/ranges.h>

#include <QCryptographicHash>
#include <QDateTime>
#include <QRegularExpression>

#include <algorithm>
#include <cmath>
#include <map>

#include "db/exchange/import.h"
#include "db/exchange/published.h"
#include "engine/core/quantities.h"
#include "engine/planning/suite.h"

namespace tensordyno {
namespace {

constexpr auto suiteName = "ai-benchmark";
constexpr qsizetype longestLine = 2000;  // of which no more is searched
constexpr std::size_t mostRuns = 1000;

QRegularExpression patternOf(const QString& text) {
    return QRegularExpression(
        text, QRegularExpression::CaseInsensitiveOption | QRegularExpression::UseUnicodePropertiesOption);
}

struct Timing {
    Test test;
    double meanMs = 0;
    double deviationMs = 0;
};

struct Log {
    std::map<QString, QString> facts;       ///< by their names in lower case
    std::map<std::size_t, Timing> timings;  ///< by their places in the suite
    QStringList scores;
    QString error;  ///< the most telling one since the last timing
    Status errorStatus = Status::crashed;
    std::vector<std::string> damage;  ///< "line 18: CAUSE" for each result that could not be read
};

const std::vector<Test>& suiteTests() { return findSuite(suiteName).tests; }

/// The benchmark numbers only the tests that it runs, so alone, a model's training is its first.
std::size_t placeOf(const QString& model, const QString& part, Mode mode) {
    const std::string prefix = fmt::format("{}/{}.", suiteName, model.toInt());
    const auto found = std::ranges::find_if(suiteTests(), [&](const Test& test) {
        return test.mode == mode && test.id.starts_with(prefix) &&
               (mode == Mode::training || test.id == prefix + part.toStdString());
    });
    if (found == suiteTests().end())
        throw UsageError(
            fmt::format("AI Benchmark has no {} test {}.{}", nameOf(mode), model.toStdString(), part.toStdString()));
    return static_cast<std::size_t>(found - suiteTests().begin());
}

/// The LSTM's size is printed as length x features, and GNMT's as 1 x length.
Sizes sizeOf(const Test& test, std::int64_t first, std::int64_t second) {
    if (!test.size->isSequence()) return {first, second};
    return Sizes::ofLength(first == 1 ? second : first);
}

Timing timingOf(const Test& test, const QString& figures) {
    // Code pages and web pages garble the plus-minus sign in many ways, and the benchmark may print "ms, std:" for it.
    static const QRegularExpression form =
        patternOf(R"(\A\s*batch\s*=\s*([0-9]+),\s*size\s*=\s*([0-9]+)x([0-9]+):\s*([0-9]+(?:\.[0-9]+)?))"
                  R"((?:\s*ms,\s*std:\s*|\s*[^\s0-9.,]\S{0,23}\s+|\s*&#x?[0-9a-f]+;|[^0-9.,]{1,12}))"
                  R"(([0-9]+(?:\.[0-9]+)?)\s*ms)");
    const QRegularExpressionMatch match = form.match(figures);
    if (!match.hasMatch()) throw UsageError("a result should end as in 'batch=50, size=224x224: 56.2 ± 7.3 ms'");
    const auto count = [&](std::string_view subject, int group, std::int64_t most) {
        return parseCount(subject, match.captured(group).toStdString(), 1, most);
    };
    Timing timing{.test = test, .meanMs = match.captured(4).toDouble(), .deviationMs = match.captured(5).toDouble()};
    if (!std::isnormal(timing.meanMs))
        throw UsageError("a pass cannot take " + match.captured(4).toStdString() + " ms");
    timing.test.batch = count("a batch", 1, maxBatch);
    timing.test.size = sizeOf(test, count("a size", 2, maxImageSide), count("a size", 3, maxImageSide));
    return timing;
}

constexpr auto resultStart = R"((?<![0-9])([0-9]{1,2})\.([0-9])\s*-\s*(inference|training)\s*\|)";

class LogReader {
public:
    void read(const QString& piece, qsizetype line, bool isLast) {
        static const QRegularExpression result = patternOf(QString(resultStart) + "(.*)");
        static const QRegularExpression restOfResult = patternOf(R"(batch\s*=\s*[0-9]+,\s*size\s*=.*ms)");
        static const QRegularExpression banner = patternOf(R"(AI-Benchmark(?:-v\.?|\s+-\s+)([0-9]+(?:\.[0-9a-z]+)*))");
        static const QRegularExpression fact = patternOf(R"(\b(TF Version|Platform|CPU|GPU/0)\s*:\s*(\S.*))");
        static const QRegularExpression score = patternOf(R"(Device (?:Inference|Training|AI) Score:\s*([0-9]+))");
        if (const auto timing = result.match(piece); timing.hasMatch()) {
            const bool wasCutOff = isLast && !piece.contains("ms", Qt::CaseInsensitive);
            if (!wasCutOff) addTiming(timing, line);
        } else if (piece.contains(restOfResult)) {
            noteDamage(line, "a result should begin as in '1.1 - inference |'");
        } else if (const auto version = banner.match(piece); version.hasMatch()) {
            beginLog();
            logs_.back().facts["version"] = version.captured(1);
        } else if (const auto figure = score.match(piece); figure.hasMatch()) {
            logs_.back().scores.append(figure.captured(1));
        } else if (const auto named = fact.match(piece);
                   !named.hasMatch() || !addFact(named.captured(1).toLower(), named.captured(2))) {
            noteError(piece);
        }
    }

    [[nodiscard]] const std::vector<Log>& logs() const { return logs_; }

private:
    void beginLog() {
        if (logs_.back().timings.empty() && logs_.back().damage.empty()) logs_.pop_back();
        if (logs_.size() == mostRuns) throw UsageError(fmt::format("it holds more than {} runs", mostRuns));
        logs_.emplace_back();
    }

    /// Every header starts a run of its own. "CPU:" and "Platform:" also occur in warnings, and so start none.
    bool addFact(const QString& name, const QString& value) {
        const bool isOnlyInHeaders = name == "tf version" || name == "gpu/0";
        if (isOnlyInHeaders && (!logs_.back().timings.empty() || logs_.back().facts.contains(name))) beginLog();
        return logs_.back().timings.empty() && logs_.back().facts.try_emplace(name, value.trimmed()).second;
    }

    void noteDamage(qsizetype line, std::string_view cause) {
        std::vector<std::string>& damage = logs_.back().damage;
        if (damage.size() < suiteTests().size()) damage.push_back(fmt::format("line {}: {}", line, cause));
    }

    void addTiming(const QRegularExpressionMatch& match, qsizetype line) {
        std::size_t place = 0;
        Timing timing;
        try {
            place = placeOf(match.captured(1), match.captured(2), parseName<Mode>(match.captured(3).toStdString()));
            timing = timingOf(suiteTests()[place], match.captured(4));
        } catch (const UsageError& error) {
            noteDamage(line, error.what());
            return;
        }
        if (isOutOfTurn(place)) {
            const Test& first = logs_.back().timings.begin()->second.test;
            if (timing.test.model != first.model || match.captured(2) != "1")
                throw UsageError(
                    fmt::format("line {}: the lines of two runs are mixed, so whose result this is cannot be told; "
                                "give each run a log of its own",
                                line));
            beginLog();
        }
        Log& log = logs_.back();
        log.timings[place] = timing;
        log.error.clear();
        log.errorStatus = Status::crashed;
    }

    /// A test that this run has had; or one that it has passed over, and the run before it has had.
    [[nodiscard]] bool isOutOfTurn(std::size_t place) const {
        const auto& timings = logs_.back().timings;
        const bool isBehind = !timings.empty() && place < timings.rbegin()->first;
        return timings.contains(place) ||
               (isBehind && logs_.size() > 1 && logs_[logs_.size() - 2].timings.contains(place));
    }

    void noteError(const QString& line) {
        constexpr qsizetype mostQuoted = 300;
        static const QRegularExpression memory = patternOf(
            R"(ResourceExhaustedError|OOM when allocating|MemoryError|bad_alloc|(: F |Error:).*(failed to allocate|out.of.memory))");
        static const QRegularExpression crash = patternOf(R"(Check failed|\wError:|(?-i:: F \S+\]))");
        static const QRegularExpression death =
            patternOf(R"(Segmentation fault|core dumped|\A\s*(Killed|Aborted)\s*\z)");
        Log& log = logs_.back();
        const bool lackedMemory = line.contains(memory);
        const bool tells = lackedMemory || line.contains(crash) || (log.error.isEmpty() && line.contains(death));
        if (log.errorStatus == Status::outOfMemory || !tells) return;
        log.error = line.simplified().left(mostQuoted);
        if (lackedMemory) log.errorStatus = Status::outOfMemory;
    }

    std::vector<Log> logs_{1};
};

/// Gives the reader each line, parted wherever another of the benchmark's lines begins within it.
void readLines(const QString& text, LogReader& reader) {
    static const QRegularExpression border = patternOf(
        QString(R"(\r\n?|\n|(?=%1|Device \w+ Score:|>>\s|\*\s+[A-Z]|The benchmark is running)|\z)").arg(resultStart));
    const qsizetype end = QStringView(text).trimmed().end() - text.data();
    qsizetype line = 1;
    qsizetype start = 0;
    for (QRegularExpressionMatchIterator borders = border.globalMatch(text); borders.hasNext();) {
        const QRegularExpressionMatch match = borders.next();
        const qsizetype length = match.capturedStart() - start;
        if (length > 0) reader.read(text.mid(start, std::min(length, longestLine)), line, match.capturedStart() >= end);
        line += match.capturedLength() > 0 ? 1 : 0;
        start = match.capturedEnd();
    }
}

std::string factOf(const Log& log, const QString& name) {
    const auto found = log.facts.find(name);
    return found == log.facts.end() || found->second.compare("N/A", Qt::CaseInsensitive) == 0
               ? ""
               : found->second.toStdString();
}

std::string softwareOf(const Log& log) {
    const auto spaced = [](const std::string& text) { return text.empty() ? text : " " + text; };
    return fmt::format("AI Benchmark{} on TensorFlow{}", spaced(factOf(log, "version")),
                       spaced(factOf(log, "tf version")));
}

/// Those that were timed; and if the log breaks off, those that were to come.
std::vector<Test> testsOf(const Log& log) {
    std::vector<Test> tests;
    std::map<Mode, int> counts;
    for (const auto& [place, timing] : log.timings) {
        tests.push_back(timing.test);
        ++counts[timing.test.mode];
    }
    if (!log.scores.isEmpty()) return tests;
    const bool mayHaveBothModes = tests.size() == 1 && tests.front().mode == Mode::inference;
    for (std::size_t place = log.timings.rbegin()->first + 1; place < suiteTests().size(); ++place) {
        if (mayHaveBothModes || counts.contains(suiteTests()[place].mode)) tests.push_back(suiteTests()[place]);
    }
    return tests;
}

/// From the figures alone, so that one log gives one run however it was saved.
std::string idOf(const Log& log) {
    constexpr qsizetype idDigits = 12;
    std::string figures;
    for (const auto& [place, timing] : log.timings)
        figures += fmt::format("{} {} {} {};", timing.test.id, timing.test.batch, timing.meanMs, timing.deviationMs);
    return QCryptographicHash::hash(figures, QCryptographicHash::Sha256).toHex().left(idDigits).toStdString();
}

RunRecord runOf(const Log& log, const std::string& source) {
    // A log names no GPU under DirectML, so the lack of one does not mean that the CPU did the work.
    const std::string gpu = factOf(log, "gpu/0");
    const std::vector<Test> tests = testsOf(log);
    RunRecord run = reportedRun({.software = softwareOf(log), .source = source}, gpu.empty() ? "Unnamed device" : gpu,
                                suiteName, tests);
    run.info.id = idOf(log);
    run.info.started = QDateTime::currentDateTimeUtc().toString(Qt::ISODate).toStdString();
    run.info.system = {.os = factOf(log, "platform"), .cpu = factOf(log, "cpu")};
    std::vector<std::string> notes;
    if (!log.scores.isEmpty()) notes.push_back("The log's own scores: " + log.scores.join(", ").toStdString() + ".");
    for (const std::string& damage : log.damage) notes.push_back("Left out " + damage + ".");
    run.info.notes = fmt::to_string(fmt::join(notes, " "));
    for (const auto& [place, timing] : log.timings) addReportedTime(run, timing.meanMs, timing.deviationMs);
    if (run.results.size() == tests.size()) return run;
    run.info.state = RunState::interrupted;
    if (!log.error.isEmpty())
        addReportedFailure(run, log.errorStatus, "The log ends here, with: " + log.error.toStdString());
    return run;
}

}  // namespace

std::vector<RunRecord> parseAiBenchmarkLog(const QString& text, const std::string& source) {
    LogReader reader;
    readLines(text, reader);
    std::vector<RunRecord> runs;
    for (const Log& log : reader.logs()) {
        if (!log.timings.empty()) runs.push_back(runOf(log, source));
        if (log.timings.empty() && !log.damage.empty()) throw UsageError(log.damage.front());
    }
    if (runs.empty())
        throw UsageError("it holds neither Tensordyno's JSON nor a result line of AI Benchmark or llama-bench");
    return runs;
}

}  // namespace tensordyno
