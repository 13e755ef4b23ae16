// The kinds of test that one device runs. Each has a file in this folder, and a row in the table of kinds.cpp.
#pragma once

#include "engine/core/microbenchmark.h"
#include "engine/runtime/context.h"

namespace tensordyno {

struct TestKind {
    /// The first kind in the table that claims a test runs it.
    bool (*claims)(const Test&) = nullptr;

    /// Prepares, verifies and times it, and fills in the result. Throws TestFailure.
    void (*measure)(const Context&, const Test&, Result&) = nullptr;

    /// Null if it makes do with the memory that there is.
    Fit (*fit)(const Context&, const Test&) = nullptr;

    /// Whether its speed is held against the device's peak.
    bool hasCeilings = true;

    /// What it adds to the list of models. The command line, the window and the history need to know no more.
    std::vector<ModelInfo> models;
};

template <class... Kinds>
bool namesMicrobenchmark(const Test& test) {
    return isMicrobenchmark(test.model) && isOneOf<Kinds...>(parseMicrobenchmark(test.model));
}

const TestKind& kindOf(const Test& test);

/// The built-in models, and those that the kinds add.
std::vector<ModelInfo> offeredModels();

TestKind arithmeticKind();
TestKind bandwidthKind();
TestKind burnInKind();
TestKind generativeKind();
TestKind languageKind();
TestKind largeProductKind();
TestKind latencyKind();
TestKind layerKind();
TestKind learningKind();
TestKind modelKind();
TestKind selfTestKind();
TestKind transferKind();

}  // namespace tensordyno
