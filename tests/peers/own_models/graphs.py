"""Small ONNX files, and what the tests do with any file."""

import numpy as np
import onnx
import onnx.parser
import onnxruntime
import pytest

import tolerances
from program import Dump, ProgramError


def write_graph(path, text, opset=17, **weights):
    """From ONNX's own notation. A weight is an array, or a shape to draw one of."""
    others = ', "com.microsoft": 1' if "com.microsoft" in text else ""
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}{others}]> {text}')
    random = np.random.default_rng(1)
    for name, given in weights.items():
        values = given if isinstance(given, np.ndarray) else np.array(random.normal(size=given) * 0.3, np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(values, name))
    onnx.save(model, path)
    return path


def write_classifier(path, shape="batch, 3, height, width"):
    text = f"""g (float[{shape}] x) => (float[batch, 5] y) {{
        a = Conv <pads = [1, 1, 1, 1]> (x, w, b)   r = Relu (a)   p = GlobalAveragePool (r)
        f = Flatten (p)   y = Gemm <transB = 1> (f, v) }}"""
    return write_graph(path, text, w=(8, 3, 3, 3), b=(8,), v=(5, 8))


def refusal(program, file, *options, command="describe"):
    with pytest.raises(ProgramError, match="exit code 2") as caught:
        program.call(command, "--model", str(file), *options)
    return str(caught.value).split("\n", 1)[1]


def dump_file(program, file, device, folder, *options):
    quickly = ["--tuning-limit", "0"] if device == "vulkan" else []
    name = device if device == "reference" else program.device(device)["id"]
    program.call("dump", "--model", str(file), "--device", name, "--out", str(folder), *quickly, *options)
    return Dump(folder)


def error_of(actual, expected):
    """A decoder's output may be empty, and so have no norm."""
    return 0.0 if actual.size == expected.size == 0 else tolerances.relative_error(actual, expected)


def error_against_onnx_runtime(file, dump):
    """The worst of the outputs. ONNX Runtime gets the user's file, whose names the dump may have changed."""
    session = onnxruntime.InferenceSession(file, providers=["CPUExecutionProvider"])
    graph = onnx.load(dump.model).graph
    inputs, outputs = dump.arrays("inputs"), dump.arrays("outputs")
    ours = [inputs[each.name] for each in graph.input if each.name in inputs]
    expected = session.run(None, {each.name: np.array(x) for each, x in zip(session.get_inputs(), ours, strict=True)})
    pairs = zip(graph.output, expected, strict=True)
    return max(error_of(outputs[each.name], values) for each, values in pairs)
