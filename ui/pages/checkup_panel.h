#pragma once

#include <QWidget>

#include "engine/analysis/checkup/checkup.h"

class QBoxLayout;

namespace tensordyno {

struct Theme;

/// A checkup's four answers and its speeds, on one screen.
class CheckupPanel : public QWidget {
    Q_OBJECT

public:
    /// With a theme it is for a picture, and has nothing to click.
    explicit CheckupPanel(Checkup checkup, const Theme* pictureTheme = nullptr);

signals:
    /// Of the models that fit, but whose speed is not measured.
    void measuringRequested(const std::vector<tensordyno::Test>& tests);

private:
    void addHealth(QBoxLayout* page);
    void addSpeeds(QBoxLayout* page);
    void addLadder(QBoxLayout* row);
    void addRating(QBoxLayout* column);
    void addOutlooks(QBoxLayout* column);

    Checkup checkup_;
    const Theme* pictureTheme_;
};

}  // namespace tensordyno
