#include <dlfcn.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <glob.h>
#include <link.h>
#include <sched.h>
#include <semaphore.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <csignal>
#include <cstring>
#include <fstream>
#include <set>
#include <sstream>
#include <thread>

#include "engine/system/host.h"
#include "engine/system/platform.h"

namespace tensordyno {
namespace {

/// The rest of the first line that starts with `key`, without separators and quotes; empty if there is none.
std::string fieldOf(const std::filesystem::path& file, std::string_view key = {}) {
    std::ifstream stream(file);
    for (std::string line; std::getline(stream, line);) {
        if (!line.starts_with(key)) continue;
        line.erase(0, line.find_first_not_of(" \t:=\"", key.size()));
        return line.erase(line.find_last_not_of(" \"") + 1);
    }
    return {};
}

std::optional<std::int64_t> numberIn(const std::filesystem::path& file, std::string_view key = {}) {
    std::int64_t number = 0;
    return std::istringstream(fieldOf(file, key)) >> number ? std::optional(number) : std::nullopt;
}

/// The folders of this process's control groups and of each above them; a limit on any of them applies. In version 1,
/// each controller has a tree of its own.
std::vector<std::filesystem::path> controlGroups(const std::string& controller) {
    const std::filesystem::path top = hostRoot() / "sys/fs/cgroup";
    std::vector<std::filesystem::path> folders{top, top / controller};
    std::ifstream list(hostRoot() / "proc/self/cgroup");
    for (std::string number, controllers, path;
         std::getline(list, number, ':') && std::getline(list, controllers, ':') && std::getline(list, path);) {
        if (!controllers.empty() && ("," + controllers + ",").find("," + controller + ",") == std::string::npos)
            continue;
        std::filesystem::path folder = controllers.empty() ? top : top / controller;
        for (const auto& part : std::filesystem::path(path).relative_path()) folders.push_back(folder /= part);
    }
    return folders;
}

sem_t terminationAsked;

}  // namespace

SystemInfo describeSystem() {
    utsname kernel{};
    uname(&kernel);
    const std::string cpu = fieldOf("/proc/cpuinfo", "model name");
    return {.os = fmt::format("{} (Linux {})", fieldOf("/etc/os-release", "PRETTY_NAME"), std::data(kernel.release)),
            .cpu = cpu.empty() ? fmt::format("{} processor", std::data(kernel.machine)) : cpu,
            .threads = std::thread::hardware_concurrency(),
            .memoryBytes = sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGE_SIZE)};
}

int usableCores() {
    cpu_set_t allowed{};  // the first thread's, since OpenMP may have tied this one to a core
    if (sched_getaffinity(getpid(), sizeof allowed, &allowed) != 0)
        return static_cast<int>(std::thread::hardware_concurrency());
    std::set<std::int64_t> firstSiblings;
    for (int cpu = 0; cpu < CPU_SETSIZE; ++cpu) {
        if (!CPU_ISSET(cpu, &allowed)) continue;
        firstSiblings.insert(
            numberIn(fmt::format("/sys/devices/system/cpu/cpu{}/topology/thread_siblings_list", cpu)).value_or(cpu));
    }
    const auto cores = static_cast<double>(firstSiblings.size());
    return static_cast<int>(std::min(cores, std::ceil(processorQuota().value_or(cores))));
}

std::optional<double> processorQuota() {
    std::optional<double> least;
    for (const std::filesystem::path& group : controlGroups("cpu")) {
        double quota = 0;
        double period = 0;
        if (!(std::ifstream(group / "cpu.max") >> quota >> period)) {
            std::ifstream(group / "cpu.cfs_quota_us") >> quota;
            std::ifstream(group / "cpu.cfs_period_us") >> period;
        }
        if (quota > 0 && period > 0) least = std::min(quota / period, least.value_or(quota / period));
    }
    return least;
}

void beforeTermination(std::function<void()> tidyUp) {
    sem_init(&terminationAsked, 0, 0);
    std::thread([tidyUp = std::move(tidyUp)] {
        while (sem_wait(&terminationAsked) != 0) continue;
        tidyUp();
        std::ignore = std::signal(SIGTERM, SIG_DFL);
        kill(getpid(), SIGTERM);
    }).detach();
    std::ignore = std::signal(SIGTERM, [](int /*number*/) { sem_post(&terminationAsked); });
}

std::int64_t availableHostMemory() {
    std::int64_t available = numberIn("/proc/meminfo", "MemAvailable").value_or(0) * 1024;
    for (const std::filesystem::path& group : controlGroups("memory")) {
        for (const auto& [file, inUse] :
             {std::pair("memory.max", "anon "), std::pair("memory.limit_in_bytes", "total_rss ")}) {
            if (const std::optional<std::int64_t> limit = numberIn(group / file))
                available = std::min(available, *limit - numberIn(group / "memory.stat", inUse).value_or(0));
        }
    }
    return std::max<std::int64_t>(available, 0);
}

