#include "ui/report/html.h"

#include <QCoreApplication>

#include "engine/analysis/judgement.h"
#include "engine/analysis/profile.h"
#include "engine/analysis/text/checkup_text.h"
#include "engine/analysis/text/team_tables.h"
#include "engine/analysis/text/wording.h"
#include "ui/models/results_model.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr auto head = R"(<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<style>
body { max-width: 1200px; margin: 2em auto; padding: 0 1em; font: 15px/1.45 system-ui, sans-serif; background: %1; color: %2; }
h2 { margin-top: 1.8em; }
p { margin: 0.3em 0; white-space: pre-wrap; overflow-wrap: anywhere; }
img { width: 100%; }
table { display: block; overflow-x: auto; border-collapse: collapse; margin: 1em 0; font-size: 13px; }
th, td { padding: 4px 10px; border-bottom: 1px solid %3; text-align: left; white-space: nowrap; }
th, .subtitle, .note { color: %4; }
.figure { font-size: 18px; font-weight: 600; }
.warning { color: %5; }
</style>
)";

/// Text reaches the page only through `add`, which escapes it.
class Report {
    Q_DECLARE_TR_FUNCTIONS(Report)

public:
    Report(const Subject& subject, const Theme& theme)
        : subject_(subject), theme_(theme), comparison_(comparisonOf(subject)) {}

    QByteArray write() && {
        html_ = QString(head).arg(theme_.surface.name(), theme_.text.name(), theme_.border.name(), theme_.muted.name(),
                                  theme_.warning.name());
        const Chart& usual = usualChartOf(subject_.runs);
        const std::vector<Poster::Caption> heading = headingOf(subject_, comparison_, usual);
        add("title", heading.front().text);
        addCaptions(heading);
        for (const RunRecord& run : subject_.runs) addCheckups(run);
        if (usual.name == "speed") addCaptions(standingsOf(subject_, comparison_));
        addCaptions(footnotesOf(comparison_));
        for (const Chart& chart : chartsIn(inReport)) {
            if (usual.name == "speed" || chart.name == usual.name) addChart(chart);
        }
        if (usual.name == "speed" && comparison_.contenders.size() > 1) addComparison();
        for (const RunRecord& run : subject_.runs) addRun(run);
        return (html_ + "</html>\n").toUtf8();
    }

private:
    void add(const QString& tag, const QString& text, const QString& look = {}) {
        html_ +=
            QString("<%1%2>%3</%1>\n").arg(tag, look.isEmpty() ? look : " class=\"" + look + '"', text.toHtmlEscaped());
    }

    void addCaptions(const std::vector<Poster::Caption>& captions) {
        constexpr std::array looks{"", "subtitle", "", "figure", "note", "warning"};
        for (const auto& [text, look] : captions)
            add(look == Poster::Look::title ? "h1" : "p", text, looks.at(static_cast<std::size_t>(look)));
    }

    void addTable(const std::vector<std::vector<std::string>>& rows) {
        html_ += "<table>\n";
        for (const std::vector<std::string>& row : rows) {
            html_ += "<tr>";
            for (const std::string& cell : row) add(&row == &rows.front() ? "th" : "td", toQString(cell));
            html_ += "</tr>\n";
        }
        html_ += "</table>\n";
    }

    void addChart(const Chart& chart) {
        const Poster bare{.drawings = chart.draw({subject_.runs, comparison_, subject_.baseline})};
        if (bare.drawings.empty()) return;
        add("h2", chart.title());
        try {
            const QString png = pngOf(drawPoster(bare, {.theme = theme_})).toBase64();
            html_ +=
                QString("<img alt=\"%1\" src=\"data:image/png;base64,%2\">\n").arg(chart.title().toHtmlEscaped(), png);
        } catch (const UsageError&) {
            add("p", tr("This chart is too long to draw. The tables have its figures."), "note");
        }
    }

    void addCheckups(const RunRecord& run) {
        for (const Checkup& checkup : checkupsOf(run)) {
            const std::vector<std::string> lines = checkupLines(checkup);
            for (const std::string& line : lines) add(&line == &lines.front() ? "h2" : "p", toQString(line));
        }
    }

    void addComparison() {
        add("h2", tr("Test by test"));
        for (std::size_t index = 0; index < comparison_.contenders.size(); ++index)
            add("p", QString::number(index + 1) + ": " + toQString(comparison_.contenders[index].name));
        addTable(comparisonTable(comparison_, subject_.baseline.value_or(0)));
    }

    void addRun(const RunRecord& run) {
        const RunInfo& info = run.info;
        add("h2", tr("Run %1").arg(toQString(dotted({info.id, info.label}))));
        add("p", toQString(dotted({workloadTitle(info), info.started, info.system.os, info.system.cpu})), "subtitle");
        for (const DeviceInfo& device : info.devices)
            add("p", toQString(dotted({device.id, deviceTitle(device), deviceDetails(device)})), "subtitle");
        add("p", toQString(outcomeOf(run)));
        if (!info.notes.empty()) add("p", tr("Notes: %1").arg(toQString(info.notes)));
        ResultsModel results;
        results.setRun(run);
        addTable(textsOf(results));
        for (const RunRemark& remark : remarksOn(run))
            add("p", toQString(remark.subject + ": " + remark.text), remark.failure ? "warning" : "note");
        for (const TitledTable& table : teamTablesOf(run)) {
            add("h3", toQString(table.title));
            addTable(table.rows);
        }
        for (const Result& result : run.results) {
            if (result.measurement.profile.empty()) continue;
            add("h3", toQString(dotted({workTitle(info, result), workDetails(result), result.device})));
            add("p", toQString(profileSummary(result)), "note");
            addTable(profileTable(result));
        }
    }

    const Subject& subject_;
    const Theme& theme_;
    RunComparison comparison_;
    QString html_;
};

}  // namespace

QByteArray htmlReport(const Subject& subject, const Theme& theme) { return Report(forSharing(subject), theme).write(); }

}  // namespace tensordyno
