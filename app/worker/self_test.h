#pragma once

#include "app/worker/supervisor.h"

namespace tensordyno {

/// Runs the operator table on every route to a GPU, or on what there is if there is none, in each of its precisions. It
/// blocks, for at most three minutes. `started` hears "vulkan:0 in fp16".
std::vector<Result> runSelfTests(const Locations& locations, const Inventory& inventory,
                                 const std::function<void(const std::string&)>& started, const CancelCheck& cancelled);

}  // namespace tensordyno
