#include "engine/runtime/rankings.h"

#include <algorithm>

namespace tensordyno {

Rankings listCandidates(Device& device, const Program& program, KernelSet kernels, Index workspaceLimit) {
    Rankings rankings;
    for (std::size_t index = 0; index < program.steps.size(); ++index) {
        if (program.firstAlike[index] != index) {
            rankings.push_back(rankings[program.firstAlike[index]]);
            continue;
        }
        std::vector<Candidate> candidates = device.candidates(program.steps[index], kernels);
        const Index limit =
            std::max(workspaceLimit, std::ranges::min(candidates, {}, &Candidate::workspaceBytes).workspaceBytes);
        std::erase_if(candidates, [&](const Candidate& candidate) { return candidate.workspaceBytes > limit; });
        if (kernels == KernelSet::vendor && !std::ranges::all_of(candidates, &Candidate::isOurs))
            std::erase_if(candidates, std::mem_fn(&Candidate::isOurs));
        rankings.push_back(std::move(candidates));
    }
    return rankings;
}

}  // namespace tensordyno
