// Resize and Upsample. Each axis gets the taps that ONNX defines, and our kernels run if they have the same.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/formats/onnx/call.h"

namespace tensordyno::onnx_import {
namespace {

struct Stretch {
    Index in = 1;
    Index out = 1;
    double scale = 1;
    double regionStart = 0;
    double regionEnd = 1;
};

class Interpolation {
public:
    explicit Interpolation(const Call& call)
        : mode_(call.word("mode", {"nearest", "linear", "cubic", "bilinear"})),
          rule_(call.word("coordinate_transformation_mode",
                          {call.opset < 11 ? "asymmetric" : "half_pixel", "asymmetric", "half_pixel_symmetric",
                           "pytorch_half_pixel", "align_corners", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
          rounding_(call.word("nearest_mode", {call.opset < 11 ? "floor" : "round_prefer_floor", "round_prefer_ceil",
                                               "floor", "ceil"})),
          cubicFactor_(call.real("cubic_coeff_a", -0.75)),
          excludesOutside_(call.flag("exclude_outside")),
          smooths_(call.flag("antialias")) {}

    bool crops() const { return rule_ == "tf_crop_and_resize"; }

    /// A place outside a cropped region gets only a tap without weight.
    Taps tapsOf(const Stretch& s) const {
        const double squeeze = smooths_ ? std::min(s.scale, 1.0) : 1;
        const double reach = (mode_ == "cubic" ? 2 : 1) / squeeze;
        requireListable(static_cast<double>(s.out), 2 * reach);
        Taps taps;
        for (Index output = 0; output < s.out; ++output) {
            const double place = placeOf(s, static_cast<double>(output));
            const bool isInside = place >= 0 && place <= static_cast<double>(s.in - 1);
            if (crops() && !isInside) {
                taps.push_back({Tap()});
            } else if (mode_ == "nearest") {
                taps.push_back({{std::clamp<Index>(nearestTo(place), 0, s.in - 1), 1}});
            } else {
                taps.push_back(tapsAround(place, reach, squeeze, s.in));
            }
        }
        return taps;
    }

private:
    double placeOf(const Stretch& s, double output) const {
        const auto in = static_cast<double>(s.in);
        const auto out = static_cast<double>(s.out);
        const double centred = (output + 0.5) / s.scale - 0.5;
        if (rule_ == "asymmetric") return output / s.scale;
        if (rule_ == "half_pixel_symmetric") return centred + (in - out / s.scale) / 2;
        if (rule_ == "pytorch_half_pixel") return s.out > 1 ? centred : 0;
        if (rule_ == "tf_half_pixel_for_nn") return centred + 0.5;
        if (rule_ == "half_pixel") return centred;
        if (s.out == 1) return crops() ? (s.regionStart + s.regionEnd) / 2 * (in - 1) : 0;
        return s.regionStart * (in - 1) + output * (s.regionEnd - s.regionStart) * (in - 1) / (out - 1);
    }

    Index nearestTo(double place) const {
        // A scale is a float32, whose rounding must not decide: 17 / 1.7 is 10.
        const double slack = 1e-9 + 0x1p-24 * (std::abs(place) + 0.5);

        if (rounding_ == "floor") return std::llround(std::floor(place + slack));
        if (rounding_ == "ceil") return std::llround(std::ceil(place - slack));
        return std::llround(std::floor(place + 0.5 + (rounding_ == "round_prefer_ceil" ? slack : -slack)));
    }

    /// A triangle, or Keys' cubic.
    double weightAt(double distance) const {
        if (mode_ != "cubic") return std::max(1 - distance, 0.0);
        if (distance <= 1) return ((cubicFactor_ + 2) * distance - cubicFactor_ - 3) * distance * distance + 1;
        return distance < 2 ? cubicFactor_ * (distance - 1) * (distance - 2) * (distance - 2) : 0;
    }

    std::vector<Tap> tapsAround(double place, double reach, double squeeze, Index size) const {
        std::vector<Tap> taps;
        double total = 0;
        for (Index source = std::llround(std::ceil(place - reach)); static_cast<double>(source) < place + reach;
             ++source) {
            const double weight = weightAt(std::abs(static_cast<double>(source) - place) * squeeze);
            const Index inside = std::clamp<Index>(source, 0, size - 1);
            if (std::abs(weight) < 1e-9 || (excludesOutside_ && inside != source)) continue;
            if (taps.empty() || taps.back().source != inside) taps.push_back({inside});
            taps.back().weight += weight;
            total += weight;
        }
        for (Tap& tap : taps) tap.weight /= total;
        return taps;
    }

    std::string_view mode_;
    std::string_view rule_;
    std::string_view rounding_;
    double cubicFactor_;
    bool excludesOutside_;
    bool smooths_;
};

void setScale(Stretch& stretch, double scale, double (*round)(double)) {
    const double size = round(static_cast<double>(stretch.in) * scale);
    require(size >= 1 && size <= mostListed, "a side of its output is empty or absurdly long");
    stretch.out = static_cast<Index>(size);
    stretch.scale = scale;
}

void setSizes(const Call& call, const Axes& axes, std::vector<Stretch>& stretches) {
    const std::vector<double> sizes = realsOf(reshaped(call[3], {std::ssize(axes)}));
    std::vector<double> scales(axes.size());
    for (std::size_t index = 0; index < axes.size(); ++index)
        scales[index] = sizes[index] / static_cast<double>(stretches[axes[index]].in);
    const std::string_view policy = call.word("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
    for (std::size_t index = 0; index < axes.size(); ++index) {
        const double common = policy == "not_larger" ? std::ranges::min(scales) : std::ranges::max(scales);
        setScale(stretches[axes[index]], policy == "stretch" ? scales[index] : common,
                 [](double size) { return std::round(size); });
    }
}

std::vector<Stretch> stretchesOf(const Call& call, bool crops) {
    const Array& x = call[0];
    const Axes axes = call.has("axes") ? x.axes(*call.integers("axes")) : allAxes(x.rank());
    std::vector<Stretch> stretches;
    for (const Index size : x.shape) stretches.push_back({size, size});
    if (call.has(3) && call[3].count() > 0) {
        setSizes(call, axes, stretches);
    } else {
        const std::vector<double> scales =
            call.opset < 9 ? call.attribute("scales").reals : realsOf(call[call.opset < 11 ? 1 : 2]);
        require(scales.size() == axes.size(), "it needs a scale for each axis");
        for (std::size_t index = 0; index < axes.size(); ++index) {
            // The scale is a float32, so that 0.6 of 5 must not come out below 3.
            setScale(stretches[axes[index]], scales[index],
                     [](double size) -> double { return std::floor(static_cast<float>(size)); });
        }
    }
    const std::vector<double> region =
        crops ? realsOf(reshaped(call[1], {2 * std::ssize(axes)})) : std::vector<double>();
    for (std::size_t index = 0; index < region.size() / 2; ++index) {
        stretches[axes[index]].regionStart = region[index];
        stretches[axes[index]].regionEnd = region[axes.size() + index];
    }
    return stretches;
}

bool kernelHas(Resampling rule, Index size, const Taps& taps) {
    const ResizeAxis axis(size, std::ssize(taps), rule);
    for (Index output = 0; output < axis.out; ++output) {
        double shared = 0;
        for (const Tap& tap : taps[output]) {
            if (std::abs(axis.weight(output, tap.source) - tap.weight) > 1e-6) return false;
            shared += tap.weight;
        }
        if (shared == 0) return false;
    }
    return true;
}

bool changes(Index size, const Taps& taps) {
    return size != std::ssize(taps) || !kernelHas(Resampling::nearest, size, taps);
}

/// If at most the two axes after a first and a channel axis change. The channels may also come last.
std::optional<Array> byKernel(const Array& x, const std::vector<Taps>& taps) {
    constexpr Index longestSide = 1 << 14;  // whose products the kernel counts in 31 bits
    if (x.rank() < 3 || x.rank() > 4 || !taps[0].empty()) return std::nullopt;
    const std::size_t channels = taps[1].empty() ? 1 : x.rank() - 1;
    if (!taps[channels].empty()) return std::nullopt;
    Axes sides = allAxes(x.rank());
    std::erase_if(sides, [&](std::size_t axis) { return axis == 0 || axis == channels; });
    const auto outputsOf = [&](std::size_t axis) {
        return taps[axis].empty() ? x.shape[axis] : std::ssize(taps[axis]);
    };
    using enum Resampling;
    for (const Resampling rule : {nearest, bilinear, centredBilinear, alignedBilinear}) {
        const auto suits = [&](std::size_t axis) {
            return std::max(x.shape[axis], outputsOf(axis)) <= longestSide &&
                   (taps[axis].empty() || kernelHas(rule, x.shape[axis], taps[axis]));
        };
        if (!std::ranges::all_of(sides, suits)) continue;
        const Value images = resize(imagesOf(moved(x, channels, 1)), outputsOf(sides[0]),
                                    sides.size() > 1 ? outputsOf(sides[1]) : 1, rule);
        return moved(fromImages(images, x), 1, channels);
    }
    return std::nullopt;
}

Array resized(const Call& call) {
    Array x = call[0];
    require(x.count() > 0, "its input is empty");
    const Interpolation interpolation(call);
    std::vector<Taps> taps;  // none for an axis that stays as it is
    for (const Stretch& stretch : stretchesOf(call, interpolation.crops())) {
        const bool isLeftAlone = stretch.scale == 1 && !interpolation.crops();
        taps.push_back(isLeftAlone ? Taps() : interpolation.tapsOf(stretch));
        if (!changes(stretch.in, taps.back())) taps.back().clear();
    }
    if (const std::optional<Array> result = byKernel(x, taps)) return *result;
    // The weights add up to 1 inside a cropped region, and to 0 outside.
    const double outside = interpolation.crops() ? call.real("extrapolation_value", 0) : 0;
    x = x + -outside;
    for (std::size_t axis = 0; axis < x.rank(); ++axis) {
        if (!taps[axis].empty()) x = weightedSums(x, axis, taps[axis]);
    }
    return x + outside;
}

}  // namespace

Converters resizeConverters() { return {{"Resize", single(resized)}, {"Upsample", single(resized)}}; }

}  // namespace tensordyno::onnx_import
