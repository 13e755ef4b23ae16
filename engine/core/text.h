// Numbers and devices in words.
#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <vector>

#include "engine/core/inventory.h"

namespace tensordyno {

/// The texts that `field` gives, each once and in order, without the empty one.
template <class Item, class Field>
std::vector<std::string> distinctTexts(const std::vector<Item>& items, Field field) {
    std::vector<std::string> texts;
    for (const Item& item : items) {
        const std::string text = std::invoke(field, item);
        if (!text.empty() && std::ranges::count(texts, text) == 0) texts.push_back(text);
    }
    return texts;
}

/// Joins the parts that are not empty with " · ".
std::string dotted(std::vector<std::string> parts);

/// Joins them with commas.
std::string listed(const std::vector<std::string>& texts);

/// " (noisy, throttled)"; nothing for no words.
std::string bracketed(const std::vector<std::string>& words);

/// At least three significant digits, and no exponent: "0.0123", "16.7", "12345".
std::string formatFigure(double value);

/// Rounded for a first screen, with separators: "0.25", "9.6", "96", "5,224".
std::string formatPlainFigure(double value);

/// As cards are sold: "12 GB" for about 12 GiB, and "2.4 GB" for little.
std::string formatGigabytes(std::int64_t bytes);

/// The user's name for it; or its own, without its maker and trade marks: "GeForce RTX 4070", "Radeon RX 7600", "Arc
/// B580 Graphics".
std::string plainNameOf(const DeviceInfo& device);

/// "11.7 M" for an empty unit, "4.09 GFLOP" for "FLOP".
std::string formatScaled(double value, std::string_view unit);

/// Rounded as befits an estimate: "35 s", "2 min", "1 h 10 min".
std::string formatRoughTime(double seconds);

std::string formatBatch(std::int64_t batch);

/// "224x224", or "length 128" for a sequence.
std::string formatSizes(const Sizes& size);

/// "Vulkan" for "vulkan".
std::string apiTitle(const std::string& api);

/// "GeForce RTX 4070 (Vulkan)". A software device says that it is one.
std::string deviceTitle(const DeviceInfo& device);

/// "Vulkan: CAUSE REMEDY"
std::string problemText(const Problem& problem);

/// "NVIDIA"
std::string makerTitle(Maker maker);

}  // namespace tensordyno
