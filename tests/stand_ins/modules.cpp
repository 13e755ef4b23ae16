#include <dlfcn.h>
#include <unistd.h>

#include <cstring>
#include <filesystem>
#include <fstream>

#include "tests/stand_ins/fibers.h"
#include "tests/stand_ins/simulated_driver.h"

namespace tensordyno::stand_in {
namespace {

struct Module {
    Card* card = nullptr;
    const HostKernel* kernel = nullptr;
    std::ptrdiff_t allowedSharedBytes = 48 << 10;
};

int numberOf(const std::string& target) { return std::stoi(target.substr(target.find('_') + 1)); }

bool canRun(const std::string& architecture, const std::string& target) {
    if (architecture.starts_with("gfx") || target.starts_with("gfx")) return architecture == target;
    const bool isSameGeneration = numberOf(target) / 10 == numberOf(architecture) / 10;
    return numberOf(target) <= numberOf(architecture) && (isSameGeneration || target.starts_with("compute_"));
}

/// The library is never unloaded, and the loader knows it by its file's name, so that is never used again.
const HostKernel* loadHostKernel(const char* bytes, std::size_t size) {
    Dl_info self{};
    dladdr(reinterpret_cast<void*>(runBlocks), &self);
    dlopen(self.dli_fname, RTLD_NOW | RTLD_NOLOAD | RTLD_GLOBAL);  // so that the kernel finds the fibers

    static int count = 0;
    const std::filesystem::path file = std::filesystem::temp_directory_path() /
                                       ("stand-in-" + std::to_string(getpid()) + "-" + std::to_string(++count) + ".so");
    std::ofstream(file, std::ios::binary).write(bytes, static_cast<std::streamsize>(size));
    void* library = dlopen(file.c_str(), RTLD_NOW);
    std::filesystem::remove(file);
    if (library == nullptr) reportMisuse(dlerror());
    return library == nullptr ? nullptr : static_cast<const HostKernel*>(dlsym(library, "hostKernel"));
}

}  // namespace

Code loadModule(void** module, const void* code) {
    if (const Code state = health(); state != ok) return state;
    if (const std::optional<std::string> error = setting("LOAD_ERROR")) return static_cast<Code>(std::stoi(*error));
    ImageHeader header;
    std::memcpy(&header, code, sizeof header);
    if (header.magic != ImageHeader().magic) return refuse(invalidImage, "code that no stand-in compiler made");
    if (!canRun(currentArchitecture(), header.target.data())) return noBinaryForGpu;
    const char* library = static_cast<const char*>(code) + sizeof header;
    *module =
        new Module{currentCard(), header.libraryBytes == 0 ? nullptr : loadHostKernel(library, header.libraryBytes)};
    return ok;
}

Code unloadModule(void* module) {
    delete static_cast<Module*>(module);
    return ok;
}

Code findFunction(void** function, void* module, const char* name) {
    *function = module;
    return static_cast<Module*>(module)->kernel != nullptr && std::string(name) == "entry" ? ok : notFound;
}

Code allowSharedBytes(void* function, int bytes) {
    if (bytes > 99 << 10) return refuse(invalidValue, "more shared memory than every card grants");
    static_cast<Module*>(function)->allowedSharedBytes = bytes;
    return ok;
}

Code launch(void* function, Size3 blocks, Size3 threads, unsigned sharedBytes, void* stream, void** arguments) {
    if (const Code code = health(); code != ok) return code;
    Card* card = static_cast<Module*>(function)->card;
    const HostKernel* kernel = static_cast<Module*>(function)->kernel;
    const bool isAmd = card->architecture.starts_with("gfx");
    if (card != currentCard()) return refuse(invalidHandle, "a launch of another device's kernel");
    if (blocks.x == 0 || blocks.x >> 31U != 0 || std::uint64_t{blocks.x} * threads.x >> 32U != 0 ||
        blocks.y * blocks.z != 1)
        return refuse(invalidValue, "a launch with a grid that is out of range");
    if (threads.x != kernel->threads || threads.x > 1024 || threads.y * threads.z != 1)
        return refuse(invalidValue, "a launch with other threads than the kernel's");
    const std::ptrdiff_t usedBytes = kernel->sharedEnd - kernel->sharedBegin;
    if (usedBytes > (isAmd ? 64 << 10 : static_cast<Module*>(function)->allowedSharedBytes) ||
        kernel->argumentBytes > 4096)
        return refuse(invalidValue, "a kernel with too much shared memory or too many arguments");
    if (sharedBytes != (kernel->isSharedGivenByLaunch ? usedBytes : 0))
        return refuse(invalidValue, "a launch with other shared memory than the kernel's");

    const auto* first = static_cast<const char*>(arguments[0]);
    const unsigned lanes = card->architecture.starts_with("gfx9") ? 64 : 32;
    if (!isCapturing(stream)) logLine("kernel " + card->pciAddress);
    const bool isQueued = enqueue(stream, [=, copy = std::vector(first, first + kernel->argumentBytes)] {
        card->madeUpClock += std::chrono::microseconds(strikes("slow") ? 22'222 : 20'000);
        const unsigned blocksThatRun = strikes("wrong-numbers") ? blocks.x - 1 : blocks.x;
        if (!runBlocks(*kernel, copy.data(), blocksThatRun, lanes))
            card->lostWith = refuse(launchFailure, "threads that disagree about a barrier or an instruction");
    });
    return isQueued ? ok : invalidHandle;
}

}  // namespace tensordyno::stand_in
