#include "ui/models/layers_model.h"

#include "engine/analysis/text/wording.h"
#include "ui/widgets/parts.h"

namespace tensordyno {

LayersModel::LayersModel()
    : TableModel({{tr("Layer")},
                  {tr("Kind")},
                  {tr("Output")},
                  {tr("Parameters"), Qt::AlignRight},
                  {tr("Forward"), Qt::AlignRight},
                  {tr("Share"), Qt::AlignRight}}) {}

void LayersModel::setDescription(Description description) {
    beginResetModel();
    description_ = std::move(description);
    endResetModel();
}

QVariant LayersModel::cell(std::size_t row, int column, int role) const {
    if (role != Qt::DisplayRole) return {};
    const LayerInfo& layer = description_.layers.at(row);
    const auto macs = static_cast<double>(layer.macs);
    QStringList sides;
    for (const std::int64_t side : layer.shape) sides.append(QString::number(side));
    switch (static_cast<Column>(column)) {
        case name: return toQString(layer.name);
        case kind: return toQString(layer.kind);
        case shape: return sides.join("×");
        case parameters: return layer.parameters > 0 ? QString::number(layer.parameters) : "";
        case flops: return macs > 0 ? toQString(formatScaled(2 * macs, "FLOP")) : "";
        case share:
            return macs > 0 ? QString::number(100 * macs / static_cast<double>(description_.macs), 'f', 1) + " %" : "";
    }
    return {};
}

}  // namespace tensordyno
