#include "ui/report/report.h"

#include <QCoreApplication>
#include <map>

#include "engine/analysis/profile.h"
#include "engine/analysis/text/checkup_text.h"
#include "engine/analysis/text/team_tables.h"
#include "engine/analysis/text/wording.h"
#include "ui/charts/table_drawing.h"
#include "ui/models/results_model.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

using Look = Poster::Look;

constexpr std::size_t mostCardsAcross = 6;
constexpr std::size_t mostColumnsAcross = 10;

class ReportWriter {
    Q_DECLARE_TR_FUNCTIONS(Report)

public:
    explicit ReportWriter(const Subject& subject)
        : subject_(subject), comparison_(comparisonOf(subject)), baseline_(baselineOf(subject, comparison_)) {}

    Report write() && {
        const bool ranks = isReview(subject_, comparison_);
        report_.heading = headingOf(subject_, comparison_, ranks ? chartNamed("overall") : usualChartOf(subject_.runs));
        report_.logo = logoOf(subject_.choices);
        ranks ? addReview() : addResults();
        const bool isBrief = ranks && subject_.runs.size() > 1;  // its tables have given every speed
        if (isBrief) addNotes();
        for (const RunRecord& run : subject_.runs) {
            if (!isBrief) addRun(run);
            addDetails(run);
        }
        return std::move(report_);
    }

private:
    void add(const QString& text, Look look = Look::plain) { report_.blocks.emplace_back(Poster::Caption{text, look}); }
    void add(const std::string& text, Look look = Look::plain) { add(toQString(text), look); }

    template <class Block>
    void add(const std::vector<Block>& blocks) {
        std::ranges::copy(blocks, std::back_inserter(report_.blocks));
    }

    void addTable(const std::vector<std::vector<std::string>>& texts) {
        add(tableOfTexts(texts, 2).split(mostColumnsAcross));
    }

    void addTable(ReviewTableKind kind) {
        const ReviewTable table = sortedBySpeed(reviewTable(kind, comparison_, baseline_));
        add(table.title, Look::heading);
        add(table.split(kind == ReviewTableKind::comparison ? mostCardsAcross : mostColumnsAcross));
        if (!table.note.empty()) add(table.note, Look::note);
    }

    void addChart(const Chart& chart) {
        const std::vector<Drawing> drawings = chart.draw({subject_.runs, comparison_, baseline_});
        if (!drawings.empty() && (!chart.isRanking() || chart.name == "tests")) add(chart.title(), Look::heading);
        add(drawings);
    }

    void addReview() {
        const auto isOverall = [](const Chart& chart) { return chart.isRanking() && chart.name != "tests"; };
        for (const Chart& chart : chartsIn(inReview)) {
            if (isOverall(chart)) addChart(chart);
            if (chart.name != "overall") continue;
            add(hardwareVerdictsOf(subject_.runs));
            addTable(ReviewTableKind::scores);
            add(meaningsOf(comparison_));
        }
        for (const Chart& chart : chartsIn(inReview)) {
            if (!isOverall(chart)) addChart(chart);
        }
        addTable(ReviewTableKind::comparison);
        addTable(ReviewTableKind::systems);
        if (!comparison_.caveats.empty()) add(tr("What differs between these runs"), Look::heading);
        for (const std::string& caveat : comparison_.caveats) add(caveat, Look::note);
        std::ranges::for_each(subject_.runs, [this](const RunRecord& run) { addCheckups(run); });
    }

    void addResults() {
        const Chart& usual = usualChartOf(subject_.runs);
        for (const RunRecord& run : subject_.runs) addCheckups(run);
        if (usual.name == "speed") add(standingsOf(subject_, comparison_));
        add(footnotesOf(comparison_));
        for (const Chart& chart : chartsIn(inReport)) {
            if (usual.name == "speed" || chart.name == usual.name) addChart(chart);
        }
        if (usual.name == "speed" && comparison_.contenders.size() > 1) addTable(ReviewTableKind::comparison);
    }

    void addCheckups(const RunRecord& run) {
        for (const Checkup& checkup : checkupsOf(run)) {
            const std::vector<std::string> lines = checkupLines(checkup);
            for (const std::string& line : lines) add(line, &line == &lines.front() ? Look::heading : Look::plain);
        }
    }

    /// What holds for several cards is said once.
    void addNotes() {
        std::map<std::string, std::vector<std::string>> cardsByNote;
        for (const RunRecord& run : subject_.runs) {
            const std::string cards = listed(distinctTexts(run.info.devices, plainNameOf));
            if (!run.info.notes.empty()) cardsByNote[run.info.notes].push_back(cards);
            for (const RunRemark& remark : remarksOn(run))
                cardsByNote[remark.subject + ": " + remark.text].push_back(cards);
        }
        if (!cardsByNote.empty()) add(tr("Notes"), Look::heading);
        for (const auto& [note, cards] : cardsByNote) {
            add(listed(distinctTexts(cards, std::identity())));
            add(note, Look::note);
        }
    }

    void addRun(const RunRecord& run) {
        const RunInfo& info = run.info;
        add(tr("Run %1").arg(toQString(dotted({info.id, info.label}))), Look::heading);
        add(dotted({workloadTitle(info), info.started, info.system.os, info.system.cpu}), Look::subtitle);
        for (const DeviceInfo& device : info.devices)
            add(dotted({device.id, deviceTitle(device), deviceDetails(device)}), Look::subtitle);
        add(outcomeOf(run));
        if (!info.notes.empty()) add(tr("Notes: %1").arg(toQString(info.notes)));
        ResultsModel results;
        results.setRun(run);
        addTable(textsOf(results));
        for (const RunRemark& remark : remarksOn(run))
            add(remark.subject + ": " + remark.text, remark.failure ? Look::warning : Look::note);
    }

    void addDetails(const RunRecord& run) {
        for (const TitledTable& table : teamTablesOf(run)) {
            add(table.title, Look::subheading);
            addTable(table.rows);
        }
        for (const Result& result : run.results) {
            if (result.measurement.profile.empty()) continue;
            add(dotted(
                    {workTitle(run.info, result), workDetails(result), deviceTitle(deviceOf(run.info, result.device))}),
                Look::subheading);
            add(profileSummary(result), Look::note);
            addTable(profileTable(result));
        }
    }

    const Subject& subject_;
    RunComparison comparison_;
    std::optional<std::size_t> baseline_;
    Report report_;
};

Drawing drawingOf(const Poster::Caption& caption) { return captionDrawing(caption); }
Drawing drawingOf(const Drawing& drawing) { return drawing; }
Drawing drawingOf(const ReviewTable& table) { return tableDrawing(table, pageWidth - 2 * pageMargin); }

}  // namespace

Report reportOf(const Subject& subject) {
    const Subject shared = forSharing(subject);
    return ReportWriter(shared).write();
}

QByteArray pdfReport(const Subject& subject, const Theme& theme) {
    const Report report = reportOf(subject);
    Poster poster{.above = report.heading, .logo = report.logo, .layout = Poster::Layout::flowing};
    for (const Report::Block& block : report.blocks)
        poster.drawings.push_back(std::visit([](const auto& each) { return drawingOf(each); }, block));
    return pdfOf(poster, theme);
}

}  // namespace tensordyno
