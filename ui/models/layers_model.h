#pragma once

#include <QCoreApplication>

#include "engine/core/inventory.h"
#include "ui/models/table_model.h"

namespace tensordyno {

class LayersModel : public TableModel {
    Q_DECLARE_TR_FUNCTIONS(LayersModel)

public:
    enum Column : std::uint8_t { name, kind, shape, parameters, flops, share };

    LayersModel();

    void setDescription(Description description);

private:
    [[nodiscard]] std::size_t rows() const override { return description_.layers.size(); }
    [[nodiscard]] QVariant cell(std::size_t row, int column, int role) const override;

    Description description_;
};

}  // namespace tensordyno
