#pragma once

#include <QWidget>

#include <string>
#include <vector>

#include "engine/results/inventory.h"

class QCheckBox;
class QSettings;

namespace tensordyno {

class ChoiceCard;

/// A card for each piece of hardware, and in words whatever is missing.
class DevicePicker : public QWidget {
    Q_OBJECT

public:
    DevicePicker(const Inventory& inventory, QSettings& settings);

    [[nodiscard]] std::vector<std::string> chosenIds() const;

signals:
    void changed();

private:
    struct Route {
        std::string id;
        ChoiceCard* card;
        QCheckBox* box;  ///< null if it is the card's only route
    };

    ChoiceCard* makeCard(const std::vector<DeviceInfo>& routes, const QStringList& chosen);
    void remember();

    QSettings& settings_;
    QStringList machine_;  ///< choices are remembered only while the devices stay the same
    std::vector<Route> routes_;
};

}  // namespace tensordyno
