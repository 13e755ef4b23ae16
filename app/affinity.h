#pragma once

namespace tensordyno {

/// Under OMP_PROC_BIND or OMP_PLACES, OpenMP ties the first thread to one core before main begins, and every thread and
/// process that it starts would inherit that. The front ends need this too: Debian's Qt loads OpenMP, through libb2.
void unbindThisThread();

}  // namespace tensordyno
