#pragma once

#include <QByteArrayView>
#include <QString>
#include <optional>

namespace tensordyno {

/// Where a user's things are. The window and the command line share them.
struct Locations {
    QString history;
    QString cache;
    QString runner;  ///< the program
};

/// Names the running application, by which the platform picks the user's folders, and returns the defaults.
Locations standardLocations();

/// The path of another of this project's programs, which are installed side by side.
QString siblingProgram(const QString& name);

/// Ask this before opening a user's file: on Linux, closing a database would drop the program's own locks on it.
bool hasWriteAheadLog(const QString& path);

/// The open file that "-", "/dev/stdout", "/dev/fd/3" or a link to one of them names.
std::optional<int> descriptorNamedBy(const QString& path);

/// Throws a UsageError unless an export with this ending, such as "csv", may go there: it must not pass for another
/// kind of file, nor replace one.
void requireExportable(const QString& path, const QString& ending);

/// Replaces the file only once all of it is written; a descriptor is written where it stands. Throws a UsageError if
/// that fails, or if the file is a database.
void writeExport(const QString& path, QByteArrayView contents);

}  // namespace tensordyno
