// Every colour in the window and in exported pictures comes from a Theme.
#pragma once

#include <QColor>

#include <array>
#include <cstdint>
#include <vector>

#include "engine/core/inventory.h"

class QWidget;

namespace tensordyno {

struct Contender;

struct Theme {
    QColor window;
    QColor surface;  ///< of cards, tables and charts
    QColor border;
    QColor text;
    QColor muted;
    QColor accent;
    QColor onAccent;
    QColor accentWash;  ///< behind what is chosen
    QColor good;
    QColor warning;
    QColor bad;
    QColor sidebar;
    std::array<QColor, 8> series;  ///< after Okabe and Ito, for colour-blind readers
};

const Theme& lightTheme();
const Theme& darkTheme();
const Theme& currentTheme();

enum class ThemeChoice : std::uint8_t { system, light, dark };

Vocabulary vocabularyOf(ThemeChoice /*unused*/);

/// Restyles the whole application.
void applyTheme(ThemeChoice choice);

/// For labels and panels that are drawn into a picture, whatever the application's theme is.
void giveTheme(QWidget& widget, const Theme& theme);

/// The one that the history has given to its model, or else one that follows from its id.
QColor deviceColor(const DeviceInfo& device, const Theme& theme);

/// For a chart with a legend: a device whose colour an earlier one has taken gets a shade of it.
std::vector<QColor> deviceColors(const std::vector<DeviceInfo>& devices, const Theme& theme);
std::vector<QColor> contenderColors(const std::vector<Contender>& contenders, const Theme& theme);

}  // namespace tensordyno
