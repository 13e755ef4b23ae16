// What surrounds the networks that make pictures: guidance, and Euler's sampler as diffusers has it.
#include <algorithm>
#include <cmath>

#include "engine/core/result.h"
#include "engine/graph/routines.h"
#include "engine/models/diffusion_networks.h"
#include "engine/models/families.h"

namespace tensordyno {
namespace {

constexpr Index textTokens = 77;
constexpr Index pixelsPerLatent = 8;
constexpr Index trainedTimes = 1000;
constexpr double guidance = 7.5;
constexpr double latentScale = 0.18215;

/// Cosines first.
double sinusoid(double number, Index channel, Index channels) {
    const Index half = channels / 2;
    const double angle = number * std::pow(10000.0, -static_cast<double>(channel % half) / static_cast<double>(half));
    return channel < half ? std::cos(angle) : std::sin(angle);
}

/// The noise's deviation at a time. The roots of the betas rise evenly.
double sigmaAtWhole(Index time) {
    double signal = 1;
    for (Index each = 0; each <= time; ++each)
        signal *=
            1 - std::pow(
                    std::lerp(std::sqrt(0.00085), std::sqrt(0.012), static_cast<double>(each) / (trainedTimes - 1)), 2);
    return std::sqrt((1 - signal) / signal);
}

/// Evenly spaced times, from the last to 0.
struct Schedule {
    Index steps = 0;

    double timeOf(Index step) const {
        return static_cast<double>((trainedTimes - 1) * (steps - 1 - step)) /
               static_cast<double>(std::max<Index>(steps - 1, 1));
    }

    double sigmaOf(Index step) const {
        if (step == steps) return 0;
        const double time = timeOf(step);
        const auto before = static_cast<Index>(time);
        return std::lerp(sigmaAtWhole(before), sigmaAtWhole(before + 1), time - std::floor(time));
    }
};

Shape latentShape(const Batch& batch) {
    return {batch.count, batch.size.height() / pixelsPerLatent, batch.size.width() / pixelsPerLatent, 4};
}

/// Its sums stay in 32 bits.
void beginSampler(Net& net) { net.graph().scope = {.layer = "sampler", .wide = true}; }

/// The first half of the items has no prompt.
Value guided(Value noise) {
    const Index count = noise.shape()[0] / 2;
    const Value unprompted = slice(noise, 0, 0, count);
    return unprompted + (slice(noise, 0, count, count) - unprompted) * guidance;
}

void addStep(Net& net, const UNetShape& shape, const Schedule& schedule, Value step, Value latents, Value text) {
    const auto current = [&](const std::string& name, Index channels, std::function<double(Index, Index)> given) {
        return gather(net.own(Op::state, name, {schedule.steps, channels}, {.given = std::move(given)}), step);
    };
    beginSampler(net);
    const Index width = shape.widths[0];
    const Value time =
        current("times", width, [=](Index row, Index i) { return sinusoid(schedule.timeOf(row), i, width); });
    const Value gain = current("gains", 1, [=](Index row, Index) { return 1 / std::hypot(schedule.sigmaOf(row), 1); });
    const Value stride =
        current("strides", 1, [=](Index row, Index) { return schedule.sigmaOf(row + 1) - schedule.sigmaOf(row); });
    const Conditions conditions{broadcast(time, {text.shape()[0], 1, 1, width}), text};
    const Value scaled = latents * gain;
    const Value noise = predictNoise({net, "unet"}, shape, stack({scaled, scaled}), conditions);
    beginSampler(net);
    assign(latents, latents + guided(noise) * stride);
    advance(step);
}

}  // namespace

Value stableDiffusion(Net& net, const Batch& batch) {
    const bool isSmall = net.variant() == Variant::small;
    const TextEncoderShape encoder = isSmall ? TextEncoderShape{1000, 64, 2, 2} : TextEncoderShape();
    const Index width = isSmall ? 40 : 320;
    const UNetShape unet{.widths = {width, 2 * width, 4 * width, 4 * width},
                         .layers = {1, 1, 1, 0},
                         .heads = width / 40,
                         .groups = isSmall ? 4 : 32};
    const Schedule schedule{batch.steps};
    Graph& graph = net.graph();

    graph.beginRoutine("text encoder");
    const Value tokens = net.input("tokens", {2 * batch.count, textTokens}, {.below = encoder.words});
    const Value text = carried("text", encodeText({net, "text_encoder"}, encoder, tokens));
    beginSampler(net);
    const Value step = counter(graph, "step");
    const Value latents =
        carried("latents", net.input("noise", latentShape(batch), {.deviation = 1}) * schedule.sigmaOf(0));

    graph.beginRoutine(std::string(stepsPhase), batch.steps);
    addStep(net, unet, schedule, step, latents, text);

    graph.beginRoutine("decoder");
    constexpr double untrainedLatents = 20;  // since the steps remove no noise
    const Value picture = decodeLatents({net, "vae"}, isSmall ? 16 : 128, unet.groups, latents * (1 / latentScale),
                                        untrainedLatents / latentScale);
    return net.output("picture", clamp(picture * 0.5 + 0.5, 0, 1));
}

Value sdxlUNet(Net& net, const Batch& batch) {
    constexpr double time = 500;
    const bool isSmall = net.variant() == Variant::small;
    const UNetShape unet =
        isSmall
            ? UNetShape{.widths = {32, 64, 128}, .layers = {0, 1, 2}, .middleLayers = 2, .headWidth = 64, .groups = 4}
            : UNetShape{.widths = {320, 640, 1280}, .layers = {0, 2, 10}, .middleLayers = 10, .headWidth = 64};
    const Index width = unet.widths[0];
    const Index perSize = isSmall ? 8 : 256;
    const Index items = 2 * batch.count;
    // The picture's size before cropping, the crop's corner, and the size that is wanted.
    const std::array<Index, 6> sizes{batch.size.height(), batch.size.width(), 0, 0,
                                     batch.size.height(), batch.size.width()};
    const auto ofSizes = [=](Index, Index i) {
        return sinusoid(static_cast<double>(sizes.at(i / perSize)), i % perSize, perSize);
    };

    beginSampler(net);
    const Value latents = net.input("latents", latentShape(batch), {.deviation = 3});
    const Conditions conditions{
        net.input("time", {items, 1, 1, width}, {.given = [=](Index, Index i) { return sinusoid(time, i, width); }}),
        net.input("text", {items, textTokens, 1, isSmall ? 64 : 2048}, {.deviation = 1}),
        concat({net.input("pooled_text", {items, 1, 1, 4 * width}, {.deviation = 1}),
                net.input("sizes", {items, 1, 1, 6 * perSize}, {.given = ofSizes})})};
    const Value noise = predictNoise({net, "unet"}, unet, stack({latents, latents}), conditions);
    beginSampler(net);
    return net.output("noise", guided(noise));
}

}  // namespace tensordyno
