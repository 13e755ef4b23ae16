#include "ui/report/saving.h"

#include <QClipboard>
#include <QDateTime>
#include <QFileDialog>
#include <QGuiApplication>
#include <QMenu>
#include <QTableView>

#include "db/files.h"
#include "ui/models/table_model.h"
#include "ui/models/texts_model.h"
#include "ui/widgets/parts.h"

namespace tensordyno {
namespace {

class Words {
    Q_DECLARE_TR_FUNCTIONS(Saving)
};

struct PictureChoices {
    const Theme* theme = nullptr;  ///< null: the window's
    std::optional<ImageSize> size;
};

PictureChoices& pictureChoices() {
    static PictureChoices choices;
    return choices;
}

QFileDialog* openSaveDialog(QWidget* parent, const QString& name, const QString& suffix, const QStringList& filters) {
    auto* dialog = new QFileDialog(parent->window(), Words::tr("Export"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilters(filters);
    dialog->setDefaultSuffix(suffix);
    dialog->selectFile(
        QString("tensordyno-%1-%2.%3").arg(name, QDateTime::currentDateTime().toString("yyyyMMdd-hhmmss"), suffix));
    showFileDialog(dialog);
    return dialog;
}

}  // namespace

void askWhereToSave(QWidget* parent, const QString& name, const QString& suffix,
                    const std::function<void(const QString&)>& write) {
    const QFileDialog* dialog =
        openSaveDialog(parent, name, suffix, {Words::tr("%1 files (*.%2)").arg(suffix.toUpper(), suffix)});
    QWidget* window = parent->window();  // which outlives a page's parts
    QObject::connect(dialog, &QFileDialog::fileSelected, window, [=](const QString& path) {
        reportingErrors(window, [&] {
            requireExportable(path, suffix);
            write(path);
        });
    });
}

void askWhereToSaveCsv(QWidget* parent, const QString& name,
                       const std::function<void(const QString&, CsvStyle)>& write) {
    const QString semicolons = Words::tr("CSV with semicolons and decimal commas (*.csv)");
    const QFileDialog* dialog = openSaveDialog(parent, name, "csv", {Words::tr("CSV with commas (*.csv)"), semicolons});
    QWidget* window = parent->window();
    QObject::connect(dialog, &QFileDialog::fileSelected, window, [=](const QString& path) {
        const CsvStyle style = dialog->selectedNameFilter() == semicolons ? CsvStyle::semicolon : CsvStyle::comma;
        reportingErrors(window, [&] {
            requireExportable(path, "csv");
            write(path, style);
        });
    });
}

void addPictureChoices(QMenu& menu, QSettings& settings) {
    const auto theme = [](const Theme* chosen) { return [chosen] { pictureChoices().theme = chosen; }; };
    const auto size = [](std::optional<ImageSize> chosen) { return [chosen] { pictureChoices().size = chosen; }; };
    addRememberedChoice(menu, settings, "pictures/theme",
                        {{"window", Words::tr("In the &window's theme"), theme(nullptr)},
                         {"light", Words::tr("&Light"), theme(&lightTheme())},
                         {"dark", Words::tr("&Dark"), theme(&darkTheme())}});
    menu.addSeparator();
    addRememberedChoice(menu, settings, "pictures/size",
                        {{"natural", Words::tr("1920 wide, and as &high as needed"), size(std::nullopt)},
                         {"1080", Words::tr("&1920 × 1080"), size(ImageSize{1080, 1920})},
                         {"2160", Words::tr("&3840 × 2160"), size(ImageSize{2160, 3840})}});
}

PictureStyle chosenPictureStyle() {
    const PictureChoices& choices = pictureChoices();
    return {.theme = choices.theme != nullptr ? *choices.theme : currentTheme(), .size = choices.size};
}

void savePoster(const QString& path, const Poster& poster) {
    writeExport(path, pngOf(drawPoster(poster, chosenPictureStyle())));
}

void copyPoster(const Poster& poster) {
    QGuiApplication::clipboard()->setImage(drawPoster(poster, chosenPictureStyle()));
}

void offerAsPicture(QWidget* chart, const std::function<Poster()>& poster) {
    chart->setContextMenuPolicy(Qt::ActionsContextMenu);
    chart->addAction(Words::tr("Save as &PNG…"), chart, [=] {
        reportingErrors(chart, [&] {
            askWhereToSave(chart, "chart", "png", [shown = poster()](const QString& path) { savePoster(path, shown); });
        });
    });
    chart
        ->addAction(Words::tr("C&opy"), QKeySequence::Copy, chart,
                    [=] { reportingErrors(chart, [&] { copyPoster(poster()); }); })
        ->setShortcutContext(Qt::WidgetShortcut);
}

void offerAsCsv(QTableView* table) {
    table->setContextMenuPolicy(Qt::ActionsContextMenu);
    table->addAction(Words::tr("Save the table as &CSV…"), table, [table] {
        const auto* words = dynamic_cast<const TextsModel*>(table->model());
        const auto rows = words != nullptr ? words->exportedTexts() : textsOf(*table->model());
        askWhereToSaveCsv(table, "table",
                          [rows](const QString& path, CsvStyle style) { writeExport(path, textsCsv(rows, style)); });
    });
}

}  // namespace tensordyno
