#include "engine/analysis/text/self_test_report.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "engine/analysis/sharing.h"
#include "engine/analysis/text/system_report.h"
#include "engine/core/protocol.h"

namespace tensordyno {

bool passedSelfTest(const Result& result) { return result.status == Status::ok && result.rejected.empty(); }

std::string selfTestHeadline(const Result& result) {
    const std::size_t faults = result.rejected.size();
    const std::string outcome =
        passedSelfTest(result)               ? "no fault was found"
        : result.status == Status::ok        ? fmt::format("{} kernel{} FAILED", faults, faults == 1 ? "" : "s")
        : result.status == Status::cancelled ? "not finished"
                                             : fmt::format("FAILED ({})", nameOf(result.status));
    return fmt::format("{} in {}: {}", result.device, nameOf(result.work.precision), outcome);
}

std::string selfTestReport(Inventory inventory, const std::vector<Result>& results) {
    const std::vector<DeviceInfo> devices = inventory.devices;
    inventory.devices = forSharing(RunRecord{.info = {.devices = devices}}).info.devices;
    std::vector<std::string> lines = systemReport(inventory);
    std::string sources;
    lines.insert(lines.end(), {"", "Self-test: every kernel on small, awkward shapes, against the float64 reference"});
    for (const Result& result : results) {
        lines.push_back("  " + selfTestHeadline(result));
        if (result.reason) lines.push_back("    " + *result.reason);
        for (const std::string& note : result.notes) {
            if (note.starts_with(kernelSourceLead)) {
                sources += fmt::format("\n==== {}: {}", result.device, note);
            } else {
                lines.push_back("    " + note);
            }
        }
        for (const std::string& kernel : result.rejected) lines.push_back("    Rejected: " + kernel);
    }
    return fmt::format("{}\n{}", fmt::join(linesForSharing(std::move(lines), devices), "\n"), sources);
}

}  // namespace tensordyno
