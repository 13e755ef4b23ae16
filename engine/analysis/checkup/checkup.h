// The answers of the suite `checkup`, in the words that the window, the picture and the terminal share.
#pragma once

#include "engine/analysis/checkup/findings.h"
#include "engine/analysis/checkup/ladder.h"
#include "engine/analysis/checkup/outlook.h"

namespace tensordyno {

/// A speed for large type.
struct PurposeSpeed {
    std::string purpose;  ///< "Chat"
    std::string number;   ///< empty if there is none; the unit then says why
    std::string unit;
    std::string work;
    std::vector<std::string> marks;
};

struct Checkup {
    DeviceInfo device;
    std::optional<std::string> card;  ///< the model whose rating it is held to
    std::string title;
    std::string subtitle;

    // Is it healthy?
    Condition condition = Condition::notJudged;
    std::string headline;
    std::string advice;
    std::vector<Finding> findings;    ///< the first gives the headline
    std::vector<std::string> passed;  ///< what was found to be well

    // Is it as fast as it should be?
    std::optional<RatedPeak> arithmetic;
    std::optional<RatedPeak> bandwidth;
    std::string ratingText;

    std::vector<PurposeSpeed> speeds;
    Ladder chatLadder;
    Ladder trainingLadder;
    std::vector<Outlook> outlooks;
};

/// One for each device, if the run is a checkup.
std::vector<Checkup> checkupsOf(const RunRecord& run);

/// The work whose results in other runs belong in `related`.
std::vector<Work> worksRelatedTo(const RunRecord& run);

}  // namespace tensordyno
