// What the stand-in drivers have in common. The functions return the error codes that CUDA and HIP share.
#pragma once

#include <chrono>
#include <cstdint>
#include <vector>

#include "tests/stand_ins/simulated_gpu.h"

namespace tensordyno::stand_in {

enum Code : int {
    ok = 0,
    invalidValue = 1,
    outOfMemory = 2,
    notInitialised = 3,
    noDevice = 100,
    invalidDevice = 101,
    invalidImage = 200,
    invalidContext = 201,
    noBinaryForGpu = 209,
    invalidHandle = 400,
    illegalState = 401,
    notFound = 500,
    notReady = 600,
    launchTimeout = 702,
    launchFailure = 719,
    captureUnsupported = 900,
};

struct Card {
    std::string name;
    std::string architecture;
    std::string pciAddress;
    std::string uuid;
    std::size_t bytes = 0;
    std::size_t allocatedBytes = 0;
    int lostWith = ok;  ///< once set, every call fails
    std::chrono::microseconds madeUpClock{};
};

/// The visible cards of "CUDA" or "HIP", read from the environment once.
std::vector<Card>& cardsOf(const std::string& api);
Code start(const std::string& api, const std::string& defaultCards);
void makeCurrent(Card* card);
Card* currentCard();

/// Whether there is a current card that still works.
Code health();
bool strikes(const std::string& fault);
void logLine(const std::string& line);
Code refuse(Code code, const std::string& misuse);
Code copyText(const std::string& text, char* to, int size);

Code memoryInfo(std::size_t* free, std::size_t* total);
Code allocate(void** address, std::size_t bytes);
Code release(void* address);
Code allocatePinned(void** memory, std::size_t bytes);
Code releasePinned(void* memory);
Code upload(void* to, const void* from, std::size_t bytes, void* stream);
Code download(void* to, const void* from, std::size_t bytes, void* stream);
Code fill(void* address, unsigned char value, std::size_t bytes, void* stream);

void flipOneBit();

Code createStream(void** stream);
Code destroyStream(void* stream);
Code waitForStream(void* stream);
void drainStreams();
Code createEvent(void** event);
Code destroyEvent(void* event);
Code recordEvent(void* event, void* stream);
Code millisecondsBetween(float* milliseconds, void* start, void* end);

Code beginCapture(void* stream);
/// What the next captured work waits for. Null unless the stream is capturing.
std::vector<void*>* captureDependencies(void* stream);
Code endCapture(void* stream, void** graph);
Code instantiateGraph(void** executable, void* graph);
Code launchGraph(void* executable, void* stream);
Code destroyGraph(void* graph);

Code loadModule(void** module, const void* code);
Code unloadModule(void* module);
Code findFunction(void** function, void* module, const char* name);

Code allowSharedBytes(void* function, int bytes);

struct Size3 {
    unsigned x, y, z;
};
Code launch(void* function, Size3 blocks, Size3 threads, unsigned sharedBytes, void* stream, void** arguments);

}  // namespace tensordyno::stand_in
