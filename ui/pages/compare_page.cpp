#include "ui/pages/compare_page.h"

#include <QHeaderView>
#include <QMenu>
#include <QTableView>
#include <QTimer>
#include <algorithm>
#include <map>

#include "db/exchange/published.h"
#include "db/history.h"
#include "engine/analysis/chosen_comparison.h"
#include "engine/core/quantities.h"
#include "engine/core/text.h"
#include "ui/pages/compare_bar.h"
#include "ui/pages/run_chooser.h"
#include "ui/report/export_button.h"
#include "ui/report/saving.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr int speedColumn = 1;
constexpr std::size_t mostPeers = 16;

bool isPublished(const RunSummary& run) { return findPublished(run.id) != nullptr; }

/// The newest run of these tests on each other card, oldest first, and then this one.
std::vector<std::string> withOtherCards(const RunSummary& own, const std::vector<RunSummary>& runs) {
    std::vector<const RunSummary*> chosen{&own};
    for (const RunSummary& run : runs) {
        const auto isItsCard = [&](const RunSummary* other) {
            return other->devices == run.devices && other->nicknames == run.nicknames;
        };
        if (run.workload == own.workload && run.verified > 0 && !isPublished(run) && chosen.size() < mostPeers &&
            std::ranges::none_of(chosen, isItsCard))
            chosen.push_back(&run);
    }
    std::vector<std::string> ids(chosen.size());
    std::ranges::transform(chosen, ids.rbegin(), &RunSummary::id);
    return ids;
}

/// Failing other cards, an earlier run of its own, or a published one.
std::vector<std::string> withPeers(const RunSummary& own, const std::vector<RunSummary>& runs) {
    std::vector<std::string> ids = withOtherCards(own, runs);
    const auto peer = std::ranges::find_if(runs, [&](const RunSummary& run) {
        return run.id != own.id && run.workload == own.workload && (run.verified > 0 || !run.software.empty());
    });
    if (ids.size() == 1 && peer != runs.end()) ids.insert(ids.begin(), peer->id);
    return ids;
}

/// "ResNet-50 training (batch 64 · fp32), and 3 more"
QString testsLackedBy(std::size_t contender, const RunComparison& comparison, const CommonWork& common) {
    std::vector<std::size_t> lacked = common.rows;
    std::erase_if(lacked, [&](std::size_t row) { return comparison.rows[row].cells[contender].speed.has_value(); });
    if (lacked.empty()) return ComparePage::tr("any test");
    const ComparedWork& first = comparison.rows[lacked.front()];
    const QString name = toQString(first.title + bracketed({first.details}));
    return lacked.size() == 1 ? name : ComparePage::tr("%1, and %2 more").arg(name, QString::number(lacked.size() - 1));
}

}  // namespace

ComparePage::ComparePage(History& history)
    : history_(history),
      chooser_(new RunChooser),
      bar_(new CompareBar(subject_, comparison_)),
      name_(makeMenuButton(tr("Saved comparisons"), "link", [this](QMenu& menu) { offerSaved(menu); })),
      choose_(makeButton(tr("&Choose runs"))),
      export_(new ExportButton([this] { return ExportButton::loaded(subject_); },
                               [this](const ComparisonChoices& retitled) {
                                   subject_.choices.title = retitled.title;
                                   subject_.choices.logo = retitled.logo;
                                   showName();
                               })),
      chart_(new ChartView(tr("Chart of the comparison"))),
      remarks_(new QVBoxLayout),
      cards_(new CardsModel([this](const Contender& contender, CardsModel::Field field, const QString& text) {
          // Later, since it resets the model under the editor.
          QTimer::singleShot(0, this, [=, this] { reportingErrors(this, [&] { edit(contender, field, text); }); });
      })),
      table_(makeTable(cards_, tr("Cards"))) {
    QVBoxLayout* page = makePageLayout(this);
    addHeader(page);
    page->addWidget(bar_);
    auto* columns = new QHBoxLayout;
    page->addLayout(columns, 1);
    columns->addWidget(chooser_);
    QVBoxLayout* body = addScrollArea(columns);
    QVBoxLayout* panel = addPanel(body);
    chart_->setFont(makeOwnFont("heading"));
    panel->addWidget(chart_);
    panel->addLayout(remarks_);
    remarks_->setSpacing(2);
    body->addWidget(table_);
    body->addStretch();
    setUpTable();
    offerAsPicture(chart_, [this] { return posterOf(subject_); });
    connect(chooser_, &RunChooser::changed, this, &ComparePage::loadTickedRuns);
    connect(bar_, &CompareBar::changed, this, &ComparePage::lineUp);
}

