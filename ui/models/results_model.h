#pragma once

#include <QColor>
#include <QCoreApplication>

#include <optional>
#include <vector>

#include "engine/core/run.h"
#include "ui/models/table_model.h"

namespace tensordyno {

/// A row for each test of a run: before it starts, while it runs, and with its result.
class ResultsModel : public TableModel {
    Q_DECLARE_TR_FUNCTIONS(ResultsModel)

public:
    enum Column : std::uint8_t {
        test,
        work,
        device,
        speed,
        passTime,
        tailTime,
        compute,
        ofPeak,
        kernel,
        workspace,
        memory,
        energy,
        status
    };

    ResultsModel();

    void setRun(const RunRecord& run);
    void setFits(const Job& job, const std::vector<Fit>& fits);
    void setRunning(std::size_t row);
    void setResult(std::size_t row, const Result& result);

    /// The tests that are known not to fit, or whose precision their device lacks.
    [[nodiscard]] std::vector<ScheduledTest> doomedTests() const;

private:
    struct Row {
        ScheduledTest scheduled;
        Result result;  ///< blank until `ended`
        std::optional<Fit> fit;
        bool running = false;
        bool ended = false;
    };

    struct Standing {
        QString text;
        QColor color;
    };

    [[nodiscard]] std::size_t rows() const override { return rows_.size(); }
    [[nodiscard]] QVariant cell(std::size_t row, int column, int role) const override;
    [[nodiscard]] QString textOf(const Row& row, Column column) const;
    [[nodiscard]] Standing standingOf(const Row& row) const;
    [[nodiscard]] Standing standingOf(const Result& result) const;
    [[nodiscard]] bool lacksPrecision(const Row& row) const;
    void announceChange(std::size_t row);

    RunInfo run_;
    std::vector<Row> rows_;
};

}  // namespace tensordyno
