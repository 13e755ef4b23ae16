#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <map>

#include "tests/stand_ins/simulated_driver.h"

namespace tensordyno::stand_in {
namespace {

constexpr std::size_t pageBytes = 4096;
constexpr std::size_t alignment = 256;

struct Block {
    std::size_t bytes = 0;
    Card* card = nullptr;  ///< null for pinned memory
    char* pages = nullptr;
    std::size_t mappedBytes = 0;
};

std::map<const char*, Block>& blocks() {
    static auto& live = *new std::map<const char*, Block>;
    return live;
}

std::size_t roundUp(std::size_t value, std::size_t multiple) { return (value + multiple - 1) / multiple * multiple; }

/// The block ends at a page that may not be touched.
void* map(std::size_t bytes, Card* card) {
    const std::size_t usable = roundUp(bytes, pageBytes);
    auto* pages = static_cast<char*>(
        mmap(nullptr, usable + pageBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
    mprotect(pages + usable, pageBytes, PROT_NONE);
    char* first = pages + usable - roundUp(bytes, alignment);
    blocks()[first] = {bytes, card, pages, usable + pageBytes};
    return first;
}

Code unmap(void* address, Card* card) {
    const auto block = blocks().find(static_cast<char*>(address));
    if (block == blocks().end() || block->second.card != card)
        return refuse(invalidValue, "freeing what was not allocated here");
    drainStreams();
    if (card != nullptr) card->allocatedBytes -= block->second.bytes;
    munmap(block->second.pages, block->second.mappedBytes);
    blocks().erase(block);
    return ok;
}

bool liesIn(const void* address, std::size_t bytes, const Card* card) {
    const auto* first = static_cast<const char*>(address);
    auto block = blocks().upper_bound(first);
    if (block-- == blocks().begin()) return false;
    const auto offset = static_cast<std::size_t>(first - block->first);
    return block->second.card == card && offset <= block->second.bytes && bytes <= block->second.bytes - offset;
}

Code copy(void* to, const void* from, std::size_t bytes, void* stream, bool isUpload) {
    if (const Code code = health(); code != ok) return code;
    if (!isDeviceMemory(isUpload ? to : from, bytes)) return refuse(invalidValue, "a copy beyond an allocation");
    if (!liesIn(isUpload ? from : to, bytes, nullptr) && !setting("PAGEABLE"))
        return refuse(invalidValue, "a copy of memory that is not pinned");
    return enqueue(stream, [=] { std::memcpy(to, from, bytes); }) ? ok : invalidHandle;
}

}  // namespace

bool isDeviceMemory(const void* address, std::size_t bytes) {
    return currentCard() != nullptr && liesIn(address, bytes, currentCard());
}

void flipOneBit() {
    constexpr std::size_t place = 100;  // a float's last bit, which no tolerance would notice
    const auto largest = std::ranges::max_element(
        blocks(), {}, [](const auto& each) { return each.second.card == currentCard() ? each.second.bytes : 0; });
    const_cast<char*>(largest->first)[place] ^= 1;
}

Code memoryInfo(std::size_t* free, std::size_t* total) {
    if (const Code code = health(); code != ok) return code;
    if (setting("NO_MEMORY_QUERY") == currentCard()->pciAddress) return invalidValue;
    *total = currentCard()->bytes;
    *free = *total - currentCard()->allocatedBytes;
    return ok;
}

Code allocate(void** address, std::size_t bytes) {
    if (const Code code = health(); code != ok) return code;
    if (bytes == 0) return refuse(invalidValue, "an allocation of nothing");
    Card& card = *currentCard();
    if (bytes > card.bytes) return refuse(outOfMemory, "an allocation larger than the card");
    card.allocatedBytes += bytes;
    if (card.allocatedBytes > card.bytes || strikes("no-memory")) {
        card.allocatedBytes -= bytes;
        return outOfMemory;
    }
    *address = map(bytes, &card);
    logLine("memory " + std::to_string(card.allocatedBytes));
    return ok;
}

Code release(void* address) {
    if (const Code code = health(); code != ok) return code;
    const Code code = unmap(address, currentCard());
    logLine("memory " + std::to_string(currentCard()->allocatedBytes));
    return code;
}

Code allocatePinned(void** memory, std::size_t bytes) {
    if (const Code code = health(); code != ok) return code;
    *memory = map(bytes, nullptr);
    return ok;
}

Code releasePinned(void* memory) { return unmap(memory, nullptr); }

Code upload(void* to, const void* from, std::size_t bytes, void* stream) { return copy(to, from, bytes, stream, true); }
Code download(void* to, const void* from, std::size_t bytes, void* stream) {
    return copy(to, from, bytes, stream, false);
}

Code fill(void* address, unsigned char value, std::size_t bytes, void* stream) {
    if (const Code code = health(); code != ok) return code;
    if (!isDeviceMemory(address, bytes)) return refuse(invalidValue, "a fill beyond an allocation");
    return enqueue(stream, [=] { std::memset(address, value, bytes); }) ? ok : invalidHandle;
}

}  // namespace tensordyno::stand_in
