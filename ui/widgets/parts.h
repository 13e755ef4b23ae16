// What the pages are built from. A `role` picks a look from the theme's style sheet.
#pragma once

#include <QAbstractButton>
#include <QBoxLayout>
#include <QGridLayout>
#include <QLabel>
#include <QPushButton>

#include <functional>
#include <string_view>
#include <vector>

#include "ui/widgets/glyphs.h"

class QAbstractItemModel;
class QFileDialog;
class QMenu;
class QSettings;
class QTableView;

namespace tensordyno {

inline QString toQString(std::string_view utf8) {
    return QString::fromUtf8(utf8.data(), static_cast<qsizetype>(utf8.size()));
}

/// Tool tips guess whether their text is rich. This one shows `text` as it is, wrapped.
inline QString plainToolTip(const QString& text) {
    return text.isEmpty() ? text : "<p style='white-space: pre-wrap'>" + text.toHtmlEscaped() + "</p>";
}

/// The user's font, in the size that a role has.
QFont makeOwnFont(std::string_view role);

/// Plain text, wrapped. Roles: figure, speed, title, verdict, heading, muted, good, warning, caveat, bad.
QLabel* makeLabel(const QString& text, const char* role = "");

/// Like makeLabel, but as wide as its text.
QLabel* makeOneLineLabel(const QString& text, const char* role = "");

/// Roles: start, primary, link, tab, view.
QPushButton* makeButton(const QString& text, const char* role = "");

/// Its menu is filled anew each time that it opens.
QPushButton* makeMenuButton(const QString& title, const char* role, const std::function<void(QMenu&)>& fill);

/// For a button or a menu, which would take an ampersand for a key's mark.
QString menuText(const QString& text);

void setRole(QWidget* widget, const char* role);

/// Gives a page its margins.
QVBoxLayout* makePageLayout(QWidget* page);

/// For a part of a page: no margins of its own.
QVBoxLayout* makeSectionLayout(QWidget* section);

/// Cards in rows of equal columns.
QGridLayout* makeCardGrid(const std::vector<QWidget*>& cards, int columns = 3);

/// Adds a page's title and subtitle. Buttons added to the returned row stand to their right.
QHBoxLayout* addPageHeader(QBoxLayout* page, QLabel* title, QLabel* subtitle);

// These add a container to `parent`, and return the layout of its inside.
QVBoxLayout* addPanel(QBoxLayout* parent, int stretch = 0);
QVBoxLayout* addScrollArea(QBoxLayout* parent);

/// A link, and a section that it unfolds. `hint` follows the title, but is no part of the link's accessible name.
QVBoxLayout* addFold(QBoxLayout* parent, const QString& title, const QString& hint = {});

/// Removes and deletes what is in a layout.
void clearLayout(QLayout* layout);

/// `model` becomes the table's child. Its context menu saves it as CSV.
QTableView* makeTable(QAbstractItemModel* model, const QString& accessibleName);

/// Makes a table as tall as its rows, for a page that scrolls as a whole.
void fitHeightToRows(QTableView* table);

/// Returns at once.
void showFileDialog(QFileDialog* dialog);

/// Does `action`, and tells the user if it throws.
void reportingErrors(QWidget* parent, const std::function<void()>& action);

/// Does `work` on another thread, and then `done` on this one if `owner` still exists. What either throws is shown.
void inBackground(QWidget* owner, std::function<void()> work, std::function<void()> done = [] {});

struct MenuChoice {
    QString name;  ///< in the settings
    QString title;
    std::function<void()> apply;
};

/// Adds items of which one is ticked, and applies that one: the remembered one, or else the first.
void addRememberedChoice(QMenu& menu, QSettings& settings, const QString& key, const std::vector<MenuChoice>& choices);

/// A panel with one number in large type. Its first caption stands out from the others.
void addFigure(QBoxLayout* row, const QString& title, const QString& number, const QString& unit,
               const QStringList& captions);

/// A large button, or a card that is ticked as a whole.
class ChoiceCard : public QAbstractButton {
public:
    enum Kind : std::uint8_t { pressed, ticked };

    ChoiceCard(const QString& title, const QString& details, Kind kind = pressed, const char* titleRole = "heading");

    /// For more lines, under the details.
    void addRow(QWidget* row);

protected:
    void paintEvent(QPaintEvent* event) override;

private:
    QVBoxLayout* rows_;
};

}  // namespace tensordyno
