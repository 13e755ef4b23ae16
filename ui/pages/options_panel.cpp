#include "ui/pages/options_panel.h"

#include <QComboBox>
#include <QLineEdit>
#include <QSettings>
#include <QWheelEvent>

#include <algorithm>

#include "engine/core/quantities.h"
#include "engine/planning/suite.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr int optionsPerRow = 3;

/// The wheel scrolls the page, and does not change whatever passes under the pointer.
class SteadyComboBox : public QComboBox {
protected:
    void wheelEvent(QWheelEvent* event) override { event->ignore(); }
};

std::optional<std::string> textOf(const QLineEdit* field) {
    const QString text = field->text().trimmed();
    return text.isEmpty() ? std::nullopt : std::optional(text.toStdString());
}

/// Nothing for the first entry, which leaves a suite's own choice alone.
template <Named T>
std::optional<T> choiceOf(const QComboBox* box) {
    return box->currentIndex() > 0 ? std::optional(static_cast<T>(box->currentIndex() - 1)) : std::nullopt;
}

}  // namespace

OptionsPanel::OptionsPanel(QSettings& settings)
    : settings_(settings), toggle_(makeButton("", "link")), grid_(new QGridLayout) {
    QVBoxLayout* layout = makeSectionLayout(this);
    layout->addWidget(toggle_, 0, Qt::AlignLeft);
    QVBoxLayout* panel = addPanel(layout);
    panel->addLayout(grid_);
    grid_->setHorizontalSpacing(14);
    grid_->setVerticalSpacing(8);

    precision_ = addChoice("precision", tr("Precision"), modelPrecisions());
    kernels_ = addChoice("kernels", tr("Kernels"), vocabularyOf(KernelSet{}));
    optimizer_ = addChoice("optimizer", tr("Optimizer"), vocabularyOf(Optimizer{}));
    batch_ = addField("batch", tr("Batch"), tr("such as 8, 32, max or lambda"));
    size_ = addField("size", tr("Size"), tr("such as 224x224, or a length"));
    memoryLimit_ = addField("memoryLimit", tr("Memory limit"), tr("such as 4GiB"));
    duration_ = addField("duration", tr("Seconds per test"), tr("until it is steady"));
    repeats_ = addField("repeats", tr("Repeats"), "1");
    constexpr std::array<std::string_view, 1> everyLayer{"every layer"};
    profile_ = addChoice("profile", tr("Profile"), {.words = everyLayer});
    layer_ = addField("layer", tr("Own convolution"), tr("such as 64x56x56:128x3x3:p1"));
    weights_ = addField("weights", tr("Weights"), tr("such as q4_k_m or q8_0"));
    prompt_ = addField("prompt", tr("Prompt tokens"), "512");
    generate_ = addField("generate", tr("Generated tokens"), "128");
    depth_ = addField("depth", tr("Depth"), tr("such as 0, 4096, 16384"));
    steps_ = addField("steps", tr("Steps"), tr("20 for a picture, 128 for Whisper"));
    label_ = new QLineEdit;  // not remembered: it names one run
    label_->setPlaceholderText(tr("a name for the run"));
    place(tr("Label"), label_);

    toggle_->setAccessibleName(tr("Options"));
    toggle_->setCheckable(true);
    toggle_->setChecked(changedCount() > 0);
    panel->parentWidget()->setVisible(toggle_->isChecked());
    connect(toggle_, &QPushButton::toggled, panel->parentWidget(), &QWidget::setVisible);
    connect(toggle_, &QPushButton::toggled, this, &OptionsPanel::updateToggle);
    connect(this, &OptionsPanel::changed, this, &OptionsPanel::updateToggle);
    updateToggle();
}

