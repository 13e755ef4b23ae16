#include "ui/pages/options_panel.h"

#include <QComboBox>
#include <QLineEdit>
#include <QSettings>

#include <algorithm>

#include "engine/core/quantities.h"
#include "engine/planning/suite.h"
#include "ui/pages/suite_picker.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr int optionsPerRow = 3;
constexpr auto labelKey = "label";  // it names one run, so it is neither remembered nor a change

QString textIn(const QWidget* editor) {
    if (const auto* box = qobject_cast<const QComboBox*>(editor))
        return box->currentIndex() > 0 ? box->currentText() : "";
    return static_cast<const QLineEdit*>(editor)->text().trimmed();
}

void setTextIn(QWidget* editor, const QString& text) {
    const QSignalBlocker quiet(editor);
    if (auto* box = qobject_cast<QComboBox*>(editor)) {
        box->setCurrentIndex(std::max(box->findText(text), 0));
    } else {
        static_cast<QLineEdit*>(editor)->setText(text);
    }
}

}  // namespace

OptionsPanel::OptionsPanel(QSettings& settings) : settings_(settings), grid_(new QGridLayout) {
    addPanel(addFold(makeSectionLayout(this), tr("&Options")))->addLayout(grid_);
    grid_->setHorizontalSpacing(14);
    grid_->setVerticalSpacing(8);

    constexpr std::array<std::string_view, 1> everyLayer{"every layer"};
    constexpr std::array<std::string_view, 1> asOne{"train one model"};
    constexpr std::array<std::string_view, 1> timed{"on the clock"};
    addChoice("precision", tr("Precision"), modelPrecisions());
    addChoice("kernels", tr("Kernels"), vocabularyOf(KernelSet{}));
    addChoice("optimizer", tr("Optimizer"), vocabularyOf(Optimizer{}), Scope::training);
    addField("batch", tr("Batch"), tr("such as 8, 32, max or lambda"), Scope::models);
    addField("size", tr("Size"), tr("such as 224x224, or 128, 512"), Scope::models);
    addField("memoryLimit", tr("Memory limit"), tr("such as 4GiB"));
    addField("duration", tr("Seconds per test"), tr("as the suite says"));
    addField("repeats", tr("Repeats"), "1");
    addChoice("profile", tr("Profile"), {.words = everyLayer});
    addChoice("transfers", tr("Transfers"), {.words = timed}, Scope::singleModels);
    addChoice("together", tr("Devices together"), {.words = asOne}, Scope::severalDevices);
    addField("layer", tr("Own convolution"), tr("such as 64x56x56:128x3x3:p1"), Scope::layers);
    addField("weights", tr("Weights"), tr("such as q4_k_m or q8_0"), Scope::language);
    addField("prompt", tr("Prompt tokens"), "512", Scope::language);
    addField("generate", tr("Generated tokens"), "128", Scope::language);
    addField("depth", tr("Depth"), tr("such as 0, 4096, 16384"), Scope::language);
    addField("steps", tr("Steps"), tr("20 for a picture, 128 for Whisper"), Scope::steps);
    addField(labelKey, tr("Label"), tr("a name for the run"));
}

void OptionsPanel::addChoice(const QString& key, const QString& title, const Vocabulary& vocabulary, Scope scope) {
    auto* box = new QComboBox;
    box->addItem(tr("default"));
    for (const std::string_view word : vocabulary.words) box->addItem(toQString(word));
    connect(box, &QComboBox::currentIndexChanged, this, [this, key, box] { remember(key, textIn(box)); });
    add(key, title, box, scope);
}

void OptionsPanel::addField(const QString& key, const QString& title, const QString& placeholder, Scope scope) {
    auto* field = new QLineEdit;
    field->setPlaceholderText(placeholder);
    if (key != labelKey)
        connect(field, &QLineEdit::textChanged, this, [this, key, field] { remember(key, textIn(field)); });
    add(key, title, field, scope);
}

void OptionsPanel::add(const QString& key, const QString& title, QWidget* editor, Scope scope) {
    editor->setAccessibleName(title);
    options_.push_back({key, scope, makeOneLineLabel(title, "muted"), editor});
    for (QWidget* part : {editor, static_cast<QWidget*>(options_.back().title)}) part->setParent(grid_->parentWidget());
}

QString OptionsPanel::settingOf(const QString& key) const { return "options/" + toQString(suite_) + "/" + key; }

