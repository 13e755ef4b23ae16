#include "engine/graph/view.h"

#include <algorithm>
#include <ranges>
#include <stdexcept>

namespace tensordyno {

View View::of(std::vector<ViewAxis> axes, Index targetStart, Index sourceStart) {
    View view{.targetStart = targetStart, .sourceStart = sourceStart};
    std::erase_if(axes, [](const ViewAxis& axis) { return axis.extent == 1; });
    for (ViewAxis& axis : axes) {
        if (axis.targetStep > 0) continue;
        view.targetStart += (axis.extent - 1) * axis.targetStep;
        view.sourceStart += (axis.extent - 1) * axis.sourceStep;
        axis = {axis.extent, -axis.targetStep, -axis.sourceStep};
    }
    std::ranges::sort(axes, {}, &ViewAxis::targetStep);
    if (axes.empty() || axes.front().targetStep > 1) view.axes.emplace_back();
    Index reach = 0;
    for (const ViewAxis& axis : axes) {
        if (axis.targetStep <= reach) throw std::invalid_argument("a view's axes overlap");
        reach += (axis.extent - 1) * axis.targetStep;
        ViewAxis* inner = view.axes.empty() ? nullptr : &view.axes.back();
        if (inner != nullptr && axis.targetStep == inner->extent * inner->targetStep &&
            axis.sourceStep == inner->extent * inner->sourceStep) {
            inner->extent *= axis.extent;
        } else {
            view.axes.push_back(axis);
        }
    }
    std::ranges::reverse(view.axes);
    return view;
}

View View::inverse() const {
    std::vector<ViewAxis> swapped = axes;
    for (ViewAxis& axis : swapped) std::swap(axis.targetStep, axis.sourceStep);
    return of(std::move(swapped), sourceStart, targetStart);  // NOLINT(readability-suspicious-call-argument)
}

Index View::count() const {
    Index elements = 1;
    for (const ViewAxis& axis : axes) elements *= axis.extent;
    return elements;
}

std::optional<Index> View::sourceOf(Index element) const {
    Index rest = element - targetStart;
    if (rest < 0) return std::nullopt;
    Index source = sourceStart;
    for (const ViewAxis& axis : axes) {
        if (rest / axis.targetStep >= axis.extent) return std::nullopt;
        source += rest / axis.targetStep * axis.sourceStep;
        rest %= axis.targetStep;
    }
    return source;
}

}  // namespace tensordyno
