#include "engine/planning/lambda_batches.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>

namespace tensordyno {
namespace {

constexpr std::array<std::string_view, 7> models{"resnet-50", "resnet-152", "inception-v3", "inception-v4",
                                                 "vgg-16",    "alexnet",    "ssd300"};

struct Entry {
    std::int64_t leastGib;
    std::int64_t mostGib;
    std::array<std::int64_t, models.size()> fp32;
    std::array<std::int64_t, models.size()> fp16;
};

constexpr std::array entries{
    Entry{6, 6, {32, 16, 32, 8, 32, 256, 16}, {64, 32, 64, 16, 64, 512, 32}},
    Entry{8, 8, {40, 16, 40, 8, 40, 384, 24}, {48, 32, 24, 28, 48, 768, 64}},
    Entry{10, 11, {56, 24, 56, 12, 24, 448, 32}, {48, 32, 24, 28, 48, 960, 64}},
    Entry{12, 12, {64, 32, 64, 16, 48, 512, 32}, {128, 64, 128, 32, 120, 1024, 64}},
    Entry{16, 16, {96, 64, 96, 24, 96, 768, 64}, {192, 128, 192, 48, 192, 1536, 128}},
    Entry{23, 24, {112, 48, 112, 24, 48, 896, 64}, {96, 64, 48, 56, 96, 1920, 128}},
    Entry{31, 32, {192, 96, 192, 48, 192, 1536, 96}, {384, 192, 384, 96, 384, 3072, 192}},
    Entry{39, 40, {224, 112, 224, 56, 224, 1792, 112}, {448, 200, 360, 112, 448, 3584, 224}},
    Entry{47, 48, {256, 128, 256, 64, 256, 2048, 128}, {512, 256, 512, 128, 512, 4096, 256}},
};

const Entry& entryFor(std::int64_t gib, const DeviceInfo& device) {
    const auto larger = std::ranges::upper_bound(entries, gib, {}, &Entry::leastGib);
    if (larger == entries.begin()) {
        throw UsageError(fmt::format("Lambda's batches start at {} GiB, and {} has {}; give a number or max",
                                     entries.front().leastGib, device.id, formatBytes(device.memoryBytes)));
    }
    return *std::prev(larger);
}

}  // namespace

LambdaBatches withLambdaBatches(std::vector<Test> tests, const DeviceInfo& device) {
    const std::int64_t gib = std::llround(static_cast<double>(device.memoryBytes) / 0x1p30);
    const Entry& entry = entryFor(gib, device);
    std::set<std::string> unlisted;
    bool anyListed = false;
    for (Test& test : tests) {
        const auto column = static_cast<std::size_t>(std::ranges::find(models, test.model) - models.begin());
        if (column == models.size()) {
            unlisted.insert(test.model);
            continue;
        }
        const bool sixteenBits = test.precision == Precision::fp16 || test.precision == Precision::bf16;
        test.batch = (sixteenBits ? entry.fp16 : entry.fp32).at(column);
        anyListed = true;
    }
    if (!anyListed) throw UsageError(fmt::format("Lambda has batches only for {}", fmt::join(models, ", ")));

    std::string explanation =
        fmt::format("{} runs Lambda's batches for {} GiB", device.id, std::min(gib, entry.mostGib));
    if (gib > entry.mostGib) explanation += fmt::format(", since there are none for its {} GiB", gib);
    if (!unlisted.empty())
        explanation += fmt::format("; unchanged, for want of an entry: {}", fmt::join(unlisted, ", "));
    return {.tests = std::move(tests), .explanation = explanation + "."};
}

}  // namespace tensordyno