void ComparePage::addHeader(QVBoxLayout* page) {
    auto* row = new QHBoxLayout;
    page->addLayout(row);
    row->addWidget(makeOneLineLabel(tr("Compare"), "title"));
    row->addWidget(name_);
    row->addStretch();
    row->addWidget(choose_);
    row->addWidget(export_);
    setRole(export_, "primary");
    choose_->setCheckable(true);
    choose_->setChecked(true);
    connect(choose_, &QPushButton::toggled, chooser_, &QWidget::setVisible);
}

void ComparePage::setUpTable() {
    QHeaderView* header = table_->horizontalHeader();
    header->setSortIndicator(speedColumn, Qt::DescendingOrder);
    table_->setSortingEnabled(true);
    table_->setIconSize({10, 10});
    table_->setEditTriggers(QAbstractItemView::DoubleClicked | QAbstractItemView::EditKeyPressed |
                            QAbstractItemView::AnyKeyPressed);
    table_->setObjectName("dense");
    table_->horizontalHeader()->setObjectName("figures");  // its right-aligned titles leave room for the sort arrow
    connect(table_, &QTableView::clicked, this, [this](const QModelIndex& cell) {
        if (cell.column() > 0 && cell.flags().testFlag(Qt::ItemIsEditable)) table_->edit(cell);  // a price
    });
    table_->verticalHeader()->setDefaultSectionSize(fontMetrics().height() * 7 / 4);
}

void ComparePage::showEvent(QShowEvent* /*event*/) { reload(); }

void ComparePage::readList() {
    reportingErrors(this, [this] {
        std::vector<RunSummary> runs = history_.list();
        for (const RunRecord& run : publishedRuns()) runs.push_back(summaryOf(run));
        chooser_->setRuns(std::move(runs));
    });
}

void ComparePage::reload() {
    readList();
    subject_.runs.clear();  // they may have been relabelled or resumed
    const std::vector<RunSummary>& runs = chooser_->runs();
    const bool follows = followsHistory_ && subject_.choices == saved_ && !runs.empty();
    std::vector<std::string> newest = follows ? withOtherCards(runs.front(), runs) : std::vector<std::string>();
    newest.size() > 1 ? open({.runs = std::move(newest)}) : loadTickedRuns();
    followsHistory_ = follows || runs.empty();
}

void ComparePage::compare(std::vector<std::string> runIds) {
    readList();
    const std::vector<RunSummary>& runs = chooser_->runs();
    const auto only = runIds.size() == 1 ? std::ranges::find(runs, runIds.front(), &RunSummary::id) : runs.end();
    open({.runs = only == runs.end() ? std::move(runIds) : withPeers(*only, runs)});
}

void ComparePage::open(ComparisonChoices choices) {
    if (!choices.chart.empty()) chartNamed(choices.chart);  // an imported one may name a chart that is not here
    chooser_->setTicked(choices.runs);

    choose_->setChecked(chooser_->ticked().size() < 2);
    saved_ = subject_.choices = std::move(choices);
    followsHistory_ = false;
    if (isVisible()) loadTickedRuns();
}

