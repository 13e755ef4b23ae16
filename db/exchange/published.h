// The results that ship with the program, and how a run of other software's is put together.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/run.h"

namespace tensordyno {

/// Other software's, which have no date; then Tensordyno's own, from real GPUs.
const std::vector<RunRecord>& publishedRuns();

/// Their results in that work which Tensordyno itself measured.
std::vector<RelatedResult> measuredReferencesIn(const Work& work);

/// Null if there is none with this id.
const RunRecord* findPublished(const std::string& id);

/// The titles, sizes and units of the networks that others report on. Only a runner has the real catalog.
const Catalog& reportedModels();

/// A finished run of these tests on a device that is known only by its name. It has no id, date or results yet.
RunRecord reportedRun(const Origin& origin, const std::string& deviceName, const std::string& suite,
                      const std::vector<Test>& tests, const Catalog& models = reportedModels());

/// Each adds the result of the run's next test.
void addReportedSpeed(RunRecord& run, double throughput);
void addReportedTime(RunRecord& run, double meanMs, std::optional<double> deviationMs);
void addReportedFailure(RunRecord& run, Status status, const std::string& reason);

/// The text of each file, by file name. The build generates their definitions.
const std::map<std::string_view, std::string_view>& publishedFiles();
const std::map<std::string_view, std::string_view>& measuredFiles();

}  // namespace tensordyno
