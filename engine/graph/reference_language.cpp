#include "engine/graph/reference_language.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "engine/graph/language_operators.h"
#include "engine/graph/reference_rows.h"

namespace tensordyno {
namespace {

using Numbers = std::vector<double>;

Numbers read(const HostTensor& tensor, Index row, Index first, Index count) {
    Numbers values(count);
    const double* found = tensor.read({row, first, count}, values.data());
    if (found != values.data()) std::copy_n(found, count, values.data());
    return values;
}

Numbers readRow(const HostTensor& tensor, Index row) { return read(tensor, row, 0, tensor.layout().channels()); }
double dot(const Numbers& a, const Numbers& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

void addScaled(Numbers& sums, const Numbers& terms, double factor) {
    for (std::size_t i = 0; i < sums.size(); ++i) sums[i] += factor * terms[i];
}

/// One row of one node.
class Row {
public:
    Row(const Node& node, const KnownValues& known, Index row)
        : node_(node), known_(known), row_(row), heads_(node.attributes.heads) {}

    Numbers linear(Index first, Index count) const {
        const Numbers x = readRow(input(0), row_ / (rowsOf(node_.shape) / input(0).layout().rows()));
        const Index expert = node_.inputs.size() > 2 ? choice(row_, input(1).layout().shape[0]) : 0;
        Numbers values(count);
        for (Index i = 0; i < count; ++i)
            values[i] = dot(x, readRow(input(1), expert * channelsOf(node_.shape) + first + i));
        return values;
    }

    Numbers normalised(Index head) const {
        Numbers x = read(input(0), row_, head * heads_.width, heads_.width);
        const double gain = 1 / std::sqrt(dot(x, x) / static_cast<double>(heads_.width) + node_.attributes.number);
        for (double& value : x) value *= gain;
        return x;
    }

    Numbers rotated(Index head) const {
        const Index own = position(input(2).layout().rows()) + row_ % heads_.tokens;
        return turned(read(input(0), row_, head * heads_.width, heads_.width), readRow(input(2), own));
    }

    Numbers cached() const {
        const Index headCount = node_.shape[1];
        const Index capacity = node_.shape[2];
        const Index token = row_ % capacity - position(capacity);
        if (token < 0 || token >= heads_.tokens) return readRow(input(0), row_);
        Numbers x = read(input(1), row_ / capacity / headCount * heads_.tokens + token,
                         row_ / capacity % headCount * heads_.width, heads_.width);
        return node_.inputs.size() > 3 ? turned(x, readRow(input(3), row_ % capacity)) : x;
    }

    Numbers attended(Index head) const {
        const Shape& cache = input(1).layout().shape;
        const Index sharers = channelsOf(node_.shape) / heads_.width / cache[1];
        const Index firstKey = (row_ / heads_.tokens * cache[1] + head / sharers) * cache[2];
        const Numbers query = read(input(0), row_, head * heads_.width, heads_.width);
        Numbers weights(position(cache[2]) + row_ % heads_.tokens + 1);
        for (Index key = 0; key < std::ssize(weights); ++key)
            weights[key] = dot(query, readRow(input(1), firstKey + key)) / std::sqrt(heads_.width);
        applySoftmax(weights);
        Numbers mixed(heads_.width);
        for (Index key = 0; key < std::ssize(weights); ++key)
            addScaled(mixed, readRow(input(2), firstKey + key), weights[key]);
        return mixed;
    }

    Numbers chosen() const {
        const Numbers logits = readRow(input(0), row_);
        std::vector<Index> order(logits.size());
        std::iota(order.begin(), order.end(), 0);
        std::ranges::sort(order, {}, [&](Index expert) { return std::pair(-logits[expert], expert); });
        return {order.begin(), order.begin() + channelsOf(node_.shape)};
    }

    Numbers mixed(Index first, Index count) const {
        const Index chosen = input(2).layout().channels();
        Numbers weights(chosen);
        for (Index slot = 0; slot < chosen; ++slot)
            weights[slot] = input(1).at(row_, choice(row_ * chosen + slot, input(1).layout().channels()));
        applySoftmax(weights);
        Numbers values(count);
        for (Index slot = 0; slot < chosen; ++slot)
            addScaled(values, read(input(0), row_ * chosen + slot, first, count), weights[slot]);
        return values;
    }

private:
    const HostTensor& input(std::size_t slot) const { return known_.at(node_.inputs.at(slot)); }

    Index position(Index capacity) const {
        return positionNamedBy(input(*positionSlotOf(node_.op)).at(0, 0), capacity, heads_.tokens);
    }

    Index choice(Index index, Index experts) const {
        const Index chosen = input(2).layout().channels();
        return positionNamedBy(input(2).at(index / chosen, index % chosen), experts, 1);
    }

    Numbers turned(const Numbers& x, const Numbers& table) const {
        const Index width = heads_.width;
        Numbers values(width);
        for (Index i = 0; i < width; ++i) {
            const Index partner = heads_.pairing == Pairing::neighbours ? i + 1 - i % 2 * 2 : (i + width / 2) % width;
            values[i] = x[i] * table[i] + x[partner] * table[width + i];
        }
        return values;
    }

    const Node& node_;
    const KnownValues& known_;
    Index row_;
    Heads heads_;
};

}  // namespace

void evaluateLanguageOperator(const Node& node, const KnownValues& known, const Segment& segment, double* values) {
    const Row row(node, known, segment.row);
    const auto takeFrom = [&](const Numbers& all, Index first) {
        std::copy_n(all.begin() + first, segment.count, values);
    };
    const auto takeFromHeads = [&](Numbers (Row::*valuesOf)(Index) const) {
        const Index width = node.attributes.heads.width;
        Numbers all;
        for (Index head = segment.channel / width; head * width < segment.channel + segment.count; ++head)
            std::ranges::copy((row.*valuesOf)(head), std::back_inserter(all));
        takeFrom(all, segment.channel % width);
    };
    switch (node.op) {
        case Op::linear: takeFrom(row.linear(segment.channel, segment.count), 0); break;
        case Op::rmsNorm: takeFromHeads(&Row::normalised); break;
        case Op::rotate: takeFromHeads(&Row::rotated); break;
        case Op::cacheWrite: takeFrom(row.cached(), segment.channel); break;
        case Op::cachedAttention: takeFromHeads(&Row::attended); break;
        case Op::chooseExperts: takeFrom(row.chosen(), segment.channel); break;
        case Op::mixExperts: takeFrom(row.mixed(segment.channel, segment.count), 0); break;
        default: throw std::logic_error("not an operator of language models");
    }
}

}  // namespace tensordyno
