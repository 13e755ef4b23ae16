// How a user's choices turn into tests of language models.
#pragma once

#include "engine/planning/selection.h"

namespace tensordyno {

/// For a model that is named on its own: a test of its prompt, and one of its generation.
std::vector<Test> usualLanguageTests(const Test& base, const ModelInfo& model);

/// The base with each choice of weights, tokens, depth, precision and batch.
std::vector<Test> variedLanguageTests(const Test& base, const TestSelection& selection, const ModelInfo& model);

/// Throws a UsageError if the choices that only a language model takes have none.
void requireTakerOfLanguageChoices(const std::vector<Test>& tests, const LanguageChoices& choices);

}  // namespace tensordyno
