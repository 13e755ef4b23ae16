#include "ui/pages/models_page.h"

#include <QComboBox>
#include <QHeaderView>
#include <QLineEdit>
#include <QListWidget>
#include <QTableView>

#include "db/history.h"
#include "engine/analysis/text/wording.h"
#include "engine/core/quantities.h"
#include "engine/planning/selection.h"
#include "ui/benchmark_service.h"
#include "ui/models/layers_model.h"
#include "ui/pages/profile_section.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

QComboBox* makeChoice(const QString& name, const Vocabulary& vocabulary) {
    auto* box = new QComboBox;
    box->setAccessibleName(name);
    for (const std::string_view word : vocabulary.words) box->addItem(toQString(word));
    return box;
}

/// `scaled` is a number, a space and a unit.
void addQuantity(QBoxLayout* row, const QString& title, const std::string& scaled) {
    const QString text = toQString(scaled);
    addFigure(row, title, text.section(' ', 0, 0), text.section(' ', 1), {});
}

}  // namespace

ModelsPage::ModelsPage(BenchmarkService& service, History& history)
    : service_(service),
      history_(history),
      list_(new QListWidget),
      view_(new QComboBox),
      mode_(makeChoice(tr("Mode"), vocabularyOf(Mode{}))),
      precision_(makeChoice(tr("Precision"), modelPrecisions())),
      batch_(new QLineEdit("1")),
      about_(makeLabel("")),
      status_(makeLabel("", "muted")),
      figures_(new QHBoxLayout),
      layers_(new LayersModel),
      table_(makeTable(layers_, tr("Layers"))),
      profilePane_(new QWidget),
      profile_(addScrollArea(makeSectionLayout(profilePane_))) {
    QVBoxLayout* page = makePageLayout(this);
    QHBoxLayout* header =
        addPageHeader(page, makeLabel(tr("Models"), "title"),
                      makeLabel(tr("What each network is made of, and what one pass takes."), "muted"));
    view_->setAccessibleName(tr("View"));
    view_->addItems({tr("Structure"), tr("Profile")});
    batch_->setAccessibleName(tr("Batch"));
    batch_->setFixedWidth(5 * fontMetrics().height());
    for (QWidget* control :
         std::initializer_list<QWidget*>{view_, mode_, precision_, makeOneLineLabel(tr("Batch"), "muted"), batch_})
        header->addWidget(control);

    list_->setObjectName("models");
    list_->setAccessibleName(tr("Models"));
    list_->setProperty("role", "panel");
    list_->setFixedWidth(13 * fontMetrics().height());
    list_->hide();
    auto* columns = new QHBoxLayout;
    auto* details = new QVBoxLayout;
    page->addLayout(columns, 1);
    columns->addWidget(list_);
    columns->addLayout(details, 1);
    table_->horizontalHeader()->setStretchLastSection(false);
    table_->horizontalHeader()->setSectionResizeMode(LayersModel::name, QHeaderView::Stretch);
    status_->setAlignment(Qt::AlignCenter);
    details->addWidget(about_);
    details->addLayout(figures_);
    details->addWidget(status_, 1);
    details->addWidget(table_, 1);
    details->addWidget(profilePane_, 1);
    showStatus(tr("Looking for the models…"));

    connect(list_, &QListWidget::currentRowChanged, this, &ModelsPage::askForDescription);
    connect(batch_, &QLineEdit::textChanged, this, &ModelsPage::askForDescription);
    for (const QComboBox* box : {view_, mode_, precision_})
        connect(box, &QComboBox::activated, this, &ModelsPage::askForDescription);
    connect(&service, &BenchmarkService::discovered, this, &ModelsPage::showCatalog);
    connect(&service, &BenchmarkService::discoveryFailed, this,
            [this] { showStatus(tr("The models could not be listed. The Benchmark page says why.")); });
    connect(&service, &BenchmarkService::modelOpened, this, &ModelsPage::showOwnModel);
    connect(&service, &BenchmarkService::described, this, &ModelsPage::showDescription);
    connect(&service, &BenchmarkService::describeFailed, this, [this](const Test& test, const QString& reason) {
        if (test == asked_) showStatus("✕ " + reason);
    });
}

void ModelsPage::showEvent(QShowEvent* /*event*/) {
    const int row = list_->currentRow();
    if (table_->isHidden() || (row >= 0 && catalog_.models.at(row).name != asked_.model)) askForDescription();
}

void ModelsPage::showCatalog(const Catalog& catalog) {
    list_->clear();
    catalog_ = catalog;
    for (const ModelInfo& model : catalog.models) list_->addItem(toQString(model.title));
    list_->show();
    list_->setCurrentRow(0);
}

void ModelsPage::showOwnModel(const ModelInfo& model) {
    const auto row = static_cast<int>(addModel(catalog_, model));
    if (row == list_->count()) list_->addItem("");
    list_->item(row)->setText(toQString(model.title));
    list_->setCurrentRow(row);
}

void ModelsPage::askForDescription() {
    if (!isVisible() || list_->currentRow() < 0) return;
    const ModelInfo& model = catalog_.models.at(static_cast<std::size_t>(list_->currentRow()));
    about_->setText(
        toQString(dotted({model.summary, model.weights.empty() ? formatSizes(model.size) : weightsTitle(model.weights),
                          "--model " + (model.file ? model.file->path : model.name)})));
    const std::string batch =
        model.hasFixedBatch ? std::to_string(model.defaultBatch) : batch_->text().trimmed().toStdString();
    try {
        asked_ = selectTests({.models = {model.name},
                              .modes = {static_cast<Mode>(mode_->currentIndex())},
                              .batches = {parseCount("a batch", batch, 1, maxBatch)},
                              .precisions = {parseName<Precision>(precision_->currentText().toStdString())}},
                             catalog_)
                     .front();
        batch_->setEnabled(view_->currentIndex() == 0 && !model.hasFixedBatch);
        if (view_->currentIndex() > 0) {
            showProfile();
            return;
        }
        showStatus(tr("Reading the model… If a run is going, this waits for its end."));
        service_.describe(asked_);
    } catch (const UsageError& error) {
        asked_ = {};
        showStatus(QString("✕ ") + error.what());
    }
}

void ModelsPage::showDescription(const Test& test, const Description& description) {
    if (test != asked_ || view_->currentIndex() > 0) return;
    showStatus("");
    addQuantity(figures_, tr("Trainable parameters"), formatScaled(static_cast<double>(description.parameters), ""));
    addQuantity(figures_, tr("Work of one pass"),
                formatScaled(static_cast<double>(description.flops), operationUnit(description.precision)));
    addQuantity(figures_, tr("Memory"), formatBytes(description.memoryBytes));
    if (description.calibrationBytes)
        addQuantity(figures_, tr("To calibrate"), formatBytes(*description.calibrationBytes));
    layers_->setDescription(description);
}

void ModelsPage::showProfile() {
    showStatus(tr(
        "No run has a profile of this model in this mode.\nOn the Benchmark page, choose Profile among the options."));
    reportingErrors(this, [this] {
        const std::optional<RunRecord> run = history_.latestProfile(asked_);
        if (!run) return;
        status_->hide();
        profilePane_->show();
        clearLayout(profile_);
        addProfileSection(profile_, run->info, run->results.front());
    });
}

void ModelsPage::showStatus(const QString& text) {
    profilePane_->hide();
    clearLayout(figures_);
    status_->setText(text);
    status_->setHidden(text.isEmpty());
    table_->setVisible(text.isEmpty());
}

}  // namespace tensordyno
