// A checkup as plain text, for the terminal and for a forum.
#pragma once

#include "engine/analysis/checkup/checkup.h"

namespace tensordyno {

/// "Healthy", "Needs attention", "Faulty" or "Not judged".
std::string_view conditionTitle(Condition condition);

/// "103 % of its rating · 30.0 TFLOP/s"
std::string peakText(const RatedPeak& peak);

/// "Your GeForce RTX 4070", if it is the user's.
std::string rungTitle(const Rung& rung);

/// Who measured it, and its marks.
std::string rungDetails(const Rung& rung);

/// What a ladder measures; or why it has no other card.
std::string ladderCaption(const Ladder& ladder);

/// Empty if no speed is an estimate.
std::string estimatesNote(const Checkup& checkup);

std::vector<std::string> checkupLines(const Checkup& checkup);

}  // namespace tensordyno
