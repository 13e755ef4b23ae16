// Small questions. Each returns at once, and shows what its answer's handler throws.
#pragma once

#include <QStringList>
#include <functional>
#include <vector>

class QWidget;

namespace tensordyno {

/// The name is never empty. The user may pick one of `known`.
void askForName(QWidget* parent, const QString& title, const QString& question, const QStringList& known,
                const std::function<void(const std::string&)>& use);

/// At least one stays ticked.
void askForTicks(QWidget* parent, const QString& title, const QStringList& names, const std::vector<bool>& ticks,
                 const std::function<void(const std::vector<bool>&)>& use);

/// `verb` is the button that agrees.
void askWhether(QWidget* parent, const QString& question, const QString& verb, const std::function<void()>& action);

/// The filter has the form "Lists (*.json)".
void askForFile(QWidget* parent, const QString& title, const QString& filter,
                const std::function<void(const QString&)>& use);

/// For a few seconds, at the foot of the main window.
void announce(QWidget* from, const QString& text);

}  // namespace tensordyno
