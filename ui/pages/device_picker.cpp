#include "ui/pages/device_picker.h"

#include <QCheckBox>
#include <QSettings>

#include <algorithm>

#include "engine/results/selection.h"
#include "engine/results/wording.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr auto machineKey = "devices/machine";
constexpr auto chosenKey = "devices/chosen";

QStringList toStringList(const std::vector<std::string>& ids) {
    QStringList list;
    for (const std::string& id : ids) list.append(toQString(id));
    return list;
}

QStringList defaultIds(const Inventory& inventory) {
    const bool onlySoftware = std::ranges::all_of(
        inventory.devices, [](const DeviceInfo& device) { return device.kind == DeviceKind::software; });
    return onlySoftware ? QStringList() : toStringList(selectDevices({}, inventory).ids);
}

}  // namespace

DevicePicker::DevicePicker(const Inventory& inventory, QSettings& settings) : settings_(settings) {
    for (const DeviceInfo& device : inventory.devices) machine_.append(toQString(device.id + " " + device.name));
    QStringList chosen = settings.value(chosenKey).toStringList();
    if (chosen.isEmpty() || settings.value(machineKey).toStringList() != machine_) chosen = defaultIds(inventory);

    std::vector<QWidget*> cards;
    for (const std::vector<DeviceInfo>& routes : groupByHardware(inventory)) cards.push_back(makeCard(routes, chosen));
    QVBoxLayout* layout = makeSectionLayout(this);
    layout->addLayout(makeCardGrid(cards));
    if (std::ranges::none_of(inventory.devices, isGpu)) {
        layout->addWidget(makeLabel(tr("No GPU was found. The processor can still be measured."), "warning"));
    }
    for (const Problem& problem : inventory.problems)
        layout->addWidget(makeLabel(toQString(problemText(problem)), "muted"));
    connect(this, &DevicePicker::changed, this, &DevicePicker::remember);
}

ChoiceCard* DevicePicker::makeCard(const std::vector<DeviceInfo>& routes, const QStringList& chosen) {
    const DeviceInfo& best = routes.front();
    const auto isChosen = [&](const DeviceInfo& route) { return chosen.contains(toQString(route.id)); };
    auto* card = new ChoiceCard(toQString(best.name), toQString(deviceDetails(best)), MarkShape::square);
    card->setChecked(std::ranges::any_of(routes, isChosen));
    connect(card, &ChoiceCard::toggled, this, &DevicePicker::changed);
    if (routes.size() == 1) {
        const bool software = best.kind == DeviceKind::software;
        const QString api = toQString(apiTitle(best.api));
        card->addRow(makeLabel((software ? tr("Software %1, not a GPU").arg(api) : api) + " · " + toQString(best.id),
                               software ? "warning" : ""));
        routes_.push_back({.id = best.id, .card = card, .box = nullptr});
        return card;
    }
    for (const DeviceInfo& route : routes) {
        auto* box = new QCheckBox(toQString(route.id + " · " + route.driver).replace('&', "&&"));
        box->setChecked(card->isChecked() ? isChosen(route) : &route == &best);
        box->setEnabled(card->isChecked());
        card->addRow(box);
        connect(card, &ChoiceCard::toggled, box, &QWidget::setEnabled);
        connect(box, &QCheckBox::toggled, this, &DevicePicker::changed);
        routes_.push_back({.id = route.id, .card = card, .box = box});
    }
    return card;
}

std::vector<std::string> DevicePicker::chosenIds() const {
    std::vector<std::string> ids;
    for (const Route& route : routes_) {
        if (route.card->isChecked() && (route.box == nullptr || route.box->isChecked())) ids.push_back(route.id);
    }
    return ids;
}

void DevicePicker::remember() {
    settings_.setValue(machineKey, machine_);
    settings_.setValue(chosenKey, toStringList(chosenIds()));
}

}  // namespace tensordyno
