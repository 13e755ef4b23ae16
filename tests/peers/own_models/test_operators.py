"""Each operator that we claim, against the ONNX package's own tests."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from node_cases import cases_of

DOCS = Path(__file__).parents[3] / "docs/reference/model-files.md"


def expected_of(case, actual):
    if case.name.startswith("training_dropout") and "zero_ratio" not in case.name:  # drawn by NumPy's generator
        keep, mask = 1 - onnx.numpy_helper.to_array(case.model.graph.initializer[0]), actual[0] != 0
        assert abs(mask.mean() - keep) < 0.2
        return [case.inputs[0] * mask / keep, mask][: len(actual)]
    if case.operator == "DynamicQuantizeLinear":  # on a tie, the last bit of a division decides
        on_tie = np.abs(case.inputs[0].astype(np.float64) / case.outputs[1] % 1 - 0.5) < 1e-5
        is_neighbour = np.abs(actual[0].astype(int) - case.outputs[0]) == 1
        return [np.where(on_tie & is_neighbour, actual[0], case.outputs[0]), *case.outputs[1:]]
    return case.outputs


def fault_of(case, folder):
    if (folder / "error.txt").exists():
        return (folder / "error.txt").read_text()
    outputs = [np.load(folder / f"{number}.npy") for number in range(len(case.outputs))]
    for actual, expected in zip(outputs, expected_of(case, outputs), strict=True):
        if actual.shape != expected.shape:
            return f"an output has the shape {actual.shape}, not {expected.shape}"
        # ONNX's own limits, which its runner widens for bfloat16.
        rtol = 2**-6 if expected.dtype.name == "bfloat16" else 1e-3
        ours, theirs = actual.astype(np.float64), expected.astype(np.float64)
        wrong = ~np.isclose(ours, theirs, rtol=rtol, atol=1e-7, equal_nan=True)
        if wrong.any():
            return f"an output has {ours[wrong][:3]}, not {theirs[wrong][:3]}: {wrong.sum()} of {wrong.size}"
    return None


def is_finite(case):
    return all(np.isfinite(values.astype(np.float64)).all() for values in [*case.inputs, *case.outputs])


@pytest.mark.parametrize("device", ["reference", "cpu", pytest.param("vulkan", marks=pytest.mark.full)])
def test_node_cases(run_tool, operators, scratch, device):
    # A device's checks take any NaN or infinity for a fault.
    cases = [case for case in cases_of(operators) if device == "reference" or is_finite(case)]
    folders = [case.write(scratch) for case in cases]
    run_tool("onnx_cases", device, *folders)
    faults = [
        f"{case.name}: {fault}" for case, own in zip(cases, folders, strict=True) if (fault := fault_of(case, own))
    ]
    print(f"{len(cases)} cases of {len(operators)} operators")
    assert not faults, "\n".join(faults)
    standard = {name for name in operators if onnx.defs.has(name)}  # test_dialects.py has the others
    assert {case.operator for case in cases} >= standard - (
        {"Cast", "CastLike", "IsNaN"} if device != "reference" else set()
    )


def test_docs_list_the_operators(operators):
    listed = re.search(r"## Operators\n(.*?)\n## ", DOCS.read_text(), re.DOTALL)[1]
    rows = [line.split("|")[2] for line in listed.splitlines() if line.startswith("| ")][1:]
    assert set(re.findall(r"\w+", " ".join(rows))) == {name.removeprefix("com.microsoft.") for name in operators}
