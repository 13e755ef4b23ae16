#include "ui/report/preview.h"

#include <QLineEdit>

#include "db/files.h"
#include "engine/analysis/chosen_comparison.h"
#include "ui/report/saving.h"
#include "ui/widgets/dialogs.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

constexpr QSize pictureRoom(960, 540);

/// As large as a page of 3840 × 2160 shows it, or as the history takes it.
std::string logoIn(const QString& path) {
    const QImage logo = hasWriteAheadLog(path) ? QImage() : QImage(path);
    if (logo.isNull())
        throw UsageError(Preview::tr("'%1' is no picture that can be read; a PNG is").arg(path).toStdString());
    for (QSize room(600, 180);; room /= 2) {
        const QByteArray png =
            pngOf(logo.scaled(room.boundedTo(logo.size()), Qt::KeepAspectRatio, Qt::SmoothTransformation));
        if (png.size() <= mostLogoBytes) return png.toBase64().toStdString();
    }
}

}  // namespace

Preview::Preview(QWidget* parent, Subject subject, Listener retitled)
    : QDialog(parent),
      subject_(std::move(subject)),
      retitled_(std::move(retitled)),
      poster_(posterOf(subject_)),  // which may throw, and so comes before the widgets
      picture_(new QLabel),
      place_(makeOneLineLabel("", "muted")),
      previous_(makeButton(tr("&Previous"))),
      next_(makeButton(tr("&Next"))),
      noLogo_(makeButton(tr("N&o logo"))) {
    setAttribute(Qt::WA_DeleteOnClose);
    setWindowTitle(tr("Preview"));
    setLayout(new QVBoxLayout);
    layout()->setSizeConstraint(QLayout::SetFixedSize);
    addHeadingRow();
    picture_->setAccessibleName(tr("Preview of the picture"));
    picture_->setAlignment(Qt::AlignCenter);
    picture_->setFixedSize(pictureRoom);
    layout()->addWidget(picture_);
    addButtonRow();
    for (QPushButton* button : findChildren<QPushButton*>()) button->setAutoDefault(false);
    layOut();
}

void Preview::addHeadingRow() {
    constexpr int longestTitle = 200;
    auto* title = new QLineEdit(toQString(subject_.choices.title));
    title->setAccessibleName(tr("Title"));
    title->setPlaceholderText(tr("Your own title"));
    title->setMaxLength(longestTitle);
    QPushButton* logo = makeButton(tr("&Logo…"));
    auto* row = new QHBoxLayout;
    static_cast<QBoxLayout*>(layout())->addLayout(row);
    for (QWidget* part : std::initializer_list<QWidget*>{title, logo, noLogo_}) row->addWidget(part);
    connect(title, &QLineEdit::textEdited, this, [this](const QString& text) {
        subject_.choices.title = text.simplified().toStdString();
        reportingErrors(this, [this] { layOut(); });
    });
    connect(logo, &QPushButton::clicked, this, [this] {
        askForFile(this, tr("Choose a logo"), tr("Pictures (*.png *.jpg *.jpeg *.bmp)"),
                   [this](const QString& path) { setLogo(path); });
    });
    connect(noLogo_, &QPushButton::clicked, this, [this] { reportingErrors(this, [this] { setLogo(""); }); });
}

void Preview::addButtonRow() {
    QPushButton* png = makeButton(tr("&Save as PNG…"), "primary");
    QPushButton* svg = makeButton(tr("Save as S&VG…"));
    QPushButton* done = makeButton(tr("&Close"));
    auto* row = new QHBoxLayout;
    static_cast<QBoxLayout*>(layout())->addLayout(row);
    for (QWidget* part : std::initializer_list<QWidget*>{previous_, next_, place_, png, svg, done})
        row->addWidget(part, part == place_ ? 1 : 0);
    connect(previous_, &QPushButton::clicked, this, [this] { reportingErrors(this, [this] { showPage(page_ - 1); }); });
    connect(next_, &QPushButton::clicked, this, [this] { reportingErrors(this, [this] { showPage(page_ + 1); }); });
    connect(png, &QPushButton::clicked, this, [this] {
        askWhereToSave(this, "chart", "png", [this](const QString& path) { savePoster(this, path, poster_); });
    });
    connect(svg, &QPushButton::clicked, this, [this] {
        askWhereToSave(this, "chart", "svg", [this](const QString& path) {
            saveFile(this, path, svgOf(poster_, chosenPictureStyle().theme));
        });
    });
    connect(done, &QPushButton::clicked, this, &QDialog::accept);
}

void Preview::setLogo(const QString& path) {
    subject_.choices.logo = path.isEmpty() ? "" : logoIn(path);
    layOut();
}

void Preview::layOut() {
    if (retitled_) retitled_(subject_.choices);
    noLogo_->setVisible(!subject_.choices.logo.empty());
    poster_ = posterOf(subject_);
    pages_ = picturesOf(poster_, chosenPictureStyle());
    showPage(std::min(page_, pages_.size() - 1));
}

void Preview::showPage(std::size_t page) {
    page_ = page;
    previous_->setEnabled(page > 0);
    next_->setEnabled(page + 1 < pages_.size());
    const QImage whole = drawPage(pages_.at(page), chosenPictureStyle());
    place_->setText(tr("Page %1 of %2 · %3 pixels wide, %4 high")
                        .arg(page + 1)
                        .arg(pages_.size())
                        .arg(whole.width())
                        .arg(whole.height()));
    QPixmap shown = QPixmap::fromImage(
        whole.scaled(pictureRoom * devicePixelRatioF(), Qt::KeepAspectRatio, Qt::SmoothTransformation));
    shown.setDevicePixelRatio(devicePixelRatioF());
    picture_->setPixmap(shown);
}

}  // namespace tensordyno
