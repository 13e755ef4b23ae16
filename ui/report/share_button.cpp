#include "ui/report/share_button.h"

#include <QClipboard>
#include <QGuiApplication>
#include <QMenu>
#include <QToolTip>

#include "engine/analysis/sharing.h"
#include "engine/analysis/text/checkup_text.h"
#include "ui/report/checkup_picture.h"
#include "ui/report/saving.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

ShareButton::ShareButton() : QPushButton(tr("S&hare ▾")) {
    setAccessibleName(tr("Share"));
    setFocusPolicy(Qt::TabFocus);
    setMenu(new QMenu(this));
    menu()->addAction(tr("Save as a &picture…"), this, [this] {
        askWhereToSave(this, "checkup", "png",
                       [this, shown = picture()](const QString& path) { saveFile(this, path, pngOf(shown)); });
    });
    menu()->addAction(tr("&Copy the picture"), this, [this] {
        QGuiApplication::clipboard()->setImage(picture());
        confirmCopy();
    });
    menu()->addAction(tr("Copy as &text, for a forum"), this, [this] {
        QStringList lines;
        for (const std::string& line : checkupLines(checkup_)) lines.append(toQString(line));
        lines.append(tr("Measured with Tensordyno %1").arg(toQString(engine_)));
        QGuiApplication::clipboard()->setText(lines.join('\n'));
        confirmCopy();
    });
}

void ShareButton::setCheckup(const RunRecord& run, std::size_t device) {
    checkup_ = checkupsOf(forSharing(run)).at(device);
    engine_ = run.info.engine;
}

QImage ShareButton::picture() const { return drawCheckups({&checkup_, 1}, engine_, chosenPictureStyle()); }

void ShareButton::confirmCopy() { QToolTip::showText(mapToGlobal(rect().bottomLeft()), tr("Copied"), this); }

}  // namespace tensordyno
