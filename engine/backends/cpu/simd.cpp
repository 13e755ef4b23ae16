#include "engine/backends/cpu/simd.h"

#include <initializer_list>

namespace tensordyno::cpu {

const Simd& simd() {
    static const Simd chosen = [] {
        Simd loops{};
        for (const auto add :
             {addTileLoops, addRowLoops, addWindowLoops, addPatchLoops, addLanguageLoops, addLevelLoops})
            add(loops);
        return loops;
    }();
    return chosen;
}

}  // namespace tensordyno::cpu
