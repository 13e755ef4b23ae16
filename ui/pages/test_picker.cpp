#include "ui/pages/test_picker.h"

#include <QButtonGroup>
#include <QCheckBox>
#include <QSettings>

#include "engine/analysis/text/wording.h"
#include "engine/planning/suite.h"
#include "ui/pages/suite_picker.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr int boxesPerRow = 4;

QStringList checkedNames(const QButtonGroup* group) {
    QStringList names;
    for (const QAbstractButton* button : group->buttons()) {
        if (button->isChecked()) names.append(button->objectName());
    }
    return names;
}

QAbstractButton* enlist(QAbstractButton* button, std::string_view name, QButtonGroup* group) {
    button->setObjectName(toQString(name));
    group->addButton(button);
    return button;
}

}  // namespace

TestPicker::TestPicker(const Catalog& catalog, QSettings& settings)
    : catalog_(catalog),
      settings_(settings),
      models_(new QButtonGroup(this)),
      modes_(new QButtonGroup(this)),
      tests_(new QButtonGroup(this)),
      testsToggle_(makeButton("", "link")),
      testGrid_(new QGridLayout),
      modelGrid_(new QGridLayout),
      modelBoxes_(makeModelBoxes(catalog)) {
    QVBoxLayout* layout = makeSectionLayout(this);
    layout->addWidget(modelBoxes_);
    restore(models_, "tests/models", {"resnet-50"});
    restore(modes_, "tests/modes", {toQString(nameOf(Mode::inference))});

    layout->addWidget(testsToggle_, 0, Qt::AlignLeft);
    addPanel(layout)->addLayout(testGrid_);
    testGrid_->setSpacing(10);
    tests_->setExclusive(false);
    testsToggle_->setAccessibleName(tr("Choose tests"));
    testsToggle_->setCheckable(true);
    connect(testsToggle_, &QPushButton::toggled, this, &TestPicker::showTestsOfSuite);
    connect(tests_, &QButtonGroup::buttonToggled, this, &TestPicker::changed);
}

void TestPicker::setSuite(const std::string& suite) {
    suite_ = suite;
    modelBoxes_->setVisible(suite == singleModels);
    testsToggle_->setVisible(suite != singleModels);
    testsToggle_->setChecked(false);
    showTestsOfSuite();
}

/// Folding the boxes away ticks them all again, so that no test is left out unseen.
void TestPicker::showTestsOfSuite() {
    const bool unfolded = testsToggle_->isChecked();
    testsToggle_->setText(unfolded ? tr("▾ Run the w&hole suite") : tr("▸ C&hoose tests"));
    clearLayout(testGrid_);
    testGrid_->parentWidget()->setVisible(unfolded);
    for (const Test& test : unfolded ? findSuite(suite_).tests : std::vector<Test>()) {
        const Result work = blankResult(test, "");
        const int testsPerRow = isMicrobenchmark(test.model) ? 1 : 3;  // their titles do not tell them apart
        auto* box =
            new QCheckBox(toQString(dotted({workTitle({.models = catalog_.models}, work),
                                            isMicrobenchmark(test.model) ? workDetails(work)
                                            : test.language.depth > 0 ? "depth " + std::to_string(test.language.depth)
                                                                      : ""})));
        box->setChecked(true);
        testGrid_->addWidget(enlist(box, test.id, tests_), testGrid_->count() / testsPerRow,
                             testGrid_->count() % testsPerRow);
    }
    emit changed();
}

QWidget* TestPicker::makeModelBoxes(const Catalog& catalog) {
    auto* boxes = new QWidget;
    QVBoxLayout* panel = addPanel(makeSectionLayout(boxes));
    panel->addLayout(modelGrid_);
    modelGrid_->setSpacing(10);
    modelGrid_->setHorizontalSpacing(40);
    modelGrid_->setColumnStretch(1 + boxesPerRow, 1);
    models_->setExclusive(false);
    modes_->setExclusive(false);
    modelGrid_->addWidget(makeOneLineLabel(tr("Modes"), "muted"), 0, 0);
    modelGrid_->addWidget(enlist(new QCheckBox(tr("Inference")), nameOf(Mode::inference), modes_), 0, 1);
    modelGrid_->addWidget(enlist(new QCheckBox(tr("Training")), nameOf(Mode::training), modes_), 0, 2);
    modelGrid_->addWidget(makeOneLineLabel(tr("Models"), "muted"), 1, 0);
    for (const ModelInfo& model : catalog.models) addBoxOf(model);
    QPushButton* open = makeButton(tr("+ Your own model, as an ONNX, GGUF or Darknet file…"), "link");
    open->setAccessibleName(tr("Open model"));
    panel->addWidget(open, 0, Qt::AlignLeft);
    connect(open, &QPushButton::clicked, this, &TestPicker::modelWanted);
    return boxes;
}

void TestPicker::addBoxOf(const ModelInfo& model) {
    constexpr int longestTitle = 30;  // in lines' heights
    const QString title =
        fontMetrics().elidedText(toQString(model.title), Qt::ElideMiddle, longestTitle * fontMetrics().height());
    auto* box = new QCheckBox(menuText(title));
    box->setToolTip(plainToolTip(toQString(model.summary)));
    const auto place = static_cast<int>(models_->buttons().size());
    enlist(box, model.name, models_);
    if (model.file) {
        modelGrid_->addWidget(box, modelGrid_->rowCount(), 1, 1, -1);
    } else {
        modelGrid_->addWidget(box, 1 + place / boxesPerRow, 1 + place % boxesPerRow);
    }
}

bool TestPicker::isTicked(const ModelInfo& model) const {
    return checkedNames(models_).contains(toQString(model.name));
}

void TestPicker::pickOnly(const ModelInfo& model) {
    const QString name = toQString(model.name);
    if (std::ranges::count(models_->buttons(), name, &QObject::objectName) == 0) addBoxOf(model);
    for (QAbstractButton* box : models_->buttons()) box->setChecked(box->objectName() == name);
}

void TestPicker::restore(QButtonGroup* group, const QString& key, const QStringList& byDefault) {
    const auto check = [group](const QStringList& names) {
        for (QAbstractButton* button : group->buttons()) button->setChecked(names.contains(button->objectName()));
    };
    check(settings_.value(key).toStringList());
    if (checkedNames(group).isEmpty()) check(byDefault);
    connect(group, &QButtonGroup::buttonToggled, this, [this, group, key] {
        settings_.setValue(key, checkedNames(group));
        emit changed();
    });
}

TestSelection TestPicker::selection() const {
    TestSelection selection;
    if (suite_ != singleModels) {
        const QStringList tests = checkedNames(tests_);
        if (tests.size() == tests_->buttons().size()) return {.suite = suite_};
        if (tests.isEmpty()) throw UsageError(tr("tick at least one test").toStdString());
        for (const QString& id : tests) selection.tests.push_back(id.toStdString());
        return selection;
    }
    for (const QString& name : checkedNames(models_)) selection.models.push_back(name.toStdString());
    for (const QString& name : checkedNames(modes_)) selection.modes.push_back(parseName<Mode>(name.toStdString()));
    if (selection.models.empty()) throw UsageError(tr("tick at least one model").toStdString());
    if (selection.modes.empty()) throw UsageError(tr("tick inference, training or both").toStdString());
    return selection;
}

}  // namespace tensordyno
