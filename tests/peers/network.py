"""An ONNX file as plain Python values, for the translations to PyTorch and ncnn.

It needs no onnx package, which a machine with PyTorch may lack. The numbers of the fields are those of onnx.proto.
"""

import functools
import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from program import Array
from wire import Message

# The translations ignore these attributes, so a file in which one differs from ONNX's default is refused.
ASSUMED_ATTRIBUTES = {
    "beta": 1.0,
    "ceil_mode": 0,
    "count_include_pad": 0,
    "keepdims": 1,
    "transA": 0,
}
ELEMENT_TYPES = {1: "<f4", 7: "<i8"}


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
    def dilations(self) -> list[int]:
        return list(self.attributes.get("dilations", [1, 1]))

    @property
    def epsilon(self) -> float:
        return float(self.attributes.get("epsilon", 1e-5))


@dataclass
class Network:
    nodes: list[Node]
    weights: dict[str, Array]
    input_shapes: dict[str, list[int]]
    outputs: list[str]

    @functools.cached_property
    def shapes(self) -> dict[str, list[int]]:
        """Of inputs and of nodes' outputs. They are known only for the convolutional classifiers' operators."""
        shapes = dict(self.input_shapes)
        for node in self.nodes:
            inputs = [shapes.get(name) or [*self.weights[name].shape] for name in node.inputs]
            shapes[node.output] = output_shape(node, inputs)
        return shapes

    def reader_counts(self) -> Counter[str]:
        return Counter(name for node in self.nodes for name in node.inputs)

    def weights_of(self, operators: set[str], slots: slice) -> set[str]:
        return {name for node in self.nodes if node.operator in operators for name in node.inputs[slots]}

    def integers(self, name: str) -> list[int]:
        return [int(number) for number in self.weights[name]]

    def clip_bounds(self, node: Node) -> tuple[float, float]:
        return self.weights[node.inputs[1]].item(), self.weights[node.inputs[2]].item()


def read_attribute(attribute: Message) -> Any:
    match attribute.integer(20):
        case 1:
            return attribute.real(2)
        case 2:
            return attribute.integer(3)
        case 3:
            return attribute.text(4)
        case 7:
            return attribute.integers(8)
    raise NotImplementedError(f"the attribute {attribute.text(1)} has an unsupported type")


def read_node(message: Message) -> Node:
    attributes = {attribute.text(1): read_attribute(attribute) for attribute in message.messages(5)}
    node = Node(message.text(4), [name for name in message.texts(1) if name], message.texts(2)[0], attributes)
    unusual = [name for name, usual in ASSUMED_ATTRIBUTES.items() if attributes.get(name, usual) != usual]
    if node.operator == "Gemm" and attributes.get("transB") != 1:
        unusual.append("transB")
    if node.operator == "Gemm" and attributes.get("alpha", 1) != 1:
        unusual.append("alpha")
    if node.operator == "Flatten" and attributes.get("axis", 1) != 1:
        unusual.append("axis")
    if unusual:
        raise NotImplementedError(f"{node.operator} {node.output} has unsupported values of {unusual}")
    return node


def read_tensor(tensor: Message) -> Array:
    if tensor.integer(2) not in ELEMENT_TYPES:
        raise NotImplementedError(f"the tensor {tensor.text(8)} is neither FP32 nor INT64")
    return np.frombuffer(tensor.data(9), ELEMENT_TYPES[tensor.integer(2)]).reshape(tensor.integers(1))


def read_shape(value: Message) -> list[int]:
    return [side.integer(1) for side in value.message(2).message(1).message(2).messages(1)]


def output_shape(node: Node, inputs: list[list[int]]) -> list[int]:
    batch, channels, *sides = inputs[0]
    match node.operator:
        case "AveragePool" | "Conv" | "MaxPool" if node.dilations == [1, 1]:
            axes = zip(sides, node.pads[:2], node.pads[2:], node.attributes["kernel_shape"], node.strides, strict=True)
            sides = [(side + before + after - window) // stride + 1 for side, before, after, window, stride in axes]
            return [batch, inputs[1][0] if node.operator == "Conv" else channels, *sides]
        case "Concat" if node.attributes["axis"] == 1:
            return [batch, sum(shape[1] for shape in inputs), *sides]
        case "Flatten":
            return [batch, channels * math.prod(sides)]
        case "Gemm":
            return [batch, inputs[1][0]]
        case "GlobalAveragePool":
            return [batch, channels, 1, 1]
        case "Add" | "BatchNormalization" | "Clip" | "LeakyRelu" | "Mul" | "Relu":
            return inputs[0]
    raise NotImplementedError(f"the shape of {node.operator} is unknown")


def load_network(path: Path) -> Network:
    graph = Message(memoryview(path.read_bytes())).message(7)
    nodes = [read_node(node) for node in graph.messages(1)]
    weights = {tensor.text(8): read_tensor(tensor) for tensor in graph.messages(5)}
    shapes = {value.text(1): read_shape(value) for value in graph.messages(11)}
    return Network(nodes, weights, shapes, [value.text(1) for value in graph.messages(12)])
