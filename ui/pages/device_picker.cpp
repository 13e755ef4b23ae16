#include "ui/pages/device_picker.h"

#include <QCheckBox>
#include <QSettings>

#include <algorithm>

#include "engine/analysis/text/wording.h"
#include "engine/planning/identity.h"
#include "engine/planning/selection.h"
#include "engine/planning/survey.h"
#include "ui/help.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr std::size_t mostLargeCards = 4;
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

/// "Graphics card · 12 GB". Only cards of one model need their address, to be told apart.
QString plainDetails(const DeviceInfo& device, const Inventory& inventory) {
    const bool hasTwin = std::ranges::any_of(inventory.devices, [&](const DeviceInfo& other) {
        return other.name == device.name && other.physical != device.physical;
    });
    const char* kind = device.kind == DeviceKind::cpu             ? "Processor"
                       : device.kind == DeviceKind::integratedGpu ? "Built-in graphics"
                       : device.kind == DeviceKind::discreteGpu   ? "Graphics card"
                                                                  : "Software, not a GPU";
    return toQString(dotted({kind, formatGigabytes(device.memoryBytes) + (device.sharedMemory ? " of main memory" : ""),
                             hasTwin ? placeOf(device) : ""}));
}

void addProblemLines(QVBoxLayout* layout, const Inventory& inventory, const char* sign, const char* role) {
    for (const std::string& line : problemLines(inventory.problems)) {
        QLabel* label = makeLabel(sign + toQString(line), role);
        label->setTextInteractionFlags(Qt::TextSelectableByMouse);  // remedies hold commands
        layout->addWidget(label);
    }
}

/// Only what keeps a card from being measured is a warning.
void addProblems(QVBoxLayout* layout, const Inventory& inventory) {
    const auto cpu = std::ranges::find(inventory.devices, DeviceKind::cpu, &DeviceInfo::kind);
    const std::optional<std::string> whyCpu = cpu == inventory.devices.end() ? std::nullopt : cpu->chosenBecause;
    const bool hasGpu = std::ranges::any_of(inventory.devices, isGpu);
    if (whyCpu) {
        layout->addWidget(makeLabel("⚠ " + toQString(*whyCpu), "bad"));
    } else if (!hasGpu) {
        layout->addWidget(
            makeLabel(DevicePicker::tr("No GPU was found. The processor can still be measured."), "caveat"));
    }
    if (whyCpu || !hasGpu) {
        QPushButton* help = makeButton(DevicePicker::tr("Why is my card missing?"), "link");
        layout->addWidget(help, 0, Qt::AlignLeft);
        QObject::connect(help, &QPushButton::clicked, help,
                         [help] { showManual(help->window(), "guide/troubleshooting.md"); });
    }
    if (whyCpu || !hasGpu || std::ranges::count(inventory.problems, ProblemKind::unreachedCard, &Problem::kind) > 0) {
        addProblemLines(layout, inventory, "⚠ ", "warning");
    } else if (!problemLines(inventory.problems).empty()) {
        addProblemLines(addFold(layout, DevicePicker::tr("Your card may be faster with its maker's libraries"),
                                DevicePicker::tr("how to add them")),
                        inventory, "", "");
    }
}

}  // namespace

DevicePicker::DevicePicker(const Inventory& inventory, QSettings& settings) : settings_(settings) {
    for (const DeviceInfo& device : inventory.devices) {
        machine_.append(
            toQString(device.id + " " + device.name + " " + placeOf(device) + device.onlyByName.value_or("")));
    }
    std::vector<QWidget*> cards;
    for (const std::vector<DeviceInfo>& routes : groupByHardware(inventory))
        cards.push_back(addCard(routes, inventory));
    QPushButton* toggle = makeButton(tr("&Details and APIs"), "tab");
    toggle->setCheckable(true);
    auto* header = new QHBoxLayout;
    header->addWidget(makeOneLineLabel(tr("What to measure"), "heading"), 1);
    header->addWidget(toggle);
    QVBoxLayout* layout = makeSectionLayout(this);
    layout->addLayout(header);
    const auto software = std::ranges::count(inventory.devices, DeviceKind::software, &DeviceInfo::kind);
    layout->addLayout(makeCardGrid(cards, std::ssize(cards) - software <= 2 ? 2 : 3));
    addProblems(layout, inventory);
    restore(inventory);
    showDetails(false);
    nameTickedApis();
    connect(toggle, &QPushButton::toggled, this, &DevicePicker::showDetails);
    connect(this, &DevicePicker::changed, this, &DevicePicker::nameTickedApis);
    connect(this, &DevicePicker::changed, this, &DevicePicker::remember);
}

ChoiceCard* DevicePicker::addCard(const std::vector<DeviceInfo>& routes, const Inventory& inventory) {
    const DeviceInfo& best = routes.front();
    auto* card =
        new ChoiceCard(toQString(plainNameOf(best)), plainDetails(best, inventory), ChoiceCard::ticked,
                       isGpu(best) && groupByHardware(inventory).size() <= mostLargeCards ? "title" : "verdict");
    hardware_.push_back({.physical = best.physical, .card = card});
    connect(card, &ChoiceCard::toggled, this, &DevicePicker::changed);
    if (best.kind == DeviceKind::software) details_.push_back(card);
    if (isGpu(best)) card->addRow(hardware_.back().through = makeLabel("", "muted"));
    addDetail(makeLabel(hardwareDetails(routes), "muted"));
    if (routes.size() > 1) {
        addRouteBoxes(routes);
    } else {
        hardware_.back().routes = {{.id = best.id, .api = toQString(apiTitle(best.api))}};
        addDetail(makeLabel(toQString(dotted({apiTitle(best.api), best.id}))));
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
        addDetail(box);
        QLabel* software = makeLabel(softwareDetails(route), "muted");
        software->setIndent(boxWidth);
        addDetail(software);
        hardware.routes.push_back({.id = route.id, .api = toQString(apiTitle(route.api)), .box = box});
        connect(hardware.card, &ChoiceCard::toggled, box, &QWidget::setEnabled);
        connect(box, &QCheckBox::clicked, this, [this, index = hardware_.size() - 1] {
            hardware_[index].routesPicked = true;
            emit changed();
        });
    }
    if (routes.front().onlyByName) return;
    hardware.verdict = makeLabel(tr("Finding the fastest API… Starting now uses what is ticked."));
    addDetail(hardware.verdict);
}

void DevicePicker::addDetail(QWidget* row) {
    hardware_.back().card->addRow(row);
    details_.push_back(row);
}

/// What is ticked stays in sight.
void DevicePicker::showDetails(bool areShown) {
    for (QWidget* detail : details_) {
        const auto* card = dynamic_cast<ChoiceCard*>(detail);
        detail->setVisible(areShown || (card != nullptr && card->isChecked()));
    }
}

void DevicePicker::nameTickedApis() {
    for (const Hardware& hardware : hardware_) {
        QStringList apis;
        for (const Route& route : hardware.routes) {
            if (route.box == nullptr || route.box->isChecked()) apis.append(route.api);
        }
        if (hardware.through != nullptr)
            hardware.through->setText(apis.isEmpty() ? tr("No API is ticked")
                                                     : tr("Runs through %1").arg(apis.join(tr(" and "))));
    }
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
