// Operators that pick values by their numbers.
#include <numeric>

#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {
namespace {

/// Known numbers stay known, so that they are checked, and so that a regular pattern becomes a slice.
Array placesFrom(const Arrays& coordinates, const Shape& sizes) {
    Shape shape;
    for (const Array& each : coordinates) shape = broadcastShapes(shape, each.shape);
    Graph& graph = coordinates.at(0).graph();
    if (std::ranges::all_of(coordinates, [](const Array& each) { return each.known != nullptr; })) {
        std::vector<double> places;
        for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
            const Shape own = integersOf(expanded(coordinates[axis], shape));
            places.resize(own.size());
            for (std::size_t index = 0; index < own.size(); ++index) {
                require(own[index] >= -sizes[axis] && own[index] < sizes[axis], "an index lies beyond its axis");
                places[index] = places[index] * static_cast<double>(sizes[axis]) +
                                static_cast<double>((own[index] + sizes[axis]) % sizes[axis]);
            }
        }
        return listed(graph, shape, Element::int64, std::move(places));
    }
    Array places = filled(graph, {}, Element::int64, 0);
    for (std::size_t axis = 0; axis < sizes.size(); ++axis) {
        const auto size = static_cast<double>(sizes[axis]);
        places = places * size + mapped(coordinates[axis], [&](Value own) { return own + above(own * -1, 0) * size; });
    }
    return places;
}

/// For indices whose last axis holds a coordinate for each of x's axes after the first `batched`.
Array placesOfTuples(const Array& x, const Array& tuples, std::size_t batched) {
    require(tuples.rank() > batched && tuples.shape.back() > 0 && batched + tuples.shape.back() <= x.rank(),
            "its indices do not fit its input");
    const Shape each(tuples.shape.begin(), tuples.shape.end() - 1);
    Arrays coordinates;
    for (std::size_t axis = 0; axis < batched; ++axis)
        coordinates.push_back(counting(x.graph(), x.shape[axis], each.size() - axis));
    for (Index axis = 0; axis < tuples.shape.back(); ++axis)
        coordinates.push_back(reshaped(sliced(tuples, each.size(), axis, 1), each));
    return placesFrom(coordinates, {x.shape.begin(), x.shape.begin() + std::ssize(coordinates)});
}

/// Its first axes become one.
Array asRows(const Array& x, std::size_t axes) {
    Shape shape(x.shape.begin() + static_cast<Index>(axes), x.shape.end());
    shape.insert(shape.begin(), x.countBetween(0, axes));
    return reshaped(x, shape);
}

Array gatherElements(const Call& call) {
    const Array& x = call[0];
    const Array& numbers = call[1];
    require(numbers.rank() == x.rank(), "its indices do not fit its input");
    Arrays coordinates;
    for (std::size_t axis = 0; axis < x.rank(); ++axis)
        coordinates.push_back(counting(call.graph, numbers.shape[axis], x.rank() - axis));
    coordinates[x.axis(call.integer("axis", 0))] = numbers;
    return gathered(asRows(x, x.rank()), 0, placesFrom(coordinates, x.shape));
}

Array gatherNd(const Call& call) {
    const std::size_t batched = call[0].axis(call.integer("batch_dims", 0));
    const Array places = placesOfTuples(call[0], call[1], batched);
    return gathered(asRows(call[0], batched + call[1].shape.back()), 0, places);
}

Array merge(std::string_view reduction, const Array& old, const Array& update) {
    if (reduction == "add" || reduction == "mean") return old + update;
    if (reduction == "mul") return old * update;
    return reduction == "max" ? larger(old, update) : larger(old * -1, update * -1) * -1;
}

/// Each row is the sum of its old value and its updates.
Array meansOf(const Array& sums, const Shape& updated) {
    std::vector<double> terms(sums.shape[0], 1);
    for (const Index row : updated) ++terms[row];
    Shape shape(sums.rank(), 1);
    shape[0] = sums.shape[0];
    const Array divisors = listed(sums.graph(), shape, sums.element, std::move(terms));
    return isReal(sums.element) ? sums / divisors : mapped((sums + 0.5) / divisors, [](Value x) { return floor(x); });
}

/// Exporters write an assignment to a slice so. A row that is named again is dealt with in a further round.
Array scatterNd(const Call& call) {
    const std::string_view reduction = call.word("reduction", {"none", "add", "mul", "max", "min", "mean"});
    require(call[1].known != nullptr, "it is supported only with constant indices");
    if (call[1].count() == 0) return call[0];
    const Shape places = integersOf(placesOfTuples(call[0], call[1], 0));
    Array rows = asRows(call[0], call[1].shape.back());
    Shape shape = rows.shape;
    const Index count = std::exchange(shape[0], std::ssize(places));
    require(count <= mostListed, "its input has too many rows");
    Array updates = reshaped(call[2], shape);
    for (Index done = 0; done < std::ssize(places);) {
        Shape sources(count);
        std::iota(sources.begin(), sources.end(), 0);
        const Index first = done;
        for (; done < std::ssize(places) && (reduction == "none" || sources[places[done]] < count); ++done)
            sources[places[done]] = count + done - first;
        Array own = sliced(updates, 0, first, done - first);
        if (reduction != "none")
            own = merge(reduction, picked(rows, 0, {places.begin() + first, places.begin() + done}), own);
        rows = picked(joined({rows, own}, 0), 0, sources);
    }
    return reshaped(reduction == "mean" ? meansOf(rows, places) : rows, call[0].shape);
}

Array triangle(const Call& call) {
    const Array& x = call[0];
    const Array diagonals = counting(call.graph, x.shape[x.axis(-1)]) - counting(call.graph, x.shape[x.axis(-2)], 2);
    const Array edge = call.has(1) ? reshaped(call[1], {}) : call.scalar(0);
    const Array isOutside = call.flag("upper", true) ? isGreater(edge, diagonals) : isGreater(diagonals, edge);
    return chosen(isOutside, as(x.element, call.scalar(0)), x);
}

/// Each round adds the sums so far, shifted twice as far as before.
Array runningSum(const Call& call) {
    const std::size_t axis = call[0].axis(integersOf(reshaped(call[1], {})).front());
    const auto shifted = [&](const Array& x, Index distance) {
        Shape before(x.rank());
        Shape after(x.rank());
        before[axis] = call.flag("reverse") ? -distance : distance;
        after[axis] = -before[axis];
        return padded(x, before, after);
    };
    Array sums = call.flag("exclusive") ? shifted(call[0], 1) : call[0];
    for (Index distance = 1; distance < sums.shape[axis]; distance *= 2) sums = sums + shifted(sums, distance);
    return sums;
}

}  // namespace

Converters indexingConverters() {
    return {
        {"CumSum", single(runningSum)},
        {"Gather",
         single([](const Call& call) { return gathered(call[0], call[0].axis(call.integer("axis", 0)), call[1]); })},
        {"GatherElements", single(gatherElements)},
        {"GatherND", single(gatherNd)},
        {"ScatterND", single(scatterNd)},
        {"Trilu", single(triangle)},
    };
}

}  // namespace tensordyno::onnx_import
