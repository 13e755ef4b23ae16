#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/core/names.h"
#include "engine/graph/attention.h"
#include "engine/graph/host_tensor.h"
#include "engine/graph/resampling.h"
#include "engine/graph/view.h"

namespace tensordyno {

/// Images are [N, H, W, C], filters [K, R, S, C of a group], depthwise filters [R, S, C]. Comments give the inputs.
enum class Op : std::uint8_t {
    input,
    parameter,  ///< trainable
    state,      ///< kept from pass to pass, but not trained
    literal,

    conv,                ///< x, filters
    convDataGradient,    ///< dy, filters; in a forward pass, a transposed convolution
    convWeightGradient,  ///< dy, x
    matmul,              ///< of the last two axes, for each place in the others
    attention,           ///< queries, keys, values, perhaps a number; see attention.h
    attentionGradient,   ///< the one tensor that holds those three, the result, dy, perhaps the pass number

    depthwise,  ///< these three like the three above
    depthwiseDataGradient,
    depthwiseWeightGradient,
    maxPool,
    maxPoolIndex,     ///< x; gives the first tap that holds the maximum
    maxPoolGradient,  ///< dy, index
    averagePool,      ///< leaves padding out of the divisor
    averagePoolGradient,
    resize,
    resizeGradient,

    concat,          ///< along the channels
    stack,           ///< along the first axis
    gather,          ///< table, row numbers; a row of the table for each number
    gatherGradient,  ///< dy, row numbers
    writeRows,       ///< state, rows, position; the state with those rows as its block of that number. See routines.h

    sumRows,  ///< over equal groups of neighbouring rows
    sumChannels,
    maxChannels,

    add,
    subtract,
    multiply,
    divide,
    exp,
    log,
    sqrt,
    rsqrt,
    tanh,
    sigmoid,
    erf,
    sin,
    cos,
    floor,
    floorDivide,  ///< of whole numbers, rounded down
    greater,      ///< 1 or 0, as is equal
    equal,
    clamp,
    clampGradient,  ///< dy, y; dy where y is strictly between the bounds, and else 0
    broadcast,
    convert,      ///< the same values, stored apart so that they can have another type
    dropoutMask,  ///< pass number; 1 / keep with probability keep, or else 0
    noise,        ///< pass number; standard normal values
    view,         ///< formulas read through it, so it is stored only for a main operator

    // Of each row's channels. lower() replaces these, unless the backend claims them.
    softmax,
    layerNorm,  ///< with no scale or shift. Only lower() makes it, of a batchNorm with layerMoments

    // See language_operators.h. Every backend runs them whole.
    linear,           ///< x, weights, perhaps choices
    rmsNorm,          ///< with no scale
    rotate,           ///< x, position, table
    cacheWrite,       ///< cache, x, position, perhaps a table
    cachedAttention,  ///< queries, keys, values, position
    chooseExperts,    ///< logits
    mixExperts,       ///< rows, logits, choices

    // Only ever folded on the host.
    scaleFilters,   ///< filters, a factor for each
    spreadFilters,  ///< 3x3 filters; those of the transposed convolution that applies them to a map of doubled pixels

    // These exist so that gradients and exports can treat them whole. lower() replaces them.
    meanRows,
    meanChannels,
    batchNorm,  ///< x, scale, shift, mean, variance; with other moments, instance or layer norm
    leakyRelu,
    logSoftmax,  ///< over the channels, as is the next
    argmax,
    stopGradient,
};

enum class OpKind : std::uint8_t { source, contraction, window, copy, reduce, pointwise, row, language, hostOnly };

OpKind kindOf(Op op);
std::string_view nameOf(Op op);

/// Whether the op is some window's gradient with respect to its input, or to its weights.
bool isDataGradient(Op op);
bool isWeightGradient(Op op);

inline bool isAttention(Op op) { return op == Op::attention || op == Op::attentionGradient; }

/// Whether it writes only some rows of its first input, in place.
inline bool writesSomeRows(Op op) { return op == Op::writeRows || op == Op::cacheWrite; }

/// For a convolution or window op, from the shapes of its first two inputs and its own.
Geometry geometryOf(Op op, const Window& window, const Shape& first, const Shape& second, const Shape& output);

/// Which channels of a head the rotary embedding turns together.
enum class Pairing : std::uint8_t { neighbours, halves };

/// How a language model's rows are divided.
struct Heads {
    Index width = 0;
    Index tokens = 1;  ///< the rows of each sequence
    Pairing pairing = Pairing::neighbours;
    auto operator<=>(const Heads&) const = default;
};

struct Attributes {
    Window window;

    /// A literal's value, batch norm's epsilon, dropout's keep, a leaky ReLU's slope, the groups in each bundle.
    double number = 0;
    double low = 0;  ///< clamp's bounds
    double high = 0;
    Index stream = 0;  ///< of a dropout mask's or a noise's random numbers
    View view;
    Transposed transposed = Transposed::none;
    Resampling resampling = Resampling::bilinear;
    std::shared_ptr<const Attention> attention;
    Heads heads;
    auto operator<=>(const Attributes&) const = default;
};

/// A source's starting values: seeded, computed by a function, or stored in a file.
struct Fill {
    double mean = 0;
    double deviation = 0;
    bool oneHot = false;                                    ///< instead: a single 1 in each row
    Index below = 0;                                        ///< instead, if not 0: whole numbers from 0 to below this
    std::function<double(Index row, Index channel)> given;  ///< instead, if set

