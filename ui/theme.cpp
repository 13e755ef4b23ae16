#include "ui/theme.h"

#include <QApplication>
#include <QPainter>
#include <QProxyStyle>
#include <QStyleOption>
#include <QWidget>

#include <algorithm>

#include "engine/analysis/comparison.h"
#include "ui/widgets/glyphs.h"

namespace tensordyno {
namespace {

constexpr auto styleSheetTemplate = R"(
    QLabel[role="title"], QLabel[role="heading"], QLabel[role="figure"], QLabel[role="speed"],
    QLabel[role="verdict"] { font-weight: 600; }
    QLabel[tone="good"] { color: @good; }
    QLabel[tone="warning"] { color: @warning; }
    QLabel[tone="bad"] { color: @bad; }
    QLabel[role="muted"] { color: @muted; }
    QLabel[role="good"] { color: @good; font-weight: 600; }
    QLabel[role="warning"] { color: @warning; font-weight: 600; }
    QLabel[role="caveat"] { color: @warning; }
    QLabel[role="bad"] { color: @bad; font-weight: 600; }
    QFrame[role="panel"], QTableView, QListView[role="panel"] {
        background: @surface; border: 1px solid @border; border-radius: 8px; }
    QFrame[role="panel"][tone="good"] { border: 2px solid @good; }
    QFrame[role="panel"][tone="warning"] { border: 2px solid @warning; }
    QFrame[role="panel"][tone="bad"] { border: 2px solid @bad; }
    QTableView, QListView[role="panel"] { padding: 4px; outline: 0; }
    QTableView:focus, QListView[role="panel"]:focus { border-color: @accent; }
    QTableView::item { padding: 0 13px; border: 0; }
    #dense::item { padding: 0 5px; }
    #dense QHeaderView::section { padding: 6px 8px; }
    #dense QHeaderView#figures::section { padding-right: 20px; }
    QTableView::item:selected { background: @wash; color: @text; }
    #models::item { padding: 6px 8px; border-radius: 4px; }
    #models::item:selected { background: @wash; color: @text; }
    QHeaderView { background: @surface; }
    QHeaderView::section { background: @surface; color: @muted; padding: 6px 16px; border: 0;
        border-bottom: 1px solid @border; }

    QPushButton { background: @surface; color: @text; border: 1px solid @border; border-radius: 6px;
        padding: 7px 16px; outline: 0; }
    QPushButton:hover { background: @wash; }
    QPushButton:checked { background: @wash; border-color: @accent; }
    QPushButton:focus { border: 2px solid @accent; padding: 6px 15px; }
    QPushButton:disabled { color: @muted; background: @window; }
    QPushButton::menu-indicator { width: 0; image: none; }
    QPushButton[role="primary"] { background: @accent; color: @onAccent; border-color: @accent; font-weight: 600; }
    QPushButton[role="primary"]:focus { border-color: @strongAccent; }
    QPushButton[role="primary"]:hover { background: @strongAccent; }
    QPushButton[role="primary"]:disabled { background: @border; color: @muted; border-color: @border; }
    QPushButton[role="start"] { background: @accent; color: @onAccent; border: 2px solid @accent; border-radius: 8px;
        padding: 16px 56px; font-weight: 600; }
    QPushButton[role="start"]:focus { border-color: @text; padding: 16px 56px; }
    QPushButton[role="start"]:hover { background: @strongAccent; }
    QPushButton[role="start"]:disabled { background: @border; color: @muted; border-color: @border; }
    QPushButton[role="tab"] { color: @accent; padding: 2px 10px; font-weight: 600; }
    QPushButton[role="tab"]:focus { padding: 1px 9px; }
    QPushButton[role="view"] { border-radius: 13px; padding: 5px 12px; }
    QPushButton[role="view"]:checked { color: @accent; }
    QPushButton[role="view"]:focus { padding: 4px 11px; }
    QPushButton[role="link"]:disabled { color: @muted; }
    QPushButton[role="link"] { background: transparent; color: @accent; border: 2px solid transparent;
        padding: 4px 2px; font-weight: 600; }
    QPushButton[role="link"]:focus { border-color: @accent; }
    QLineEdit, QPlainTextEdit { background: @surface; border: 1px solid @border; border-radius: 6px; padding: 5px 6px; }
    QLineEdit:focus, QPlainTextEdit:focus { border-color: @accent; }
    QProgressBar { background: @border; border: 0; border-radius: 4px; max-height: 8px; }
    QProgressBar::chunk { background: @accent; border-radius: 4px; }
    QScrollBar { background: transparent; }
    QScrollBar:vertical { width: 12px; }
    QScrollBar:horizontal { height: 12px; }
    QScrollBar::handle { background: @handle; border-radius: 2px; margin: 4px; min-height: 24px; min-width: 24px; }
    QScrollBar::add-line, QScrollBar::sub-line { width: 0; height: 0; }
    QScrollBar::add-page, QScrollBar::sub-page { background: transparent; }
    QToolTip { background: @surface; color: @text; border: 1px solid @border; padding: 4px; }
    QMenu { background: @surface; border: 1px solid @border; padding: 4px; }
    QMenu::item { padding: 6px 18px; border-radius: 4px; }
    QMenu::item:selected { background: @wash; color: @text; }
    QMenu::item:disabled { color: @handle; }
    QTableView QLineEdit { padding: 0 6px; }
    QMenu::separator { height: 1px; background: @border; margin: 4px 0; }
    QMenuBar { background: @sidebar; color: @sidebarMuted; }
    QMenuBar::item:selected { background: @sidebarWash; color: @sidebarText; }

