#pragma once

#include <QWidget>

#include <string>
#include <vector>

#include "engine/core/inventory.h"

class QCheckBox;
class QLabel;
class QSettings;

namespace tensordyno {

class ChoiceCard;

/// A card for each piece of hardware, in its owner's words. APIs, libraries and software devices are one click deeper.
class DevicePicker : public QWidget {
    Q_OBJECT

public:
    DevicePicker(const Inventory& inventory, QSettings& settings);

    [[nodiscard]] std::vector<std::string> chosenIds() const;

    /// Ticks the route that won each GPU's probe, unless the user has picked its routes, and says why.
    void showDefaults(const Inventory& probed);

signals:
    void changed();

private:
    struct Route {
        std::string id;
        QString api;
        QCheckBox* box = nullptr;  ///< null if it is the only route
    };

    struct Hardware {
        std::string physical;
        ChoiceCard* card = nullptr;
        std::vector<Route> routes;
        QLabel* through = nullptr;  ///< names the ticked APIs
        QLabel* verdict = nullptr;  ///< of the probe; null if there is one route
        bool routesPicked = false;  ///< by the user
    };

    ChoiceCard* addCard(const std::vector<DeviceInfo>& routes, const Inventory& inventory);
    void addRouteBoxes(const std::vector<DeviceInfo>& routes);
    void addDetail(QWidget* row);
    void showDetails(bool areShown);
    void nameTickedApis();
    void restore(const Inventory& inventory);
    void remember();

    QSettings& settings_;
    QStringList machine_;  ///< choices are remembered only while the devices stay the same
    std::vector<Hardware> hardware_;
    std::vector<QWidget*> details_;
};

}  // namespace tensordyno
