#include "app/cli/comparison_options.h"

#include <fmt/core.h>

#include <QFile>

#include "app/cli/commands.h"
#include "db/exchange/published.h"
#include "db/history.h"
#include "engine/analysis/chosen_comparison.h"

namespace tensordyno {
namespace {

std::string logoIn(const std::string& path) {
    QFile file(QString::fromStdString(path));
    if (hasWriteAheadLog(file.fileName()) || !file.open(QIODevice::ReadOnly))
        throw UsageError(fmt::format("cannot read the logo '{}'", path));
    const QByteArray png = file.read(mostLogoBytes + 1);
    if (!png.startsWith("\x89PNG") || png.size() > mostLogoBytes)
        throw UsageError(fmt::format("the logo '{}' must be a PNG of at most {}", path, formatBytes(mostLogoBytes)));
    return png.toBase64().toStdString();
}

/// A chart must not lose a card unnoticed.
ComparisonChoices savedComparison(const Invocation& invocation, const std::string& name) {
    History history = existingHistory(invocation);
    ComparisonChoices choices = history.comparisonNamed(name);
    const std::vector<RunSummary> kept = history.list();
    for (const std::string& id : choices.runs) {
        if (findPublished(id) == nullptr && std::ranges::count(kept, id, &RunSummary::id) == 0)
            throw UsageError(
                fmt::format("'{0}' has the run {1}, which is not in the history; 'restore {1}' or import it, or save "
                            "the comparison anew",
                            choices.name, id));
    }
    return choices;
}

}  // namespace

ChosenRuns chosenRuns(const Invocation& invocation) {
    const auto saved = invocation.option("--saved");
    if (saved.has_value() != invocation.operands.empty())
        throw UsageError("name some runs, or else a comparison with --saved");
    ChosenRuns chosen;
    ComparisonChoices& choices = chosen.choices;
    if (saved) choices = savedComparison(invocation, *saved);
    chosen.runs =
        namedRuns({.operands = saved ? choices.runs : invocation.operands, .locations = invocation.locations});
    choices.runs.resize(chosen.runs.size());
    std::ranges::transform(chosen.runs, choices.runs.begin(), [](const RunRecord& run) { return run.info.id; });

    choices.chart = invocation.option("--chart").value_or(choices.chart);
    choices.title = invocation.option("--title").value_or(choices.title);
    choices.mergesRuns = choices.mergesRuns || invocation.option("--merge");
    if (const auto text = invocation.option("--across")) choices.across = acrossText(parseAcross(*text));
    if (const auto path = invocation.option("--logo")) choices.logo = logoIn(*path);
    const auto comparison = [&] { return compareAllRows(chosen.runs, choices); };
    if (const auto text = invocation.option("--baseline")) choices.baseline = contenderNamed(comparison(), *text).key();
    if (const auto text = invocation.option("--highlight"))
        choices.highlight = contenderNamed(comparison(), *text).key();
    if (invocation.option("--test")) choices.hiddenRows = rowsBesides(comparison(), invocation.list("--test"));
    return chosen;
}

}  // namespace tensordyno