QComboBox* OptionsPanel::addChoice(const QString& key, const QString& title, const Vocabulary& vocabulary) {
    auto* box = new SteadyComboBox;
    box->addItem(tr("default"));
    for (const std::string_view word : vocabulary.words) box->addItem(toQString(word));
    box->setCurrentText(settings_.value("options/" + key).toString());
    connect(box, &QComboBox::currentTextChanged, this, [this, key](const QString& text) {
        settings_.setValue("options/" + key, text);
        emit changed();
    });
    place(title, box);
    return box;
}

QLineEdit* OptionsPanel::addField(const QString& key, const QString& title, const QString& placeholder) {
    auto* field = new QLineEdit(settings_.value("options/" + key).toString());
    field->setPlaceholderText(placeholder);
    connect(field, &QLineEdit::textChanged, this, [this, key](const QString& text) {
        settings_.setValue("options/" + key, text);
        emit changed();
    });
    place(title, field);
    return field;
}

void OptionsPanel::place(const QString& title, QWidget* editor) {
    const int position = grid_->count() / 2;
    const int column = 2 * (position % optionsPerRow);
    editor->setAccessibleName(title);
    grid_->addWidget(makeOneLineLabel(title, "muted"), position / optionsPerRow, column);
    grid_->addWidget(editor, position / optionsPerRow, column + 1);
    grid_->setColumnStretch(column + 1, 1);
}

int OptionsPanel::changedCount() const {
    const auto choices = std::ranges::count_if(std::array{precision_, kernels_, optimizer_, profile_},
                                               [](const QComboBox* box) { return box->currentIndex() > 0; });
    const auto fields = std::ranges::count_if(std::array{batch_, size_, memoryLimit_, duration_, repeats_, layer_,
                                                         weights_, prompt_, generate_, depth_, steps_},
                                              [](const QLineEdit* field) { return textOf(field).has_value(); });
    return static_cast<int>(choices + fields);
}

void OptionsPanel::updateToggle() {
    const QString title = changedCount() > 0 ? tr("&Options (%1 changed)").arg(changedCount()) : tr("&Options");
    toggle_->setText((toggle_->isChecked() ? "▾ " : "▸ ") + title);
}

TestSelection OptionsPanel::appliedTo(TestSelection selection) const {
    if (const auto precision = choiceOf<Precision>(precision_)) selection.precisions = {*precision};
    selection.kernels = choiceOf<KernelSet>(kernels_);
    selection.optimizer = choiceOf<Optimizer>(optimizer_);
    if (const auto text = textOf(batch_)) chooseBatches(selection, *text);
    if (const auto text = textOf(size_)) selection.size = parseSize(*text);
    if (const auto text = textOf(duration_)) selection.durationS = parseDuration(*text);
    if (const auto text = textOf(layer_); text && selection.suite == layersSuite) selection.layers = splitList(*text);
    return selection;
}

LanguageChoices OptionsPanel::languageChoices() const {
    LanguageChoices choices;
    if (const auto text = textOf(weights_)) choices.weights = parseWeights(*text);
    if (const auto text = textOf(prompt_)) choices.prompts = parseTokenCounts("a prompt", *text);
    if (const auto text = textOf(generate_)) choices.generations = parseTokenCounts("the generated tokens", *text);
    if (const auto text = textOf(depth_)) choices.depths = parseTokenCounts("a depth", *text);
    return choices;
}

std::optional<std::int64_t> OptionsPanel::steps() const {
    const auto text = textOf(steps_);
    return text ? std::optional(parseCount("steps", *text, 1, maxSteps)) : std::nullopt;
}

bool OptionsPanel::profiles() const { return profile_->currentIndex() > 0; }

std::optional<std::int64_t> OptionsPanel::memoryLimit() const {
    const auto text = textOf(memoryLimit_);
    return text ? std::optional(parseMemoryLimit(*text)) : std::nullopt;
}

std::int64_t OptionsPanel::repeats() const {
    return parseCount("repeats", textOf(repeats_).value_or("1"), 1, maxRepeats);
}

std::string OptionsPanel::label() const { return textOf(label_).value_or(""); }

}  // namespace tensordyno
