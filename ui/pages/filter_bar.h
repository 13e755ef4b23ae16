#pragma once

#include <QWidget>

#include "db/run_summary.h"

class QComboBox;
class QLineEdit;

namespace tensordyno {

/// The controls that narrow a list of runs.
class FilterBar : public QWidget {
    Q_OBJECT

public:
    FilterBar();

    /// Offers the devices and tests that these runs have. A choice that none has any more is dropped.
    void offer(const std::vector<RunSummary>& runs);
    void clear();
    [[nodiscard]] RunFilter filter() const;

signals:
    void changed();

private:
    QComboBox* addChoice(const QString& name, const QString& any);

    QLineEdit* search_;
    QComboBox* device_ = nullptr;
    QComboBox* workload_ = nullptr;
    QComboBox* age_ = nullptr;
};

}  // namespace tensordyno