    #navigation { background: @sidebar; }
    #navigation QLabel { color: @sidebarText; }
    #navigation QLabel[role="muted"] { color: @sidebarMuted; }
    #navigation QPushButton { background: transparent; color: @sidebarMuted; border: 1px solid transparent;
        padding: 10px 12px; text-align: left; }
    #navigation QPushButton:hover { color: @sidebarText; }
    #navigation QPushButton:checked { background: @sidebarWash; color: @sidebarText; font-weight: 600; }
    #navigation QPushButton:focus { border-color: @sidebarMuted; }
)";

/// Mostly `base`, a third of the way to `towards`.
QColor blend(const QColor& base, const QColor& towards) {
    return {(2 * base.red() + towards.red()) / 3, (2 * base.green() + towards.green()) / 3,
            (2 * base.blue() + towards.blue()) / 3};
}

QString styleSheetOf(const Theme& theme) {
    const Theme& onSidebar = darkTheme();  // the sidebar is dark in both themes
    const std::initializer_list<std::pair<const char*, QColor>> colors{
        {"@sidebarText", onSidebar.text},
        {"@sidebarMuted", onSidebar.muted},
        {"@sidebarWash", onSidebar.accentWash},
        {"@sidebar", theme.sidebar},
        {"@window", theme.window},
        {"@handle", blend(theme.border, theme.muted)},
        {"@strongAccent", blend(theme.accent, theme.text)},
        {"@surface", theme.surface},
        {"@border", theme.border},
        {"@text", theme.text},
        {"@muted", theme.muted},
        {"@accent", theme.accent},
        {"@onAccent", theme.onAccent},
        {"@wash", theme.accentWash},
        {"@good", theme.good},
        {"@warning", theme.warning},
        {"@bad", theme.bad}};
    QString sheet = styleSheetTemplate;
    for (const auto& [name, color] : colors) sheet.replace(name, color.name());
    return sheet;
}

QPalette paletteOf(const Theme& theme) {
    QPalette palette(theme.surface, theme.window);
    for (const auto role : {QPalette::WindowText, QPalette::Text, QPalette::ButtonText, QPalette::ToolTipText}) {
        palette.setColor(role, theme.text);
        palette.setColor(QPalette::Disabled, role, theme.muted);
    }
    palette.setColor(QPalette::Base, theme.surface);
    palette.setColor(QPalette::AlternateBase, theme.window);
    palette.setColor(QPalette::ToolTipBase, theme.surface);
    palette.setColor(QPalette::PlaceholderText, theme.muted);
    palette.setColor(QPalette::Highlight, theme.accent);
    palette.setColor(QPalette::HighlightedText, theme.onAccent);
    return palette;
}

/// Fusion, with the two controls redrawn that a style sheet could only restyle with image files.
class FlatStyle : public QProxyStyle {
public:
    FlatStyle() : QProxyStyle("Fusion") {}

    void drawPrimitive(PrimitiveElement element, const QStyleOption* option, QPainter* painter,
                       const QWidget* widget) const override {
        if (element == PE_IndicatorCheckBox) {
            paintCheckMark(*painter, option->rect, option->state.testFlag(State_On));
        } else if (element == PE_PanelButtonCommand) {
            paintCard(*painter, option->rect, {.focused = option->state.testFlag(State_HasFocus)});
        } else {
            QProxyStyle::drawPrimitive(element, option, painter, widget);
        }
    }

    /// The wheel scrolls the page, and does not change whatever passes under the pointer.
    int styleHint(StyleHint hint, const QStyleOption* option, const QWidget* widget,
                  QStyleHintReturn* data) const override {
        return hint == SH_ComboBox_AllowWheelScrolling ? 0 : QProxyStyle::styleHint(hint, option, widget, data);
    }

