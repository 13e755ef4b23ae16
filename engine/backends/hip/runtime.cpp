#include "engine/backends/hip/runtime.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/system/files.h"
#include "engine/system/platform.h"

namespace tensordyno::hip {
namespace {

constexpr int oldestMajor = 5;
constexpr int newestMajor = 7;

bool hasHiprtcBeside(const std::filesystem::path& runtime) {
    std::error_code ignored;
    return std::ranges::any_of(
        std::filesystem::directory_iterator(runtime.parent_path(), ignored),
        [](const auto& entry) { return utf8FromPath(entry.path().filename()).starts_with("hiprtc"); });
}

std::vector<std::string> runtimeNames() {
    if (!onWindows)
        return {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5",
                "libamdhip64.so"};  // PyTorch ships the last
    // The graphics driver has a runtime in System32, and once that is loaded, the SDK's libraries get it in place of
    // their own.
    const std::vector<std::string> names{"amdhip64_7.dll", "amdhip64_6.dll", "amdhip64.dll"};
    const std::vector<std::filesystem::path> files = findLibraries(names);
    const auto ofSdk = std::ranges::find_if(files, hasHiprtcBeside);
    return ofSdk == files.end() ? names : std::vector{utf8FromPath(std::filesystem::absolute(*ofSdk))};
}

/// On Windows the runtime comes with the graphics driver and hipRTC with the SDK, so their minor versions may differ.
std::vector<std::string> hiprtcNames(const Runtime& runtime) {
    constexpr int highestMinor = 20;
    if (!onWindows) return {fmt::format("libhiprtc.so.{}", runtime.major), "libhiprtc.so"};
    std::vector names{fmt::format("hiprtc{:02}{:02}.dll", runtime.major, runtime.minor)};
    for (int minor = highestMinor; minor >= 0; --minor) {
        names.push_back(fmt::format("hiprtc{:02}{:02}.dll", runtime.major, minor));
        if (minor >= 10) names.push_back(fmt::format("hiprtc{:02}0{}.dll", runtime.major, minor));  // as 7.13 has it
    }
    return names;
}

std::optional<Library> hiprtcOf(const Runtime& runtime) {
    std::vector<std::string> names = hiprtcNames(runtime);
    std::optional<Library> found = loadBeside(runtime.library, names);
    if (found) return found;
    if (runtime.library.has("hiprtcCompileProgram")) return runtime.library;  // where it lived up to ROCm 5.2
    std::erase(names, "libhiprtc.so");                                        // elsewhere, that could be any release's
    try {
        useFirstLibrary(names, [&](const Library& library) { found = library; });
    } catch (const LibraryNotFound&) {
        return std::nullopt;
    }
    return found;
}

Runtime runtimeFrom(const Library& library) {
    int (*getVersion)(int*) = nullptr;
    library.bind(getVersion, "hipRuntimeGetVersion");
    int version = 0;
    getVersion(&version);
    Runtime runtime{library, version / 10'000'000, version / 100'000 % 100};
    runtime.component = {"hip", "HIP", fmt::format("{}.{}.{}", runtime.major, runtime.minor, version % 100'000),
                         utf8FromPath(library.file())};
    if (runtime.major < oldestMajor || runtime.major > newestMajor) {
        throw cuda_hip::Obstacle(
            runtime.major < oldestMajor ? ProblemKind::oldDriver : ProblemKind::other,
            fmt::format("{} is HIP {}, whose interface Tensordyno does not know", runtime.component.file,
                        runtime.component.version),
            fmt::format("Install a ROCm release from {} to {}, or use Vulkan.", oldestMajor, newestMajor));
    }
    runtime.hiprtc = hiprtcOf(runtime);
    return runtime;
}

}  // namespace

std::optional<Library> loadBeside(const Library& sibling, const std::vector<std::string>& names) {
    for (const std::string& name : names) {
        std::error_code ignored;
        const std::filesystem::path file = sibling.file().parent_path() / name;
        if (std::filesystem::exists(file, ignored)) return Library(file);
    }
    return std::nullopt;
}

std::string installAdvice() {
    return fmt::format("Install all of AMD's {}, release {} to {}, as rocm.docs.amd.com describes for this card. {}",
                       onWindows ? "HIP SDK" : "ROCm", oldestMajor, newestMajor, folderAdvice);
}

Runtime findRuntime() {
    std::optional<Runtime> best;
    try {
        useFirstLibrary(runtimeNames(), [&](const Library& library) {
            const Runtime runtime = runtimeFrom(library);
            if (!best || runtime.hiprtc) best = runtime;
            if (!runtime.hiprtc) throw LibraryNotFound("hipRTC");
        });
        return *best;
    } catch (const std::runtime_error& error) {
        if (best) return *best;
        if (dynamic_cast<const cuda_hip::Obstacle*>(&error) != nullptr) throw;
        throw cuda_hip::Obstacle(ProblemKind::noDriver, fmt::format("there is no HIP runtime: {}", error.what()),
                                 installAdvice());
    }
}

}  // namespace tensordyno::hip
