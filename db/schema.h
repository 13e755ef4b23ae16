#pragma once

#include <QStringList>

#include <span>

namespace tensordyno {

class Sqlite;

/// The statements that take a history from one schema version to the next.
using Migration = QStringList;

/// Migration N makes version N + 1. Change the schema by appending one; never edit one that was released.
std::span<const Migration> historyMigrations();

/// Brings a file up to date in one transaction. Throws a DatabaseError, having changed nothing, if the file is newer
/// than `migrations` or belongs to another program.
void migrateHistory(Sqlite& database, std::span<const Migration> migrations = historyMigrations());

}  // namespace tensordyno
