#define NOMINMAX 1
#define WIN32_LEAN_AND_MEAN
#include <fcntl.h>
#include <io.h>
#include <windows.h>

#include <algorithm>
#include <array>
#include <system_error>
#include <thread>

#include "engine/system/platform.h"

namespace tensordyno {
namespace {

std::string registryText(const char* key, const char* value) {
    std::array<char, 256> text{};
    auto size = static_cast<DWORD>(text.size());
    RegGetValueA(HKEY_LOCAL_MACHINE, key, value, RRF_RT_REG_SZ, nullptr, text.data(), &size);
    return text.data();
}

MEMORYSTATUSEX memoryStatus() {
    MEMORYSTATUSEX status{.dwLength = sizeof(MEMORYSTATUSEX)};
    GlobalMemoryStatusEx(&status);
    return status;
}

}  // namespace

SystemInfo describeSystem() {
    return {.os = "Windows, build " + registryText(R"(SOFTWARE\Microsoft\Windows NT\CurrentVersion)", "CurrentBuild"),
            .cpu = registryText(R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)", "ProcessorNameString"),
            .threads = std::thread::hardware_concurrency(),
            .memoryBytes = static_cast<std::int64_t>(memoryStatus().ullTotalPhys)};
}

int usableCores() {
    DWORD bytes = 0;
    GetLogicalProcessorInformation(nullptr, &bytes);
    std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> entries(bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
    GetLogicalProcessorInformation(entries.data(), &bytes);
    return static_cast<int>(
        std::ranges::count(entries, RelationProcessorCore, &SYSTEM_LOGICAL_PROCESSOR_INFORMATION::Relationship));
}

std::int64_t availableHostMemory() { return static_cast<std::int64_t>(memoryStatus().ullAvailPhys); }

void* allocatePages(std::size_t bytes) {
    return VirtualAlloc(nullptr, bytes, MEM_COMMIT | MEM_RESERVE, PAGE_READWRITE);
}

void freePages(void* pages, std::size_t /*bytes*/) { VirtualFree(pages, 0, MEM_RELEASE); }

std::filesystem::path programDirectory() {
    constexpr DWORD longestPath = 32768;
    std::wstring path(longestPath, L'\0');
    path.resize(GetModuleFileNameW(nullptr, path.data(), longestPath));
    return std::filesystem::path(path).parent_path();
}

void* loadSymbol(std::filesystem::path module, const char* name) {
    module += ".dll";
    const HMODULE library = LoadLibraryExW(module.c_str(), nullptr, LOAD_WITH_ALTERED_SEARCH_PATH);
    const FARPROC symbol = library == nullptr ? nullptr : GetProcAddress(library, name);
    if (symbol == nullptr) throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
    return reinterpret_cast<void*>(symbol);
}

std::FILE* detachFromConsole() {
    SetConsoleCtrlHandler(nullptr, TRUE);
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    const int original = _dup(_fileno(stdout));
    _setmode(original, _O_BINARY);
    _dup2(_fileno(stderr), _fileno(stdout));
    SetStdHandle(STD_OUTPUT_HANDLE, GetStdHandle(STD_ERROR_HANDLE));
    return _fdopen(original, "wb");
}

}  // namespace tensordyno
