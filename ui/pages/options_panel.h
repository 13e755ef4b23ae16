#pragma once

#include <QWidget>

#include <optional>
#include <string>

#include "engine/planning/selection.h"

class QComboBox;
class QGridLayout;
class QLineEdit;
class QPushButton;
class QSettings;

namespace tensordyno {

/// The experts' options, folded away unless some are set. They take the same text as the command line's,
/// and reading one that is wrong throws a UsageError.
class OptionsPanel : public QWidget {
    Q_OBJECT

public:
    explicit OptionsPanel(QSettings& settings);

    [[nodiscard]] TestSelection appliedTo(TestSelection selection) const;
    [[nodiscard]] std::optional<std::int64_t> memoryLimit() const;
    [[nodiscard]] std::int64_t repeats() const;
    [[nodiscard]] LanguageChoices languageChoices() const;
    [[nodiscard]] std::optional<std::int64_t> steps() const;
    [[nodiscard]] bool profiles() const;
    [[nodiscard]] std::string label() const;

signals:
    void changed();

private:
    QComboBox* addChoice(const QString& key, const QString& title, const Vocabulary& vocabulary);
    QLineEdit* addField(const QString& key, const QString& title, const QString& placeholder);
    void place(const QString& title, QWidget* editor);
    [[nodiscard]] int changedCount() const;
    void updateToggle();

    QSettings& settings_;
    QPushButton* toggle_;
    QGridLayout* grid_;
    QComboBox* precision_;
    QComboBox* kernels_;
    QComboBox* optimizer_;
    QLineEdit* batch_;
    QLineEdit* size_;
    QLineEdit* memoryLimit_;
    QLineEdit* duration_;
    QLineEdit* repeats_;
    QComboBox* profile_;
    QLineEdit* layer_;
    QLineEdit* weights_ = nullptr;
    QLineEdit* prompt_ = nullptr;
    QLineEdit* generate_ = nullptr;
    QLineEdit* depth_ = nullptr;
    QLineEdit* steps_ = nullptr;
    QLineEdit* label_;
};

}  // namespace tensordyno
