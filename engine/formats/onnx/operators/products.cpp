// Matrix products, Einsum and attention.
#include <algorithm>
#include <cmath>

#include "engine/core/quantities.h"
#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {
namespace {

Array gemm(const Call& call) {
    require(call[1].rank() == 2, "its second factor must be a matrix");
    const auto factor = [&](std::size_t slot, const char* turns) {
        const Array& x = call[slot];
        return call.flag(turns) && x.rank() > 1 ? moved(x, x.rank() - 2, x.rank() - 1) : x;
    };
    const Array result = product(factor(0, "transA"), factor(1, "transB")) * call.real("alpha", 1);
    const double beta = call.real("beta", 1);
    return call.has(2) && beta != 0 ? result + call[2] * beta : result;
}

/// An operand of Einsum, with a letter for each axis.
struct Labelled {
    Array array;
    std::string letters;

    Array inOrder(const std::string& wanted) const {
        Axes order;
        for (const char letter : wanted) order.push_back(letters.find(letter));
        return transposed(array, order);
    }

    Shape sizesOf(const std::string& wanted) const {
        Shape sizes;
        for (const char letter : wanted) sizes.push_back(array.shape[letters.find(letter)]);
        return sizes;
    }
};

bool contains(const std::string& letters, char letter) { return letters.find(letter) != std::string::npos; }

std::string those(std::string letters, const std::function<bool(char)>& holds) {
    std::erase_if(letters, std::not_fn(holds));
    return letters;
}

/// The dots stand for the last of the characters that no equation has.
std::string withoutDots(std::string letters, std::size_t rank) {
    const std::size_t dots = letters.find("...");
    if (dots == std::string::npos) return letters;
    letters.erase(dots, 3);
    for (std::size_t axis = 1; letters.size() < rank; ++axis) letters.insert(dots, 1, static_cast<char>(' ' - axis));
    return letters;
}

Labelled withoutRepeats(Labelled x) {
    for (std::size_t axis = 0; axis < x.letters.size(); ++axis) {
        const std::size_t twin = x.letters.find(x.letters[axis], axis + 1);
        if (twin == std::string::npos) continue;
        const Index size = x.array.shape[axis];
        const Array pair = moved(x.array, twin, axis + 1);
        Shape shape = pair.shape;
        shape.erase(shape.begin() + static_cast<Index>(axis));
        shape[axis] *= size;
        x.array = sliced(reshaped(pair, shape), axis, 0, size, size + 1);
        x.letters.erase(twin, 1);
        --axis;
    }
    return x;
}

Labelled summedTo(const Labelled& x, const std::string& needed) {
    Axes summed = allAxes(x.letters.size());
    std::erase_if(summed, [&](std::size_t axis) { return contains(needed, x.letters[axis]); });
    const std::string kept = those(x.letters, [&](char letter) { return contains(needed, letter); });
    return {reshaped(sumOver(x.array, summed), x.sizesOf(kept)), kept};
}

Labelled contracted(Labelled a, Labelled b, const std::string& needed) {
    a = summedTo(a, needed + b.letters);
    b = summedTo(b, needed + a.letters);
    const std::string shared = those(a.letters, [&](char letter) { return contains(b.letters, letter); });
    const auto isOwn = [&](char letter) { return !contains(shared, letter); };
    const std::string groups = those(shared, [&](char letter) { return contains(needed, letter); });
    const std::string depth = those(shared, [&](char letter) { return !contains(needed, letter); });
    const std::string rows = those(a.letters, isOwn);
    const std::string columns = those(b.letters, isOwn);
    const auto matrices = [&](const Labelled& x, const std::string& down, const std::string& across) {
        Shape shape = x.sizesOf(groups);
        shape.insert(shape.end(), {elementsOf(x.sizesOf(down)), elementsOf(x.sizesOf(across))});
        return reshaped(x.inOrder(groups + down + across), shape);
    };
    const Array result = product(matrices(a, rows, depth), matrices(b, depth, columns));
    Shape shape(result.shape.begin(), result.shape.end() - 2);
    for (const Shape& sizes : {a.sizesOf(rows), b.sizesOf(columns)})
        shape.insert(shape.end(), sizes.begin(), sizes.end());
    return {reshaped(result, shape), groups + rows + columns};
}

Array einsum(const Call& call) {
    const std::vector<std::string>& texts = call.attribute("equation").texts;
    const std::string equation = those(texts.empty() ? "" : texts[0], [](char letter) { return letter > ' '; });
    const std::size_t arrow = std::min(equation.find("->"), equation.size());
    std::vector<Labelled> operands;
    std::string all;
    for (const std::string& term : splitList(equation.substr(0, arrow))) {
        const Array& x = call[operands.size()];
        const std::string letters = withoutDots(term, x.rank());
        require(letters.size() == x.rank(), "its equation does not fit its inputs");
        operands.push_back(withoutRepeats({x, letters}));
        all += letters;
    }
    std::string sorted = all;
    std::ranges::sort(sorted);
    sorted.erase(std::unique(sorted.begin(), sorted.end()), sorted.end());
    std::string wanted =
        those(sorted, [&](char letter) { return letter < ' ' || std::ranges::count(all, letter) == 1; });
    if (arrow < equation.size()) {
        wanted = equation.substr(arrow + 2);
        if (const std::size_t dots = wanted.find("..."); dots != std::string::npos)
            wanted.replace(dots, 3, those(sorted, [](char letter) { return letter < ' '; }));
    }
    Labelled result = operands.front();
    for (auto next = operands.begin() + 1; next != operands.end(); ++next) {
        std::string needed = wanted;
        std::for_each(next + 1, operands.end(), [&](const Labelled& later) { needed += later.letters; });
        result = contracted(result, *next, needed);
    }
    return summedTo(result, wanted).inOrder(wanted);
}

/// [batch, heads, tokens, width]
Array byHeads(const Array& x, Index heads) {
    if (x.rank() == 4) return x;
    require(x.rank() == 3 && heads > 0, "its inputs need four axes, or three and a number of heads");
    return moved(reshaped(x, {x.shape[0], x.shape[1], heads, x.shape[2] / heads}), 2, 1);
}

Array likeInput(const Array& heads, const Array& input) {
    const Shape& s = heads.shape;
    return input.rank() == 4 ? heads : reshaped(moved(heads, 1, 2), {s[0], s[2], s[1] * s[3]});
}

/// Each of its heads serves several in a row.
Array sharedAmong(const Array& x, Index heads) {
    const Shape& s = x.shape;
    require(s[1] > 0 && heads % s[1] == 0, "its numbers of heads do not fit");
    const Array each = expanded(reshaped(x, {s[0], s[1], 1, s[2], s[3]}), {s[0], s[1], heads / s[1], s[2], s[3]});
    return reshaped(each, {s[0], heads, s[2], s[3]});
}

/// What is added to the scores, if anything.
std::optional<Array> attentionBias(const Call& call, Index queries, Index keys) {
    const double maskedOut = call.graph.maskedOut;
    std::optional<Array> bias;

    const auto add = [&](const Array& term) { bias = bias ? *bias + term : term; };
    const auto hide = [&](const Array& isHidden) { add(as(Element::float32, isHidden) * maskedOut); };
    if (call.has(3)) {
        const Array& mask = call[3];
        Shape missing(mask.rank());
        missing[mask.axis(-1)] = mask.shape.back() == 1 ? 0 : keys - mask.shape.back();
        const Array given = isReal(mask.element) ? mapped(mask, [&](Value x) { return clamp(x, maskedOut, unbounded); })
                                                 : as(Element::float32, mask) * -maskedOut + maskedOut;
        add(padded(given, Shape(mask.rank()), missing, maskedOut));
    }
    const Array key = counting(call.graph, keys);
    Array query =
        counting(call.graph, queries, 2) + static_cast<double>(call.has(4) ? call[4].shape[call[4].axis(2)] : 0);
    if (call.has(6)) {
        const Array valid = reshaped(call[6], {call[6].count(), 1, 1, 1});
        hide(isGreater(key + 1, valid));
        if (!call.has(4)) query = query + valid + static_cast<double>(-queries);
    }
    if (call.flag("is_causal")) hide(isGreater(key, query));
    if (const Index left = call.integer("left_window_size", -1); left >= 0)
        hide(isGreater(query, key + static_cast<double>(left)));
    if (const Index right = call.integer("right_window_size", -1); right >= 0)
        hide(isGreater(key, query + static_cast<double>(right)));
    return bias;
}

Arrays attention(const Call& call) {
    const Array queries = byHeads(call[0], call.integer("q_num_heads", 0));
    const auto withPast = [&](std::size_t slot) {
        const Array own = byHeads(call[slot], call.integer("kv_num_heads", 0));
        return call.has(slot + 3) ? joined({withRank(call[slot + 3], 4), own}, 2) : own;
    };
    const Array keys = withPast(1);
    const Array values = withPast(2);
    const Index heads = queries.shape[1];
    const double scale = call.real("scale", 1 / std::sqrt(static_cast<double>(queries.shape[3])));

    Arrays stages{product(queries * scale, moved(sharedAmong(keys, heads), 2, 3))};
    const double cap = call.real("softcap", 0);
    stages.push_back(cap > 0 ? mapped(stages[0], [&](Value x) { return tanh(x * (1 / cap)) * cap; }) : stages[0]);
    const std::optional<Array> bias = attentionBias(call, queries.shape[2], keys.shape[2]);
    stages.push_back(bias ? stages[1] + *bias : stages[1]);
    stages.push_back(alongAxes(stages[2], {3}, softmax));
    if (bias)
        stages[3] = stages[3] * isGreater(largestOver(*bias, {bias->axis(-1)}), call.scalar(call.graph.maskedOut / 2));
    if (bias && call.wants(3))
        stages[2] = chosen(isGreater(*bias, call.scalar(call.graph.maskedOut / 2)), stages[2], call.scalar(-unbounded));
    const Index shown = call.integer("qk_matmul_output_mode", 0);
    require(shown >= 0 && shown < std::ssize(stages), "its qk_matmul_output_mode is unknown");
    return {likeInput(product(stages[3], sharedAmong(values, heads)), call[0]), keys, values, stages[shown]};
}

Array rotaryEmbedding(const Call& call) {
    const Array x = byHeads(call[0], call.integer("num_heads", 0));
    const Index width = x.shape[3];
    const Index turned = call.integer("rotary_embedding_dim", 0) > 0 ? call.integer("rotary_embedding_dim") : width;
    require(turned <= width && turned % 2 == 0, "it cannot turn that many values");
    const auto table = [&](std::size_t slot) {
        const Array rows = withRank(call.has(3) ? gathered(call[slot], call[slot].axis(0), call[3]) : call[slot], 3);
        return reshaped(sliced(rows, 2, 0, turned / 2), {rows.shape[0], 1, rows.shape[1], turned / 2});
    };
    const bool alternates = call.flag("interleaved");
    const Array first = sliced(x, 3, 0, turned / 2, alternates ? 2 : 1);
    const Array second = sliced(x, 3, alternates ? 1 : turned / 2, turned / 2, alternates ? 2 : 1);
    Array both = joined({first * table(1) - second * table(2), first * table(2) + second * table(1)}, 3);
    if (const Shape s = both.shape; alternates)
        both = reshaped(moved(reshaped(both, {s[0], s[1], s[2], 2, turned / 2}), 3, 4), s);
    return likeInput(joined({both, sliced(x, 3, turned, width - turned)}, 3), call[0]);
}

}  // namespace

Converters productConverters() {
    return {
        {"Attention", attention},
        {"Einsum", single(einsum)},
        {"Gemm", single(gemm)},
        {"MatMul", single([](const Call& call) { return product(call[0], call[1]); })},
        {"RotaryEmbedding", single(rotaryEmbedding)},
    };
}

}  // namespace tensordyno::onnx_import
