#include "engine/core/sizes.h"

#include <fmt/format.h>

#include <algorithm>

namespace tensordyno {

std::string describeShape(const std::vector<std::int64_t>& shape) { return fmt::to_string(fmt::join(shape, "x")); }

Sizes Sizes::ofLength(std::int64_t length) {
    Sizes sizes;
    sizes.dimensions_ = {{"length", length}};
    return sizes;
}

Sizes::Sizes(std::int64_t height, std::int64_t width) {
    if (width == 1) {
        *this = ofLength(height);
    } else if (height != 0 || width != 0) {
        dimensions_ = {{"height", height}, {"width", width}};
    }
}

ImageSize Sizes::sides() const { return isSequence() ? ImageSize{length(), 1} : ImageSize{height(), width()}; }

std::int64_t Sizes::at(std::string_view name) const {
    const auto found = std::ranges::find(dimensions_, name, &Dimension::name);
    return found == dimensions_.end() ? 0 : found->size;
}

std::int64_t Sizes::positions() const {
    std::int64_t count = 1;
    for (const Dimension& dimension : dimensions_) count *= dimension.size;
    return count;
}

Sizes Sizes::withEach(std::int64_t size) const {
    Sizes sizes = *this;
    for (Dimension& dimension : sizes.dimensions_) dimension.size = size;
    return sizes;
}

}  // namespace tensordyno
