#pragma once

#include <QWidget>

#include <optional>
#include <string>

#include "engine/planning/selection.h"

class QGridLayout;
class QLabel;
class QSettings;

namespace tensordyno {

/// The experts' options. Each suite has its own, which take the same text as the command line's. Reading one that is
/// wrong throws a UsageError.
class OptionsPanel : public QWidget {
    Q_OBJECT

public:
    explicit OptionsPanel(QSettings& settings);

    /// Takes up what was last set for that suite.
    void setSuite(const std::string& suite);

    /// Only the options that apply to these tests are shown, and count.
    void setTests(const std::vector<Test>& usual, bool hasSeveralDevices);
    void reset();

    /// "Batch 8", for each that is not the suite's own.
    [[nodiscard]] QStringList changes() const;

    [[nodiscard]] TestSelection appliedTo(TestSelection selection) const;
    [[nodiscard]] Job jobWithLimits() const;
    [[nodiscard]] std::int64_t repeats() const;
    [[nodiscard]] std::string label() const;

signals:
    void changed();

private:
    enum class Scope : std::uint8_t { any, models, singleModels, training, layers, language, steps, severalDevices };

    struct Option {
        QString key;
        Scope scope;
        QLabel* title;
        QWidget* editor;  ///< a line of text, or a list whose first entry is the default
    };

    void addChoice(const QString& key, const QString& title, const Vocabulary& vocabulary, Scope scope = Scope::any);
    void addField(const QString& key, const QString& title, const QString& placeholder, Scope scope = Scope::any);
    void add(const QString& key, const QString& title, QWidget* editor, Scope scope);
    void remember(const QString& key, const QString& text);
    [[nodiscard]] QString settingOf(const QString& key) const;

    /// Nothing if it has its default, or does not apply.
    [[nodiscard]] std::optional<std::string> textOf(const QString& key) const;

    QSettings& settings_;
    std::string suite_;
    QGridLayout* grid_;
    std::vector<Option> options_;
    std::vector<Scope> scopes_;
};

}  // namespace tensordyno
