#include "ui/pages/suite_picker.h"

#include <algorithm>

#include "db/test_lists.h"
#include "engine/planning/suite.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

SuitePicker::SuitePicker(QString historyPath) : historyPath_(std::move(historyPath)), lists_(new QVBoxLayout) {
    auto* own = new ChoiceCard(tr("My own model"), tr("Drop an ONNX, GGUF or Darknet file here"));
    connect(own, &ChoiceCard::clicked, this, &SuitePicker::ownModelChosen);
    const std::vector<QWidget*> purposes{
        makeTile("language", tr("Chat models"), tr("How fast six models read and write")),
        makeTile("generative", tr("Pictures and speech"), tr("Stable Diffusion, Whisper, and fine-tuning")),
        makeTile("standard", tr("Standard score"), tr("One figure for running and training six networks")),
        makeTile(burnInName, tr("Stability"), tr("Ten minutes at full load, all of it checked")),
        own,
        makeTile(singleModels, tr("Single models"), tr("Choose the networks yourself"))};
    std::vector<QWidget*> others;
    for (const Suite& suite : allSuites()) {
        if (suite.name != checkupSuite &&
            std::ranges::count(purposes, toQString(suite.name), &QObject::objectName) == 0)
            others.push_back(makeTile(suite.name, toQString(suite.title), toQString(suite.summary)));
    }
    QVBoxLayout* layout = makeSectionLayout(this);
    layout->addWidget(makeLabel(tr("Or look closer"), "heading"));
    layout->addLayout(makeCardGrid(purposes));
    layout->addLayout(lists_);
    QPushButton* open = makeButton(tr("Open a &list of tests…"), "link");
    QVBoxLayout* more = addFold(layout, tr("&More suites"),
                                tr("AI Benchmark, throughput, peaks, single layers, servers, your own list"));
    more->addWidget(open, 0, Qt::AlignLeft);
    more->addLayout(makeCardGrid(others));
    connect(open, &QPushButton::clicked, this, [this] {
        askForFile(this, tr("Open a list of tests"), tr("Lists (*.json)"), [this](const QString& path) {
            const QString kept = keepTestList(historyPath_, readTestList(path));
            showLists();
            emit listChosen(kept);
        });
    });
    showLists();
}

void SuitePicker::showLists() {
    clearLayout(lists_);
    std::vector<QWidget*> tiles;
    for (const QString& path : keptTestLists(historyPath_)) {
        auto* tile = new ChoiceCard(titleOfKeptList(path), tr("Your list of tests"));
        connect(tile, &ChoiceCard::clicked, this, [this, path] { emit listChosen(path); });
        tiles.push_back(tile);
    }
    if (!tiles.empty()) lists_->addLayout(makeCardGrid(tiles));
}

QWidget* SuitePicker::makeTile(std::string_view suite, const QString& title, const QString& details) {
    auto* tile = new ChoiceCard(title, details);
    tile->setObjectName(toQString(suite));
    connect(tile, &ChoiceCard::clicked, this, [this, name = std::string(suite)] { emit chosen(name); });
    return tile;
}

}  // namespace tensordyno