void OptionsPanel::remember(const QString& key, const QString& text) {
    settings_.setValue(settingOf(key), text);
    emit changed();
}

void OptionsPanel::setSuite(const std::string& suite) {
    suite_ = suite;
    for (const Option& option : options_) setTextIn(option.editor, settings_.value(settingOf(option.key)).toString());
}

void OptionsPanel::setTests(const std::vector<Test>& usual, bool hasSeveralDevices) {
    std::vector scopes{Scope::any};
    if (suite_ != burnInName) scopes.push_back(Scope::models);
    if (std::ranges::count(usual, Mode::training, &Test::mode) > 0) scopes.push_back(Scope::training);
    if (suite_ == singleModels) scopes.push_back(Scope::singleModels);
    if (suite_ == layersSuite) scopes.push_back(Scope::layers);
    if (hasSeveralDevices) scopes.push_back(Scope::severalDevices);
    if (std::ranges::any_of(usual, [](const Test& test) { return bool(test.language); }))
        scopes.push_back(Scope::language);
    if (std::ranges::any_of(usual, [](const Test& test) { return test.steps.has_value(); }))
        scopes.push_back(Scope::steps);
    if (std::exchange(scopes_, scopes) == scopes) return;
    int place = 0;
    for (const auto& [key, scope, title, editor] : options_) {
        const bool applies = std::ranges::count(scopes_, scope) > 0;
        int column = 2 * (place % optionsPerRow);
        for (QWidget* part : {static_cast<QWidget*>(title), editor}) {
            grid_->removeWidget(part);
            if (applies) grid_->addWidget(part, place / optionsPerRow, column++);
            part->setVisible(applies);
        }
        if (!applies) continue;
        grid_->setColumnStretch(column - 1, 1);
        ++place;
    }
}

void OptionsPanel::reset() {
    settings_.remove(settingOf(""));
    setSuite(suite_);
    emit changed();
}

std::optional<std::string> OptionsPanel::textOf(const QString& key) const {
    const Option& option = *std::ranges::find(options_, key, &Option::key);
    const QString text = textIn(option.editor);
    if (text.isEmpty() || std::ranges::count(scopes_, option.scope) == 0) return std::nullopt;
    return text.toStdString();
}

QStringList OptionsPanel::changes() const {
    QStringList changes;
    for (const Option& option : options_) {
        if (const auto text = textOf(option.key); text && option.key != labelKey)
            changes.append(option.title->text() + ": " + toQString(*text));
    }
    return changes;
}

TestSelection OptionsPanel::appliedTo(TestSelection selection) const {
    if (const auto text = textOf("precision")) selection.precisions = {parseName<Precision>(*text)};
    if (const auto text = textOf("kernels")) selection.kernels = parseName<KernelSet>(*text);
    if (const auto text = textOf("optimizer")) selection.optimizer = parseName<Optimizer>(*text);
    if (const auto text = textOf("batch")) chooseBatches(selection, *text);
    if (const auto text = textOf("size")) selection.sizes = parseSizes(*text);
    if (const auto text = textOf("duration")) selection.durationS = parseDuration(*text);
    if (const auto text = textOf("layer"); text && selection.suite) selection.layers = splitList(*text);
    if (const auto text = textOf("steps")) selection.steps = parseCount("steps", *text, 1, maxSteps);
    LanguageChoices& language = selection.language;
    if (const auto text = textOf("weights")) language.weights = parseWeights(*text);
    if (const auto text = textOf("prompt")) language.prompts = parseTokenCounts("a prompt", *text);
    if (const auto text = textOf("generate")) language.generations = parseTokenCounts("the generated tokens", *text);
    if (const auto text = textOf("depth")) language.depths = parseTokenCounts("a depth", *text);
    selection.withTransfers = textOf("transfers").has_value();
    selection.together = textOf("together").has_value();
    return selection;
}

Job OptionsPanel::jobWithLimits() const {
    Job job{.profiles = textOf("profile").has_value()};
    if (const auto text = textOf("memoryLimit")) job.memoryLimit = parseMemoryLimit(*text);
    return job;
}

std::int64_t OptionsPanel::repeats() const {
    return parseCount("repeats", textOf("repeats").value_or("1"), 1, maxRepeats);
}

std::string OptionsPanel::label() const { return textOf(labelKey).value_or(""); }

}  // namespace tensordyno
