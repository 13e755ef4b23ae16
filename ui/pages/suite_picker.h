#pragma once

#include <QWidget>

namespace tensordyno {

/// Stands where a suite's name does, for models that the user ticks one by one.
inline constexpr std::string_view singleModels = "single-models";

/// What there is besides the checkup: a few choices named by their purpose, and the other suites one click deeper.
class SuitePicker : public QWidget {
    Q_OBJECT

public:
    SuitePicker();

signals:
    void chosen(const std::string& suite);
    void ownModelChosen();

private:
    QWidget* makeTile(std::string_view suite, const QString& title, const QString& details);
};

}  // namespace tensordyno
