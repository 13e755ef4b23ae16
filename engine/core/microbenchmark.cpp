#include "engine/core/microbenchmark.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "engine/core/quantities.h"

namespace tensordyno {
namespace {

using namespace microbenchmark;
using Words = std::vector<std::string>;

constexpr std::int64_t mostChannels = 1 << 16;
constexpr std::int64_t longestMatrixSide = 1 << 20;
constexpr std::int64_t mostSteps = 4096;
constexpr std::int64_t mostFloatsSummed = 1 << 28;
constexpr double mostMacs = 0x1p56;
constexpr double mostElements = 0x1p40;

constexpr auto teraflops = "TFLOP/s";

struct Malformed {};

std::vector<std::int64_t> numbersIn(std::string_view word, std::string_view subject, std::int64_t least,
                                    std::initializer_list<std::int64_t> limits) {
    const Words items = splitList(word, 'x');
    if (items.size() != limits.size()) throw Malformed();
    std::vector<std::int64_t> numbers;
    for (const std::int64_t most : limits) numbers.push_back(parseCount(subject, items[numbers.size()], least, most));
    return numbers;
}

ImageSize pairIn(std::string_view word, std::string_view subject, std::int64_t least) {
    if (word.find('x') == std::string_view::npos) return pairIn(fmt::format("{0}x{0}", word), subject, least);
    const auto numbers = numbersIn(word, subject, least, {maxImageSide, maxImageSide});
    return {numbers[0], numbers[1]};
}

template <Named T>
bool isWordOf(const std::string& word) {
    return std::ranges::count(vocabularyOf(T{}).words, word) > 0;
}

void checkWindow(const Convolution& c) {
    if (c.size.height + 2 * c.pad.height < c.window.height || c.size.width + 2 * c.pad.width < c.window.width)
        throw UsageError("a convolution's window must fit its padded input");
    if (!c.roundsUp) return;
    const auto [height, width] = c.outputSize();
    if ((height - 1) * c.stride.height - c.pad.height >= c.size.height ||
        (width - 1) * c.stride.width - c.pad.width >= c.size.width)
        throw UsageError("with 'ceil', this convolution's last window would miss its input");
}

Convolution parseConvolution(const Words& words) {
    if (words.size() < 3) throw Malformed();
    const auto input = numbersIn(words[1], "each of C, H and W", 1, {mostChannels, maxImageSide, maxImageSide});
    const auto filters = numbersIn(words[2], "each of K, R and S", 1, {mostChannels, maxImageSide, maxImageSide});
    Convolution c{input[0], {input[1], input[2]}, filters[0], {filters[1], filters[2]}};
    for (const std::string& word : std::span(words).subspan(3)) {
        if (isWordOf<ConvPart>(word)) {
            c.part = parseName<ConvPart>(word);
        } else if (word == "ceil") {
            c.roundsUp = true;
        } else if (word.starts_with('s')) {
            c.stride = pairIn(word.substr(1), "a stride", 1);
        } else if (word.starts_with('p')) {
            c.pad = pairIn(word.substr(1), "a padding", 0);
        } else {
            throw Malformed();
        }
    }
    checkWindow(c);
    return c;
}

Product parseProduct(const Words& words) {
    const auto sizes =
        numbersIn(words[1], "each of M, N and K", 1, {longestMatrixSide, longestMatrixSide, longestMatrixSide});
    Product product{sizes[0], sizes[1], sizes[2]};
    for (const std::string& word : std::span(words).subspan(2)) {
        if (word != "nn" && word != "tn" && word != "nt" && word != "add") throw Malformed();
        product.transposesA = product.transposesA || word == "tn";
        product.transposesB = product.transposesB || word == "nt";
        product.adds = product.adds || word == "add";
    }
    if (product.transposesA && product.transposesB) throw Malformed();
    return product;
}

Recurrence parseRecurrence(const Words& words) {
    if (words.size() != 3) throw Malformed();
    const auto sizes = numbersIn(words[2], "each of UNITS and STEPS", 1, {mostChannels, mostSteps});
    return {parseName<RecurrentCell>(words[1]), sizes[0], sizes[1]};
}

Microbenchmark parsePeak(const Words& words) {
    if (words.size() == 3) return Transfer{parseName<Way>(words[1]), parseName<HostMemory>(words[2])};
    if (words.size() != 2) throw Malformed();
    if (isWordOf<Units>(words[1])) return Arithmetic{parseName<Units>(words[1])};
    if (words[1] == "gemm") return LargeProduct();
    if (words[1] == "memory") return Bandwidth();
    if (words[1] == "launch") return Latency();
    throw Malformed();
}

Microbenchmark parseLink(const Words& words) {
    if (words.size() == 3 && words[1] == "all-reduce")
        return AllReduce{parseCount("FLOATS", words[2], 1, mostFloatsSummed)};
    if (words.size() != 2) throw Malformed();
    if (words[1] == "sweep") return AllReduceSweep();
    if (words[1] == "pairs") return Pairs();
    if (words[1] == "network") return Network();
    throw Malformed();
}

std::string formOf(const std::string& kind) {
    if (kind == "conv")
        return "a convolution is written conv:CxHxW:KxRxS[:sSTRIDE][:pPAD], as in conv:64x56x56:128x3x3:p1";
    if (kind == "gemm") return "a matrix product is written gemm:MxNxK[:tn|:nt][:add], as in gemm:1024x700x512";
    if (kind == "rnn") return "a recurrent layer is written rnn:CELL:UNITSxSTEPS, as in rnn:lstm:512x25";
    if (kind == "link") return "a link's test is link:all-reduce:FLOATS, link:sweep, link:pairs or link:network";
    return "the peak suite lists the peaks that there are";
}

/// Empty if both are `usual`.
std::string pairText(std::string_view prefix, const ImageSize& pair, std::int64_t usual) {
    if (pair.height != pair.width) return fmt::format("{}{}x{}", prefix, pair.height, pair.width);
    return pair.height == usual ? "" : fmt::format("{}{}", prefix, pair.height);
}

ModelInfo describe(const Convolution& c) {
    constexpr std::array parts{"forward", "data gradient", "weight gradient"};
    const std::string input = fmt::format("{}x{}x{}", c.channels, c.size.height, c.size.width);
    const std::string filters = fmt::format("{}x{}x{}", c.filters, c.window.height, c.window.width);
    return {.name = fmt::format("conv:{}:{}{}{}{}{}", input, filters, pairText(":s", c.stride, 1),
                                pairText(":p", c.pad, 0), c.roundsUp ? ":ceil" : "",
                                c.part == ConvPart::forward ? "" : fmt::format(":{}", nameOf(c.part))),
            .title = fmt::format("Convolution, {}", parts.at(static_cast<std::size_t>(c.part))),
            .summary = fmt::format("{} by {}{}{}{}", input, filters, pairText(", stride ", c.stride, 1),
                                   pairText(", pad ", c.pad, 0), c.roundsUp ? ", ceil" : ""),
            .defaultBatch = 128,
            .unit = teraflops};
}

ModelInfo describe(const Product& p) {
    const std::string sizes = fmt::format("{}x{}x{}", p.m, p.n, p.k);
    const std::string order = p.transposesA ? "tn" : p.transposesB ? "nt" : "nn";
    return {.name = fmt::format("gemm:{}{}{}", sizes, order == "nn" ? "" : ":" + order, p.adds ? ":add" : ""),
            .title = "Matrix product",
            .summary = fmt::format("{} {}{}", sizes, order, p.adds ? ", added" : ""),
            .unit = teraflops};
}

ModelInfo describe(const Recurrence& r) {
    constexpr std::array titles{"Vanilla RNN", "LSTM", "GRU"};
    return {.name = fmt::format("rnn:{}:{}x{}", nameOf(r.cell), r.units, r.steps),
            .title = titles.at(static_cast<std::size_t>(r.cell)),
            .summary = fmt::format("{} units, length {}", r.units, r.steps),
            .defaultBatch = 32,
            .unit = teraflops};
}

ModelInfo describe(const Arithmetic& a) {
    return {.name = fmt::format("peak:{}", nameOf(a.units)),
            .title = a.units == Units::vector ? "Vector units" : "Matrix units",
            .unit = teraflops};
}

ModelInfo describe(const Transfer& t) {
    return {.name = fmt::format("peak:{}:{}", nameOf(t.way), nameOf(t.memory)),
            .title = fmt::format("{}, {}", t.way == Way::upload ? "Upload" : "Download", nameOf(t.memory)),
            .unit = "GB/s"};
}

ModelInfo describe(LargeProduct /*unused*/) {
    return {.name = "peak:gemm", .title = "Large product", .unit = teraflops};
}
ModelInfo describe(Bandwidth /*unused*/) { return {.name = "peak:memory", .title = "Memory", .unit = "GB/s"}; }
ModelInfo describe(Latency /*unused*/) { return {.name = "peak:launch", .title = "Launch", .unit = "launches/s"}; }
ModelInfo describe(BurnIn /*unused*/) {
    return {.name = std::string(burnInName), .title = "Burn-in", .unit = teraflops};
}

ModelInfo describe(const AllReduce& a) {
    return {.name = fmt::format("link:all-reduce:{}", a.floats),
            .title = "All-reduce",
            .summary = fmt::format("{} floats, bus bandwidth", a.floats),
            .unit = "GB/s"};
}

ModelInfo describe(AllReduceSweep /*unused*/) {
    return {.name = "link:sweep", .title = "All-reduce sweep", .summary = "bus bandwidth", .unit = "GB/s"};
}
ModelInfo describe(Pairs /*unused*/) {
    return {.name = "link:pairs", .title = "Device to device", .summary = "the slowest pair", .unit = "GB/s"};
}
ModelInfo describe(Network /*unused*/) {
    return {.name = "link:network", .title = "Host to host", .summary = "the slowest pair", .unit = "Gb/s"};
}

double productOf(std::initializer_list<std::int64_t> factors) {
    double product = 1;
    for (const std::int64_t factor : factors) product *= static_cast<double>(factor);
    return product;
}

}  // namespace

Vocabulary vocabularyOf(ConvPart /*unused*/) {
    static constexpr std::array<std::string_view, 3> words{"forward", "data-gradient", "weight-gradient"};
    return {"part", words};
}

Vocabulary vocabularyOf(RecurrentCell /*unused*/) {
    static constexpr std::array<std::string_view, 3> words{"vanilla", "lstm", "gru"};
    return {"cell", words};
}

Vocabulary vocabularyOf(Units /*unused*/) {
    static constexpr std::array<std::string_view, 2> words{"vector", "matrix"};
    return {"units", words};
}

Vocabulary vocabularyOf(Way /*unused*/) {
    static constexpr std::array<std::string_view, 2> words{"upload", "download"};
    return {"transfer", words};
}

Vocabulary vocabularyOf(HostMemory /*unused*/) {
    static constexpr std::array<std::string_view, 2> words{"pinned", "pageable"};
    return {"host memory", words};
}

ImageSize Convolution::outputSize() const {
    const auto along = [this](std::int64_t ImageSize::* axis) {
        const std::int64_t spare = size.*axis + 2 * pad.*axis - window.*axis;
        return 1 + (spare + (roundsUp ? stride.*axis - 1 : 0)) / stride.*axis;
    };
    return {along(&ImageSize::height), along(&ImageSize::width)};
}

Microbenchmark parseMicrobenchmark(std::string_view name) {
    if (name == burnInName) return BurnIn();
    std::string lowered(name);
    for (char& letter : lowered) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    const Words words = splitList(lowered, ':');
    try {
        if (words.size() < 2) throw Malformed();
        if (words[0] == "conv") return parseConvolution(words);
        if (words[0] == "gemm") return parseProduct(words);
        if (words[0] == "rnn") return parseRecurrence(words);
        if (words[0] == "link") return parseLink(words);
        return parsePeak(words);
    } catch (const Malformed&) {
        throw UsageError(fmt::format("cannot read '{}': {}", name, formOf(words[0])));
    }
}

std::optional<Microbenchmark> microbenchmarkNamed(std::string_view name) {
    try {
        return isMicrobenchmark(name) ? std::optional(parseMicrobenchmark(name)) : std::nullopt;
    } catch (const UsageError&) {
        return std::nullopt;
    }
}

ModelInfo infoOf(const Microbenchmark& work) {
    return std::visit([](const auto& kind) { return describe(kind); }, work);
}

void checkBatch(const Microbenchmark& work, std::int64_t batch) {
    if (batch == largestBatch) throw UsageError("a single layer needs a number for its batch");
    double macs = 0;
    double elements = 0;
    if (const auto* c = std::get_if<Convolution>(&work)) {
        const auto [height, width] = c->outputSize();
        macs = productOf({batch, height, width, c->filters, c->channels, c->window.height, c->window.width});
        elements = std::max({productOf({batch, c->size.height, c->size.width, c->channels}),
                             productOf({batch, height, width, c->filters}),
                             productOf({c->filters, c->channels, c->window.height, c->window.width})});
    } else if (const auto* r = std::get_if<Recurrence>(&work)) {
        elements = productOf({batch, r->steps, 4, r->units});
        macs = elements * static_cast<double>(r->units);
    }
    if (macs > mostMacs || elements > mostElements)
        throw UsageError(fmt::format("{} is too large for any device at a batch of {}", infoOf(work).name, batch));
}

}  // namespace tensordyno
