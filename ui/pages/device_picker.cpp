#include "ui/pages/device_picker.h"

#include <QCheckBox>
#include <QSettings>

#include <algorithm>

#include "engine/analysis/text/wording.h"
#include "engine/planning/identity.h"
#include "engine/planning/selection.h"
#include "engine/planning/survey.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr auto machineKey = "devices/machine";
constexpr auto cardsKey = "devices/cards";
constexpr auto routesKey = "devices/routes";

QStringList defaultCards(const Inventory& inventory) {
    QStringList cards;
    for (const DeviceInfo& device : inventory.devices) {
        if (isGpu(device) && !device.onlyByName) cards.append(toQString(device.physical));
    }
    const auto cpu = std::ranges::find(inventory.devices, DeviceKind::cpu, &DeviceInfo::kind);
    if (cards.isEmpty() && cpu != inventory.devices.end()) cards.append(toQString(cpu->physical));
    return cards;
}

/// What a card's routes have in common. With several, each shows its own software.
QString hardwareDetails(const std::vector<DeviceInfo>& routes) {
    DeviceInfo shown = routes.front();
    if (routes.size() > 1) {
        shown.driver.clear();
        shown.library.clear();
        shown.overrides.clear();
    }
    return toQString(deviceDetails(shown));
}

QString softwareDetails(const DeviceInfo& route) {
    return toQString(deviceDetails({.driver = route.driver, .library = route.library, .overrides = route.overrides}));
}

void addProblems(QVBoxLayout* layout, const Inventory& inventory) {
    const auto cpu = std::ranges::find(inventory.devices, DeviceKind::cpu, &DeviceInfo::kind);
    const std::optional<std::string> whyCpu = cpu == inventory.devices.end() ? std::nullopt : cpu->chosenBecause;
    if (whyCpu) {
        layout->addWidget(makeLabel("⚠ " + toQString(*whyCpu), "bad"));
    } else if (std::ranges::none_of(inventory.devices, isGpu)) {
        layout->addWidget(
            makeLabel(DevicePicker::tr("No GPU was found. The processor can still be measured."), "warning"));
    }
    for (const std::string& line : problemLines(inventory.problems)) {
        QLabel* label = makeLabel("⚠ " + toQString(line), "warning");
        label->setTextInteractionFlags(Qt::TextSelectableByMouse);  // remedies hold commands
        layout->addWidget(label);
    }
}

}  // namespace

DevicePicker::DevicePicker(const Inventory& inventory, QSettings& settings) : settings_(settings) {
    for (const DeviceInfo& device : inventory.devices) {
        machine_.append(
            toQString(device.id + " " + device.name + " " + placeOf(device) + device.onlyByName.value_or("")));
    }
    std::vector<QWidget*> cards;
    for (const std::vector<DeviceInfo>& routes : groupByHardware(inventory)) cards.push_back(addCard(routes));
    QVBoxLayout* layout = makeSectionLayout(this);
    layout->addLayout(makeCardGrid(cards));
    addProblems(layout, inventory);
    restore(inventory);
    connect(this, &DevicePicker::changed, this, &DevicePicker::remember);
}

ChoiceCard* DevicePicker::addCard(const std::vector<DeviceInfo>& routes) {
    const DeviceInfo& best = routes.front();
    auto* card = new ChoiceCard(toQString(best.name), hardwareDetails(routes), MarkShape::square);
    hardware_.push_back({.physical = best.physical, .card = card});
    connect(card, &ChoiceCard::toggled, this, &DevicePicker::changed);
    if (routes.size() > 1) {
        addRouteBoxes(routes);
    } else {
        const bool software = best.kind == DeviceKind::software;
        const QString api = toQString(apiTitle(best.api));
        card->addRow(makeLabel((software ? tr("Software %1, not a GPU").arg(api) : api) + " · " + toQString(best.id),
                               software ? "warning" : ""));
        hardware_.back().routes = {{.id = best.id}};
    }
    if (best.onlyByName)
        card->addRow(makeLabel(tr("Not ticked for you: %1.").arg(toQString(*best.onlyByName)), "warning"));
    return card;
}

void DevicePicker::addRouteBoxes(const std::vector<DeviceInfo>& routes) {
    constexpr int boxWidth = 19;
    Hardware& hardware = hardware_.back();
    for (const DeviceInfo& route : routes) {
        auto* box = new QCheckBox(toQString(apiTitle(route.api) + " · " + route.id));
        box->setChecked(&route == &routes.front());
        box->setEnabled(false);
        hardware.card->addRow(box);
        QLabel* software = makeLabel(softwareDetails(route), "muted");
        software->setIndent(boxWidth);
        hardware.card->addRow(software);
        hardware.routes.push_back({.id = route.id, .box = box});
        connect(hardware.card, &ChoiceCard::toggled, box, &QWidget::setEnabled);
        connect(box, &QCheckBox::clicked, this, [this, index = hardware_.size() - 1] {
            hardware_[index].routesPicked = true;
            emit changed();
        });
    }
    if (routes.front().onlyByName) return;
    hardware.verdict = makeLabel(tr("Finding the fastest API… Starting now uses what is ticked."));
    hardware.card->addRow(hardware.verdict);
}

void DevicePicker::showDefaults(const Inventory& probed) {
    for (const DeviceInfo& best : probed.devices) {
        const auto hardware = std::ranges::find(hardware_, best.physical, &Hardware::physical);
        if (!best.chosenBecause || hardware == hardware_.end() || hardware->verdict == nullptr) continue;
        hardware->verdict->setText(toQString(*best.chosenBecause));
        if (hardware->routesPicked) continue;
        for (const Route& route : hardware->routes) route.box->setChecked(route.id == best.id);
    }
    emit changed();
}

std::vector<std::string> DevicePicker::chosenIds() const {
    std::vector<std::string> ids;
    for (const Hardware& hardware : hardware_) {
        for (const Route& route : hardware.routes) {
            if (hardware.card->isChecked() && (route.box == nullptr || route.box->isChecked())) ids.push_back(route.id);
        }
    }
    return ids;
}

void DevicePicker::restore(const Inventory& inventory) {
    const bool known = settings_.value(machineKey).toStringList() == machine_;
    QStringList cards = known ? settings_.value(cardsKey).toStringList() : QStringList();
    if (cards.isEmpty()) cards = defaultCards(inventory);
    const QStringList routes = known ? settings_.value(routesKey).toStringList() : QStringList();
    const auto wasPicked = [&](const Route& route) {
        return route.box != nullptr && routes.contains(toQString(route.id));
    };
    for (Hardware& hardware : hardware_) {
        hardware.card->setChecked(cards.contains(toQString(hardware.physical)));
        hardware.routesPicked = std::ranges::any_of(hardware.routes, wasPicked);
        if (!hardware.routesPicked) continue;
        for (const Route& route : hardware.routes) route.box->setChecked(wasPicked(route));
    }
}

void DevicePicker::remember() {
    QStringList cards;
    QStringList routes;
    for (const Hardware& hardware : hardware_) {
        if (hardware.card->isChecked()) cards.append(toQString(hardware.physical));
        for (const Route& route : hardware.routes) {
            if (hardware.routesPicked && route.box->isChecked()) routes.append(toQString(route.id));
        }
    }
    settings_.setValue(machineKey, machine_);
    settings_.setValue(cardsKey, cards);
    settings_.setValue(routesKey, routes);
}

}  // namespace tensordyno