void* allocatePages(std::size_t bytes) {
    void* pages = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return nullptr;
    madvise(pages, bytes, MADV_HUGEPAGE);
    return pages;
}

void freePages(void* pages, std::size_t bytes) { munmap(pages, bytes); }

void preferLargePages(std::span<std::byte> memory) {
    constexpr std::size_t largePage = 2 << 20;
    void* first = memory.data();
    std::size_t bytes = memory.size();
    if (std::align(largePage, largePage, first, bytes) != nullptr)
        madvise(first, bytes / largePage * largePage, MADV_HUGEPAGE);
}

std::shared_ptr<std::byte> openSharedMemory(const std::string& name, std::size_t bytes) {
    const int file = shm_open(("/" + name).c_str(), O_RDWR | O_CREAT, S_IRUSR | S_IWUSR);
    if (file < 0) throw std::system_error(errno, std::generic_category());
    // Or a full /dev/shm, as containers have, would show only as a SIGBUS later.
    int error = posix_fallocate(file, 0, static_cast<off_t>(bytes));
    void* pages = error != 0 ? nullptr : mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (pages == MAP_FAILED) error = errno;
    close(file);
    if (error != 0) throw std::system_error(error, std::generic_category());
    return {static_cast<std::byte*>(pages), [bytes](std::byte* owned) { munmap(owned, bytes); }};
}

void forgetSharedMemory(const std::string& name) { shm_unlink(("/" + name).c_str()); }

std::string hostName() {
    utsname kernel{};
    uname(&kernel);
    return std::data(kernel.nodename);
}

std::filesystem::path programDirectory() { return std::filesystem::read_symlink("/proc/self/exe").parent_path(); }

void* openLibrary(const std::filesystem::path& file) {
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    if (library == nullptr) throw std::runtime_error(dlerror());
    return library;
}

void* findSymbol(void* library, const char* name) { return dlsym(library, name); }

std::filesystem::path fileOfLibrary(void* library) {
    const link_map* map = nullptr;
    dlinfo(library, RTLD_DI_LINKMAP, static_cast<void*>(&map));
    return map->l_name;
}

std::vector<std::filesystem::path> vendorFolders() {
    std::vector<std::filesystem::path> folders;
    for (const char* variable : {"CUDA_PATH", "CUDA_HOME", "ROCM_PATH", "CONDA_PREFIX"}) {
        const std::filesystem::path root = pathFromEnvironment(variable);
        if (!root.empty()) folders.insert(folders.end(), {root / "lib64", root / "lib"});
    }
    for (const char* pattern : {"/usr/local/cuda/lib64", "/usr/local/cuda-*/lib64", "/opt/cuda/lib64", "/opt/rocm/lib",
                                "/opt/rocm-*/lib", "/usr/lib/wsl/lib", "/usr/local/nvidia/lib64"}) {
        glob_t matches{};
        glob(pattern, 0, nullptr, &matches);
        for (std::size_t index = matches.gl_pathc; index > 0; --index)
            folders.emplace_back(matches.gl_pathv[index - 1]);
        globfree(&matches);
    }
    return folders;
}

std::filesystem::path pathFromEnvironment(const char* name) {
    const char* value = std::getenv(name);
    return value == nullptr ? "" : value;
}

void setEnvironment(const char* name, const char* value) { setenv(name, value, 1); }

void preferNewerRuntime(char** arguments) {
    constexpr auto name = "libstdc++.so.6";
    constexpr std::string_view folder = "$ORIGIN/runtime";  // the loader expands it, whatever characters the path has
    std::error_code ignored;
    const auto ours = std::filesystem::canonical(programDirectory() / "runtime" / name, ignored).filename();
    const auto loaded = std::filesystem::canonical(fileOfLibrary(openLibrary(name)), ignored).filename();
    const std::string searched = pathFromEnvironment("LD_LIBRARY_PATH").string();
    if (strverscmp(ours.c_str(), loaded.c_str()) <= 0 || searched.starts_with(folder)) return;
    setEnvironment("LD_LIBRARY_PATH", fmt::format("{}{}{}", folder, searched.empty() ? "" : ":", searched).c_str());
    execv(std::filesystem::read_symlink("/proc/self/exe").c_str(), arguments);
}

std::FILE* detachFromConsole() {
    for (const int number : {SIGINT, SIGHUP}) std::ignore = std::signal(number, SIG_IGN);
    std::FILE* original = fdopen(fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), "w");
    dup2(STDERR_FILENO, STDOUT_FILENO);
    return original;
}

}  // namespace tensordyno
