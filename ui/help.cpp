#include "ui/help.h"

#include <QCoreApplication>
#include <QDesktopServices>
#include <QDialog>
#include <QFile>
#include <QMenu>
#include <QMessageBox>
#include <QRegularExpression>
#include <QTextBlock>
#include <QTextBrowser>

#include "engine/core/names.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr auto contents = "README.md";

QUrl urlOf(const QString& page) { return {"qrc:/docs/" + page}; }

class Manual : public QTextBrowser {
    Q_DECLARE_TR_FUNCTIONS(Manual)

public:
    Manual() {
        setAccessibleName(tr("Manual"));
        setOpenLinks(false);
        document()->setDocumentMargin(20);
        connect(this, &QTextBrowser::anchorClicked, this, &Manual::follow);
    }

    QVariant loadResource(int type, const QUrl& name) override {
        constexpr int imageWidth = 760;
        if (type != QTextDocument::ImageResource) return QTextBrowser::loadResource(type, name);
        QImage image = QImage(':' + source().resolved(name).path())
                           .scaledToWidth(qRound(imageWidth * devicePixelRatioF()), Qt::SmoothTransformation);
        image.setDevicePixelRatio(devicePixelRatioF());
        return image;
    }

private:
    /// Links to the source code lead nowhere in an installed program.
    void follow(const QUrl& link) {
        const QUrl target = source().resolved(link);
        if (target.scheme() == "https") QDesktopServices::openUrl(target);
        if (target.scheme() != "qrc" || !QFile::exists(':' + target.path())) return;
        setSource(target.adjusted(QUrl::RemoveFragment));
        if (target.hasFragment()) scrollToHeading(target.fragment());
    }

    /// Qt's Markdown gives headings no anchors.
    void scrollToHeading(const QString& anchor) {
        static const QRegularExpression punctuation("[^\\w -]");
        for (QTextBlock block = document()->begin(); block.isValid(); block = block.next()) {
            if (block.blockFormat().headingLevel() == 0 ||
                block.text().toLower().remove(punctuation).replace(' ', '-') != anchor)
                continue;
            moveCursor(QTextCursor::End);  // from below, the heading comes to the top
            setTextCursor(QTextCursor(block));
        }
    }
};

void showAbout(QWidget* window) {
    auto* box = new QMessageBox(
        QMessageBox::NoIcon, Manual::tr("About Tensordyno"),
        Manual::tr(
            "Tensordyno %1\n\nA benchmark of AI work for graphics cards and processors. It checks the arithmetic "
            "behind every speed, and neither downloads nor uploads anything.\n\nIt uses Qt %2, under the LGPL, "
            "and QCustomPlot, under the GPL. The manual names the sources of the published figures.")
            .arg(toQString(engineTitle(engineVersion(), engineBuild())), qVersion()),
        QMessageBox::Close, window);
    box->setIconPixmap(applicationIcon().pixmap(64));
    box->setAttribute(Qt::WA_DeleteOnClose);
    box->open();
}

}  // namespace

void showManual(QWidget* window, const QString& page) {
    auto* dialog = new QDialog(window);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setWindowTitle(Manual::tr("Tensordyno's manual"));
    auto* manual = new Manual;
    QPushButton* back = makeButton(Manual::tr("&Back"));
    QPushButton* home = makeButton(Manual::tr("&Contents"));
    auto* buttons = new QHBoxLayout;
    buttons->addWidget(back);
    buttons->addWidget(home);
    buttons->addStretch();
    auto* layout = new QVBoxLayout(dialog);
    layout->addLayout(buttons);
    layout->addWidget(manual);
    QObject::connect(back, &QPushButton::clicked, manual, &QTextBrowser::backward);
    QObject::connect(manual, &QTextBrowser::backwardAvailable, back, &QWidget::setEnabled);
    QObject::connect(home, &QPushButton::clicked, manual, [manual] { manual->setSource(urlOf(contents)); });
    manual->setSource(urlOf(page));
    manual->setFocus();
    dialog->resize(860, 640);
    dialog->show();
}

void addHelp(QMenu& menu, QWidget* window) {
    menu.addAction(Manual::tr("&Guide"), QKeySequence(Qt::Key_F1), window,
                   [window] { showManual(window, "guide/benchmark-a-card.md"); });
    menu.addAction(Manual::tr("&Troubleshooting"), window,
                   [window] { showManual(window, "guide/troubleshooting.md"); });
    menu.addAction(Manual::tr("The whole &manual"), window, [window] { showManual(window, contents); });
    menu.addSeparator();
    menu.addAction(Manual::tr("&About Tensordyno"), window, [window] { showAbout(window); });
}

}  // namespace tensordyno
