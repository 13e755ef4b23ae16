#include "ui/report/saving.h"

#include <QClipboard>
#include <QDateTime>
#include <QFileDialog>
#include <QGuiApplication>
#include <QHeaderView>
#include <QMenu>
#include <QRegularExpression>
#include <QTableView>

#include "db/files.h"
#include "ui/models/table_model.h"
#include "ui/models/texts_model.h"
#include "ui/widgets/dialogs.h"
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

std::vector<std::vector<std::string>> exportedTextsOf(const QTableView& table) {
    const auto* words = dynamic_cast<const TextsModel*>(table.model());
    return words != nullptr ? words->exportedTexts() : textsOf(*table.model());
}

/// The headings and the selected rows, or else all, as a spreadsheet takes them.
void copyRows(QTableView* table) {
    static const QRegularExpression formula(R"(\A[=+@"-])");
    const std::vector<std::vector<std::string>> rows = exportedTextsOf(*table);
    const QItemSelectionModel* selection = table->selectionModel();
    QStringList lines;
    for (int row = 0; row < std::ssize(rows); ++row) {
        if (row > 0 && selection->hasSelection() && !selection->rowIntersectsSelection(row - 1)) continue;
        QStringList cells;
        for (int place = 0; place < table->model()->columnCount(); ++place) {
            const int column = table->horizontalHeader()->logicalIndex(place);
            const QString text =
                toQString(rows[static_cast<std::size_t>(row)][static_cast<std::size_t>(column)]).simplified();
            if (!table->isColumnHidden(column)) cells.append(text.contains(formula) ? "'" + text : text);
        }
        lines.append(cells.join('\t'));
    }
    QGuiApplication::clipboard()->setText(lines.join('\n') + '\n');
    announce(table, lines.size() == 2 ? Words::tr("Copied 1 row") : Words::tr("Copied %1 rows").arg(lines.size() - 1));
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
                        {{"1080", Words::tr("Pages, &1920 wide and 1080 high"), size(ImageSize{1080, 1920})},
                         {"2160", Words::tr("Pages, &3840 wide and 2160 high"), size(ImageSize{2160, 3840})},
                         {"natural", Words::tr("1920 wide, and as &high as needed"), size(std::nullopt)}});
}

PictureStyle chosenPictureStyle() {
    const PictureChoices& choices = pictureChoices();
    return {choices.theme != nullptr ? *choices.theme : currentTheme(), choices.size, choices.size.has_value()};
}

void saveFile(QWidget* from, const QString& path, QByteArrayView contents) {
    writeExport(path, contents);
    announceSaved(from, {path});
}

void announceSaved(QWidget* from, const QStringList& files) {
    const QString first = QDir::toNativeSeparators(files.front());
    announce(from, files.size() == 1
                       ? Words::tr("Saved %1").arg(first)
                       : Words::tr("Saved %1 pages, from %2 to %3")
                             .arg(QString::number(files.size()), first, QFileInfo(files.back()).fileName()));
}

void savePoster(QWidget* from, const QString& path, const Poster& poster) {
    announceSaved(from, writePictures(path, poster, chosenPictureStyle()));
}

void copyPoster(QWidget* from, const Poster& poster) {
    QGuiApplication::clipboard()->setImage(drawPoster(poster, chosenPictureStyle()));
    announce(from, Words::tr("Copied the chart"));
}

void offerAsPicture(QWidget* chart, const std::function<Poster()>& poster) {
    chart->setContextMenuPolicy(Qt::ActionsContextMenu);
    chart->addAction(Words::tr("Save as &PNG…"), chart, [=] {
        reportingErrors(chart, [&] {
            askWhereToSave(chart, "chart", "png", [window = chart->window(), shown = poster()](const QString& path) {
                savePoster(window, path, shown);
            });
        });
    });
    chart
        ->addAction(Words::tr("C&opy"), QKeySequence::Copy, chart,
                    [=] { reportingErrors(chart, [&] { copyPoster(chart, poster()); }); })
        ->setShortcutContext(Qt::WidgetShortcut);
}

void offerAsCsv(QTableView* table) {
    table->setContextMenuPolicy(Qt::ActionsContextMenu);
    table->addAction(Words::tr("Save the table as &CSV…"), table, [table] {
        askWhereToSaveCsv(table, "table",
                          [window = table->window(), rows = exportedTextsOf(*table)](
                              const QString& path, CsvStyle style) { saveFile(window, path, textsCsv(rows, style)); });
    });
    table->addAction(Words::tr("C&opy"), QKeySequence::Copy, table, [table] { copyRows(table); })
        ->setShortcutContext(Qt::WidgetShortcut);
}

}  // namespace tensordyno
