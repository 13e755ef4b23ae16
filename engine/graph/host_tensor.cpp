#include "engine/graph/host_tensor.h"

#include <algorithm>
#include <array>
#include <mutex>
#include <vector>

namespace tensordyno {

namespace {

/// Unlike a vector's, its pages are not touched until they are used.
std::shared_ptr<std::byte> allocate(Index bytes) {
    return {static_cast<std::byte*>(::operator new(bytes)), [](std::byte* owned) { ::operator delete(owned); }};
}

}  // namespace

class HostTensor::Pages {
public:
    Pages(const Layout& layout, RowSource source)
        : source_(std::move(source)),
          rows_(layout.rows()),
          rowBytes_(layout.rowBytes()),
          rowsPerPage_(std::max<Index>(pageBytes / rowBytes_, 1)),
          fetched_(divideUp(rows_, rowsPerPage_)) {}

    void fetch(Index row, std::byte* tensor) {
        std::call_once(fetched_[row / rowsPerPage_], [&] {
            const Index first = row / rowsPerPage_ * rowsPerPage_;
            source_(first, std::min(rowsPerPage_, rows_ - first), tensor + first * rowBytes_);
        });
    }

    void fetchAll(std::byte* tensor) {
        for (Index row = 0; row < rows_; row += rowsPerPage_) fetch(row, tensor);
    }

private:
    static constexpr Index pageBytes = 128 << 10;

    RowSource source_;
    Index rows_;
    Index rowBytes_;
    Index rowsPerPage_;
    std::vector<std::once_flag> fetched_;
};

HostTensor::HostTensor(Layout layout, std::shared_ptr<std::byte> bytes)
    : layout_(std::move(layout)),
      type_(&infoOf(layout_.type)),
      rowBytes_(layout_.rowBytes()),
      bytes_(std::move(bytes)) {}

HostTensor::HostTensor(Layout layout) : HostTensor(std::move(layout), nullptr) { bytes_ = allocate(layout_.bytes()); }

HostTensor HostTensor::viewing(Layout layout, SharedBytes stored) {
    return {std::move(layout), {std::move(stored.owner), const_cast<std::byte*>(stored.bytes.data())}};
}

HostTensor HostTensor::onDemand(Layout layout, RowSource source) {
    HostTensor tensor(std::move(layout));
    tensor.pages_ = std::make_shared<Pages>(tensor.layout_, std::move(source));
    return tensor;
}

HostTensor HostTensor::shared() const {
    HostTensor tensor(layout_, bytes_);
    tensor.pages_ = pages_;
    return tensor;
}

std::span<std::byte> HostTensor::whole() const {
    if (pages_) pages_->fetchAll(bytes_.get());
    return {bytes_.get(), static_cast<std::size_t>(layout_.bytes())};
}

std::byte* HostTensor::rowAt(Index row) const {
    if (pages_) pages_->fetch(row, bytes_.get());
    return bytes_.get() + row * rowBytes_;
}

HostTensor HostTensor::zeros(Layout layout) {
    HostTensor tensor(std::move(layout));
    std::ranges::fill(tensor.bytes(), std::byte{0});
    return tensor;
}

const double* HostTensor::read(const Segment& segment, double* scratch) const {
    const std::byte* row = rowAt(segment.row);
    if (layout_.type == DataType::float64) return reinterpret_cast<const double*>(row) + segment.channel;
    type_->decode(row, segment.channel, segment.count, scratch);
    return scratch;
}

double HostTensor::at(Index row, Index channel) const {
    double scratch = 0;
    return *read({row, channel, 1}, &scratch);
}

void HostTensor::write(const Segment& segment, const double* values) {
    type_->encode(values, segment.channel, segment.count, rowAt(segment.row));
}

HostTensor HostTensor::convertedTo(const Layout& layout) const {
    HostTensor result = layout.pitch == layout.channels() ? HostTensor(layout) : zeros(layout);
    forEachSegment(layout.shape, [&](const Segment& segment) {
        std::array<double, longestSegment> scratch{};
        result.write(segment, read(segment, scratch.data()));
    });
    return result;
}

void copyInParallel(std::span<const std::byte> from, std::byte* to) {
    constexpr Index share = 256 << 10;
    const Index bytes = std::ssize(from);
#pragma omp parallel for if (bytes > share)
    for (Index first = 0; first < bytes; first += share)
        std::copy_n(from.data() + first, std::min(share, bytes - first), to + first);
}

}  // namespace tensordyno
