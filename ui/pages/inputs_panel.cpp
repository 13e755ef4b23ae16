#include "ui/pages/inputs_panel.h"

#include <QFileInfo>
#include <QLineEdit>
#include <QTableView>

#include "engine/analysis/text/wording.h"
#include "ui/models/texts_model.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

InputsPanel::InputsPanel()
    : title_(makeLabel("", "heading")), fault_(makeLabel("", "bad")), tableSection_(new QVBoxLayout) {
    QVBoxLayout* layout = addPanel(makeSectionLayout(this));
    panel_ = layout->parentWidget();
    auto* grid = new QGridLayout;
    layout->addWidget(title_);
    layout->addLayout(tableSection_);
    layout->addLayout(grid);
    layout->addWidget(fault_);
    const std::array<std::pair<QString, QString>, 4> words{{{tr("Named axes"), tr("such as sequence=512, past=0")},
                                                            {tr("Shapes"), tr("such as x=1x3x48x320")},
                                                            {tr("Values"), tr("such as sr=8000, or x=FILE.npy")},
                                                            {tr("Cut at"), tr("the names of tensors")}}};
    for (int place = 0; place < std::ssize(words); ++place) {
        QLineEdit* field = fields_.at(place) = new QLineEdit;
        field->setAccessibleName(words.at(place).first);
        field->setPlaceholderText(words.at(place).second);
        grid->addWidget(makeOneLineLabel(words.at(place).first, "muted"), place / 2, place % 2 * 2);
        grid->addWidget(field, place / 2, place % 2 * 2 + 1);
        connect(field, &QLineEdit::editingFinished, this, [this, field] {
            if (field->isModified()) apply();
        });
    }
    grid->setHorizontalSpacing(14);
    panel_->hide();
}

void InputsPanel::showModel(const ModelInfo& model) {
    panel_->setVisible(!model.inputs.empty());
    if (!model.inputs.empty()) showFile(model.file.value(), model.inputs);
}

void InputsPanel::showRefused(const ModelFile& file, const QString& reason) {
    panel_->show();
    if (file.path != path_) showFile(file, {});
    fault_->setText("✕ " + reason);
    fault_->show();
}

void InputsPanel::showFile(const ModelFile& file, const std::vector<InputInfo>& inputs) {
    constexpr std::size_t mostRowsShown = 8;
    path_ = file.path;
    title_->setText(tr("The inputs of %1").arg(QFileInfo(toQString(path_)).fileName()));
    fault_->hide();
    const auto [dim, shape, input, output] = typedFormOf(file.settings);
    for (std::size_t place = 0; const std::optional<std::string>& text : {dim, shape, input, output})
        fields_.at(place++)->setText(toQString(text.value_or("")));
    clearLayout(tableSection_);
    if (inputs.empty()) return;
    std::vector<std::vector<std::string>> rows{
        {tr("Input").toStdString(), tr("Type").toStdString(), tr("Shape").toStdString(), tr("Axes").toStdString()}};
    for (const InputInfo& each : inputs)
        rows.push_back({each.name, each.type, describeShape(each.shape), axesText(each)});
    QTableView* table = makeTable(new TextsModel(rows, "llll"), tr("Inputs"));
    tableSection_->addWidget(table);
    if (inputs.size() <= mostRowsShown) fitHeightToRows(table);
}

void InputsPanel::apply() {
    const auto textAt = [this](std::size_t place) {
        const QString text = fields_.at(place)->text().trimmed();
        fields_.at(place)->setModified(false);
        return text.isEmpty() ? std::nullopt : std::optional(text.toStdString());
    };
    try {
        const std::vector<FileSettings> all = parseSettings({textAt(0), textAt(1), textAt(2), textAt(3)});
        if (all.size() > 1)
            throw UsageError(tr("give each axis one size here; the option Size takes a list").toStdString());
        emit applied({.path = path_, .settings = all.front()});
    } catch (const UsageError& error) {
        showRefused({.path = path_}, error.what());
    }
}

}  // namespace tensordyno