void ComparePage::loadTickedRuns() {
    const std::vector<std::string>& ids = subject_.choices.runs = chooser_->ticked();
    std::vector<RunRecord> loaded = std::exchange(subject_.runs, {});
    if (ids.empty()) subject_.choices.across.clear();
    reportingErrors(this, [&] {
        for (const std::string& id : ids.size() <= mostRunsDrawn ? ids : std::vector<std::string>()) {
            const auto known = std::ranges::find(loaded, id, [](const RunRecord& run) { return run.info.id; });
            subject_.runs.push_back(known == loaded.end() ? history_.load(id) : std::move(*known));
        }
    });
    lineUp();
}

void ComparePage::lineUp() {
    comparison_ = comparisonOf(subject_);
    const std::optional<std::size_t> baseline = baselineOf(subject_, comparison_);
    const bool hasRuns = !subject_.runs.empty();
    chart_->setDrawings(hasRuns ? chartOf(subject_, comparison_).draw({subject_.runs, comparison_, baseline})
                                : std::vector<Drawing>());
    clearLayout(remarks_);
    if (const QString text = hint(); !text.isEmpty()) remarks_->addWidget(makeLabel(text, "muted"));
    if (comparison_.contenders.size() > 1) addWhatWouldRank();
    addMissingRuns();
    if (hasRuns) addCaveats();

    const QHeaderView* header = table_->horizontalHeader();
    cards_->setComparison(comparison_, baseline);
    cards_->sort(header->sortIndicatorSection(), header->sortIndicatorOrder());
    table_->setVisible(hasRuns);
    fitHeightToRows(table_);
    export_->setEnabled(hasRuns);
    bar_->showChoices();
    showName();
}

QString ComparePage::hint() const {
    if (chooser_->ticked().size() > mostRunsDrawn) return tr("Tick at most %1 runs.").arg(mostRunsDrawn);
    if (subject_.runs.empty() && chooser_->runs().size() == publishedRuns().size())
        return tr(
            "No runs of yours yet: press Start on the Benchmark page.\nThe list has published results to compare them "
            "with.");
    if (!subject_.runs.empty() && chart_->isHidden()) {
        return subject_.choices.chart == "value"
                   ? tr("Give your cards a price in the table below: click its cell. Published results have none.")
                   : tr("These runs have no figures for this chart. Power and heat need a card's sensors.");
    }
    return comparison_.contenders.size() < 2 ? tr("Tick two or more runs in the list.") : QString();
}

/// A card of the user's can do the baseline's tests. A published one cannot, but the user's can do its.
void ComparePage::addWhatWouldRank() {
    const CommonWork common = commonWorkOf(comparison_, baselineOf(subject_, comparison_));
    const Contender* model = nullptr;
    std::map<QString, std::vector<std::string>> namesByNeed;
    for (std::size_t index = 0; index < comparison_.contenders.size(); ++index) {
        if (common.isRanked[index]) continue;
        const Contender& contender = comparison_.contenders[index];
        const bool isOwn = !contender.origin && findPublished(contender.run) == nullptr;
        if (isOwn || model == nullptr) model = isOwn ? &comparison_.contenders[common.baseline] : &contender;
        namesByNeed[testsLackedBy(index, comparison_, common)].push_back(contender.shortName);
    }
    for (const auto& [need, names] : namesByNeed) {
        const QString who = names.size() <= 3 ? toQString(listed(names)) : tr("%1 cards").arg(names.size());
        remarks_->addWidget(makeLabel(tr("To be ranked, %1 would need a speed in %2.").arg(who, need), "caveat"));
    }
    if (model == nullptr) return;
    QPushButton* offer =
        makeButton(menuText(tr("Run the tests of %1 on the fitted card")
                                .arg(fontMetrics().elidedText(toQString(model->shortName), Qt::ElideMiddle,
                                                              15 * fontMetrics().height()))),
                   "link");
    remarks_->addWidget(offer, 0, Qt::AlignLeft);
    connect(
        offer, &QPushButton::clicked, this,
        [this, id = model->run] { reportingErrors(this, [&] { emit runRequested(history_.load(id)); }); },
        Qt::QueuedConnection);
}

