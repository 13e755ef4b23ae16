#include "engine/graph/reference_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tensordyno {
namespace {

double meanOf(const std::vector<double>& row) {
    return std::reduce(row.begin(), row.end()) / static_cast<double>(row.size());
}

/// One token's vector in one head.
std::vector<double> vectorAt(const HostTensor& tensor, Index first, Index width) {
    const Index channels = tensor.layout().channels();
    std::vector<double> values(width);
    for (Index done = 0, count = 0; done < width; done += count) {
        const Index channel = (first + done) % channels;
        count = std::min(width - done, channels - channel);
        const double* read = tensor.read({(first + done) / channels, channel, count}, &values[done]);
        if (read != &values[done]) std::copy_n(read, count, &values[done]);
    }
    return values;
}

/// The vector of the result that holds this element.
std::vector<double> attend(const Node& node, const KnownValues& known, Index element) {
    const Attention& a = *node.attributes.attention;
    const HeadStrides& result = a.strides.back();
    const auto along = [&](Index stride, Index extent) { return extent > 1 ? element / stride % extent : 0; };
    const auto vectorOf = [&](std::size_t slot, Index token) {
        const HeadStrides& own = a.strides.at(slot);
        return vectorAt(known.at(node.inputs[slot]),
                        own.start + along(result.item, a.items) * own.item + along(result.head, a.heads) * own.head +
                            token * own.token,
                        a.width);
    };
    const std::vector<double> query = vectorOf(0, along(result.token, a.queries));
    std::vector<double> weights(a.keys);
    for (Index key = 0; key < a.keys; ++key)
        weights[key] = a.scale * std::inner_product(query.begin(), query.end(), vectorOf(1, key).begin(), 0.0);
    applySoftmax(weights);
    std::vector<double> mixed(a.width);
    for (Index key = 0; key < a.keys; ++key) {
        const std::vector<double> value = vectorOf(2, key);
        for (Index i = 0; i < a.width; ++i) mixed[i] += weights[key] * value[i];
    }
    return mixed;
}

}  // namespace

void applyLogSoftmax(std::vector<double>& row) {
    const double largest = std::ranges::max(row);
    double sum = 0;
    for (const double value : row) sum += std::exp(value - largest);
    const double logarithm = std::log(sum);
    for (double& value : row) value = value - largest - logarithm;
}

void applySoftmax(std::vector<double>& row) {
    applyLogSoftmax(row);
    for (double& value : row) value = std::exp(value);
}

void applyLayerNorm(std::vector<double>& row, double epsilon) {
    const double mean = meanOf(row);
    for (double& value : row) value -= mean;
    const double variance =
        std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / static_cast<double>(row.size());
    const double gain = 1 / std::sqrt(variance + epsilon);
    for (double& value : row) value *= gain;
}

void evaluateAttention(const Node& node, const KnownValues& known, const Segment& segment, double* values) {
    const Index width = node.attributes.attention->width;
    const Index first = segment.row * channelsOf(node.shape) + segment.channel;
    std::vector<double> mixed;
    for (Index i = 0; i < segment.count; ++i) {
        if (i == 0 || (first + i) % width == 0) mixed = attend(node, known, first + i);
        values[i] = mixed[(first + i) % width];
    }
}

}  // namespace tensordyno
