// A user's own list of tests, in the format of the built-in suites. A fault throws a UsageError that names its line.
#pragma once

#include "engine/core/run.h"

namespace tensordyno {

struct TestList {
    struct Entry {
        int line = 0;
        std::string json;  ///< of one test, with the list's defaults filled in
        std::string model;
        FileSettings settings;
    };

    std::string title;
    std::string summary;
    std::vector<Entry> entries;
};

TestList parseTestList(const std::string& text);

/// Whether a name has a slash or a file's ending, as no built-in model's has.
bool namesModelFile(const std::string& model);

/// Whether it names a file that the catalog lacks.
bool isUnread(const TestList::Entry& entry, const Catalog& catalog);

/// An entry's file must be in the catalog, under the path that the entry's `model` has.
std::vector<Test> testsOfList(const TestList& list, const Catalog& catalog);

/// Adds entries that give these very tests.
void addTests(TestList& list, const std::vector<Test>& tests);

/// As a file has it, with each test once.
std::string testListText(const TestList& list);

}  // namespace tensordyno
