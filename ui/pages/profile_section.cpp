#include "ui/pages/profile_section.h"

#include <QCoreApplication>
#include <QTableView>

#include "engine/analysis/profile.h"
#include "engine/analysis/text/wording.h"
#include "ui/models/history_model.h"
#include "ui/models/texts_model.h"
#include "ui/report/picture.h"
#include "ui/report/saving.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

class Words {
    Q_DECLARE_TR_FUNCTIONS(ProfileSection)
};

/// As if the run had been of this result alone, so that a saved picture says only what is true of it.
RunRecord aloneIn(RunInfo run, const Result& result) {
    const Test test{.id = result.test, .model = result.work.model, .kernels = result.work.kernels};
    run.request = {.suite = run.request.suite, .jobs = {{.device = result.device, .tests = {test}}}};
    run.scoring.clear();
    return {std::move(run), {result}};
}

}  // namespace

void addProfileSection(QVBoxLayout* layout, const RunInfo& run, const Result& result) {
    const RunRecord alone = aloneIn(run, result);
    layout->addWidget(makeLabel((run.imported ? Words::tr("Imported run of %1. %2") : Words::tr("Run of %1. %2"))
                                    .arg(localTimeText(run.started), toQString(profileSummary(result))),
                                "muted"));
    for (const Chart& kind : chartsIn(inProfile)) {
        std::vector<Drawing> drawings = kind.draw({{&alone, 1}, {}});
        if (drawings.empty()) continue;
        auto* chart = new ChartView(Words::tr("Chart: %1").arg(kind.title()));
        addPanel(layout)->addWidget(chart);
        chart->setDrawings(std::move(drawings));
        offerAsPicture(
            chart, [alone, kind] { return posterOf({.runs = {alone}, .choices = {.chart = std::string(kind.name)}}); });
    }
    QTableView* table = makeTable(new TextsModel(profileTable(result), profileAlignment), Words::tr("Time per layer"));
    layout->addWidget(table);
    fitHeightToRows(table);
}

}  // namespace tensordyno
