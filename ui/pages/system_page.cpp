#include "ui/pages/system_page.h"

#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <utility>

#include "db/files.h"
#include "db/library_folder.h"
#include "engine/analysis/text/self_test_report.h"
#include "engine/analysis/text/system_report.h"
#include "ui/benchmark_service.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

void addSelectable(QVBoxLayout* panel, const QString& text, const char* role) {
    QLabel* label = makeLabel(text, role);
    label->setTextInteractionFlags(Qt::TextSelectableByMouse);  // remedies hold commands
    label->setMinimumWidth(1);                                  // a long path must not widen the page
    panel->addWidget(label);
}

}  // namespace

SystemPage::SystemPage(BenchmarkService& service)
    : service_(service),
      copy_(makeButton(tr("&Copy as text"))),
      folder_(makeOneLineLabel("", "muted")),
      forget_(makeButton(tr("F&orget it"))),
      selfTestStatus_(makeLabel(tr("Something wrong? A self-test tries every kernel, for at most three minutes, and "
                                   "writes a report that is safe to post."),
                                "muted")),
      selfTest_(makeButton(tr("Run a self-&test…"))) {
    QVBoxLayout* page = makePageLayout(this);
    addPageHeader(
        page, makeLabel(tr("System"), "title"),
        makeLabel(tr("The hardware, drivers and libraries that were found, and what to do about any that are missing."),
                  "muted"))
        ->addWidget(copy_);
    body_ = addScrollArea(page);
    addSelfTestRow(page);
    addFolderRow(page);
    showStatus(tr("Looking for devices…"));
    connect(copy_, &QPushButton::clicked, this, [this] {
        QString text;
        for (const std::string& line : systemReport(inventory_)) text += toQString(line) + '\n';
        QGuiApplication::clipboard()->setText(text);
    });
    connect(&service, &BenchmarkService::discovered, this,
            [this](const Catalog& /*catalog*/, const Inventory& inventory) { showInventory(inventory); });
    connect(&service, &BenchmarkService::discoveryFailed, this,
            [this] { showStatus(tr("The devices could not be listed. The Benchmark page says why.")); });
}

void SystemPage::addSelfTestRow(QVBoxLayout* page) {
    auto* row = new QHBoxLayout;
    row->addWidget(selfTestStatus_, 1);
    row->addWidget(selfTest_);
    page->addLayout(row);
    selfTestStatus_->setMinimumWidth(1);
    connect(selfTest_, &QPushButton::clicked, this, [this] {
        auto* dialog =
            new QFileDialog(window(), tr("Where to write the report"), "tensordyno-report.txt", tr("Text (*.txt)"));
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setAcceptMode(QFileDialog::AcceptSave);
        dialog->setDefaultSuffix("txt");
        connect(dialog, &QFileDialog::fileSelected, this,
                [this](const QString& file) { reportingErrors(this, [&] { startSelfTest(file); }); });
        showFileDialog(dialog);
    });
    connect(&service_, &BenchmarkService::selfTestProgressed, this,
            [this](const QString& what) { selfTestStatus_->setText(tr("Testing %1…").arg(what)); });
    connect(&service_, &BenchmarkService::selfTested, this, &SystemPage::finishSelfTest);
}

void SystemPage::startSelfTest(const QString& file) {
    requireExportable(file, "txt");
    reportFile_ = file;
    selfTest_->setEnabled(false);
    selfTestStatus_->setText(tr("The self-test starts once nothing else is running."));
    service_.selfTest(inventory_);
}

void SystemPage::finishSelfTest(const std::vector<Result>& results) {
    const QString file = std::exchange(reportFile_, {});
    QStringList faults;
    for (const Result& result : results) {
        if (!passedSelfTest(result)) faults.append(toQString(selfTestHeadline(result)) + ".");
    }
    const QString outcome = faults.isEmpty() ? tr("No fault was found.") : faults.join(' ');
    selfTest_->setEnabled(true);
    selfTestStatus_->setText(outcome);
    reportingErrors(this, [&] {
        writeExport(file, QByteArray::fromStdString(selfTestReport(inventory_, results)));
        selfTestStatus_->setText(tr("%1 The report is %2").arg(outcome, QDir::toNativeSeparators(file)));
    });
}

void SystemPage::addFolderRow(QVBoxLayout* page) {
    QPushButton* choose = makeButton(tr("Choose a &library folder…"));
    auto* row = new QHBoxLayout;
    row->addWidget(folder_, 1);
    row->addWidget(forget_);
    row->addWidget(choose);
    page->addLayout(row);
    folder_->setMinimumWidth(1);
    showFolder();
    connect(forget_, &QPushButton::clicked, this, [this] { lookIn({}); });
    connect(choose, &QPushButton::clicked, this, [this] {
        auto* dialog = new QFileDialog(window(), tr("The folder of CUDA's or HIP's libraries"), libraryFolder());
        dialog->setAttribute(Qt::WA_DeleteOnClose);
        dialog->setFileMode(QFileDialog::Directory);
        connect(dialog, &QFileDialog::fileSelected, this, &SystemPage::lookIn);
        showFileDialog(dialog);
    });
}

void SystemPage::lookIn(const QString& folder) {
    setLibraryFolder(folder);
    showFolder();
    showStatus(tr("Looking for devices…"));
    service_.discover();
}

void SystemPage::showFolder() {
    const QString folder = QDir::toNativeSeparators(libraryFolder());
    folder_->setText(folder.isEmpty() ? tr("CUDA's and HIP's libraries are looked for in the usual places.")
                                      : tr("Libraries are first looked for in %1").arg(folder));
    forget_->setVisible(!folder.isEmpty());
}

void SystemPage::showStatus(const QString& text) {
    clearLayout(body_);
    body_->addWidget(makeOneLineLabel(text, "muted"), 1, Qt::AlignCenter);
    copy_->setEnabled(false);
    selfTest_->setEnabled(false);
}

void SystemPage::showInventory(const Inventory& inventory) {
    inventory_ = inventory;
    copy_->setEnabled(true);
    selfTest_->setEnabled(reportFile_.isEmpty());
    clearLayout(body_);
    for (const SystemSection& section : systemSections(inventory)) {
        QVBoxLayout* panel = addPanel(body_);
        addSelectable(panel, toQString(section.heading), "heading");
        for (const std::string& line : section.lines) addSelectable(panel, toQString(line), "muted");
        for (const Problem& problem : section.problems) {
            addSelectable(panel, "⚠ " + toQString(problem.cause), "warning");
            addSelectable(panel, toQString(problem.remedy), "");
        }
    }
    body_->addStretch();
}

}  // namespace tensordyno
