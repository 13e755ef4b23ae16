// How scores are put into words, the same in the terminal, the window and exported pictures.
#pragma once

#include <string>
#include <vector>

#include "engine/analysis/scores.h"

namespace tensordyno {

/// "AI Score", "Standard score"
std::string scoreTitle(const Score& score);

/// "points" or "GFLOP/s"
std::string scoreUnit(const Score& score);

/// A figure without its unit, or "none".
std::string scoreFigure(const Score& score, const std::optional<double>& figure);

/// "inference 6468 · training 5271"
std::string scoreHalves(const Score& score);

/// What scores must share to be compared, and its qualifiers: "fp32 · best kernels · suite version 1 (noisy)".
std::string scoreConditions(const Score& score);

/// All of the above in one line.
std::string scoreLine(const Score& score);

/// Why figures are absent, and how far the rounds lie apart.
std::vector<std::string> remarksOn(const Score& score);

/// What the figures mean. It goes wherever they do, so that nobody takes ours for AI Benchmark's own.
std::string scoreMeaning(const Score& score);

}  // namespace tensordyno
