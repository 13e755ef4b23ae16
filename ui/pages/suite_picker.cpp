#include "ui/pages/suite_picker.h"

#include <algorithm>

#include "engine/planning/suite.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

SuitePicker::SuitePicker() {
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
    addFold(layout, tr("&More suites"), tr("AI Benchmark, throughput, peaks, single layers, servers"))
        ->addLayout(makeCardGrid(others));
}

QWidget* SuitePicker::makeTile(std::string_view suite, const QString& title, const QString& details) {
    auto* tile = new ChoiceCard(title, details);
    tile->setObjectName(toQString(suite));
    connect(tile, &ChoiceCard::clicked, this, [this, name = std::string(suite)] { emit chosen(name); });
    return tile;
}

}  // namespace tensordyno