    /// If they are not empty, the same values as `given`'s, in dense rows of that type.
    SharedBytes stored;
    DataType storedType = DataType::float32;
};

/// Where in the model a node belongs.
struct Scope {
    std::string layer;
    Stage stage = Stage::forward;
    bool wide = false;    ///< stays in 32 bits at any precision
    bool counted = true;  ///< whether its MACs count as the model's
};

/// The limit of whole numbers that are held in float32.
inline constexpr Index mostExactInteger = 1 << 24;

using NodeId = std::size_t;

struct Node {
    Op op = Op::literal;
    std::vector<NodeId> inputs;
    Shape shape;
    Attributes attributes;

    /// As built, float32 stands for any real. assignTypes settles how each node is stored.
    DataType type = DataType::float32;

    Scope scope;
    std::size_t routine = 0;
    std::string name;  ///< of a source; it seeds the source's values
    Fill fill;
    bool decays = false;   ///< whether weight decay applies to this parameter
    bool isWhole = false;  ///< it holds integers or indices, which must be exact
};

enum class Role : std::uint8_t { prediction, loss, predictionGradient, gradient };

struct Output {
    Role role = Role::prediction;
    std::string name;
    NodeId node = 0;
};

/// After its routine has run, the source `target` holds `value`.
struct Update {
    NodeId target = 0;
    NodeId value = 0;
};

/// A part of a pass that is recorded on its own. Routines run in order, and share only sources: weights and state.
struct Routine {
    std::string name;
    Index repeats = 1;
};

/// What a node of a lowered graph must be of another, however lowering spelled it.
struct Definition {
    enum class Kind : std::uint8_t { softmax, logSoftmax, mean, variance };  // the moments are over groups of rows

    Kind kind = Kind::softmax;
    NodeId input = 0;
    NodeId output = 0;
};

/// Which of several copies of a model a graph is.
struct Replica {
    Index number = 0;              ///< its inputs are the rows that would follow those of the copies before it
    bool sharesGradients = false;  ///< they are summed over all copies before any update reads them
};

/// What a graph from a user's file may grow to.
struct GraphLimits {
    std::size_t nodes = std::numeric_limits<std::size_t>::max();
    double elements = std::numeric_limits<double>::infinity();  ///< of one node
    double macs = std::numeric_limits<double>::infinity();      ///< of all
};

/// One pass of a model. Nodes follow their inputs.
class Graph {
public:
    /// Gives the node the current scope and routine. If an equal node exists, returns that one. Throws
    /// std::invalid_argument beyond the limits.
    NodeId add(Node node);
    void setFill(NodeId source, Fill fill) { nodes_[source].fill = std::move(fill); }
    void keepWide(NodeId id) { nodes_[id].scope.wide = true; }
    void setType(NodeId id, DataType type) { nodes_[id].type = type; }

    /// It holds whole numbers. They are int32 wherever the operators allow.
    void markInteger(NodeId id);

    /// The nodes that are added from now on belong to a further routine.
    void beginRoutine(std::string name, Index repeats = 1);

    const Node& operator[](NodeId id) const { return nodes_[id]; }
    std::size_t size() const { return nodes_.size(); }
    std::optional<NodeId> findSource(std::string_view name) const;
    const Output& output(Role role) const;
    Geometry geometry(NodeId id) const;
    MatmulSizes matmulSizes(NodeId id) const;

    /// For each node, whether an output or an update needs it.
    std::vector<bool> liveNodes() const;

    /// The multiply-accumulates of a matrix product, or a convolution in any direction, padded taps included; else 0.
    Index macs(NodeId id) const;

    /// Those that a pass performs, for each node and with its repeats: none for what is dead, uncounted, or constant
    /// and so computed once.
    std::vector<Index> macsOfPass() const;
    Index totalMacs() const;

    Scope scope;
    std::size_t routine = 0;  ///< of the nodes that are added
    std::vector<Routine> routines{1};
    Replica replica;
    GraphLimits limits;
    bool isBuiltIn = true;        ///< otherwise it is a user's, and may have poles, overflow, or give only zeros
    double maskedOut = -0x1p100;  ///< stands for minus infinity in a mask. A few of them must add up to a finite value
    bool hasMilderMasks = false;  ///< than its file, through `maskedOut`
    bool statesLevels = false;    ///< its file is quantised, and its products read the levels that the file gives
    std::vector<Output> outputs;
    std::vector<Update> updates;
    std::vector<Definition> definitions;

private:
    void requireWithinLimits(NodeId id);

    using Identity = std::tuple<Op, std::vector<NodeId>, Shape, Attributes, std::string, std::size_t>;
    std::vector<Node> nodes_;
    std::map<Identity, NodeId> known_;
    double macs_ = 0;
};

}  // namespace tensordyno
