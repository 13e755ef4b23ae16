#pragma once

#include "engine/measure/prepare.h"

namespace tensordyno {

/// Times and rechecks a prepared pass that has run once from the starting state. Throws TestFailure.
void timeModel(const Context& context, const Prepared& prepared, const PassRule& rule, Result& result);

}  // namespace tensordyno
