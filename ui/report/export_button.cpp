#include "ui/report/export_button.h"

#include <QClipboard>
#include <QFileDialog>
#include <QGuiApplication>
#include <QMenu>

#include "db/exchange/csv.h"
#include "db/exchange/document.h"
#include "db/files.h"
#include "ui/report/picture.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

QImage pictureOf(const ExportButton::Subject& subject) {
    return drawPicture(subject.runs, {.theme = currentTheme(), .baseline = subject.baseline});
}

}  // namespace

ExportButton::ExportButton(std::function<Subject()> subject)
    : QPushButton(tr("&Export ▾")), subject_(std::move(subject)) {
    setAccessibleName(tr("Export"));
    setFocusPolicy(Qt::TabFocus);
    setMenu(new QMenu(this));
    addFormat(tr("Chart as &PNG…"), "png",
              [](const QString& path, const Subject& what) { savePicture(path, pictureOf(what)); });
    addFormat(tr("Results as &CSV…"), "csv",
              [](const QString& path, const Subject& what) { writeExport(path, resultsCsv(what.runs)); });
    addFormat(tr("Results and samples as &JSON…"), "json",
              [](const QString& path, const Subject& what) { writeExport(path, resultsDocument(what.runs)); });
    menu()->addSeparator();
    menu()->addAction(tr("C&opy the chart"), this, [this] {
        reportingErrors(this, [this] { QGuiApplication::clipboard()->setImage(pictureOf(subject_())); });
    });
}

void ExportButton::addFormat(const QString& title, const QString& suffix, const Writer& write) {
    menu()->addAction(title, this,
                      [this, suffix, write] { reportingErrors(this, [&] { askForPath(suffix, write); }); });
}

void ExportButton::askForPath(const QString& suffix, const Writer& write) {
    const Subject subject = subject_();  // now, since the page may change while the dialog is open
    auto* dialog = new QFileDialog(window(), tr("Export"), {}, tr("%1 files (*.%2)").arg(suffix.toUpper(), suffix));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setDefaultSuffix(suffix);
    const QString name = subject.runs.size() == 1 ? toQString(subject.runs.front().info.id) : "comparison";
    dialog->selectFile(QString("tensordyno-%1.%2").arg(name, suffix));
    connect(dialog, &QFileDialog::fileSelected, this,
            [this, subject, write](const QString& path) { reportingErrors(this, [&] { write(path, subject); }); });
    dialog->open();
}

}  // namespace tensordyno
