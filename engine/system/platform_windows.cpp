#include <fcntl.h>
#include <fmt/core.h>
#include <io.h>
#include <windows.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <system_error>

#include "engine/system/platform.h"

namespace tensordyno {
namespace {

std::string registryText(const char* key, const char* value) {
    std::array<char, 256> text{};
    auto size = static_cast<DWORD>(text.size());
    RegGetValueA(HKEY_LOCAL_MACHINE, key, value, RRF_RT_REG_SZ, nullptr, text.data(), &size);
    const std::string padded = text.data();
    return padded.substr(0, padded.find_last_not_of(' ') + 1);
}

/// "Windows 11 24H2 (build 26100)". The registry's own name for Windows 11 is Windows 10.
std::string systemName() {
    constexpr auto key = R"(SOFTWARE\Microsoft\Windows NT\CurrentVersion)";
    constexpr int firstBuildOfEleven = 22000;
    if (void* wineVersion = findSymbol(GetModuleHandleW(L"ntdll.dll"), "wine_get_version"))
        return fmt::format("Wine {}", reinterpret_cast<const char* (*)()>(wineVersion)());
    const int build = std::atoi(registryText(key, "CurrentBuild").c_str());
    const std::string product = registryText(key, "ProductName");
    const bool isEleven = build >= firstBuildOfEleven && product.starts_with("Windows 10");
    return fmt::format("{} {} (build {})", isEleven ? "Windows 11" : product, registryText(key, "DisplayVersion"),
                       build);
}

/// The code that Windows gives a crashed process, so that the parent tells it from an exit.
[[noreturn]] void endWithoutDialog(DWORD exception) {
    TerminateProcess(GetCurrentProcess(), exception);
    std::_Exit(EXIT_FAILURE);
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
    return {.os = systemName(),
            .cpu = registryText(R"(HARDWARE\DESCRIPTION\System\CentralProcessor\0)", "ProcessorNameString"),
            .threads = GetActiveProcessorCount(ALL_PROCESSOR_GROUPS),
            .memoryBytes = static_cast<std::int64_t>(memoryStatus().ullTotalPhys)};
}

std::optional<double> processorQuota() { return std::nullopt; }
void beforeTermination(std::function<void()> /*tidyUp*/) {}  // Windows gives no notice

// Those of this process's group of at most 64 threads, since before Windows 11 its threads stay there.
int usableCores() {
    DWORD bytes = 0;
    GetLogicalProcessorInformation(nullptr, &bytes);
    std::vector<SYSTEM_LOGICAL_PROCESSOR_INFORMATION> entries(bytes / sizeof(SYSTEM_LOGICAL_PROCESSOR_INFORMATION));
    GetLogicalProcessorInformation(entries.data(), &bytes);
    DWORD_PTR allowed = 0;
    DWORD_PTR present = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &present);
    return static_cast<int>(std::ranges::count_if(entries, [&](const SYSTEM_LOGICAL_PROCESSOR_INFORMATION& entry) {
        return entry.Relationship == RelationProcessorCore && (allowed == 0 || (entry.ProcessorMask & allowed) != 0);
    }));
}

// Windows refuses what it could not back, so with a small page file the commit limit comes first.
std::int64_t availableHostMemory() {
    const MEMORYSTATUSEX status = memoryStatus();
    return static_cast<std::int64_t>(std::min(status.ullAvailPhys, status.ullAvailPageFile));
}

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

// Windows lets no program cut a mapped file short.
std::shared_ptr<const std::byte> mapFile(const std::filesystem::path& file, std::size_t bytes) {
    HANDLE opened = CreateFileW(file.c_str(), GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_DELETE, nullptr, OPEN_EXISTING,
                                FILE_ATTRIBUTE_NORMAL, nullptr);
    HANDLE mapping =
        opened == INVALID_HANDLE_VALUE ? nullptr : CreateFileMappingW(opened, nullptr, PAGE_READONLY, 0, 0, nullptr);
    const void* pages = mapping == nullptr ? nullptr : MapViewOfFile(mapping, FILE_MAP_READ, 0, 0, bytes);
    const auto error = static_cast<int>(GetLastError());
    if (mapping != nullptr) CloseHandle(mapping);  // the view keeps both
    if (opened != INVALID_HANDLE_VALUE) CloseHandle(opened);
    if (pages == nullptr) throw std::system_error(error, std::system_category());
    return {static_cast<const std::byte*>(pages), [](const std::byte* owned) { UnmapViewOfFile(owned); }};
}

std::string hostName() { return pathFromEnvironment("COMPUTERNAME").string(); }

std::filesystem::path programDirectory() { return fileOfLibrary(nullptr).parent_path(); }

void* openLibrary(const std::filesystem::path& file) {
    // cuDNN and NVRTC load their other parts by name, and long after. Windows searches only the last folder that it was
    // given before its own, and all of PATH after them.
    if (std::error_code ignored; file.has_parent_path() && std::filesystem::exists(file, ignored)) {
        const std::wstring folder = file.parent_path().make_preferred();
        SetDllDirectoryW(folder.c_str());
        _wputenv_s(L"PATH", (folder + L";" + pathFromEnvironment("PATH").wstring()).c_str());
    }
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

void preferNewerRuntime(char** /*arguments*/) {}  // drivers bring their own

std::FILE* detachFromConsole() {
    SetConsoleCtrlHandler(nullptr, TRUE);
    SetErrorMode(SEM_FAILCRITICALERRORS | SEM_NOGPFAULTERRORBOX);
    SetUnhandledExceptionFilter(
        [](EXCEPTION_POINTERS* crash) -> LONG { endWithoutDialog(crash->ExceptionRecord->ExceptionCode); });
    std::signal(SIGABRT, [](int /*signal*/) { endWithoutDialog(STATUS_NONCONTINUABLE_EXCEPTION); });
    // A library with a C runtime of its own asks what standard input is, and would wait for the thread that reads it.
    SetStdHandle(STD_INPUT_HANDLE, nullptr);
    const int original = _dup(_fileno(stdout));
    _setmode(original, _O_BINARY);
    _dup2(_fileno(stderr), _fileno(stdout));
    SetStdHandle(STD_OUTPUT_HANDLE, GetStdHandle(STD_ERROR_HANDLE));
    return _fdopen(original, "wb");
}

}  // namespace tensordyno
