// The GPUs behind the stand-in drivers and libraries, which all link to this one library and so share its state.
// Device addresses are host addresses. Work waits on its stream until someone waits for that stream.
//
// The environment sets up cards and faults. API is CUDA or HIP.
//   STAND_IN_<API>_CARDS         "NAME,ARCHITECTURE,PCI ADDRESS,UUID,MIB;...". By default, one of each generation
//   <API>_VISIBLE_DEVICES        a list of indices, as for the real drivers
//   STAND_IN_<API>_START         an error code for the first call; or "crash", or "hang"
//   STAND_IN_CUDA_VERSION        what the driver supports: 13000 by default
//   STAND_IN_WATCHDOG            if set, NVIDIA's cards drive a display
//   STAND_IN_NO_MEMORY_QUERY     the PCI address of a card that cannot tell its free memory
//   STAND_IN_LOAD_ERROR          an error code for loading code
//   STAND_IN_FAULT               "no-memory", "lost", "killed", "hang", "wrong-numbers", "flipped-bit" (once, in the
//                                largest allocation) or "slow" (by a tenth, on the made-up clock). It strikes...
//   STAND_IN_FAULT_ABOVE_BYTES   ...while more than this is allocated,
//   STAND_IN_FAULT_CARD          ...only on the card with this PCI address,
//   STAND_IN_FAULT_AFTER_S       ...and only so long after it first could
//   STAND_IN_CLOCK               if set, events follow a made-up clock, on which each kernel takes 20 ms
//   STAND_IN_PAGEABLE            if set, it is no misuse to copy memory that is not pinned
//   STAND_IN_LOG                 a file that gets the lines "memory BYTES", and "kernel PCI" or "graph PCI" for a
//   launch
#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>

namespace tensordyno::stand_in {

/// The environment's STAND_IN_<name>, which is how tests set up cards and faults.
std::optional<std::string> setting(const std::string& name);

/// Says on standard error what the caller did that the vendor's documentation forbids. Tests fail on that line.
void reportMisuse(const std::string& what);

/// "sm_80" or "gfx90a". Empty if this thread has no current device.
std::string currentArchitecture();

/// Whether all the bytes lie in one live allocation of the current device.
bool isDeviceMemory(const void* address, std::size_t bytes);

bool isCapturing(void* stream);

/// Queues the work, or adds it to the graph that the stream is capturing. False if that is no live stream.
bool enqueue(void* stream, std::function<void()> work);

}  // namespace tensordyno::stand_in
