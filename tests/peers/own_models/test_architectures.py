"""Other people's networks, from both of PyTorch's exporters, against ONNX Runtime."""

import re
from pathlib import Path

import pytest
from graphs import dump_file, error_against_onnx_runtime

import tolerances

# Its libraries are in another Python.
NAMES = re.findall(r'^    "(\w+)": ', Path(__file__).with_name("architectures.py").read_text(), re.MULTILINE)


@pytest.mark.full
@pytest.mark.parametrize("name", NAMES)
def test_architecture(program, export, scratch, name):
    export(name, scratch)
    for exporter in ["script", "dynamo"]:
        file = scratch / f"{name}-{exporter}.onnx"
        for device in ["cpu", "vulkan"]:
            dump = dump_file(program, file, device, scratch / "dump", "--batch", "2")
            error = error_against_onnx_runtime(file, dump)
            print(f"\n    {exporter} on {device}: {error:.1e}", end=" ")
            assert error < tolerances.FP32_OUTPUT
        # An output that ignored the input would agree whatever the layers in between did.
        for output in dump.arrays("outputs").values():
            assert tolerances.relative_error(output[0], output[1]) > 10 * tolerances.FP32_OUTPUT
        program.call(
            "run",
            "--model",
            str(file),
            "--batch",
            "2",
            "--mode",
            "training",
            "--device",
            "cpu:0",
            "--iterations",
            "2",
            "--tuning-limit",
            "0",
            "--db",
            str(scratch / "history"),
        )
