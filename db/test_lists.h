// The files of users' test lists. Bad input throws a UsageError that names the file and the line.
#pragma once

#include <QStringList>

#include "engine/planning/test_list.h"

namespace tensordyno {

/// Its models' paths become absolute, counted from the list's own folder. Without a title, it has its file's name.
TestList readTestList(const QString& path);

/// As testsOfList, naming the file in an error.
std::vector<Test> testsOfListFile(const QString& path, const TestList& list, const Catalog& catalog);

/// The files of the lists that the window keeps, in a folder beside the history.
QStringList keptTestLists(const QString& historyPath);

/// Its file's name, if it cannot be read.
QString titleOfKeptList(const QString& path);

// Both return the kept list's file.

/// It is created if no kept list has this title.
QString addToKeptList(const QString& historyPath, const std::string& title, const std::vector<Test>& tests);

/// If another list has its title, it gets a number.
QString keepTestList(const QString& historyPath, TestList list);

/// Writes only what could be read again.
void writeTestList(const QString& path, const TestList& list);

}  // namespace tensordyno