    QSize sizeFromContents(ContentsType type, const QStyleOption* option, const QSize& size,
                           const QWidget* widget) const override {
        return QProxyStyle::sizeFromContents(type, option, size, widget) +
               (type == CT_ComboBox ? QSize(8, 8) : QSize(0, 0));
    }
};

bool paletteIsDark() { return QApplication::palette().window().color().lightnessF() < 0.5F; }

}  // namespace

const Theme& lightTheme() {
    static const Theme theme{
        .window = 0xF3F5F8,
        .surface = 0xFFFFFF,
        .border = 0xD9DEE7,
        .text = 0x171A21,
        .muted = 0x586173,
        .accent = 0x1B5FD0,
        .onAccent = 0xFFFFFF,
        .accentWash = 0xE8F0FE,
        .good = 0x12703F,
        .warning = 0x8A5500,
        .bad = 0xB3261E,
        .sidebar = 0x141821,
        .series = {0x1F6FD6, 0xE08A00, 0x009E73, 0xCC79A7, 0x56B4E9, 0xD55E00, 0x8F8400, 0x586173}};
    return theme;
}

const Theme& darkTheme() {
    static const Theme theme{
        .window = 0x13161D,
        .surface = 0x1C212B,
        .border = 0x323948,
        .text = 0xE9ECF2,
        .muted = 0xA0A9BA,
        .accent = 0x5AA2FF,
        .onAccent = 0x0B0D12,
        .accentWash = 0x1D2E4A,
        .good = 0x5BD18E,
        .warning = 0xF0B849,
        .bad = 0xFF8A80,
        .sidebar = 0x0B0D12,
        .series = {0x4A94F5, 0xF0A030, 0x1FBF92, 0xDD8FBB, 0x9AD7F7, 0xEE7733, 0xF0E442, 0xA0A9BA}};
    return theme;
}

const Theme& currentTheme() { return paletteIsDark() ? darkTheme() : lightTheme(); }

Vocabulary vocabularyOf(ThemeChoice /*unused*/) {
    static constexpr std::array<std::string_view, 3> words{"system", "light", "dark"};
    return {.subject = "theme", .words = words};
}

void applyTheme(ThemeChoice choice) {
    // Qt 6.4 tells the system's theme only through the palette that the application starts with.
    static const bool systemIsDark = [] {
        const bool dark = paletteIsDark();
        QApplication::setStyle(new FlatStyle);
        return dark;
    }();
    const bool dark = choice == ThemeChoice::dark || (choice == ThemeChoice::system && systemIsDark);
    const Theme& theme = dark ? darkTheme() : lightTheme();
    QApplication::setPalette(paletteOf(theme));
    qApp->setStyleSheet(styleSheetOf(theme));
}

void giveTheme(QWidget& widget, const Theme& theme) {
    widget.setStyleSheet(QString("QLabel { color: %1; }").arg(theme.text.name()) + styleSheetOf(theme));
}

QColor deviceColor(const DeviceInfo& device, const Theme& theme) {
    const std::size_t count = theme.series.size();
    const std::size_t ofItsId = 1 + QString::fromStdString(device.id).section(':', 1).toUInt() % (count - 1);
    const std::size_t slot = device.color.index.value_or(device.kind == DeviceKind::cpu ? 0 : ofItsId);
    const QColor& color = theme.series.at(slot % count);
    return slot / count % 2 == 0 ? color : blend(color, theme.text);
}

std::vector<QColor> deviceColors(const std::vector<DeviceInfo>& devices, const Theme& theme) {
    constexpr int shades = 5;
    std::vector<QColor> colors;
    for (const DeviceInfo& device : devices) {
        std::vector choices(1, deviceColor(device, theme));
        for (int shade = 1; shade < shades; ++shade) {
            const QColor& last = choices[static_cast<std::size_t>(std::max(shade - 2, 0))];
            choices.push_back(blend(last, shade % 2 == 1 ? Qt::white : Qt::black));
        }
        choices.insert(choices.end(), theme.series.begin(), theme.series.end());
        colors.push_back(
            std::ranges::min(choices, {}, [&](const QColor& color) { return std::ranges::count(colors, color); }));
    }
    return colors;
}

std::vector<QColor> contenderColors(const std::vector<Contender>& contenders, const Theme& theme) {
    std::vector<DeviceInfo> devices(contenders.size());
    std::ranges::transform(contenders, devices.begin(), &Contender::device);
    return deviceColors(devices, theme);
}

}  // namespace tensordyno
