// Contenders in order, a bar for each: what a review's charts show.
#pragma once

#include <algorithm>

#include "engine/analysis/judgement.h"

namespace tensordyno {

/// The rows that an overall figure is made of. Every ranked contender has a speed in all of them.
struct CommonWork {
    std::size_t baseline = 0;
    std::vector<bool> isRanked;  ///< by contender
    std::vector<std::size_t> rows;

    std::size_t unranked() const { return static_cast<std::size_t>(std::ranges::count(isRanked, false)); }
};

/// With no baseline, it takes the first that lets the most speeds be compared.
CommonWork commonWorkOf(const RunComparison& comparison, std::optional<std::size_t> baseline = {});

/// Looks across as little as ranks the most contenders.
RunComparison compareForRanking(std::span<const RunRecord> runs, bool mergesRuns);

/// A contender's figures over the common work. All but the last two are relative to the baseline's.
struct OverallFigures {
    std::optional<Judgement> speed;
    std::optional<double> perWatt;
    std::optional<double> forTheMoney;
    std::optional<double> powerW;
    std::optional<double> peakC;
    std::vector<std::string> marks;  ///< those of its origin first
};

/// By contender. Where the baseline lacks energy or a price, the first that has them stands in for it.
std::vector<OverallFigures> overallFiguresOf(const RunComparison& comparison, const CommonWork& common);

struct RankedBar {
    std::string name;
    DeviceInfo device;
    bool isHighlighted = false;
    std::optional<double> value;
    std::string text;                ///< the value in words, or why there is none
    std::string verdict;             ///< against the baseline
    std::vector<std::string> notes;  ///< where the figure comes from
    std::vector<std::string> marks;  ///< what puts it in doubt
};

struct Ranking {
    std::string title;
    std::string subtitle;
    std::vector<RankedBar> bars;  ///< the best first; those without a value last
};

// Each gives none if no contender has such a figure.
std::vector<Ranking> rankOverall(const RunComparison& comparison, std::optional<std::size_t> baseline);
std::vector<Ranking> rankPerWatt(const RunComparison& comparison, std::optional<std::size_t> baseline);
std::vector<Ranking> rankForTheMoney(const RunComparison& comparison, std::optional<std::size_t> baseline);
std::vector<Ranking> rankHeatAndPower(const RunComparison& comparison, std::optional<std::size_t> baseline);
std::vector<Ranking> rankByTest(const RunComparison& comparison, std::optional<std::size_t> baseline);

/// Their names, if they are few.
std::string commonWorkText(const RunComparison& comparison, const CommonWork& common);

/// By contender: the overall ranking's verdicts, with their margins.
std::vector<std::string> standingTexts(RunComparison comparison, const CommonWork& common);

std::string legendNameOf(const RunComparison& comparison, const Contender& contender);

/// "other software" or "imported", if it is.
std::vector<std::string> originMarksOf(const Contender& contender);

/// "1234567.5" gives "1,234,567.5".
std::string withSeparators(std::string number);

/// Three significant digits at least, with separators.
std::string formatTableFigure(double value);

/// "146 %"
std::string percentText(double ratio);

/// "1,599" or "249.99"
std::string priceText(double price);

}  // namespace tensordyno
