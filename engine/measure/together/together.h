#pragma once

#include "engine/runtime/context.h"
#include "engine/team/team.h"

namespace tensordyno {

/// What the tests of one member of a team share.
struct Membership {
    const Context& context;
    const Team& team;
    TeamPlan plan;
};

/// This member's part of a test, for combineResults. All members call it at once.
Result runTogether(const Membership& member, const Test& test);

}  // namespace tensordyno
