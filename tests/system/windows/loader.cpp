// Loads libraries as a runner does, for the tests under Wine.
#include <iostream>

#include "engine/backends/hip/runtime.h"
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

}  // namespace
}  // namespace tensordyno

int main(int argc, char** argv) {
    argc > 1 && std::string_view(argv[1]) == "hip" ? tensordyno::loadHip() : tensordyno::loadPartAfterOtherSearches();
}
