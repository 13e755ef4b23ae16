#pragma once

#include <QWidget>

class QVBoxLayout;

namespace tensordyno {

/// Stands where a suite's name does, for models that the user ticks one by one.
inline constexpr std::string_view singleModels = "single-models";

/// What there is besides the checkup: a few choices named by their purpose, and the other suites one click deeper.
class SuitePicker : public QWidget {
    Q_OBJECT

public:
    explicit SuitePicker(QString historyPath);

    /// Looks again which lists are kept.
    void showLists();

signals:
    void chosen(const std::string& suite);
    void ownModelChosen();
    void listChosen(const QString& path);

private:
    QWidget* makeTile(std::string_view suite, const QString& title, const QString& details);

    QString historyPath_;
    QVBoxLayout* lists_;
};

}  // namespace tensordyno
