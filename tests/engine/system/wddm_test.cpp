// Windows' graphics kernel, played by functions that know its structures only by their sizes and offsets.
#include "engine/system/wddm.h"

#include <gtest/gtest.h>

#include <array>
#include <cstring>
#include <map>

namespace tensordyno::wddm {
namespace {

struct Card {
    std::uint32_t bus, vendor, deciCelsius;
    std::uint64_t budget, usage;
};

constexpr std::array<Card, 3> cards{{{0x3b, 0x1002, 615, 900, 200}, {4, 0x1002, 400, 100, 300}, {0, 0x8086, 0, 0, 0}}};
int openHandles = 0;

template <class Value>
void put(void* structure, std::size_t offset, Value value) {
    std::memcpy(static_cast<char*>(structure) + offset, &value, sizeof value);
}

std::int32_t enumerate(Enumeration* list) {
    list->count = list->adapters == nullptr ? 16 : cards.size();
    for (std::uint32_t index = 0; list->adapters != nullptr && index < cards.size(); ++index, ++openHandles)
        put(list->adapters, std::size_t{20} * index, index);
    return 0;
}

std::int32_t answer(const Query* query) {
    const std::map<std::uint32_t, std::uint32_t> sizes{{6, 12}, {31, 28}, {61, 56}, {62, 64}};
    const auto topic = static_cast<std::uint32_t>(query->topic);
    const Card& card = cards.at(query->adapter);
    if (sizes.at(topic) != query->answerBytes || (topic > 60 && card.deciCelsius == 0)) return -1;
    if (topic == 6) put(query->answer, 0, card.bus);
    if (topic == 31) put(query->answer, 4, card.vendor);
    if (topic == 61) put(query->answer, 8, std::uint64_t{2'400'000'000});
    if (topic == 62) put(query->answer, 8, std::uint64_t{1'000'000'000});
    if (topic == 62) put(query->answer, 56, card.deciCelsius);
    return 0;
}

std::int32_t tellMemory(MemoryQuery* query) {
    put(query, 16, cards.at(query->adapter).budget);
    put(query, 24, cards.at(query->adapter).usage);
    return 0;
}

std::optional<Adapter> find(const DeviceInfo& device) {
    return Adapter::find({enumerate, answer, tellMemory, [](const Handle*) { return --openHandles, 0; }}, device);
}

TEST(Wddm, ReadsTheCardAtAnAddress) {
    EXPECT_EQ(find({.pciAddress = "0000:3b:00.0"})->read(),
              (Reading{.temperatureC = 61.5, .clockMhz = 2400, .memoryClockMhz = 1000}));
    EXPECT_EQ(find({.pciAddress = "0000:04:00.0"})->read().temperatureC, 40);
    EXPECT_FALSE(find({.pciAddress = "0000:05:00.0", .maker = Maker::intel}));
    EXPECT_EQ(openHandles, 0);
}

TEST(Wddm, TakesACardWithoutAnAddressOnlyIfItsMakerHasNoOther) {
    EXPECT_EQ(find({.maker = Maker::intel})->read(), Reading());
    EXPECT_FALSE(find({.maker = Maker::amd}));
}

TEST(Wddm, GivesWhatIsLeftOfTheBudget) {
    EXPECT_EQ(find({.pciAddress = "0000:3b:00.0"})->unusedBudget(), 700);
    EXPECT_EQ(find({.pciAddress = "0000:04:00.0"})->unusedBudget(), 0);
    EXPECT_EQ(find({.maker = Maker::intel})->unusedBudget(), std::nullopt);
}

}  // namespace
}  // namespace tensordyno::wddm
