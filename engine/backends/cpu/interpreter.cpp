#include "engine/backends/cpu/interpreter.h"

#include <array>
#include <cmath>

#include "engine/backends/cpu/integers.h"
#include "engine/graph/fill.h"

namespace tensordyno::cpu {
namespace {

constexpr Index worthFetching = 1 << 16;  // a smaller tensor is likely to be in the cache

/// Neighbours in a view's target that lie `step` apart in its source, or are all outside it.
struct Stretch {
    std::optional<Index> source;
    Index count = 0;
};

Stretch stretchAt(const View& view, Index element) {
    Index rest = element - view.targetStart;
    if (rest < 0) return {std::nullopt, -rest};
    Index source = view.sourceStart;
    Index untilNext = blockSize;  // the next place at which an outer axis advances
    for (const ViewAxis& axis : std::span(view.axes).first(view.axes.size() - 1)) {
        const Index along = rest / axis.targetStep;
        if (along >= axis.extent) return {std::nullopt, untilNext};
        source += along * axis.sourceStep;
        rest -= along * axis.targetStep;
        untilNext = std::min(untilNext, axis.targetStep - rest);
    }
    const ViewAxis& last = view.axes.back();
    if (rest >= last.extent) return {std::nullopt, untilNext};
    return {source + rest * last.sourceStep, last.extent - rest};
}

const float* loadThroughView(const View& view, const Tensor& input, Index first, Index count, float* scratch) {
    const Index step = view.axes.back().sourceStep;
    for (Index done = 0; done < count;) {
        const Stretch stretch = stretchAt(view, first + done);
        const Index length = std::min(stretch.count, count - done);
        if (!stretch.source) {
            std::fill_n(scratch + done, length, 0.0F);
        } else if (step != 1) {
            for (Index i = 0; i < length; ++i)
                scratch[done + i] = *input.load(*stretch.source + i * step, 1, scratch + done + i);
        } else if (length == count) {
            return input.load(*stretch.source, count, scratch);
        } else {
            input.copy(*stretch.source, length, scratch + done);
        }
        done += length;
    }
    return scratch;
}

}  // namespace

Interpreter::Interpreter(const Formula& formula, const Bound& bound)
    : formula_(formula), bound_(bound), channels_(channelsOf(formula.shape)), slots_(formula.terms.size()) {
    for (std::size_t index = 0; index < slots_.size(); ++index) {
        const Term& term = formula.terms[index];
        if (term.kind != Term::Kind::input) continue;
        const Shape& shape = bound.step->inputs[term.index].layout.shape;
        slots_[index].access = accessOf(shape, formula.shape);
        slots_[index].isFull = elementsOf(shape) == elementsOf(formula.shape);
        if (slots_[index].isFull) streams_.push_back(bound.inputs[term.index]);
    }
    if (&formula == &bound.step->epilogue) streams_.insert(streams_.end(), bound.outputs.begin(), bound.outputs.end());
    if (elementsOf(formula.shape) < worthFetching) streams_.clear();
    std::erase_if(streams_, [](const Tensor& stream) { return infoOf(stream.type).blockLength > 1; });
    const auto isWork = [](const Term& term) { return term.kind == Term::Kind::computed && term.op != Op::literal; };
    parts_ = std::max<Index>(std::ranges::count_if(formula.terms, isWork), 1);
}

void Interpreter::begin(Part part) {
    struct alignas(64) Values {
        std::array<float, blockSize> at;
    };
    thread_local std::array<std::vector<Values>, 2> scratches;  // they stop growing in the first pass
    std::vector<Values>& scratch = scratches.at(static_cast<std::size_t>(part));
    if (scratch.size() < slots_.size()) scratch.resize(slots_.size());
    for (std::size_t index = 0; index < slots_.size(); ++index) {
        const Term& term = formula_.terms[index];
        slots_[index].own = scratch[index].at.data();
        slots_[index].spread = 0;
        if (term.kind != Term::Kind::computed || term.op != Op::literal) continue;
        const double number = term.attributes.number;
        simd_.fill(term.isInteger ? std::bit_cast<float>(toInt32(number)) : static_cast<float>(number),
                   slots_[index].own, blockSize);
    }
}

void Interpreter::evaluate(const Block& block, std::span<const float* const> mainValues, float* last) {
    Index computed = 0;
    for (std::size_t index = 0; index < slots_.size(); ++index) {
        const Term& term = formula_.terms[index];
        Slot& slot = slots_[index];
        if (term.kind == Term::Kind::mainOp) {
            slot.values = mainValues[term.index];
        } else if (term.kind == Term::Kind::input) {
            slot.values = load(slot, bound_.inputs[term.index], block);
        } else if (term.kind == Term::Kind::view) {
            slot.values = loadThroughView(term.attributes.view, bound_.inputs[term.index], firstElementOf(block),
                                          block.count(), slot.own);
        } else {
            float* result = last != nullptr && index + 1 == slots_.size() && term.op != Op::literal ? last : slot.own;
            if (term.op != Op::literal) fetchAhead(block, computed++);
            compute(term, block, result);
            slot.values = result;
        }
    }
    if (computed == 0) fetchAhead(block, 0);
}

// Each term fetches a part of a later block, so that memory is kept busy during the arithmetic.
void Interpreter::fetchAhead(const Block& block, Index part) const {
    constexpr Index ahead = 2 * blockSize;
    const Index length = roundUp(divideUp(block.count(), parts_), cacheLineFloats);
    const Index first = firstElementOf(block) + ahead;
    for (const Tensor& stream : streams_) {
        const Index bytes = stream.holdsWords() ? floatBytes : bytesOf(stream.type);
        const Index line = cacheLineFloats * floatBytes / bytes;
        for (Index i = roundUp(part * length, line); i < std::min((part + 1) * length, block.count()); i += line)
            prefetch(stream.data + (first + i) * bytes);
    }
}

void Interpreter::store(const Block& block, std::span<const float* const> mainValues) {
    const Index offset = firstElementOf(block);
    const std::vector<Tensor>& outputs = bound_.outputs;
    evaluate(block, mainValues,
             outputs.size() == 1 && outputs[0].holdsWords() ? outputs[0].floats() + offset : nullptr);
    // Backwards, since the main operators may lie in the first outputs and be wanted by later ones.
    for (std::size_t index = outputs.size(); index-- > 0;) outputs[index].store(offset, block.count(), result(index));
}

const float* Interpreter::load(Slot& slot, const Tensor& input, const Block& block) const {
    const Access& access = slot.access;
    if (slot.isFull || (access.perChannel && block.rows == 1)) {
        const Index row = slot.isFull ? block.row : access.row(block.row);
        return input.load(row * channels_ + block.channel, block.count(), slot.own);
    }
    if (slot.spread >= block.count()) return slot.own;
    for (Index row = 0; row < block.rows; ++row) {
        float* target = slot.own + row * block.channels;
        if (access.perChannel) {
            input.copy(access.row(block.row + row) * channels_, block.channels, target);
        } else {
            simd_.fill(*input.load(access.row(block.row + row), 1, target), target, block.channels);
        }
    }
    if (access.modulus == 1) slot.spread = block.count();
    return slot.own;
}

void Interpreter::compute(const Term& term, const Block& block, float* result) const {
    if (term.op == Op::literal) return;
    const float* a = slots_[term.arguments.front()].values;
    const float* b = slots_[term.arguments.back()].values;
    if (term.op == Op::convert) {
        convertWords(a, formula_.terms[term.arguments[0]].isInteger, term.isInteger, result, block.count());
    } else if (term.isInteger) {
        computeOnIntegers(term, a, b, result, block.count());
    } else {
        computeOnFloats(term, a, b, block, result);
    }
}

void Interpreter::computeOnFloats(const Term& term, const float* a, const float* b, const Block& block,
                                  float* result) const {
    const Index count = block.count();
    const auto each = [&](auto function) { std::transform(a, a + count, result, function); };
    const auto low = static_cast<float>(term.attributes.low);
    const auto high = static_cast<float>(term.attributes.high);
    switch (term.op) {
        case Op::add: simd_.add(a, b, result, count); break;
        case Op::subtract: simd_.subtract(a, b, result, count); break;
        case Op::multiply: simd_.multiply(a, b, result, count); break;
        case Op::divide: simd_.divide(a, b, result, count); break;
        case Op::sqrt: simd_.squareRoot(a, result, count); break;
        case Op::clamp: simd_.finishRow(a, {.low = low, .high = high, .output = result}, count); break;
        case Op::clampGradient:
            simd_.finishRow(a, {.gate = b, .low = low, .high = high, .output = result}, count);
            break;
        case Op::rsqrt: each([](float x) { return 1 / std::sqrt(x); }); break;
        case Op::exp: simd_.exponential(a, result, count); break;
        case Op::tanh: simd_.hyperbolicTangent(a, result, count); break;
        case Op::sigmoid: simd_.logistic(a, result, count); break;
        case Op::erf: simd_.errorFunction(a, result, count); break;
        case Op::greater: simd_.greater(a, b, result, count); break;
        case Op::equal: simd_.equal(a, b, result, count); break;
        case Op::floor: each([](float x) { return std::floor(x); }); break;
        case Op::sin: each([](float x) { return std::sin(x); }); break;
        case Op::cos: each([](float x) { return std::cos(x); }); break;
        case Op::log: each([](float x) { return std::log(x); }); break;
        case Op::dropoutMask:
        case Op::noise: draw(term, a[0], block, result); break;
        default: throw std::logic_error("not an operator of formulas");
    }
}

void Interpreter::draw(const Term& term, float pass, const Block& block, float* result) const {
    const auto keep = static_cast<float>(term.attributes.number);
    const auto stream = static_cast<std::uint32_t>(term.attributes.stream);
    const auto round = static_cast<std::uint32_t>(pass);
    auto element = static_cast<std::uint32_t>(firstElementOf(block));
    if (term.op == Op::noise) {
        std::generate_n(result, block.count(), [&] { return normalNoise(element++, stream, round); });
    } else {
        simd_.drawMask(element, stream, round, keep, result, block.count());
    }
}

}  // namespace tensordyno::cpu
