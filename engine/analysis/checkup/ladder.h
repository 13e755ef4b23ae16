// A device among others that did the same work.
#pragma once

#include "engine/analysis/checkup/evidence.h"

namespace tensordyno {

/// Whose device a rung is: the checked one, another of the history's, or a published one.
enum class Owner : std::uint8_t { self, user, published };

Vocabulary vocabularyOf(Owner /*unused*/);

struct Rung {
    std::string name;
    double throughput = 0;
    std::string measuredBy;
    Owner owner = Owner::published;
    std::vector<std::string> marks;  ///< whatever must stand beside it: "batch 448", "throttled"
    std::vector<std::string> sources;
    std::size_t place = 0;  ///< from 1
};

struct Ladder {
    std::string purpose;  ///< "Chat"
    std::string work;
    std::string unit;
    std::vector<Rung> rungs;  ///< fastest first; empty if this device has no speed

    /// This device and its neighbours. As room allows, also the user's cards, its own model, and the ends for scale.
    std::vector<Rung> neighbours(std::size_t most) const;
};

Ladder chatLadderOf(const Evidence& evidence);
Ladder trainingLadderOf(const Evidence& evidence);

/// The results that may share a ladder with this one: Lambda's test has a batch for each size of memory.
std::vector<Work> worksRankedWith(const Work& work);

/// "Llama 2 7B Q4_0", "Stable Diffusion 1.5, 512×512"
std::string shortWorkTitle(const RunInfo& run, const Work& work);

}  // namespace tensordyno
