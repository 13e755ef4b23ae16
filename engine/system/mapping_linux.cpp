#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <system_error>

#include "engine/system/platform.h"

namespace tensordyno {
namespace {

/// Entries are never freed, so that a signal handler can walk the list at any time.
struct Mapping {
    std::byte* start = nullptr;
    std::atomic<std::size_t> bytes = 0;  ///< 0 once it is unmapped
    Mapping* next = nullptr;
};

std::atomic<Mapping*> mappings = nullptr;

/// Reading beyond the end of a file that was overwritten raises SIGBUS, which would pass for a driver's crash.
void replaceLostPages(int signal, siginfo_t* fault, void* /*context*/) {
    const auto* address = static_cast<const std::byte*>(fault->si_addr);
    for (const Mapping* each = mappings; each != nullptr && fault->si_code == BUS_ADRERR; each = each->next) {
        if (address < each->start || address >= each->start + each->bytes) continue;
        if (mmap(each->start, each->bytes, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) != MAP_FAILED)
            return;
    }
    std::signal(signal, SIG_DFL);
    std::raise(signal);
}

Mapping* watch(std::byte* start, std::size_t bytes) {
    struct sigaction action{};
    action.sa_sigaction = replaceLostPages;
    action.sa_flags = SA_SIGINFO;
    sigaction(SIGBUS, &action, nullptr);
    auto* mapping = new Mapping{start, bytes, mappings};
    while (!mappings.compare_exchange_weak(mapping->next, mapping)) {
    }
    return mapping;
}

}  // namespace

std::shared_ptr<const std::byte> mapFile(const std::filesystem::path& file, std::size_t bytes) {
    const int descriptor = open(file.c_str(), O_RDONLY | O_CLOEXEC);
    void* pages = descriptor < 0 ? MAP_FAILED : mmap(nullptr, bytes, PROT_READ, MAP_PRIVATE, descriptor, 0);
    const int error = errno;
    if (descriptor >= 0) close(descriptor);
    if (pages == MAP_FAILED) throw std::system_error(error, std::generic_category());
    Mapping* mapping = watch(static_cast<std::byte*>(pages), bytes);
    return {mapping->start,
            [mapping](const std::byte* /*start*/) { munmap(mapping->start, mapping->bytes.exchange(0)); }};
}

}  // namespace tensordyno
