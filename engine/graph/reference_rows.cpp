#include "engine/graph/reference_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tensordyno {
namespace {

double meanOf(const std::vector<double>& row) {
    return std::reduce(row.begin(), row.end()) / static_cast<double>(row.size());
}

}  // namespace

void applyLogSoftmax(std::vector<double>& row) {
    const double largest = std::ranges::max(row);
    double sum = 0;
    for (const double value : row) sum += std::exp(value - largest);
    const double logarithm = std::log(sum);
    for (double& value : row) value = value - largest - logarithm;
}

void applySoftmax(std::vector<double>& row) {
    applyLogSoftmax(row);
    for (double& value : row) value = std::exp(value);
}

void applyLayerNorm(std::vector<double>& row, double epsilon) {
    const double mean = meanOf(row);
    for (double& value : row) value -= mean;
    const double variance =
        std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / static_cast<double>(row.size());
    const double gain = 1 / std::sqrt(variance + epsilon);
    for (double& value : row) value *= gain;
}

}  // namespace tensordyno
