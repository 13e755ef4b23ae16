#include "db/schema.h"

#include <fmt/core.h>

#include <vector>

#include "db/sqlite.h"

namespace tensordyno {
namespace {

constexpr qint64 applicationId = 0x5444594E;  // "TDYN"

std::size_t checkedVersion(Sqlite& database, std::size_t newest) {
    // One statement, so that another program's migration cannot come between the three.
    QSqlQuery file = database.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master) "
        "FROM pragma_application_id, pragma_user_version");
    nextRow(file);
    const std::size_t version = file.value(1).toULongLong();
    const bool empty = version == 0 && file.value(2).toLongLong() == 0;
    if (!empty && file.value(0).toLongLong() != applicationId) throw DatabaseError("it is another program's database");
    if (version > newest) {
        throw DatabaseError(fmt::format("a newer Tensordyno wrote it (schema {}; this one knows {})", version, newest));
    }
    return version;
}

}  // namespace

std::span<const Migration> historyMigrations() {
    // `runs` holds only what a list shows, so that listing reads no JSON and touches no result.
    static const std::vector<Migration> migrations{
        {
            R"(CREATE TABLE runs (
            number INTEGER PRIMARY KEY,
            id TEXT NOT NULL UNIQUE,
            started TEXT NOT NULL,
            label TEXT NOT NULL,
            workload TEXT NOT NULL,
            devices TEXT NOT NULL,
            state TEXT NOT NULL,
            planned INTEGER NOT NULL,
            verified INTEGER NOT NULL DEFAULT 0,
            failed INTEGER NOT NULL DEFAULT 0))",
            "CREATE INDEX runs_by_start ON runs (started)",
            "CREATE INDEX runs_in_progress ON runs (state) WHERE state = 'running'",
            R"(CREATE TABLE run_setups (
            run INTEGER PRIMARY KEY REFERENCES runs ON DELETE CASCADE,
            document TEXT NOT NULL))",
            R"(CREATE TABLE results (
            number INTEGER PRIMARY KEY,
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            test TEXT NOT NULL,
            model TEXT NOT NULL,
            mode TEXT NOT NULL,
            device TEXT NOT NULL,
            precision TEXT NOT NULL,
            batch INTEGER NOT NULL,
            status TEXT NOT NULL,
            median_ms REAL,
            throughput REAL,
            document TEXT NOT NULL))",
            "CREATE INDEX results_by_run ON results (run)",
        },
        {
            "ALTER TABLE runs ADD COLUMN notes TEXT NOT NULL DEFAULT ''",
            "ALTER TABLE runs ADD COLUMN software TEXT NOT NULL DEFAULT ''",
            "ALTER TABLE runs ADD COLUMN deleted TEXT",
            R"(CREATE TABLE run_devices (
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            device TEXT NOT NULL,
            name TEXT NOT NULL,
            api TEXT NOT NULL,
            kind TEXT NOT NULL,
            driver TEXT NOT NULL,
            pci_address TEXT,
            uuid TEXT,
            PRIMARY KEY (run, device)) WITHOUT ROWID)",
            QString("INSERT INTO run_devices ") + devicesOfSetups,
            "ALTER TABLE results ADD COLUMN work TEXT NOT NULL DEFAULT ''",
            // As keyOf spells it.
            R"(UPDATE results SET work = json_extract(document, '$.model', '$.variant', '$.mode', '$.batch', '$.size',
            '$.precision', '$.kernels', '$.optimizer', '$.method'))",
            "CREATE INDEX results_by_work ON results (work, run, device, throughput)",
        },
        {
            QString("CREATE INDEX profiled_results ON results (model, mode) WHERE ") + hasProfile,
        },
        {
            "ALTER TABLE runs ADD COLUMN imported INTEGER NOT NULL DEFAULT 0",
            "ALTER TABLE runs ADD COLUMN engine TEXT NOT NULL DEFAULT ''",
            "UPDATE runs SET imported = software <> '', engine = "
            "coalesce((SELECT json_extract(document, '$.engine') FROM run_setups WHERE run = number), '')",
        },
        {
            "ALTER TABLE runs ADD COLUMN machine TEXT NOT NULL DEFAULT ''",
            "ALTER TABLE runs ADD COLUMN score TEXT",  // null until it has been worked out
            R"(UPDATE runs SET (machine, score) = (
            SELECT coalesce(json_extract(document, '$.system.cpu'), ''),
                iif(json_array_length(document, '$.scoring') > 0, NULL, '') FROM run_setups WHERE run = number)
            WHERE number IN (SELECT run FROM run_setups))",
            R"(CREATE TABLE card_labels (
            run INTEGER NOT NULL REFERENCES runs ON DELETE CASCADE,
            device TEXT NOT NULL,
            card TEXT NOT NULL,
            nickname TEXT NOT NULL,
            price REAL,
            UNIQUE (run, device)))",
            "CREATE TABLE card_colors (number INTEGER PRIMARY KEY, name TEXT NOT NULL UNIQUE)",
            "INSERT OR IGNORE INTO card_colors (name) SELECT name FROM run_devices ORDER BY run",
            "CREATE TABLE comparisons (name TEXT PRIMARY KEY, document TEXT NOT NULL)",
        }};
    return migrations;
}

void migrateHistory(Sqlite& database, std::span<const Migration> migrations) {
    if (checkedVersion(database, migrations.size()) == migrations.size()) return;
    database.transaction([&] {
        // Another program may have migrated it while this one waited for the lock.
        for (const Migration& migration : migrations.subspan(checkedVersion(database, migrations.size()))) {
            for (const QString& statement : migration) database.execute(statement);
        }
        database.execute(QString("PRAGMA application_id = %1").arg(applicationId));
        database.execute(QString("PRAGMA user_version = %1").arg(migrations.size()));
    });
}

}  // namespace tensordyno