void ComparePage::addMissingRuns() {
    for (const std::string& id : saved_.name.empty() ? std::vector<std::string>() : saved_.runs) {
        if (std::ranges::count(chooser_->runs(), id, &RunSummary::id) > 0) continue;
        remarks_->addWidget(makeLabel(
            tr("⚠ This comparison's run %1 is deleted, or was never imported.").arg(toQString(id)), "caveat"));
    }
}

void ComparePage::addCaveats() {
    const std::vector<std::string>& caveats = comparison_.caveats;
    QStringList standings;
    const Contender* contender = comparison_.contenders.data();
    for (const std::string& text :
         standingTexts(comparison_, commonWorkOf(comparison_, baselineOf(subject_, comparison_))))
        standings.append(toQString(contender++->name + ": " + text));
    for (const Poster::Caption& meaning : meaningsOf(comparison_)) standings.append(meaning.text);
    const QString count = caveats.size() == 1 ? tr("1 thing differs between these runs")
                                              : tr("%1 things differ between these runs").arg(caveats.size());
    QVBoxLayout* fold = addFold(remarks_, tr("Ca&veats and noise"), caveats.empty() ? QString() : count);
    for (const std::string& caveat : caveats) fold->addWidget(makeLabel("⚠ " + toQString(caveat), "caveat"));
    fold->addWidget(makeLabel(standings.join('\n'), "muted"));
}

void ComparePage::edit(const Contender& contender, CardsModel::Field field, const QString& text) {
    for (const auto& [run, id] : contender.parts) {
        DeviceInfo device = deviceOf(history_.load(run).info, id);
        if (field == CardsModel::Field::name) {
            device.nickname = text.toStdString();
        } else {
            device.price = text.isEmpty() ? std::nullopt : std::optional(parsePrice(text.toStdString()));
        }
        history_.labelCard(run, device);
    }
    const QModelIndex current = table_->currentIndex();
    reload();
    table_->setCurrentIndex(cards_->index(current.row(), current.column()));
}

void ComparePage::offerSaved(QMenu& menu) {
    const std::string name = subject_.choices.name;
    const auto add = [&](const QString& title, const std::function<void()>& action) {
        return menu.addAction(title, this, [this, action] { reportingErrors(this, action); });
    };
    for (const ComparisonChoices& each : history_.comparisons())
        add(menuText(toQString(each.name)), [this, each] { open(each); });
    menu.addSeparator();
    add(tr("&Save"), [this, name] { save(name); })->setVisible(!name.empty());
    add(tr("Save &as…"), [this] {
        askForName(this, tr("Save the comparison"),
                   tr("Its runs, chart, baseline, tests, title and logo are kept under this name:"), {},
                   [this](const std::string& typed) {
                       if (std::ranges::count(history_.comparisons(), typed, &ComparisonChoices::name) > 0)
                           throw UsageError(tr("a comparison has that name already").toStdString());
                       save(typed);
                   });
    })->setEnabled(!subject_.runs.empty());
    add(tr("&New comparison"), [this] { open({}); });
    add(tr("&Delete this one…"), [this, name] {
        askWhether(this, tr("Delete the comparison “%1”? Its runs stay.").arg(toQString(name)), tr("Delete"),
                   [this, name] {
                       history_.removeComparison(name);
                       subject_.choices.name.clear();
                       showName();
                   });
    })->setVisible(!name.empty());
}

void ComparePage::save(const std::string& name) {
    ComparisonChoices named = subject_.choices;
    named.name = name;
    history_.saveComparison(named);
    saved_ = subject_.choices = named;
    followsHistory_ = false;
    reload();  // its runs now carry it into their exports
    announce(this, tr("Saved the comparison “%1”").arg(toQString(name)));
}

void ComparePage::showName() {
    const QString name = menuText(
        fontMetrics().elidedText(toQString(subject_.choices.name), Qt::ElideRight, 18 * fontMetrics().height()));
    name_->setText((name.isEmpty()               ? tr("Save or open")
                    : subject_.choices == saved_ ? name
                                                 : tr("%1 (changed)").arg(name)) +
                   " ▾");
}

}  // namespace tensordyno
