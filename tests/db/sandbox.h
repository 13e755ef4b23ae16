#pragma once

#include <gtest/gtest.h>

#include <QDir>
#include <QFile>
#include <QTemporaryDir>

#include <ostream>

inline void PrintTo(const QString& text, std::ostream* out) { *out << '"' << text.toStdString() << '"'; }

namespace tensordyno {

/// Gives a test a folder of its own, with a name that is not ASCII. It is also the user's data, settings and cache
/// folder for the programs that the test starts.
class SandboxTest : public testing::Test {
protected:
    SandboxTest() {
        QDir().mkpath(path(""));
        for (const char* variable : {"XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME"})
            qputenv(variable, path("user").toUtf8());
    }

    [[nodiscard]] QString path(const QString& name) const { return folder_.filePath("Željko 田中/" + name); }
    [[nodiscard]] QString historyPath() const { return path("history.db"); }

    static QByteArray contentsOf(const QString& filePath) {
        QFile file(filePath);
        return file.open(QIODevice::ReadOnly) ? file.readAll() : QByteArray();
    }

private:
    QTemporaryDir folder_;
};

}  // namespace tensordyno
