#include "ui/widgets/parts.h"

#include <QActionGroup>
#include <QCoreApplication>
#include <QFileDialog>
#include <QHeaderView>
#include <QMenu>
#include <QMessageBox>
#include <QPainter>
#include <QPointer>
#include <QScrollArea>
#include <QSettings>
#include <QStyle>
#include <QTableView>
#include <QThreadPool>

#include <algorithm>
#include <map>
#include <memory>

#include "ui/report/saving.h"

namespace tensordyno {
namespace {

constexpr int gap = 12;
constexpr int cardPadding = 14;
constexpr int markSide = 18;

}  // namespace

QFont makeOwnFont(std::string_view role) {
    // Relative to the user's font, which a style sheet cannot express.
    static const std::map<std::string_view, double> scales{
        {"figure", 2.7}, {"speed", 2.2}, {"title", 1.8}, {"verdict", 1.4}, {"heading", 1.12}};
    QFont font;
    if (const auto scale = scales.find(role); scale != scales.end())
        font.setPointSizeF(QFontInfo(font).pointSizeF() * scale->second);
    return font;
}

QLabel* makeLabel(const QString& text, const char* role) {
    auto* label = new QLabel;
    label->setTextFormat(Qt::PlainText);
    label->setText(text);
    label->setWordWrap(true);
    label->setProperty("role", role);
    label->setFont(makeOwnFont(role));
    return label;
}

QLabel* makeOneLineLabel(const QString& text, const char* role) {
    QLabel* label = makeLabel(text, role);
    label->setWordWrap(false);
    return label;
}

QPushButton* makeButton(const QString& text, const char* role) {
    auto* button = new QPushButton(text);
    button->setProperty("role", role);
    button->setFocusPolicy(Qt::TabFocus);  // the focus ring is for those who use the keyboard
    return button;
}

QPushButton* makeMenuButton(const QString& title, const char* role, const std::function<void(QMenu&)>& fill) {
    QPushButton* button = makeButton(title + " ▾", role);
    auto* menu = new QMenu(button);
    button->setAccessibleName(QString(title).remove('&'));
    button->setMenu(menu);
    QObject::connect(menu, &QMenu::aboutToShow, button, [=] {
        menu->clear();
        reportingErrors(button, [&] { fill(*menu); });
    });
    return button;
}

QString menuText(const QString& text) { return text.simplified().replace('&', "&&"); }

void setRole(QWidget* widget, const char* role) {
    widget->setProperty("role", role);
    widget->style()->unpolish(widget);
    widget->style()->polish(widget);
}

QVBoxLayout* makePageLayout(QWidget* page) {
    auto* layout = new QVBoxLayout(page);
    layout->setContentsMargins(28, 20, 28, 20);
    layout->setSpacing(gap);
    return layout;
}

QVBoxLayout* makeSectionLayout(QWidget* section) {
    auto* layout = new QVBoxLayout(section);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(8);
    return layout;
}

QGridLayout* makeCardGrid(const std::vector<QWidget*>& cards, int columns) {
    auto* grid = new QGridLayout;
    grid->setSpacing(gap);
    for (int column = 0; column < columns; ++column) grid->setColumnStretch(column, 1);
    for (QWidget* card : cards) grid->addWidget(card, grid->count() / columns, grid->count() % columns);
    return grid;
}

QHBoxLayout* addPageHeader(QBoxLayout* page, QLabel* title, QLabel* subtitle) {
    auto* titles = new QVBoxLayout;
    titles->setSpacing(2);
    titles->addWidget(title);
    titles->addWidget(subtitle);
    auto* row = new QHBoxLayout;
    row->setSpacing(8);
    row->addLayout(titles, 1);
    page->addLayout(row);
    return row;
}

QVBoxLayout* addPanel(QBoxLayout* parent, int stretch) {
    auto* panel = new QFrame;
    panel->setProperty("role", "panel");
    parent->addWidget(panel, stretch);
    auto* inside = new QVBoxLayout(panel);
    inside->setContentsMargins(16, gap, 16, gap);
    inside->setSpacing(6);
    return inside;
}

QVBoxLayout* addScrollArea(QBoxLayout* parent) {
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setWidgetResizable(true);
    area->setAccessibleName(QCoreApplication::translate("parts", "Page contents"));
    area->setFocusPolicy(Qt::TabFocus);
    area->setWidget(new QWidget);
    parent->addWidget(area, 1);
    QVBoxLayout* inside = makeSectionLayout(area->widget());
    inside->setSpacing(gap);
    return inside;
}

QVBoxLayout* addFold(QBoxLayout* parent, const QString& title, const QString& hint) {
    const QString text = hint.isEmpty() ? title : title + ": " + hint;
    QPushButton* link = makeButton("▸ " + text, "link");
    link->setAccessibleName(QString(title).remove('&'));
    link->setCheckable(true);
    auto* section = new QWidget;
    parent->addWidget(link, 0, Qt::AlignLeft);
    parent->addWidget(section);
    section->hide();
    QObject::connect(link, &QPushButton::toggled, section, [link, section, text](bool isOpen) {
        link->setText((isOpen ? "▾ " : "▸ ") + text);
        section->setVisible(isOpen);
    });
    return makeSectionLayout(section);
}

void clearLayout(QLayout* layout) {
    while (const std::unique_ptr<QLayoutItem> item{layout->takeAt(0)}) {
        if (item->layout() != nullptr) clearLayout(item->layout());
        delete item->widget();
    }
}

QTableView* makeTable(QAbstractItemModel* model, const QString& accessibleName) {
    auto* table = new QTableView;
    model->setParent(table);
    table->setModel(model);
    table->setAccessibleName(accessibleName);
    table->setShowGrid(false);
    table->setWordWrap(false);
    table->setTextElideMode(Qt::ElideMiddle);  // a test's title ends in what tells it from the next
    table->setTabKeyNavigation(false);
    table->setSelectionBehavior(QAbstractItemView::SelectRows);
    table->verticalHeader()->hide();
    table->verticalHeader()->setDefaultSectionSize(table->fontMetrics().height() * 2);
    QHeaderView* header = table->horizontalHeader();
    header->setHighlightSections(false);
    header->setResizeContentsPrecision(100);
    header->setSectionResizeMode(QHeaderView::ResizeToContents);
    header->setMaximumSectionSize(table->fontMetrics().averageCharWidth() * 48);
    header->setStretchLastSection(true);
    offerAsCsv(table);
    return table;
}

void fitHeightToRows(QTableView* table) {
    constexpr int mostRows = 60;
    constexpr int frameAndScrollBar = 22;
    const int rows = std::min(table->model()->rowCount(), mostRows);
    table->ensurePolished();
    table->setFixedHeight(table->horizontalHeader()->sizeHint().height() +
                          rows * table->verticalHeader()->defaultSectionSize() + frameAndScrollBar);
}

void showFileDialog(QFileDialog* dialog) {
#ifdef Q_OS_WIN
    // open() would run the system's dialog on another thread, where it hangs under Wine.
    QMetaObject::invokeMethod(dialog, [dialog] { dialog->exec(); }, Qt::QueuedConnection);
#else
    dialog->open();
#endif
}

void reportingErrors(QWidget* parent, const std::function<void()>& action) {
    try {
        action();
    } catch (const std::exception& error) {
        auto* box = new QMessageBox(QMessageBox::Warning, "Tensordyno",
                                    QCoreApplication::translate("parts", "That did not work: %1").arg(error.what()),
                                    QMessageBox::Ok, parent);
        box->setTextFormat(Qt::PlainText);
        box->setAttribute(Qt::WA_DeleteOnClose);
        box->open();
    }
}

void inBackground(QWidget* owner, std::function<void()> work, std::function<void()> done) {
    QThreadPool::globalInstance()->start([guard = QPointer(owner), work = std::move(work), done = std::move(done)] {
        std::function<void()> ending = done;
        try {
            work();
        } catch (const std::exception&) {
            ending = [error = std::current_exception()] { std::rethrow_exception(error); };
        }
        QMetaObject::invokeMethod(QCoreApplication::instance(), [guard, ending] {
            if (guard) reportingErrors(guard, ending);
        });
    });
}

void addRememberedChoice(QMenu& menu, QSettings& settings, const QString& key, const std::vector<MenuChoice>& choices) {
    auto* group = new QActionGroup(&menu);
    for (const MenuChoice& choice : choices) {
        QAction* action = menu.addAction(choice.title, &menu, [&settings, key, choice] {
            settings.setValue(key, choice.name);
            choice.apply();
        });
        action->setCheckable(true);
        action->setActionGroup(group);
        action->setChecked(&choice == &choices.front() || settings.value(key).toString() == choice.name);
    }
    group->checkedAction()->trigger();
}

void addFigure(QBoxLayout* row, const QString& title, const QString& number, const QString& unit,
               const QStringList& captions) {
    QVBoxLayout* panel = addPanel(row, 1);
    panel->setSpacing(2);
    panel->addWidget(makeLabel(title, "heading"));
    auto* figure = new QHBoxLayout;
    figure->setSpacing(8);
    figure->addWidget(makeOneLineLabel(number, "figure"));
    QLabel* unitLabel = makeOneLineLabel(unit);
    unitLabel->setContentsMargins(0, 0, 0, unitLabel->fontMetrics().descent() * 2);
    figure->addWidget(unitLabel, 1, Qt::AlignBottom);
    panel->addLayout(figure);
    for (const QString& caption : captions)
        panel->addWidget(makeLabel(caption, &caption == &captions.front() ? "" : "muted"));
    panel->addStretch();
}

ChoiceCard::ChoiceCard(const QString& title, const QString& details, Kind kind, const char* titleRole)
    : rows_(new QVBoxLayout(this)) {
    setCheckable(kind == ticked);
    setAccessibleName(title);
    setAccessibleDescription(details);
    setAttribute(Qt::WA_Hover);
    setFocusPolicy(Qt::TabFocus);
    setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
    rows_->setContentsMargins(isCheckable() ? 2 * cardPadding + markSide : cardPadding, gap, cardPadding, gap);
    rows_->setSpacing(3);
    rows_->addStretch();
    addRow(makeLabel(title, titleRole));
    addRow(makeLabel(details, "muted"));
}

void ChoiceCard::addRow(QWidget* row) { rows_->insertWidget(rows_->count() - 1, row); }

void ChoiceCard::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    paintCard(painter, rect(), {.chosen = isChecked(), .hovered = underMouse(), .focused = hasFocus()});
    const int titleLine = rows_->itemAt(0)->widget()->fontMetrics().height();
    if (isCheckable())
        paintCheckMark(painter, QRectF(cardPadding, gap + (titleLine - markSide) / 2.0, markSide, markSide),
                       isChecked());
}

}  // namespace tensordyno
