#include "engine/compile/scaled_epilogue.h"

namespace tensordyno {
namespace {

class Matcher {
public:
    explicit Matcher(const Step& step)
        : step_(step), channels_{channelsOf(step.epilogue.shape)}, image_(step.epilogue.shape) {
        image_[0] = 1;
    }

    std::optional<ScaledEpilogue> match() {
        const Term* top = &step_.epilogue.terms[step_.epilogue.results[0]];
        if (top->op == Op::clamp) {
            found_.bounds = top->attributes;
            top = &argument(*top, 0);
        }
        if (isLevels(step_.outputs[0].layout.type)) {
            if (top->op == Op::add && take(argument(*top, 1), {1}, found_.shift)) top = &argument(*top, 0);
            if (top->op != Op::multiply || !take(argument(*top, 1), {1}, found_.gain)) return std::nullopt;
            top = &argument(*top, 0);
        }
        return matchSum(*top) && found_.scale ? std::optional(found_) : std::nullopt;
    }

private:
    const Term& argument(const Term& term, std::size_t which) const {
        return step_.epilogue.terms[term.arguments[which]];
    }

    /// Whether the term is an input of that shape, but for leading ones, and the first for that part.
    bool take(const Term& term, const Shape& shape, std::optional<std::size_t>& part) const {
        if (term.kind != Term::Kind::input || part) return false;
        const Layout& layout = step_.inputs[term.index].layout;
        const bool hasItsType = layout.type == DataType::float32 || (&part == &found_.addend && isLevels(layout.type));
        const bool hasItsShape =
            layout.shape == shape || (shape.size() == 1 && layout.rows() == 1 && layout.channels() == shape[0]);
        if (hasItsShape && hasItsType) part = term.index;
        return part.has_value();
    }

    bool matchSum(const Term& term) {
        if (term.op == Op::add) return matchSum(argument(term, 0)) && matchSum(argument(term, 1));
        if (term.op != Op::multiply)
            return take(term, channels_, found_.bias) || take(term, step_.epilogue.shape, found_.addend) ||
                   take(term, image_, found_.addend);
        const Term& first = argument(term, 0);
        if (first.kind == Term::Kind::mainOp) return take(argument(term, 1), channels_, found_.scale);
        return take(first, step_.epilogue.shape, found_.addend) && isLevels(step_.inputs[first.index].layout.type) &&
               take(argument(term, 1), {1}, found_.addendScale);
    }

    const Step& step_;
    Shape channels_;
    Shape image_;
    ScaledEpilogue found_;
};

}  // namespace

std::optional<ScaledEpilogue> matchScaledEpilogue(const Step& step) {
    return step.multipliesLevels() && !step.multipliesFloat8s() && step.outputs.size() == 1 ? Matcher(step).match()
                                                                                            : std::nullopt;
}

}  // namespace tensordyno
