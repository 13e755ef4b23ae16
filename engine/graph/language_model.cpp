#include "engine/graph/language_model.h"

#include "engine/graph/fill.h"

namespace tensordyno {

HostTensor rowsOfWeight(const LanguageModel& model, const std::string& name, Index first, Index count) {
    const Weight& weight = model.weights.at(name);
    const Layout layout = Layout::dense(weight.type, {count, channelsOf(weight.shape)});
    const auto& [bytes, owner] = weight.fill.stored;
    if (bytes.empty()) return fillTensor(layout, weight.fill, name, first);
    return HostTensor::viewing(layout, {bytes.subspan(first * layout.rowBytes(), layout.bytes()), owner});
}

}  // namespace tensordyno
