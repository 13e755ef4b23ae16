#include "engine/measure/benchmark.h"

#include "engine/core/run.h"
#include "engine/measure/ceilings.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/runtime/fit.h"

namespace tensordyno {

Result runBenchmark(const Context& context, const Test& test) {
    const TestKind& kind = kindOf(test);
    return reportFailures(test, context.device.info().id, [&](Result& result) {
        result.unit = unitOf({.models = kind.models}, test.model, test.precision);
        context.report(Phase::planning, 0);
        kind.measure(context, test, result);
        if (kind.hasCeilings && context.findsPeak && test.model != probeModel) addCeilings(context, result);
    });
}

Fit fitOfBenchmark(const Context& context, const Test& test) {
    const TestKind& kind = kindOf(test);
    return kind.fit != nullptr ? kind.fit(context, test) : Fit{.availableBytes = availableBytes(context)};
}

}  // namespace tensordyno
