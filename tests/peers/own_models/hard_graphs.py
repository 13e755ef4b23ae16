"""Random small ONNX graphs with large offsets, saturation, ties and poles, and how far rounding may move them."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
import onnxruntime
from numpy.typing import NDArray
from onnx import TensorProto, helper

SHAPE = (2, 32, 8, 8)
NOISE = {"fp32": 2.0**-21, "tf32": 2.0**-10, "fp16": 2.0**-10, "bf16": 2.0**-7}  # a few units in the last place
SUMS = {"Conv", "MatMul"}
POLES = {"Reciprocal", "Div", "Log"}
STORED_NARROW = SUMS | {"MaxPool", "ReduceMax"}
EXACT = {"Floor", "Round", "Sign", "Relu", "Abs", "Neg", "Clip", "Where", "Cast", "MaxPool", "ReduceMax", "Reshape"}
ROUNDED_ALIKE = {"Add", "Sub"}  # by every engine, in float32
APPROXIMATED = {"Tanh", "Sigmoid", "Erf", "Elu", "Log", "LogSoftmax"}  # to an absolute error, by ONNX Runtime or Vulkan


@dataclass
class Graph:
    """Every tensor in `reals` has SHAPE."""

    dice: np.random.Generator
    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: dict[str, NDArray] = field(default_factory=dict)
    reals: list[str] = field(default_factory=lambda: ["x"])
    output_type: int = TensorProto.FLOAT

    def constant(self, value: object, dtype: type = np.float32) -> str:
        name = f"c{len(self.constants)}"
        self.constants[name] = np.asarray(value, dtype)
        return name

    def add(self, kind: str, *inputs: str, **attributes: object) -> str:
        name = f"t{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def pick(self, *choices: Any) -> Any:
        return choices[self.dice.integers(len(choices))]

    def weights(self, *shape: int, terms: int) -> str:
        return self.constant(self.dice.normal(size=shape) / np.sqrt(terms))

    def earlier(self) -> str:
        return self.pick(*self.reals)

    def kinds(self) -> set[str]:
        return {node.op_type for node in self.nodes}

    def model(self) -> onnx.ModelProto:
        return model_of(self.nodes, self.constants, ["x"], self.output_type)


def model_of(
    nodes: list[onnx.NodeProto], constants: dict[str, NDArray], inputs: list[str], output_type: int
) -> onnx.ModelProto:
    given = [helper.make_tensor_value_info(name, TensorProto.FLOAT, SHAPE if name == "x" else None) for name in inputs]
    output = helper.make_tensor_value_info(nodes[-1].output[0], output_type, None)
    stored = [onnx.numpy_helper.from_array(value, name) for name, value in constants.items()]
    graph = helper.make_graph(nodes, "hard", given, [output], stored)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8)


def product(g: Graph, x: str) -> str:
    if g.pick(True, False):
        return g.add("MatMul", x, g.weights(8, 8, terms=8))
    return g.add("Conv", x, g.weights(32, 32, 3, 3, terms=288), g.weights(32, terms=100), pads=[1, 1, 1, 1])


def offset(g: Graph, x: str) -> str:
    if g.pick(True, False):
        return g.add("Add", x, g.constant(g.pick(100, -100, 1e4, -1e4, 2.0**40)))
    return g.add("Mul", x, g.constant(g.pick(1e-6, 1e-3, 30, 1e3, 1e15)))


def saturation(g: Graph, x: str) -> str:
    kind = g.pick("Tanh", "Sigmoid", "Erf", "Softplus", "Elu", "Relu", "Exp", "Softmax", "Softmax", "LogSoftmax")
    return g.add(kind, x, **({"axis": g.pick(1, -1)} if "Softmax" in kind else {}))


def tie(g: Graph, x: str) -> str:
    kind = g.pick("Floor", "Round", "Sign", "MaxPool", "ReduceMax", "Where")
    if kind == "MaxPool":
        return g.add(kind, x, kernel_shape=[3, 3], pads=[1, 1, 1, 1])
    if kind == "ReduceMax":
        return g.add("Sub", x, g.add(kind, x, axes=g.pick([1], [2, 3])))
    if kind == "Where":
        return g.add(kind, g.add("Greater", x, g.earlier()), x, g.add("Neg", g.earlier()))
    return g.add(kind, x)


def pole(g: Graph, x: str) -> str:
    kind = g.pick("Reciprocal", "Div", "Log", "Sqrt")
    if kind == "Div":
        return g.add(kind, g.earlier(), x)
    return g.add(kind, x if kind == "Reciprocal" or g.dice.random() < 0.2 else g.add("Abs", x))


def cancellation(g: Graph, x: str) -> str:
    kind = g.pick("LayerNormalization", "InstanceNormalization", "squares", "Sub")
    if kind == "LayerNormalization":
        return g.add(kind, x, g.constant(np.ones(8)))
    if kind == "InstanceNormalization":
        return g.add(kind, x, g.constant(np.ones(32)), g.constant(np.zeros(32)))
    if kind == "Sub":
        return g.add(kind, x, g.earlier())
    axes = g.pick([1], [2, 3])
    mean = g.add("ReduceMean", x, axes=axes)
    variance = g.add("Sub", g.add("ReduceMean", g.add("Mul", x, x), axes=axes), g.add("Mul", mean, mean))
    return g.add("Mul", g.earlier(), variance)


def end_in_integers(g: Graph, x: str) -> None:
    index = g.add("ArgMax", g.add("Reshape", x, g.constant([8, 512], np.int64)), axis=1)
    scaled = g.add("Mul", index, g.constant(g.pick(3, 1009, 1_000_003), np.int64))
    g.add("Mod", scaled, g.constant(997, np.int64))
    g.output_type = TensorProto.INT64


def draw_graph(seed: int, number: int) -> Graph:
    g = Graph(np.random.default_rng([seed, number]))
    for _ in range(g.dice.integers(2, 6)):
        g.reals.append(g.pick(product, product, offset, offset, saturation, tie, pole, cancellation)(g, g.reals[-1]))
    if g.dice.random() < 0.15:
        end_in_integers(g, g.reals[-1])
    return g


def session_of(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])


class Shaken:
    """The graph in ONNX Runtime, with random errors wherever an engine may round in its own way."""

    def __init__(self, graph: Graph, precision: str) -> None:
        self._is_narrow = precision in ("fp16", "bf16") and bool(graph.kinds() & STORED_NARROW)
        self._precision = precision
        self._has_integers = False
        self._nodes: list[onnx.NodeProto] = []
        self._errors: dict[str, tuple[float, float]] = {}
        self._shake("x", "x'", NOISE[precision] if self._is_narrow else 0)
        for node in graph.nodes:
            self._copy(node)
        noises = [name + ending for name in self._errors for ending in ("*", "+")]
        self._session = session_of(model_of(self._nodes, graph.constants, ["x", *noises], graph.output_type))

    def _shake(self, name: str, shaken: str, relative: float, absolute: float = 0) -> str:
        """Each value gets its own error, whatever the tensor's shape."""
        self._errors[shaken] = (relative, absolute)
        make = helper.make_node
        self._nodes += [make("Shape", [name], [shaken + "shape"]), make("Size", [name], [shaken + "size"])]
        self._nodes.append(make("Constant", [], [shaken + ".0"], value_ints=[0]))
        self._nodes.append(make("Unsqueeze", [shaken + "size", shaken + ".0"], [shaken + "end"]))
        for ending in "*+":
            noise = shaken + ending
            self._nodes.append(make("Slice", [noise, shaken + ".0", shaken + "end"], [noise + "cut"]))
            self._nodes.append(make("Reshape", [noise + "cut", shaken + "shape"], [noise + "shaped"]))
        self._nodes.append(make("Mul", [name, shaken + "*shaped"], [shaken + "scaled"]))
        self._nodes.append(make("Add", [shaken + "scaled", shaken + "+shaped"], [shaken]))
        return shaken

    def _copy(self, node: onnx.NodeProto) -> None:
        kind, output = node.op_type, node.output[0]
        inputs = ["x'" if name == "x" else name for name in node.input]
        sums = kind in SUMS or kind.endswith(("Normalization", "ReduceMean"))
        if sums:  # the order of a sum acts as errors in its terms
            error = max(NOISE[self._precision], 2.0**-18) if kind in SUMS else NOISE["fp32"]
            for slot in range(2 if kind in SUMS else 1):
                inputs[slot] = self._shake(inputs[slot], f"{output}.in{slot}", error)
        self._has_integers |= kind == "ArgMax"
        is_integer = self._has_integers or kind == "Greater"
        is_exact = is_integer or (not self._is_narrow and kind in EXACT | ROUNDED_ALIKE)
        copy = helper.make_node(kind, inputs, [output if is_exact else output + "exact"])
        copy.attribute.extend(node.attribute)
        self._nodes.append(copy)
        if not is_exact:
            underflow = 2.0**-24 if self._is_narrow and self._precision == "fp16" else 0
            relative = NOISE[self._precision if self._is_narrow else "fp32"]
            exact = self._spread(output + "exact") if kind == "Conv" else output + "exact"
            self._shake(exact, output, relative, max(underflow, 2.0**-22 * (kind in APPROXIMATED)))

    def _spread(self, name: str) -> str:
        """By Winograd's method, a value's error goes by the largest in its tile."""
        make = helper.make_node
        self._nodes.append(make("Abs", [name], [name + "abs"]))
        self._nodes.append(make("MaxPool", [name + "abs"], [name + "near"], kernel_shape=[7, 7], pads=[3] * 4))
        shaken = self._shake(name + "near", name + "moved", 2.0**-20)
        self._nodes.append(make("Sub", [shaken, name + "near"], [name + "error"]))
        self._nodes.append(make("Add", [name, name + "error"], [name + "spread"]))
        return name + "spread"

    def run(self, x: NDArray, dice: np.random.Generator) -> NDArray:
        most = 32 * 32 * 3 * 3
        feeds = {"x": x}
        for name, (relative, absolute) in self._errors.items():
            feeds[name + "*"] = (1 + relative * dice.uniform(-1, 1, most)).astype(np.float32)
            feeds[name + "+"] = (absolute * dice.uniform(-1, 1, most)).astype(np.float32)
        return self._session.run(None, feeds)[0]


def count_disagreements(graph: Graph, precision: str, x: NDArray, ours: NDArray) -> int:
    """The values that are further from ONNX Runtime's than rounding errors, tried at random, can put them."""
    expected = session_of(graph.model()).run(None, {"x": x})[0].astype(np.float64)
    shaken, dice = Shaken(graph, precision), np.random.default_rng(0)
    trials = np.array([shaken.run(x, dice) for _ in range(48)], np.float64)
    with np.errstate(invalid="ignore"):
        reach = np.nan_to_num(np.abs(trials - expected), nan=np.inf, posinf=np.inf).max(axis=0)
        agrees = np.abs(ours - expected) <= 8 * reach + 2.0**-100
    is_undefined = ~np.isfinite(expected) & ~np.isfinite(trials).any(axis=0)
    # Beside a pole no number of trials finds the farthest value, and an index that moves at all may move anywhere.
    is_free = np.isinf(reach) | (reach > 0 if graph.output_type == TensorProto.INT64 else False)
    if graph.kinds() & POLES:
        is_free |= reach > 0.25 * np.abs(expected)
    return int(np.sum(is_undefined | ~(agrees | is_free)))
