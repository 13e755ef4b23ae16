// Saving and copying from the window: the dialogs, and the menus of charts and tables.
#pragma once

#include <functional>

#include "db/exchange/csv.h"
#include "ui/report/picture_files.h"

class QMenu;
class QSettings;
class QTableView;

namespace tensordyno {

// These return at once. `name` is the file's suggested name, without an ending. What `write` throws is shown.
void askWhereToSave(QWidget* parent, const QString& name, const QString& suffix,
                    const std::function<void(const QString&)>& write);
void askWhereToSaveCsv(QWidget* parent, const QString& name,
                       const std::function<void(const QString&, CsvStyle)>& write);

/// Adds the choices of theme and size for the pictures that the window saves, and remembers them.
void addPictureChoices(QMenu& menu, QSettings& settings);
PictureStyle chosenPictureStyle();

// These say at the foot of the window what they have done.
void saveFile(QWidget* from, const QString& path, QByteArrayView contents);
void announceSaved(QWidget* from, const QStringList& files);
void savePoster(QWidget* from, const QString& path, const Poster& poster);
void copyPoster(QWidget* from, const Poster& poster);

// Both give a widget the context menu that saves or copies it.
void offerAsPicture(QWidget* chart, const std::function<Poster()>& poster);
void offerAsCsv(QTableView* table);

}  // namespace tensordyno
