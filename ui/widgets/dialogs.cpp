#include "ui/widgets/dialogs.h"

#include <QComboBox>
#include <QCoreApplication>
#include <QDialogButtonBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QListWidget>
#include <QMainWindow>
#include <QMessageBox>
#include <QStatusBar>
#include <algorithm>

#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

class Words {
    Q_DECLARE_TR_FUNCTIONS(Dialogs)
};

/// It stays open, with what was entered, if `accept` throws.
QDialogButtonBox* openDialog(QWidget* parent, const QString& title, std::initializer_list<QWidget*> parts,
                             const std::function<void()>& accept) {
    auto* dialog = new QDialog(parent);
    auto* buttons = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
    auto* layout = new QVBoxLayout(dialog);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(title);
    dialog->setMinimumWidth(32 * dialog->fontMetrics().height());
    for (QWidget* part : parts) layout->addWidget(part);
    layout->addWidget(buttons);
    QObject::connect(buttons, &QDialogButtonBox::rejected, dialog, &QDialog::reject);
    QObject::connect(buttons, &QDialogButtonBox::accepted, dialog, [dialog, accept] {
        reportingErrors(dialog, [&] {
            accept();
            dialog->accept();
        });
    });
    dialog->open();
    return buttons;
}

std::vector<bool> ticksIn(const QListWidget& list) {
    std::vector<bool> ticks(static_cast<std::size_t>(list.count()));
    for (int row = 0; row < list.count(); ++row)
        ticks[static_cast<std::size_t>(row)] = list.item(row)->checkState() == Qt::Checked;
    return ticks;
}

}  // namespace

void askForName(QWidget* parent, const QString& title, const QString& question, const QStringList& known,
                const std::function<void(const std::string&)>& use) {
    auto* name = new QComboBox;
    name->setEditable(true);
    name->setCompleter(nullptr);  // or "Review" would become "Review 2"
    name->addItems(known);
    name->lineEdit()->selectAll();
    name->setAccessibleName(Words::tr("Name"));
    const QDialogButtonBox* buttons = openDialog(parent, title, {makeLabel(question), name},
                                                 [=] { use(name->currentText().simplified().toStdString()); });
    const auto check = [=] {
        buttons->button(QDialogButtonBox::Ok)->setEnabled(!name->currentText().simplified().isEmpty());
    };
    QObject::connect(name, &QComboBox::currentTextChanged, buttons, check);
    check();
}

void askForTicks(QWidget* parent, const QString& title, const QStringList& names, const std::vector<bool>& ticks,
                 const std::function<void(const std::vector<bool>&)>& use) {
    auto* list = new QListWidget;
    list->setAccessibleName(title);
    list->setSelectionMode(QAbstractItemView::NoSelection);
    list->setMinimumHeight(20 * list->fontMetrics().height());
    list->addItems(names);
    for (int row = 0; row < list->count(); ++row)
        list->item(row)->setCheckState(ticks.at(static_cast<std::size_t>(row)) ? Qt::Checked : Qt::Unchecked);
    QDialogButtonBox* buttons = openDialog(parent, title, {list}, [=] { use(ticksIn(*list)); });
    for (const Qt::CheckState state : {Qt::Checked, Qt::Unchecked}) {
        const QPushButton* button = buttons->addButton(state == Qt::Checked ? Words::tr("&All") : Words::tr("&None"),
                                                       QDialogButtonBox::ResetRole);
        QObject::connect(button, &QPushButton::clicked, list, [list, state] {
            for (int row = 0; row < list->count(); ++row) list->item(row)->setCheckState(state);
        });
    }
    QObject::connect(list, &QListWidget::itemChanged, buttons, [=] {
        buttons->button(QDialogButtonBox::Ok)->setEnabled(std::ranges::count(ticksIn(*list), true) > 0);
    });
}

void askWhether(QWidget* parent, const QString& question, const QString& verb, const std::function<void()>& action) {
    auto* box = new QMessageBox(QMessageBox::Question, "Tensordyno", question, QMessageBox::Cancel, parent);
    box->setTextFormat(Qt::PlainText);
    box->setAttribute(Qt::WA_DeleteOnClose);
    QObject::connect(box->addButton(verb, QMessageBox::AcceptRole), &QPushButton::clicked, parent,
                     [=] { reportingErrors(parent, action); });
    box->open();
}

void askForFile(QWidget* parent, const QString& title, const QString& filter,
                const std::function<void(const QString&)>& use) {
    auto* dialog = new QFileDialog(parent->window(), title, {}, filter + Words::tr(";;All files (*)"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::ExistingFile);
    QObject::connect(dialog, &QFileDialog::fileSelected, parent,
                     [=](const QString& path) { reportingErrors(parent, [&] { use(path); }); });
    showFileDialog(dialog);
}

void announce(QWidget* from, const QString& text) {
    constexpr int shownMs = 8000;
    for (QWidget* outer = from; outer != nullptr; outer = outer->parentWidget()) {
        if (const auto* window = qobject_cast<QMainWindow*>(outer)) window->statusBar()->showMessage(text, shownMs);
    }
}

}  // namespace tensordyno
