#pragma once

class QMenu;
class QWidget;

namespace tensordyno {

/// Adds the manual, which is built into the program, and About.
void addHelp(QMenu& menu, QWidget* window);

}  // namespace tensordyno
