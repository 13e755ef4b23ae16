#include "engine/measure/kinds/kinds.h"
#include "engine/measure/stateless.h"
#include "engine/runtime/fit.h"

namespace tensordyno {
namespace {

void measureLayer(const Context& context, const Test& test, Result& result) {
    const Prepared prepared = prepareTest(context, test, result);
    measurePrepared(context, prepared, static_cast<double>(*result.flops) / flopsPerTflop, Repeats::asNeeded, test.rule,
                    result);
}

}  // namespace

TestKind layerKind() {
    using namespace microbenchmark;
    return {.claims = namesMicrobenchmark<Convolution, Product, Recurrence>, .measure = measureLayer, .fit = fitOf};
}

}  // namespace tensordyno
