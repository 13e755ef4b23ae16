#include "engine/analysis/sized_work.h"

#include <fmt/core.h>

namespace tensordyno {
namespace {

bool erasePart(std::string& text, const std::string& part) {
    const std::size_t place = text.find(part);
    if (place != std::string::npos) text.erase(place, part.size());
    return place != std::string::npos;
}

}  // namespace

SizedWork sizedWorkOf(const ModelInfo& model, Work work) {
    SizedWork sized{.title = model.title};
    for (const Dimension& axis : model.file ? model.file->settings.dimensions : std::vector<Dimension>()) {
        const std::string suffix = fmt::format("+{}={}", axis.name, axis.size);
        if (erasePart(work.model, suffix) && erasePart(sized.title, suffix)) sized.axes.push_back(axis);
    }
    const bool followsFromNamed = model.hasFixedSize && !sized.axes.empty();
    if (work.size && !followsFromNamed)
        sized.axes.insert(sized.axes.end(), work.size->dimensions().begin(), work.size->dimensions().end());
    work.size.reset();
    sized.rest = keyOf(work);
    return sized;
}

}  // namespace tensordyno
