#include "db/sqlite.h"

#include <QScopeGuard>
#include <QSqlDatabase>
#include <QSqlError>
#include <QUuid>

namespace tensordyno {
namespace {

DatabaseError errorOf(const QSqlError& error) {
    return DatabaseError((error.databaseText().isEmpty() ? error.text() : error.databaseText()).toStdString());
}

}  // namespace

Sqlite::Sqlite(const QString& path) : connectionName_(QUuid::createUuid().toString()) {
    auto forget = qScopeGuard([this] { QSqlDatabase::removeDatabase(connectionName_); });
    QSqlDatabase database = QSqlDatabase::addDatabase("QSQLITE", connectionName_);
    database.setDatabaseName(path);
    if (!database.open()) throw errorOf(database.lastError());
    forget.dismiss();
}

Sqlite::~Sqlite() { QSqlDatabase::removeDatabase(connectionName_); }

QSqlQuery Sqlite::execute(const QString& statement, const QVariantList& values) {
    QSqlQuery query(QSqlDatabase::database(connectionName_));
    query.setForwardOnly(true);
    if (!query.prepare(statement)) throw errorOf(query.lastError());
    for (const QVariant& value : values) query.addBindValue(value);
    if (!query.exec()) throw errorOf(query.lastError());
    return query;
}

qint64 Sqlite::integer(const QString& statement) {
    QSqlQuery query = execute(statement);
    return query.next() ? query.value(0).toLongLong() : 0;
}

void Sqlite::transaction(const std::function<void()>& body) {
    execute("BEGIN IMMEDIATE");  // waits for another writer now; a deferred transaction would fail later instead
    auto rollBack = qScopeGuard([this] { QSqlDatabase::database(connectionName_).rollback(); });
    body();
    execute("COMMIT");
    rollBack.dismiss();
}

}  // namespace tensordyno
