#include "engine/measure/arithmetic_loop.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/runtime/fit.h"
#include "engine/runtime/trial.h"

namespace tensordyno {

ArithmeticLoop::ArithmeticLoop(const Context& context, Units units, Precision precision, PeakLoop loop)
    : device_(context.device), loop_(std::move(loop)), blocks_(loop_.fewestBlocks) {
    constexpr double usualSeconds = 0.03;
    constexpr double longestSeconds = 0.4;
    constexpr double overheadFactor = 20;
    constexpr Index quadBytes = 16;
    const Index fitting = availableBytes(context) / (loop_.threadsPerBlock * quadBytes);
    loop_.mostBlocks = std::clamp(fitting, loop_.fewestBlocks, loop_.mostBlocks);
    step_.utility = {UtilityKernel::Kind::arithmetic, units, precision, 2};
    record();
    // On a busy processor, threads wait so long for their turn that even the shortest loop seems long enough.
    const bool waits = device_.info().kind == DeviceKind::cpu;
    const double wantedSeconds = std::clamp(waits ? overheadFactor * seconds_ : 0, usualSeconds, longestSeconds);
    while (seconds_ < wantedSeconds / 2 && grow(wantedSeconds / seconds_)) record();
}

Index ArithmeticLoop::operations() const {
    return 2 * blocks_ * loop_.threadsPerBlock * loop_.chains * loop_.macsPerStep * stepsPerRound *
           step_.utility->rounds;
}

void ArithmeticLoop::check() const {
    device_.poison(output_);
    pass_->run();
    const HostTensor output = downloadTensor(device_, output_, step_.outputs[0].layout);
    for (Index thread = 0; thread < output.layout().rows(); ++thread) {
        if (output.at(thread, 0) == totalOf(thread) &&
            output.at(thread, 1) == static_cast<double>(step_.utility->rounds))
            continue;
        throw TestFailure(Status::invalid, fmt::format("a loop of {} came to {:g} where {:g} is right",
                                                       loop_.instruction, output.at(thread, 0), totalOf(thread)));
    }
}

double ArithmeticLoop::totalOf(Index thread) const {
    const Index owner = step_.utility->units == Units::matrix ? thread / loop_.threadsPerBlock : thread;
    Index total = 0;
    for (Index chain = 0; chain < loop_.chains; ++chain)
        total += (chain + 1) * (startOfChain(owner, chain) + stepsPerRound * loop_.depth);
    return static_cast<double>(total);
}

bool ArithmeticLoop::grow(double wantedFactor) {
    constexpr Index enoughRounds = 128;
    constexpr Index mostRounds = 1 << 23;  // a float counts them
    const auto factor = static_cast<Index>(std::clamp(wantedFactor, 2.0, 8.0));
    Index& rounds = step_.utility->rounds;
    if (rounds >= enoughRounds && blocks_ < loop_.mostBlocks) {
        blocks_ = std::min(blocks_ * factor, loop_.mostBlocks);
        return true;
    }
    if (rounds * factor > mostRounds) return false;
    rounds *= factor;
    return true;
}

void ArithmeticLoop::record() {
    pass_.reset();
    step_.outputs = {{.layout = Layout::dense(DataType::float32, {blocks_ * loop_.threadsPerBlock, 4})}};
    buffer_ = device_.allocate(roundUp(step_.outputs[0].layout.bytes(), regionAlignment));
    output_ = {buffer_.get(), 0, step_.outputs[0].layout.bytes()};
    const Launch launch{.step = &step_, .outputs = {output_}};
    pass_ = device_.record({&launch, 1});
    seconds_ = std::min(timePass(*pass_), timePass(*pass_));
}

}  // namespace tensordyno
