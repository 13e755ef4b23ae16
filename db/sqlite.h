// Qt SQL with ownership and exceptions: a failed call throws a DatabaseError.
#pragma once

#include <QSqlQuery>
#include <QString>
#include <QVariantList>

#include <functional>
#include <stdexcept>

namespace tensordyno {

class DatabaseError : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// A connection, which belongs to the thread that made it.
class Sqlite {
public:
    explicit Sqlite(const QString& path);
    ~Sqlite();
    Q_DISABLE_COPY_MOVE(Sqlite)

    /// Runs one statement with `values` bound to its question marks. The rows are read from the returned query.
    QSqlQuery execute(const QString& statement, const QVariantList& values = {});

    /// The first column of the first row.
    qint64 integer(const QString& statement);

    /// Commits all of what `body` writes, or none if it throws.
    void transaction(const std::function<void()>& body);

private:
    QString connectionName_;
};

}  // namespace tensordyno
