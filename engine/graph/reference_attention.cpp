#include "engine/graph/reference_attention.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/graph/fill.h"
#include "engine/graph/language_operators.h"
#include "engine/graph/reference_rows.h"

namespace tensordyno {
namespace {

using Vector = std::vector<double>;

Vector vectorAt(const HostTensor& tensor, Index first, Index width) {
    const Index channels = tensor.layout().channels();
    Vector values(width);
    for (Index done = 0, count = 0; done < width; done += count) {
        const Index channel = (first + done) % channels;
        count = std::min(width - done, channels - channel);
        const double* read = tensor.read({(first + done) / channels, channel, count}, &values[done]);
        if (read != &values[done]) std::copy_n(read, count, &values[done]);
    }
    return values;
}

double dot(const Vector& a, const Vector& b) { return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0); }

void addScaled(Vector& sums, double factor, const Vector& x) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += factor * x[i];
}

/// One head of one item.
class Head {
public:
    Head(const Node& node, const KnownValues& known, Index item, Index head)
        : node_(node), known_(known), a_(*node.attributes.attention), item_(item), head_(head) {
        if (node.inputs.size() > attentionNumberSlot) number_ = known.at(node.inputs[attentionNumberSlot]).at(0, 0);
    }

    Vector resultOf(Index query) {
        const Vector weights = weightsOf(query);
        Vector sums(a_.width);
        for (Index key = 0; key < std::ssize(weights); ++key)
            addScaled(sums, weights[key] * kept(query, key), part(2, key));
        return sums;
    }

    Vector gradientOfQuery(Index query) {
        const Vector weights = weightsOf(query);
        Vector sums(a_.width);
        for (Index key = 0; key < std::ssize(weights); ++key)
            addScaled(sums, weights[key] * slopeOf(query, key), keys_[key]);
        return sums;
    }

    Vector gradientOfKeyOrValue(Index key, bool isValue) {
        Vector sums(a_.width);
        for (Index query = a_.mask == Mask::none ? 0 : key; query < a_.queries; ++query) {
            const double weight = weightsOf(query)[key];
            addScaled(sums, weight * (isValue ? kept(query, key) : slopeOf(query, key)),
                      isValue ? likeResult(2, query) : part(0, query));
        }
        return sums;
    }

private:
    Vector read(std::size_t slot, const HeadStrides& strides, Index token) const {
        return vectorAt(known_.at(node_.inputs[slot]), strides.offsetOf(item_, head_, token), a_.width);
    }

    /// A query, a key or a value.
    Vector part(std::size_t which, Index token) const {
        return read(node_.op == Op::attention ? which : 0, a_.strides.at(which), token);
    }

    Vector likeResult(std::size_t slot, Index query) const { return read(slot, a_.strides.back(), query); }

    Vector weightsOf(Index query) {
        const Index position = a_.mask == Mask::upToPosition ? positionNamedBy(number_, a_.keys, a_.queries) : 0;
        const Vector asked = part(0, query);
        Vector weights(a_.keysSeenBy(query, position));
        while (keys_.size() < weights.size()) keys_.push_back(part(1, std::ssize(keys_)));
        for (std::size_t key = 0; key < weights.size(); ++key) weights[key] = a_.scale * dot(asked, keys_[key]);
        applySoftmax(weights);
        return weights;
    }

    double kept(Index query, Index key) const {
        if (!a_.drops()) return 1;
        const std::uint32_t element =
            a_.firstWeightOf(item_ * a_.heads + head_, query) + static_cast<std::uint32_t>(key);
        return dropoutKeeps(element, static_cast<std::uint32_t>(a_.stream), static_cast<std::uint32_t>(number_),
                            a_.keep)
                   ? 1 / a_.keep
                   : 0;
    }

    /// The gradient of a product of a query and a key, over its weight.
    double slopeOf(Index query, Index key) const {
        const Vector dy = likeResult(2, query);
        return a_.scale * (kept(query, key) * dot(dy, part(2, key)) - dot(dy, likeResult(1, query)));
    }

    const Node& node_;
    const KnownValues& known_;
    const Attention& a_;
    Index item_;
    Index head_;
    double number_ = 0;
    std::vector<Vector> keys_;
};

/// One token's vector in one head, which holds this element of the node.
Vector vectorAround(const Node& node, const KnownValues& known, Index element) {
    const Attention& a = *node.attributes.attention;
    const HeadStrides& strides = node.op == Op::attention ? a.strides.back() : a.strides.front();
    const auto along = [&](Index stride, Index extent) { return extent > 1 ? element / stride % extent : 0; };
    Head head(node, known, along(strides.item, a.items), along(strides.head, a.heads));
    const Index token = along(strides.token, a.queries);
    if (node.op == Op::attention) return head.resultOf(token);
    const Index part = along(a.heads * a.width, 3);
    return part == 0 ? head.gradientOfQuery(token) : head.gradientOfKeyOrValue(token, part == 2);
}

}  // namespace

void evaluateAttention(const Node& node, const KnownValues& known, const Segment& segment, double* values) {
    const Index width = node.attributes.attention->width;
    const Index first = segment.row * channelsOf(node.shape) + segment.channel;
    Vector vector;
    for (Index i = 0; i < segment.count; ++i) {
        if (i == 0 || (first + i) % width == 0) vector = vectorAround(node, known, first + i);
        values[i] = vector[(first + i) % width];
    }
}

}  // namespace tensordyno
