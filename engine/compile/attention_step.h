#pragma once

#include "engine/compile/device.h"

namespace tensordyno {

/// Of a step of either kind of attention. Over a cache, `keys` is its capacity, and several heads may share one of its.
Attention attentionOf(const Step& step);

/// How many heads of queries share one of keys and values.
Index sharersOf(const Step& step);

}  // namespace tensordyno
