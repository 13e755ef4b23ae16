#include <fmt/format.h>

#include <cmath>

#include "engine/measure/ceilings.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/measure/prepare.h"
#include "engine/runtime/fit.h"

namespace tensordyno {
namespace {

/// The largest square that the device could multiply in a fraction of a second, and that fits.
void measureLargeProduct(const Context& context, const Test& asked, Result& result) {
    constexpr double longestSeconds = 0.25;
    constexpr Index smallestSide = 128;
    constexpr Index bytesPerElement = 32;  // of its three matrices, and the checks' copies
    requirePrecision(context.device.info(), asked.precision);
    const double rate = peakFlopsPerSecond(context, Precision::fp32).value_or(0);
    Index side = 8192;
    while (side > smallestSide &&
           (2 * std::pow(side, 3) > longestSeconds * rate || side * side * bytesPerElement > availableBytes(context)))
        side /= 2;
    Test test = asked;
    test.model = infoOf(microbenchmark::Product{side, side, side, context.device.info().kind != DeviceKind::cpu}).name;
    layerKind().measure(context, test, result);
    result.notes.push_back(fmt::format("The large product was {}.", test.model));
}

}  // namespace

TestKind largeProductKind() {
    return {.claims = namesMicrobenchmark<microbenchmark::LargeProduct>, .measure = measureLargeProduct};
}

}  // namespace tensordyno
