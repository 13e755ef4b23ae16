// Work that is no network: single layers, peaks, links, and the burn-in. A microbenchmark's name stands where a model's
// does, and spells out all of its work, so results with equal names can be compared.
#pragma once

#include <optional>
#include <variant>

#include "engine/core/inventory.h"

namespace tensordyno {

enum class ConvPart : std::uint8_t { forward, dataGradient, weightGradient };
enum class RecurrentCell : std::uint8_t { vanilla, lstm, gru };
enum class Units : std::uint8_t { vector, matrix };
enum class Way : std::uint8_t { upload, download };
enum class HostMemory : std::uint8_t { pinned, pageable };

Vocabulary vocabularyOf(ConvPart /*unused*/);
Vocabulary vocabularyOf(RecurrentCell /*unused*/);
Vocabulary vocabularyOf(Units /*unused*/);
Vocabulary vocabularyOf(Way /*unused*/);
Vocabulary vocabularyOf(HostMemory /*unused*/);

namespace microbenchmark {

/// "conv:CxHxW:KxRxS[:sSTRIDE][:pPAD][:ceil][:PART]". A stride or pad is one number, or ROWSxCOLUMNS.
struct Convolution {
    std::int64_t channels = 1;
    ImageSize size;
    std::int64_t filters = 1;
    ImageSize window;
    ImageSize stride{1, 1};
    ImageSize pad;
    bool roundsUp = false;  ///< a last window that hangs over the edge counts too
    ConvPart part = ConvPart::forward;

    ImageSize outputSize() const;
};

/// "gemm:MxNxK[:tn|:nt][:add]", stored by columns as in BLAS. With "add", the product is added to a third matrix.
struct Product {
    std::int64_t m = 1;
    std::int64_t n = 1;
    std::int64_t k = 1;
    bool transposesA = false;
    bool transposesB = false;
    bool adds = false;
};

/// "rnn:CELL:UNITSxSTEPS": one layer, without the product of its input.
struct Recurrence {
    RecurrentCell cell = RecurrentCell::vanilla;
    std::int64_t units = 1;
    std::int64_t steps = 1;
};

/// "peak:UNITS", in the test's precision.
struct Arithmetic {
    Units units = Units::vector;
};

/// "peak:WAY:MEMORY"
struct Transfer {
    Way way = Way::upload;
    HostMemory memory = HostMemory::pinned;
};

// "peak:gemm", "peak:memory", "peak:launch" and "burn-in". They choose their sizes by the device.
struct LargeProduct {};
struct Bandwidth {};
struct Latency {};
struct BurnIn {};

/// "link:all-reduce:FLOATS": a team sums so many.
struct AllReduce {
    std::int64_t floats = 1;
};

// "link:sweep", all-reduces of doubling sizes; "link:pairs", from device to device; "link:network", from host to host.
struct AllReduceSweep {};
struct Pairs {};
struct Network {};

}  // namespace microbenchmark

using Microbenchmark =
    std::variant<microbenchmark::Convolution, microbenchmark::Product, microbenchmark::Recurrence,
                 microbenchmark::Arithmetic, microbenchmark::Transfer, microbenchmark::LargeProduct,
                 microbenchmark::Bandwidth, microbenchmark::Latency, microbenchmark::BurnIn, microbenchmark::AllReduce,
                 microbenchmark::AllReduceSweep, microbenchmark::Pairs, microbenchmark::Network>;

/// For a name that isMicrobenchmark. Throws a UsageError that gives the form.
Microbenchmark parseMicrobenchmark(std::string_view name);

/// Nothing for a model, and for a name that does not parse, as a later version's may not.
std::optional<Microbenchmark> microbenchmarkNamed(std::string_view name);

template <class... Kinds>
bool isOneOf(const std::optional<Microbenchmark>& work) {
    return work && (std::holds_alternative<Kinds>(*work) || ...);
}

/// Whether its name alone settles its size.
inline bool hasShape(const Microbenchmark& work) {
    return isOneOf<microbenchmark::Convolution, microbenchmark::Product, microbenchmark::Recurrence>(work);
}

inline bool takesBatch(const Microbenchmark& work) {
    return isOneOf<microbenchmark::Convolution, microbenchmark::Recurrence>(work);
}

/// Only a team can do it.
inline bool isLink(const std::optional<Microbenchmark>& work) {
    return isOneOf<microbenchmark::AllReduce, microbenchmark::AllReduceSweep, microbenchmark::Pairs,
                   microbenchmark::Network>(work);
}

inline bool takesPrecision(const Microbenchmark& work) {
    return !isLink(work) &&
           !isOneOf<microbenchmark::Transfer, microbenchmark::Bandwidth, microbenchmark::Latency>(work);
}

/// With its name in the one spelling that results keep.
ModelInfo infoOf(const Microbenchmark& work);

/// Throws a UsageError if its tensors or its count of operations would be absurdly large.
void checkBatch(const Microbenchmark& work, std::int64_t batch);

/// What a speed in TFLOP/s or GB/s counts.
inline constexpr double flopsPerTflop = 1e12;
inline constexpr double bytesPerGb = 1e9;

}  // namespace tensordyno
