// Everything that the engine asks of the operating system. Each platform implements it in one file.
#pragma once

#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/core/inventory.h"

namespace tensordyno {

SystemInfo describeSystem();

/// The physical cores that this process may use, within a container's quota.
int usableCores();

/// That quota, in processors.
std::optional<double> processorQuota();

/// Runs `tidyUp` on another thread when the process is asked to end, as by SIGTERM, and then lets it end.
void beforeTermination(std::function<void()> tidyUp);

/// What can be allocated now without swapping, or breaking a container's limit.
std::int64_t availableHostMemory();

/// What a test may plan on; the rest is left to drivers, compilers and the desktop.
inline std::int64_t hostMemoryBudget() { return availableHostMemory() / 10 * 9; }

/// Whole pages, large ones where the system offers them. Returns null if there is no memory.
void* allocatePages(std::size_t bytes);
void freePages(void* pages, std::size_t bytes);

/// A hint for memory that is not yet touched. Faulting it in by small pages takes longer than filling it.
void preferLargePages(std::span<std::byte> memory);

/// Memory that all processes which ask for this name share, zeroed at first. Throws std::system_error.
std::shared_ptr<std::byte> openSharedMemory(const std::string& name, std::size_t bytes);

/// Leaves the memory to those who have it, so that it goes with the last of them.
void forgetSharedMemory(const std::string& name);

/// The first `bytes` of a file, read-only, which cost no private memory. If the file is cut short meanwhile, what is
/// gone reads as zeros. Throws std::system_error.
std::shared_ptr<const std::byte> mapFile(const std::filesystem::path& file, std::size_t bytes);

std::string hostName();
std::filesystem::path programDirectory();

#ifdef _WIN32
inline constexpr bool onWindows = true;
#else
inline constexpr bool onWindows = false;
#endif

/// Loads a library for good. A bare name is left to the system's search. Throws std::runtime_error with its reason.
void* openLibrary(const std::filesystem::path& file);
void* findSymbol(void* library, const char* name);
std::filesystem::path fileOfLibrary(void* library);

/// Where NVIDIA's and AMD's installers put libraries that the system's search may not find, the newest first.
std::vector<std::filesystem::path> vendorFolders();

/// Empty if it is not set.
std::filesystem::path pathFromEnvironment(const char* name);

/// For a library that takes a setting in no other way.
void setEnvironment(const char* name, const char* value);

/// Starts this program anew on the C++ runtime that was installed with it, if that is newer than the system's. oneDNN
/// needs a recent one, and a graphics driver one at least as new as the system's.
void preferNewerRuntime(char** arguments);

/// Makes this process a quiet child: it leaves Ctrl-C to its parent, and opens no dialog when it crashes. Returns the
/// original standard output, and sends to standard error whatever is printed from now on.
std::FILE* detachFromConsole();

}  // namespace tensordyno
