#pragma once

#include <QStringList>

#include <span>

namespace tensordyno {

class Sqlite;

/// The statements that take a history from one schema version to the next.
using Migration = QStringList;

/// Migration N makes version N + 1. Change the schema by appending one; never edit one that was released.
std::span<const Migration> historyMigrations();

// Both new rows and a migration use these, so changing either needs another migration.

/// Selects the rows of `run_devices` from `run_setups`.
inline constexpr auto devicesOfSetups =
    "SELECT run, json_extract(value, '$.id'), json_extract(value, '$.name'), json_extract(value, '$.api'), "
    "json_extract(value, '$.kind'), json_extract(value, '$.driver'), json_extract(value, '$.pci_address'), "
    "json_extract(value, '$.uuid') FROM run_setups, json_each(document, '$.devices')";

/// A query must spell it just so to use its index.
inline constexpr auto hasProfile = "json_array_length(document, '$.profile') > 0";

/// Brings a file up to date in one transaction. Throws a DatabaseError, having changed nothing, if the file is newer
/// than `migrations` or belongs to another program.
void migrateHistory(Sqlite& database, std::span<const Migration> migrations = historyMigrations());

}  // namespace tensordyno
