#pragma once

class QMenu;
class QString;
class QWidget;

namespace tensordyno {

/// `page` is a path within docs/.
void showManual(QWidget* window, const QString& page);

/// Adds the manual, which is built into the program, and About.
void addHelp(QMenu& menu, QWidget* window);

}  // namespace tensordyno
