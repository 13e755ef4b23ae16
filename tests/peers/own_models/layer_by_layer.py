"""Holds a quantised file against ONNX Runtime, one layer at a time.

One level that is rounded the other way spreads through a whole network. So the graph is cut at every tensor that is
rounded, and both engines' layers read ONNX Runtime's values there.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from graphs import dump_file

import tolerances
from program import Program


@dataclass(frozen=True)
class Agreement:
    layers: int
    largest_step: int  # between two levels
    differing: float  # the share of the levels, in the layer with the most
    error: float  # relative, of the worst tensor of floats


def rounded_by(node: onnx.NodeProto) -> str | None:
    """The tensor of levels that a node makes, or of floats that it rounds without showing them."""
    allows_int8 = any(each.name == "accuracy_level" and each.i == 4 for each in node.attribute)
    if node.op_type == "DynamicQuantizeMatMul" or allows_int8:
        return str(node.input[0])
    makes_levels = node.op_type.startswith(("QLinear", "QuantizeLinear", "DynamicQuantizeLinear"))
    return str(node.output[0]) if makes_levels or (node.op_type == "QGemm" and len(node.input) > 7) else None


def cuts_of(graph: onnx.GraphProto) -> list[str]:
    constants = {each.name for each in graph.initializer}
    names = [rounded_by(node) for node in graph.node if node.input and node.input[0] not in constants]
    ends = {each.name for each in [*graph.input, *graph.output]}
    return [name for name in dict.fromkeys(names) if name and name not in ends]


def run_exactly(model: onnx.ModelProto, inputs: dict[str, Any]) -> dict[str, Any]:
    """Without VNNI, ONNX Runtime's sums of signed weights saturate, unless its optimiser makes the weights unsigned."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 3
    options.add_session_config_entry("session.x64quantprecision", "1")
    options.add_session_config_entry("session.disable_quant_qdq", "1")
    is_qdq = not any(
        "Integer" in node.op_type or node.op_type.startswith(("QLinear", "QGemm", "QAttention", "Dynamic"))
        for node in model.graph.node
    )
    levels = onnxruntime.GraphOptimizationLevel
    options.graph_optimization_level = levels.ORT_DISABLE_ALL if is_qdq else levels.ORT_ENABLE_EXTENDED
    session = onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
    return dict(zip([each.name for each in session.get_outputs()], session.run(None, inputs), strict=True))


def declared(name: str, values: Any) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(values.dtype), values.shape)


def cut(model: onnx.ModelProto, values: dict[str, Any]) -> dict[str, Any]:
    """Each of these tensors becomes an output, and its readers get an input instead. Returns those inputs."""
    numbers = {name: number for number, name in enumerate(values)}
    for node in model.graph.node:
        node.input[:] = [f"given{numbers[name]}" if name in numbers else name for name in node.input]
        node.output[:] = [f"made{numbers[name]}" if name in numbers else name for name in node.output]
    model.graph.input.extend(declared(f"given{numbers[name]}", each) for name, each in values.items())
    model.graph.output.extend(declared(f"made{numbers[name]}", each) for name, each in values.items())
    return {f"given{numbers[name]}": each for name, each in values.items()}


def cut_model(whole: Path, inputs: dict[str, Any]) -> tuple[onnx.ModelProto, dict[str, Any]]:
    watched = onnx.load(whole)
    names = cuts_of(watched.graph)
    watched.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    values = run_exactly(watched, inputs)
    model = onnx.load(whole)
    return model, inputs | cut(model, {name: values[name] for name in names})


def agreement_of(program: Program, file: Path, device: str, folder: Path, *options: str) -> Agreement:
    whole = dump_file(program, file, device, folder / "whole", *options)
    model, inputs = cut_model(whole.model, {name: np.array(x) for name, x in whole.arrays("inputs").items()})
    onnx.save(model, folder / "cut.onnx")
    for name, values in inputs.items():
        np.save(folder / f"{name}.npy", values)
    given = [word for name in inputs for word in ("--input", f"{name}={folder / name}.npy")]
    ours = dump_file(program, folder / "cut.onnx", device, folder / "cut", *given, *options).arrays("outputs")
    steps, errors = [np.zeros(1)], [0.0]
    for name, expected in run_exactly(model, inputs).items():
        if expected.dtype.kind == "f":
            errors.append(tolerances.relative_error(ours[name], expected))
        else:
            steps.append(np.abs(ours[name].astype(np.int64) - expected))
    return Agreement(
        len(ours), int(max(map(np.max, steps))), max(float(np.mean(each > 0)) for each in steps), max(errors)
    )
