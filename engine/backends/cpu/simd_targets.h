// The instruction sets that Highway leaves out. It must come before Highway's own headers.
#pragma once

// Vectors of unknown size cannot be kept in arrays.
#define HWY_DISABLED_TARGETS (HWY_SSSE3 | HWY_SVE | HWY_SVE2 | HWY_SVE_256 | HWY_SVE2_128)
