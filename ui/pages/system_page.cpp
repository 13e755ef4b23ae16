#include "ui/pages/system_page.h"

#include <QClipboard>
#include <QGuiApplication>

#include "engine/results/system_report.h"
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

SystemPage::SystemPage(BenchmarkService& service) : copy_(makeButton(tr("&Copy as text"))) {
    QVBoxLayout* page = makePageLayout(this);
    addPageHeader(
        page, makeLabel(tr("System"), "title"),
        makeLabel(tr("The hardware, drivers and libraries that were found, and what to do about any that are missing."),
                  "muted"))
        ->addWidget(copy_);
    body_ = addScrollArea(page);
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

void SystemPage::showStatus(const QString& text) {
    clearLayout(body_);
    body_->addWidget(makeOneLineLabel(text, "muted"), 1, Qt::AlignCenter);
    copy_->setEnabled(false);
}

void SystemPage::showInventory(const Inventory& inventory) {
    inventory_ = inventory;
    copy_->setEnabled(true);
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
