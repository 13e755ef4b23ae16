// Attention for a few queries of each head: the dispatches of attention_split.kernel.
#include <fmt/format.h>

#include <algorithm>

#include "engine/compile/attention_step.h"
#include "engine/graph/language_operators.h"
#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

/// How the work is divided.
struct Split {
    Split(const Step& step, const Target& target)
        : attention(attentionOf(step)),
          queries(attention.items * attention.queries * attention.heads),
          bundle(std::min<Index>(sharersOf(step), target.hasFewRegisters || attention.width > 128 ? 4 : 8)) {
        while (sharersOf(step) % bundle != 0) --bundle;
    }

    Attention attention;
    Index queries;
    Index bundle;  ///< the queries of a block
};

}  // namespace

bool suitsSplit(const Attention& a) {
    const HeadStrides& result = a.strides.back();
    const bool joinsHeads = (a.heads == 1 || result.head == a.width) &&
                            (a.queries == 1 || result.token == a.heads * a.width) &&
                            (a.items == 1 || result.item == a.queries * a.heads * a.width);
    return joinsHeads && a.width % 16 == 0 && a.width <= mostHeadWidth && !a.drops();
}

/// Parts give a large device enough blocks. A candidate's variant is their number.
std::vector<Candidate> splitAttentionCandidates(const Step& step, const Target& target) {
    constexpr Index mostParts = 32;
    const Split split(step, target);
    const Index useful = std::min(mostParts, divideUp(split.attention.keys, usualThreads(target) / 4));
    std::vector<Candidate> candidates;
    for (const Index wantedBlocks : {1024, 256}) {
        const Index parts = std::min(divideUp(wantedBlocks, split.queries / split.bundle), useful);
        if (std::ranges::count(candidates, static_cast<std::size_t>(parts), &Candidate::variant) > 0) continue;
        candidates.push_back(
            {.name = fmt::format("{}{}", splitAttentionName, parts > 1 ? fmt::format(" in {} parts", parts) : ""),
             .variant = static_cast<std::size_t>(parts),
             .workspaceBytes = split.queries * parts * bytesOf(DataType::float32, split.attention.width + 4)});
    }
    return candidates;
}

std::vector<Dispatch> planSplitAttention(const Site& site, const Candidate& candidate) {
    const auto parts = static_cast<Index>(candidate.variant);
    const Split split(site.step, site.target);
    const Attention& attention = split.attention;
    KernelBuilder kernel(site, site.threads());
    kernel.define("WIDTH", attention.width);
    kernel.define("QUERIES", split.bundle);
    std::size_t slot = 0;
    for (const char* name : {"queries", "keys", "values"}) {
        kernel.addInput(name, slot);
        addHeadStrides(kernel, name, attention.strides.at(slot++), 4);
    }
    addAttentionMask(kernel);
    kernel.addTensor("results", DataType::float32, site.addresses.workspace);
    kernel.addReal("scale", attention.scale);
    kernel.addDivisor("parts", parts);
    kernel.addDivisor("heads", attention.heads);
    kernel.addDivisor("tokens", attention.queries);
    kernel.include("attention_split.kernel");

    KernelBuilder merge(site, site.threads());
    merge.define("MERGED_PARTS", parts);
    merge.addTensor("parts", DataType::float32, site.addresses.workspace);
    merge.addDivisor("headQuads", attention.width / 4);
    merge.include("attention_merge.kernel");
    std::vector dispatches{kernel.build(split.queries / split.bundle * parts),
                           buildMap(merge, "v = merged(p, place);")};
    dispatches.back().afterBarrier = true;
    dispatches.back().shareOfTime = 0.1;
    return dispatches;
}

}  // namespace tensordyno::kernels
