#pragma once

#include <QDate>
#include <QString>

#include <cstdint>
#include <string>
#include <vector>

#include "engine/core/run.h"

namespace tensordyno {

/// One line in a list of runs.
struct RunSummary {
    std::string id;
    std::string started;
    std::string label;
    std::string notes;
    std::string workload;
    std::string devices;
    std::vector<std::string> deviceNames;
    std::string software;  ///< empty unless other software measured it
    RunState state = RunState::running;
    std::int64_t planned = 0;
    std::int64_t verified = 0;
    std::int64_t failed = 0;  ///< without the cancelled and the unsupported
    bool imported = false;
    std::string nicknames;
    std::string machine;  ///< its processor
    std::string score;    ///< of its first device: "35,678 fp32 · 151,904 fp16"; of a checkup, "Healthy"

    bool operator==(const RunSummary&) const = default;
};

RunSummary summaryOf(const RunRecord& run);

/// What is left empty lets every run pass.
struct RunFilter {
    QString words;                 ///< all must occur, in any case, in the id, label, notes, tests, devices or software
    QString device;                ///< a part of a device's name
    bool wholeDeviceName = false;  ///< or all of it, so that an RTX 4070 is no RTX 4070 Ti
    QString workload;              ///< as `workloadTitle` words it
    QDate since;                   ///< by the user's clock, and inclusive
    QDate until;
};

/// The places of the runs that pass.
std::vector<std::size_t> filterRuns(const std::vector<RunSummary>& runs, const RunFilter& filter);

}  // namespace tensordyno
