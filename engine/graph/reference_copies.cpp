#include "engine/graph/reference_copies.h"

#include <algorithm>
#include <stdexcept>

namespace tensordyno {
namespace {

double elementOf(const HostTensor& tensor, Index element) {
    return tensor.at(element / tensor.layout().channels(), element % tensor.layout().channels());
}

/// As in the kernels, a number beyond the blocks names the nearest.
Index blockNamedBy(double number, Index blocks) {
    return number > 0 ? static_cast<Index>(std::min(number, static_cast<double>(blocks - 1))) : 0;
}

void sumGathered(const HostTensor& dy, const HostTensor& numbers, const Segment& segment, double* values) {
    std::fill_n(values, segment.count, 0.0);
    for (Index row = 0, rows = dy.layout().rows(); row < rows; ++row) {
        if (static_cast<Index>(elementOf(numbers, row)) != segment.row) continue;
        for (Index i = 0; i < segment.count; ++i) values[i] += dy.at(row, segment.channel + i);
    }
}

/// Two neighbouring taps along each axis read the same pixel, so they become one. `place` counts [C, 4, 4].
double spreadTap(const HostTensor& filters, Index filter, Index place) {
    const Index row = place / 4 % 4;
    const Index column = place % 4;
    double sum = 0;
    for (Index y = std::max<Index>(2 - row, 0); y <= std::min<Index>(3 - row, 2); ++y) {
        for (Index x = std::max<Index>(2 - column, 0); x <= std::min<Index>(3 - column, 2); ++x)
            sum += filters.at((filter * 3 + y) * 3 + x, place / 16);
    }
    return sum;
}

}  // namespace

void evaluateCopy(const Node& node, const KnownValues& known, const Segment& segment, double* values) {
    const auto input = [&](std::size_t slot) -> const HostTensor& { return known.at(node.inputs.at(slot)); };
    const auto each = [&](auto valueOfChannel) {
        for (Index i = 0; i < segment.count; ++i) values[i] = valueOfChannel(segment.channel + i);
    };
    const auto copyRow = [&](const HostTensor& tensor, Index row, double factor = 1) {
        const double* from = tensor.read({row, segment.channel, segment.count}, values);
        std::transform(from, from + segment.count, values, [&](double value) { return value * factor; });
    };
    switch (node.op) {
        case Op::literal: values[0] = node.attributes.number; break;
        case Op::scaleFilters:
            copyRow(input(0), segment.row, input(1).at(0, segment.row / (node.shape[1] * node.shape[2])));
            break;
        case Op::spreadFilters:
            each([&, &filters = input(0)](Index filter) { return spreadTap(filters, filter, segment.row); });
            break;
        case Op::gather:
            copyRow(input(0), blockNamedBy(elementOf(input(1), segment.row), input(0).layout().rows()));
            break;
        case Op::writeRows: {
            const Index rows = input(1).layout().rows();
            const Index row = segment.row - rows * blockNamedBy(input(2).at(0, 0), rowsOf(node.shape) / rows);
            row >= 0 && row < rows ? copyRow(input(1), row) : copyRow(input(0), segment.row);
            break;
        }
        case Op::gatherGradient: sumGathered(input(0), input(1), segment, values); break;
        case Op::view:
            each([&, &x = input(0)](Index channel) {
                const std::optional<Index> source =
                    node.attributes.view.sourceOf(segment.row * channelsOf(node.shape) + channel);
                return source ? elementOf(x, *source) : 0;
            });
            break;
        case Op::concat:
            each([&](Index channel) {
                std::size_t slot = 0;
                for (; channel >= input(slot).layout().channels(); ++slot) channel -= input(slot).layout().channels();
                return input(slot).at(segment.row, channel);
            });
            break;
        case Op::stack: {
            std::size_t slot = 0;
            Index row = segment.row;
            for (; row >= input(slot).layout().rows(); ++slot) row -= input(slot).layout().rows();
            copyRow(input(slot), row);
            break;
        }
        default: throw std::logic_error("the graph is not lowered, or a source has no value");
    }
}

}  // namespace tensordyno
