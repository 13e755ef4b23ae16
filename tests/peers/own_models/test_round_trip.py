"""A built-in model that is dumped and imported is the same model."""

import numpy as np
import onnx
import pytest

import tolerances
from small_models import small_workloads

QUICK = ["mobilenet-v2", "resnet-32-cifar", "spade", "lstm-sentiment", "pixel-rnn"]


def case(workload):
    is_quick = workload.model in QUICK and workload.variant == "usual"
    return pytest.param(workload, id=f"{workload.model}-{workload.variant}", marks=() if is_quick else pytest.mark.full)


@pytest.mark.parametrize("workload", [case(each) for each in small_workloads("inference")])
def test_round_trip(program, run_tool, scratch, workload):
    dump = program.dump(workload, "cpu:0", scratch, "--tuning-limit", "0")
    built_in, imported = program.describe(workload), program.call("describe", "--model", str(dump.model))
    for figure in ["batch", "parameters", "flops"]:
        assert imported[figure] == built_in[figure], figure
    assert 2 * imported["macs"] == built_in["flops"]

    graph = onnx.load(dump.model).graph
    for number, each in enumerate(graph.input):
        dump.arrays("inputs")[each.name].astype(np.float64).tofile(scratch / f"{number}.input")
    run_tool("onnx_cases", "cpu", scratch)
    assert not [file.read_text() for file in scratch.glob("error.txt")]
    for number, each in enumerate(graph.output):
        error = tolerances.relative_error(np.load(scratch / f"{number}.npy"), dump.arrays("outputs")[each.name])
        print(f"{each.name}: {error:.1e}", end=" ")
        assert error < tolerances.FP32_OUTPUT
