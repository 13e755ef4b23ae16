#pragma once

#include <QCoreApplication>
#include <QWidget>

#include "engine/analysis/checkup/findings.h"
#include "engine/analysis/checkup/ladder.h"

namespace tensordyno {

struct Theme;

/// Sorted bars: as many of the device's neighbours as there is room for, or all. With no theme, it has the window's.
class LadderView : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(LadderView)

public:
    explicit LadderView(const Theme* theme);

    void setLadder(Ladder ladder, bool showsAll);

    [[nodiscard]] int heightOfFewest() const;
    [[nodiscard]] int middleOfOwnRung() const;

protected:
    bool event(QEvent* event) override;
    void paintEvent(QPaintEvent* event) override;

private:
    [[nodiscard]] int leastPitch() const;
    [[nodiscard]] std::vector<Rung> shownRungs() const;
    [[nodiscard]] int pitchOf(std::size_t rungs) const;

    const Theme* theme_;
    Ladder ladder_;
};

/// A bar for a share of a rating, with a mark at the rating.
class ShareMeter : public QWidget {
    Q_DECLARE_TR_FUNCTIONS(ShareMeter)

public:
    ShareMeter(RatedPeak peak, const Theme* theme);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    RatedPeak peak_;
    const Theme* theme_;
};

}  // namespace tensordyno
