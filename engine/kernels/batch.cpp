// Pointwise steps that have the same kernel share a launch, whose arguments are a table of theirs.
#include <fmt/format.h>

#include <bit>
#include <cstring>

#include "engine/kernels/generators.h"

namespace tensordyno::kernels {
namespace {

constexpr std::size_t headerBytes = 16;  // of map.kernel's Batch

std::size_t capacityFor(const Dispatch& part) { return (mostArgumentBytes - headerBytes) / part.arguments.size(); }

void setNumber(std::vector<std::byte>& arguments, std::size_t offset, Index value) {
    const auto number = static_cast<std::uint32_t>(value);
    std::memcpy(&arguments[offset], &number, sizeof number);
}

Dispatch merge(std::span<const Dispatch> parts) {
    const std::size_t capacity = capacityFor(parts[0]);
    if (capacity < 2) return parts[0];
    Dispatch all{.source = parts[0].source,
                 .arguments = std::vector<std::byte>(headerBytes + capacity * parts[0].arguments.size()),
                 .shareOfTime = 0,
                 .threads = parts[0].threads};
    all.source.definitions +=
        fmt::format("#define PARTS {}u\n#define FIRST_LEAP {}u\n", capacity, std::bit_floor(capacity - 1));
    setNumber(all.arguments, sizeof(std::uint32_t), std::ssize(parts));
    std::size_t offset = headerBytes;
    for (const Dispatch& part : parts) {
        std::ranges::copy(part.arguments, &all.arguments[offset]);
        setNumber(all.arguments, offset, all.blocks);
        all.blocks += part.blocks;
        all.shareOfTime += part.shareOfTime;
        offset += part.arguments.size();
    }
    return all;
}

}  // namespace

std::vector<Dispatch> planBatch(const Site& site) {
    std::map<Source, std::vector<Dispatch>> alike;
    const auto bytes = static_cast<double>(site.step.bytes());
    for (const Step& part : site.step.parts) {
        Dispatch dispatch = planMapOrCopy({part, site.target, addressesOfPart(site.step, part, site.addresses)});
        dispatch.shareOfTime = static_cast<double>(part.bytes()) / bytes;
        alike[dispatch.source].push_back(std::move(dispatch));
    }
    std::vector<Dispatch> merged;
    for (const auto& [source, all] : alike) {
        const std::size_t most = std::max<std::size_t>(capacityFor(all[0]), 1);
        for (std::size_t first = 0; first < all.size(); first += most)
            merged.push_back(merge(std::span(all).subspan(first, std::min(most, all.size() - first))));
    }
    return merged;
}

}  // namespace tensordyno::kernels
