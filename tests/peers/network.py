"""An ONNX file as plain Python values, for the translations to PyTorch and ncnn."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
from onnx import helper, numpy_helper, shape_inference

from program import Array

# The translations ignore these attributes, so a file in which one differs from ONNX's default is refused.
ASSUMED_ATTRIBUTES = {
    "alpha": 1.0,
    "auto_pad": b"NOTSET",
    "beta": 1.0,
    "ceil_mode": 0,
    "count_include_pad": 0,
    "dilations": [1, 1],
    "transA": 0,
}


@dataclass
class Node:
    operator: str
    inputs: list[str]
    output: str  # the first; the others are batch norm's running statistics
    attributes: dict[str, Any]

    @property
    def pads(self) -> list[int]:
        """Top, left, bottom, right."""
        return list(self.attributes.get("pads", [0, 0, 0, 0]))

    @property
    def strides(self) -> list[int]:
        return list(self.attributes.get("strides", [1, 1]))

    @property
    def epsilon(self) -> float:
        return float(self.attributes.get("epsilon", 1e-5))


@dataclass
class Network:
    nodes: list[Node]
    weights: dict[str, Array]
    shapes: dict[str, list[int]]  # of inputs and of nodes' outputs

    def reader_counts(self) -> Counter[str]:
        return Counter(name for node in self.nodes for name in node.inputs)

    def weights_of(self, operators: set[str], slots: slice) -> set[str]:
        return {name for node in self.nodes if node.operator in operators for name in node.inputs[slots]}

    def clip_bounds(self, node: Node) -> tuple[float, float]:
        return self.weights[node.inputs[1]].item(), self.weights[node.inputs[2]].item()


def read_node(proto: onnx.NodeProto) -> Node:
    attributes = {attribute.name: helper.get_attribute_value(attribute) for attribute in proto.attribute}
    unusual = [name for name, usual in ASSUMED_ATTRIBUTES.items() if attributes.get(name, usual) != usual]
    if proto.op_type == "Gemm" and attributes.get("transB") != 1:
        unusual.append("transB")
    if proto.op_type in ("Concat", "Flatten") and attributes.get("axis", 1) != 1:
        unusual.append("axis")
    if unusual:
        raise NotImplementedError(f"{proto.op_type} {proto.output[0]} has unsupported values of {unusual}")
    return Node(proto.op_type, [name for name in proto.input if name], proto.output[0], attributes)


def load_network(path: Path) -> Network:
    graph = shape_inference.infer_shapes(onnx.load(path), strict_mode=True).graph
    values = [*graph.input, *graph.value_info, *graph.output]
    return Network(
        nodes=[read_node(node) for node in graph.node],
        weights={tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer},
        shapes={value.name: [side.dim_value for side in value.type.tensor_type.shape.dim] for value in values},
    )
