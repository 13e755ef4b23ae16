#include <fmt/format.h>

#include "engine/measure/arithmetic_loop.h"
#include "engine/measure/kinds/kinds.h"
#include "engine/measure/sampling.h"
#include "engine/runtime/trial.h"

namespace tensordyno {
namespace {

void measureArithmetic(const Context& context, const Test& test, Result& result) {
    const Units units = std::get<microbenchmark::Arithmetic>(parseMicrobenchmark(test.model)).units;
    const Stopwatch watch;
    const std::optional<PeakLoop> found = context.device.peakLoop(units, test.precision);
    if (!found) {
        throw TestFailure(Status::unsupported,
                          fmt::format("This device offers no {} instruction for that precision that Tensordyno knows.",
                                      nameOf(units)));
    }
    context.report(Phase::compiling, 0, loopCompilingSeconds);
    const ArithmeticLoop loop(context, units, test.precision, *found);
    loop.check();
    result.flops = loop.operations();
    result.memoryBytes = loop.bytes();
    result.kernelsUsed = {{std::string(portableLibrary), "loop: " + found->instruction, {}}};
    const bool widens = test.precision != Precision::fp64 && (units == Units::matrix || found->depth > 1);
    result.accumulator =
        test.precision == Precision::int8 ? "int32" : nameOf(widens ? Precision::fp32 : test.precision);
    result.worstError = 0;
    if (found->caveat) result.notes.push_back(*found->caveat);
    result.prepareS = watch.seconds();

    const TimedLoop timed =
        timedLoopOf(loop.pass(), 1, static_cast<double>(loop.operations()) / flopsPerTflop, loop.seconds(), result);
    takeSamples(context, timed, test.rule, result);
    loop.check();
    deriveFigures(timed, result);
}

}  // namespace

TestKind arithmeticKind() {
    return {
        .claims = namesMicrobenchmark<microbenchmark::Arithmetic>, .measure = measureArithmetic, .hasCeilings = false};
}

}  // namespace tensordyno
