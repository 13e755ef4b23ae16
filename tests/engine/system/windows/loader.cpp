// Loads libraries as a runner does, for the tests under Wine.
#include <iostream>

#include "engine/backends/hip/hiprtc.h"
#include "engine/system/files.h"

namespace tensordyno {
namespace {

void loadPartAfterOtherSearches() {
    bool (*loadsPart)() = nullptr;
    useFirstLibrary({"cudnn64_9.dll"}, [&](const Library& library) { library.bind(loadsPart, "loadsPart"); });
    useFirstLibrary({"missing.dll", "nvml.dll"}, [](const Library& /*unused*/) {});
    std::cout << (loadsPart() ? "found its part" : "lost its part");
}

void loadHip() {
    const hip::Runtime runtime = hip::findRuntime();
    std::cout << runtime.component.file << '\n' << utf8FromPath(Library("amdhip64_6.dll").file());
}

void compileForUnknownTarget() {
    try {
        hip::findHiprtc(hip::findRuntime(), "gfx1999");
    } catch (const cuda_hip::Obstacle& obstacle) {
        std::cout << obstacle.what();
    }
}

}  // namespace

const std::map<std::string_view, std::string_view>& kernelTexts() {
    static const std::map<std::string_view, std::string_view> texts{{"prelude.cuda_hip", ""}, {"prelude.hip", ""}};
    return texts;
}

}  // namespace tensordyno

int main(int argc, char** argv) {
    const std::string_view what = argc > 1 ? argv[1] : "";
    if (what == "cudnn") tensordyno::loadPartAfterOtherSearches();
    if (what == "hip") tensordyno::loadHip();
    if (what == "comgr") tensordyno::compileForUnknownTarget();
}
