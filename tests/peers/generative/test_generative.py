"""The small variants of the generative models, against ONNX Runtime and against the libraries' own classes."""

import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from program import Workload

WORKLOADS = [
    Workload("stable-diffusion-1.5", "inference", 2, "128x64", variant="small"),
    Workload("sdxl-unet", "inference", 2, "64x96", variant="small"),
    Workload("whisper-base", "inference", 2, "2", variant="small"),
    Workload("gpt-2", "training", 2, "83", variant="small"),
]
each_model = pytest.mark.parametrize("workload", WORKLOADS, ids=lambda each: each.model)


def dump(program, workload, api, scratch):
    steps = ["--steps", "3"] if workload.model.startswith(("stable", "whisper")) else []
    folder = scratch / f"{api}-{workload.precision}"
    return program.dump(workload, program.device(api)["id"], folder, "--tuning-limit", "0", *steps)


def errors_against_the_libraries(workload, dumps):
    python = Path(sys.prefix).parent / "exporters/bin/python"
    command = [python, "-s", Path(__file__).with_name("library_check.py"), workload.model, *(d.folder for d in dumps)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr[-3000:]
    worst = [max(errors.values()) for errors in json.loads(run.stdout)]
    print(*(f"{each.folder.name} {error:.1e}" for each, error in zip(dumps, worst, strict=True)))
    return worst


@each_model
def test_the_dump_gives_its_outputs_in_onnx_runtime(program, scratch, workload):
    ours = dump(program, workload, "cpu", scratch)
    (expected,) = ours.arrays("outputs").values()
    (found,) = onnxruntime.InferenceSession(ours.model).run(None, ours.arrays("inputs"))
    assert np.linalg.norm(found - expected) < 1e-4 * np.linalg.norm(expected)


@pytest.mark.full
@each_model
def test_it_is_the_libraries_own_network(program, scratch, workload):
    halves = replace(workload, precision="fp16")
    dumps = [dump(program, *each, scratch) for each in [(workload, "cpu"), (workload, "vulkan"), (halves, "vulkan")]]
    on_cpu, on_vulkan, in_halves = errors_against_the_libraries(workload, dumps)
    assert max(on_cpu, on_vulkan) < 1e-4
    assert in_halves < 2e-2
