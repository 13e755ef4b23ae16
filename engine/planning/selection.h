// Turns what a user asked for into tests and devices, by the same rules in the window and on the command line.
// Whatever cannot be run is refused with a UsageError.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/core/protocol.h"

namespace tensordyno {

/// Each number is a test of a language model, and a prompt or a generation of 0 tokens is none.
struct LanguageChoices {
    std::vector<std::string> weights;
    std::vector<std::int64_t> prompts;
    std::vector<std::int64_t> generations;
    std::vector<std::int64_t> depths;
    bool operator==(const LanguageChoices&) const = default;
};

// From lists that a user typed.
std::vector<std::int64_t> parseTokenCounts(std::string_view subject, std::string_view text);
std::vector<std::string> parseWeights(std::string_view text);

/// One of `suite`, `tests` and `models` names the work, or `models` picks from `suite`. The other fields, where set,
/// vary it.
struct TestSelection {
    std::optional<std::string> suite;
    std::vector<std::string> tests;  ///< "SUITE/ID"; an id's first parts, up to a slash, name all that share them
    std::vector<std::string> models;
    std::vector<Mode> modes;  ///< of models, inference by default; a suite's tests are filtered by it
    std::vector<std::int64_t> batches;
    std::vector<Precision> precisions;
    std::vector<Sizes> sizes;  ///< a length is for the sequence models, and a height and width for the others
    std::optional<KernelSet> kernels;
    std::optional<Optimizer> optimizer;
    std::optional<std::int64_t> iterations;
    std::optional<double> durationS;
    std::optional<Variant> variant;
    bool lambdaBatches = false;  ///< these depend on the device, so selectTests leaves them to withLambdaBatches
    bool together = false;
    std::vector<std::string> layers;  ///< "CxHxW:KxRxS...": they replace those of the suite conv-layers
    LanguageChoices language;
    std::optional<std::int64_t> steps;
    std::vector<Test> listed;      ///< of a user's list, which takes the place of a suite
    std::vector<ModelInfo> files;  ///< a name in `models` stands for all of these that have it, before the catalog's
    bool withTransfers = false;
};

/// From what a user typed: numbers, "max", or "lambda".
void chooseBatches(TestSelection& selection, std::string_view text);

/// Replaces one of the same name, which may differ in its default size. Returns its place.
std::size_t addModel(Catalog& catalog, const ModelInfo& model);

/// At least one test, none twice, and each with its size filled in.
std::vector<Test> selectTests(const TestSelection& selection, const Catalog& catalog);

/// Unless the user chose a precision, the models that prefer fp16 run in fp32 on a device that lacks it. A checkup
/// takes the work that suits the device.
std::vector<Test> testsForDevice(std::vector<Test> tests, const DeviceInfo& device, const TestSelection& selection,
                                 const Catalog& catalog);

/// For each piece of hardware the ways to reach it, best first. GPUs come first, and software devices last.
std::vector<std::vector<DeviceInfo>> groupByHardware(const Inventory& inventory);

struct DeviceSelection {
    std::vector<std::string> ids;
    bool cpuForWantOfGpu = false;  ///< the user must be told
};

/// `names` holds device ids, APIs with one device, or "all": each GPU once, by its first route. No names mean "all".
DeviceSelection selectDevices(const std::vector<std::string>& names, const Inventory& inventory);

}  // namespace tensordyno
