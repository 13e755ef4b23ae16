// tensordyno-operators: the operator table, with every candidate, on this machine's own devices.
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>

#include "engine/core/protocol.h"
#include "engine/runtime/backends.h"
#include "engine/system/platform.h"
#include "tests/engine/operator_check.h"

namespace tensordyno::testing {
namespace {

constexpr int badUsage = 2;
constexpr int skipped = 77;

constexpr auto usage = R"(Usage: tensordyno-operators PRECISION [DEVICE...]   default: every GPU that has the precision
       tensordyno-operators --list API              id, kind, precisions and name, separated by tabs
TENSORDYNO_KERNEL_CACHE names a folder to keep compiled kernels in.
)";

struct Request {
    Precision precision = Precision::fp32;
    std::vector<std::unique_ptr<Device>> devices;
};

Request& request() {
    static auto* const only = new Request;  // never closed: when a process exits, its drivers may be unloaded first
    return *only;
}

TEST(Hardware, EveryCandidateMatchesTheReference) {
    for (const std::unique_ptr<Device>& device : request().devices) {
        SCOPED_TRACE(device->info().id);
        std::map<std::string, int> counts;
        const auto count = [&](const Step& /*step*/, const Candidate& candidate) {
            if (candidate.workspaceBytes > defaultWorkspaceLimit) return false;
            ++counts[candidate.library];
            return true;
        };
        OperatorCheck check{.device = *device, .precision = request().precision, .wants = count};
        EXPECT_FALSE(checkOperatorTable(check).empty());
        EXPECT_FALSE(checkOperatorCases(check, largeTileCases()).empty());
        check.triesEveryCandidate = false;  // a type's decoding is the same in every tiling
        EXPECT_FALSE(checkOperatorCases(check, weightTypeCases()).empty());

        std::vector<std::string> tally;
        tally.reserve(counts.size());
        for (const auto& [library, launches] : counts) tally.push_back(fmt::format("{} {}", launches, library));
        fmt::print("Checked on {}: {}\n", device->info().id, fmt::join(tally, ", "));
    }
}

void listDevices(const std::string& api) {
    for (const DeviceInfo& device : surveyApi(api).devices) {
        std::vector<std::string_view> precisions(device.precisions.size());
        std::ranges::transform(device.precisions, precisions.begin(), nameOf<Precision>);
        fmt::print("{}\t{}\t{}\t{}\n", device.id, isGpu(device) ? "gpu" : nameOf(device.kind),
                   fmt::join(precisions, " "), device.name);
    }
}

bool supports(const DeviceInfo& device, Precision precision) {
    return std::ranges::count(device.precisions, precision) > 0;
}

std::vector<std::string> gpusWith(Precision precision) {
    std::vector<std::string> ids;
    for (const std::string_view api : apiNames) {
        for (const DeviceInfo& device : surveyApi(std::string(api)).devices) {
            if (isGpu(device) && supports(device, precision)) ids.push_back(device.id);
        }
    }
    return ids;
}

int check(Precision precision, std::vector<std::string> ids) {
    if (ids.empty()) ids = gpusWith(precision);
    if (ids.empty()) {
        fmt::print("Nothing was checked, since no GPU here has {}.\n", nameOf(precision));
        return skipped;
    }
    request().precision = precision;
    for (const std::string& id : ids) {
        const auto& device =
            request().devices.emplace_back(openDevice(id, pathFromEnvironment("TENSORDYNO_KERNEL_CACHE")));
        if (!supports(device->info(), precision)) throw UsageError(fmt::format("{} has no {}", id, nameOf(precision)));
    }
    return RUN_ALL_TESTS();
}

int run(const std::vector<std::string>& arguments) {
    if (arguments.empty() || (arguments[0] == "--list" && arguments.size() != 2)) {
        std::fputs(usage, stderr);
        return badUsage;
    }
    if (arguments[0] != "--list")
        return check(parseName<Precision>(arguments[0]), {arguments.begin() + 1, arguments.end()});
    listDevices(arguments[1]);
    return EXIT_SUCCESS;
}

}  // namespace
}  // namespace tensordyno::testing

int main(int argc, char** argv) {
    try {
        ::testing::InitGoogleTest(&argc, argv);
        return tensordyno::testing::run({argv + 1, argv + argc});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "tensordyno-operators: %s\n", error.what());
        return tensordyno::testing::badUsage;
    }
}
