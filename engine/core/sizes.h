#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace tensordyno {

struct Dimension {
    std::string name;
    std::int64_t size = 0;
    bool operator==(const Dimension&) const = default;
};

/// "1x3x48x320"
std::string describeShape(const std::vector<std::int64_t>& shape);

struct ImageSize {
    std::int64_t height = 0;
    std::int64_t width = 0;
    bool operator==(const ImageSize&) const = default;
};

/// The sizes of one item of a batch, by name: an image's height and width, or a sequence's length.
class Sizes {
public:
    Sizes() = default;
    static Sizes ofLength(std::int64_t length);

    // Documents write a length as a height with a width of 1, so that is what such sides mean. Two zeros mean none.
    Sizes(std::int64_t height, std::int64_t width);
    ImageSize sides() const;

    const std::vector<Dimension>& dimensions() const { return dimensions_; }

    /// 0 if it has no such dimension.
    std::int64_t at(std::string_view name) const;
    std::int64_t height() const { return at("height"); }
    std::int64_t width() const { return at("width"); }
    std::int64_t length() const { return at("length"); }
    bool isSequence() const { return length() > 0; }

    /// An item's pixels or tokens.
    std::int64_t positions() const;

    /// The same dimensions, all of that size.
    Sizes withEach(std::int64_t size) const;

    bool operator==(const Sizes&) const = default;

private:
    std::vector<Dimension> dimensions_;
};

}  // namespace tensordyno
