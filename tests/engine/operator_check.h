// Every kernel candidate of every step of the operator table, whole, against the float64 reference.
#pragma once

#include <functional>
#include <set>

#include "engine/models/operator_cases.h"
#include "engine/verify/whole_check.h"

namespace tensordyno::testing {

struct OperatorCheck {
    Device& device;
    Precision precision = Precision::fp32;

    /// Otherwise each tiling of each operator is tried once in the whole table, and beyond that one for each step.
    bool triesEveryCandidate = true;
    std::function<bool(const Step&, const Candidate&)> wants = [](const Step&, const Candidate&) { return true; };
};

/// Reports mismatches to GoogleTest. Returns what it ran, as "OPERATOR: CANDIDATE".
std::set<std::string> checkOperatorTable(const OperatorCheck& check);

/// Every type of weights through each kind of linear kernel, which the table does for only some.
std::vector<OperatorCase> weightTypeCases();

/// Convolutions with enough pixels and channels to fill the largest tiles, exactly or not.
std::vector<OperatorCase> largeTileCases();

/// The table's convolutions in inference, a small network with all that keeps 8-bit levels, bare integer sums, and zero
/// points.
std::vector<OperatorCase> int8Cases();

std::set<std::string> checkOperatorCases(const OperatorCheck& check, const std::vector<OperatorCase>& cases);

}  // namespace tensordyno::testing
