"""The ONNX package's tests of single operators, as folders that onnx_cases runs."""

import functools
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray
from onnx.backend.test.case.node import collect_testcases

# The tests feed sizes and settings in as inputs. Real files hold them as constants, and we need them to.
SETTINGS = {
    "ConstantOfShape": [0],
    "CumSum": [1],
    "Dropout": [1, 2],
    "Expand": [1],
    "If": [0],
    "Loop": [0, 1],
    "Pad": [1, 2, 3],
    "Range": [0, 1, 2],
    "Reshape": [1],
    "Resize": [1, 2, 3],
    "ScatterND": [1],
    "Slice": [1, 2, 3, 4],
    "Split": [1],
    "Squeeze": [1],
    "Tile": [1],
    "Unsqueeze": [1],
    "Upsample": [1],
}
TYPES = {1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 13, 16}  # floats of 16 bits or more, integers and booleans


@dataclass(frozen=True)
class Case:
    name: str
    model: onnx.ModelProto
    inputs: list[NDArray[Any]]
    outputs: list[NDArray[Any]]

    @property
    def operator(self) -> str:
        return str(self.model.graph.node[0].op_type)

    def write(self, folder: Path) -> Path:
        own = folder / self.name
        own.mkdir(parents=True)
        onnx.save(self.model, own / "model.onnx")
        for number, values in enumerate(self.inputs):
            values.astype(np.float64).tofile(own / f"{number}.input")
        return own


def as_array(value: Any) -> NDArray[Any]:
    return onnx.numpy_helper.to_array(value) if isinstance(value, onnx.TensorProto) else np.asarray(value)


def with_constant_settings(name: str, model: onnx.ModelProto, inputs: list[Any], outputs: list[Any]) -> Case:
    model.opset_import[0].version = max(model.opset_import[0].version, 9)  # some have not changed since
    graph, node = model.graph, model.graph.node[0]
    slots = [1] if node.op_type.startswith("Reduce") else SETTINGS.get(node.op_type, [])
    settings = {each for slot, each in enumerate(node.input) if slot in slots}
    fed = []
    for info, value in zip(list(graph.input), map(as_array, inputs), strict=True):
        if info.name in settings:
            graph.initializer.append(onnx.numpy_helper.from_array(value, info.name))
        else:
            fed.append(value)
    return Case(name, model, fed, [as_array(value) for value in outputs])


def has_plain_tensors(graph: onnx.GraphProto) -> bool:
    return all(info.type.tensor_type.elem_type in TYPES for info in [*graph.input, *graph.output])


@functools.cache
def all_tests() -> list[Any]:
    with warnings.catch_warnings(action="ignore"):
        return list(collect_testcases(None))


def cases_of(operators: set[str]) -> Iterator[Case]:
    """Those on tensors of the types that we read. An expanded case tests a definition, and not the operator."""
    for test in all_tests():
        nodes = test.model.graph.node
        is_ours = len(nodes) == 1 and nodes[0].op_type in operators and nodes[0].domain in ("", "ai.onnx")
        if is_ours and "_expanded" not in test.name and has_plain_tensors(test.model.graph):
            yield with_constant_settings(test.name.removeprefix("test_"), test.model, *test.data_sets[0])
