#include "db/library_folder.h"

#include <QDir>
#include <QSettings>
#include <mutex>

namespace tensordyno {
namespace {

constexpr auto folderKey = "folder";

QSettings librarySettings() { return {QSettings::IniFormat, QSettings::UserScope, "tensordyno", "libraries"}; }

}  // namespace

QString libraryFolder() {
    // Runners are started from several threads, and Qt reads its qt.conf without a lock when settings are first opened.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);
    return librarySettings().value(folderKey).toString();
}

void setLibraryFolder(const QString& folder) { librarySettings().setValue(folderKey, folder); }

QStringList chosenLibraryPlaces() {
    const QString chosen = libraryFolder();
    if (chosen.isEmpty()) return {};
    QStringList roots{chosen};
    for (const QFileInfo& inner : QDir(chosen).entryInfoList(QDir::Dirs | QDir::NoDotAndDotDot))
        roots.append(inner.filePath());
    QStringList places{chosen};
    for (const QString& root : roots) {
        for (const char* usual : {"/bin", "/bin/x64", "/bin/x86_64", "/lib", "/lib64"}) {
            if (QFileInfo(root + usual).isDir()) places.append(root + usual);
        }
    }
    return places;
}

}  // namespace tensordyno
