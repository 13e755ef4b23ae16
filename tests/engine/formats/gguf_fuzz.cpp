// gguf_fuzz ROUNDS FILE...: a file with a damaged header is refused with a reason, or gives a model that compiles.
#include <fmt/core.h>

#include <cstring>

#include "engine/compile/program.h"
#include "engine/formats/gguf/reading.h"
#include "engine/kernels/portable.h"
#include "engine/models/decoder.h"
#include "tests/dice.h"

namespace tensordyno {
namespace {

using Bytes = std::vector<std::byte>;

void damage(Bytes& bytes, Index headerBytes, Dice& dice) {
    const Index place = dice.below(headerBytes);
    const Index number = dice.awkwardNumber();
    switch (dice.below(8)) {
        case 0: std::memcpy(&bytes[place], &number, sizeof number); break;
        case 1: std::memcpy(&bytes[place], &number, sizeof(std::int32_t)); break;
        case 2: std::memmove(&bytes[place], &bytes[dice.below(headerBytes)], 1 + dice.below(40)); break;
        case 3: bytes.erase(bytes.begin() + place); break;
        case 4: bytes[place] = static_cast<std::byte>(dice.below(42)); break;
        default: bytes[place] ^= std::byte{1} << dice.below(8);
    }
}

/// Only the reader may refuse it. The bytes are on the heap, where a sanitizer sees a read beyond them.
bool isAccepted(const Bytes& bytes) {
    LanguageModel model;
    try {
        model = gguf::modelIn(gguf::parseFile({bytes, nullptr}));
    } catch (const std::invalid_argument&) {
        return false;
    }
    for (const auto& [name, weight] : model.weights)
        rowsOfWeight(model, name, weight.layout().rows() - 1, 1).at(0, weight.layout().channels() - 1);
    compileProgram(buildDecoder(model, planOf({.prompt = 9, .generate = 2}, 1)), Precision::int8,
                   kernels::compileOptions());
    return true;
}

}  // namespace
}  // namespace tensordyno

int main(int argc, char** argv) {
    using namespace tensordyno;
    const std::vector<std::string> arguments(argv + 1, argv + argc);
    std::vector<SharedBytes> files;
    for (const std::string& path : std::span(arguments).subspan(1)) files.push_back(openFile(path));
    const Index rounds = std::stoll(arguments.at(0));
    Index accepted = 0;
    for (Index round = 0; round < rounds; ++round) {
        Dice dice(round);
        const SharedBytes& file = dice.pick(files);
        Bytes bytes(file.bytes.begin(), file.bytes.end());
        const Index headerBytes = std::ssize(gguf::parseFile(file).header.bytes);
        for (Index times = 1 + dice.below(2); times > 0; --times) damage(bytes, headerBytes, dice);
        if (dice.below(20) == 0) bytes = Bytes(bytes.begin(), bytes.begin() + dice.below(2 * headerBytes));
        accepted += isAccepted(bytes) ? 1 : 0;
    }
    fmt::print("Of {} damaged files, {} were refused and {} compiled\n", rounds, rounds - accepted, accepted);
    return accepted > 0 && accepted < rounds ? EXIT_SUCCESS : EXIT_FAILURE;
}
