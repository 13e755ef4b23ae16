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

/// In descending order, which puts newer versions first.
std::vector<std::filesystem::path> foldersIn(const std::filesystem::path& parent) {
    std::vector<std::filesystem::path> folders;
    std::error_code ignored;
    for (const auto& entry : std::filesystem::directory_iterator(parent, ignored)) {
        if (entry.is_directory(ignored)) folders.push_back(entry.path());
    }
    std::ranges::sort(folders, std::greater());
    return folders;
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

void preferLargePages(std::span<std::byte> /*memory*/) {}  // they need a privilege

std::shared_ptr<std::byte> openSharedMemory(const std::string& name, std::size_t bytes) {
    HANDLE mapping = CreateFileMappingA(INVALID_HANDLE_VALUE, nullptr, PAGE_READWRITE, static_cast<DWORD>(bytes >> 32U),
                                        static_cast<DWORD>(bytes), name.c_str());
    void* pages = mapping == nullptr ? nullptr : MapViewOfFile(mapping, FILE_MAP_ALL_ACCESS, 0, 0, bytes);
    if (pages == nullptr) throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
    return {static_cast<std::byte*>(pages), [mapping](std::byte* owned) {
                UnmapViewOfFile(owned);
                CloseHandle(mapping);
            }};
}

void forgetSharedMemory(const std::string& /*name*/) {}  // the name goes with its last handle

std::string hostName() { return pathFromEnvironment("COMPUTERNAME").string(); }

std::filesystem::path programDirectory() { return fileOfLibrary(nullptr).parent_path(); }

void* openLibrary(const std::filesystem::path& file) {
    // cuDNN and NVRTC load their other parts by name, so their folder joins the search.
    if (file.has_parent_path()) SetDllDirectoryW(file.parent_path().c_str());
    const HMODULE library = LoadLibraryW(std::filesystem::path(file).make_preferred().c_str());
    if (library == nullptr) throw std::system_error(static_cast<int>(GetLastError()), std::system_category());
    return library;
}

void* findSymbol(void* library, const char* name) {
    return reinterpret_cast<void*>(GetProcAddress(static_cast<HMODULE>(library), name));
}

std::filesystem::path fileOfLibrary(void* library) {
    constexpr DWORD longestPath = 32768;
    std::wstring path(longestPath, L'\0');
    path.resize(GetModuleFileNameW(static_cast<HMODULE>(library), path.data(), longestPath));
    return path;
}

std::vector<std::filesystem::path> vendorFolders() {
    std::vector<std::filesystem::path> roots{pathFromEnvironment("CUDA_PATH"), pathFromEnvironment("HIP_PATH")};
    for (const char* product : {"NVIDIA GPU Computing Toolkit/CUDA", "NVIDIA/CUDNN", "AMD/ROCm"})
        std::ranges::copy(foldersIn(pathFromEnvironment("ProgramFiles") / product), std::back_inserter(roots));
    std::vector<std::filesystem::path> folders;
    for (const std::filesystem::path& root : roots) {
        if (root.empty()) continue;
        // CUDA 13 uses bin/x64, and cuDNN bin/12.9 or bin/13.1/x64.
        folders.push_back(root / "bin");
        for (const auto& inner : foldersIn(root / "bin")) folders.insert(folders.end(), {inner, inner / "x64"});
    }
    return folders;
}

std::filesystem::path pathFromEnvironment(const char* name) {
    const wchar_t* value = _wgetenv(std::filesystem::path(name).c_str());
    return value == nullptr ? L"" : value;
}

void setEnvironment(const char* name, const char* value) { _putenv_s(name, value); }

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
