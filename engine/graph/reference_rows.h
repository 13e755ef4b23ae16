// What the operators that span whole rows mean, in float64.
#pragma once

#include <vector>

namespace tensordyno {

void applySoftmax(std::vector<double>& row);
void applyLogSoftmax(std::vector<double>& row);
void applyLayerNorm(std::vector<double>& row, double epsilon);

}  // namespace tensordyno
