"""Holds int8 inference on the CPU against the faster of ONNX Runtime and OpenVINO, round by round.

They get our dump, as a QDQ file from ONNX Runtime's quantiser, which is calibrated on the same input as we are.
We run that file, and also quantise the model ourselves.
Exits with 1 if a target is missed.
"""

import argparse
import dataclasses
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from onnxruntime import quantization

import peer
from bench_files import add_round_options, race
from comparisons import CPU_WORK
from program import Array, Dump, Program, Workload

MODELS = ("resnet-50", "mobilenet-v2", "bert-base")
FORMS = ("our own quantisation", "their file")
MEAN_TARGET = 1.0
LEAST_TARGET = 0.85
LARGEST_DISTANCE = 0.5  # from fp32's outputs; beyond it a peer has computed something else


class OneBatch:
    def __init__(self, dump: Dump) -> None:
        inputs = {name: np.array(array) for name, array in dump.arrays("inputs").items()}
        self._batches: Iterator[dict[str, Array]] = iter([inputs])

    def get_next(self) -> dict[str, Array] | None:
        return next(self._batches, None)


def quantise(dump: Dump) -> None:
    """Unsigned activations are what both peers run fastest on x86. Like ours, a transformer has only its products
    with weights in 8 bits."""
    prepared = dump.folder / "prepared.onnx"
    quantization.quant_pre_process(dump.model, prepared, skip_symbolic_shape=True)
    quantization.quantize_static(
        prepared,
        dump.model,
        OneBatch(dump),
        quant_format=quantization.QuantFormat.QDQ,
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        weight_type=quantization.QuantType.QInt8,
        op_types_to_quantize=None if dump.arrays("inputs").keys() == {"images"} else ["MatMul", "Gemm", "Conv"],
        extra_options={"MatMulConstBOnly": True},
    )


def ratios_of(program: Program, workload: Workload, folder: Path, options: argparse.Namespace) -> list[float]:
    """In the order of FORMS."""
    device = program.device("cpu")
    dump = program.dump(workload, device["id"], folder)
    quantise(dump)
    in_int8 = dataclasses.replace(workload, precision="int8")
    runs = (
        lambda: program.run(in_int8, device["id"], options.duration)["results"][0],
        lambda: program.run_model(dump.model, device["id"], "--duration", str(options.duration))[0],
    )
    return race(
        {f"{workload.model}, {form}": run for form, run in zip(FORMS, runs, strict=True)},
        lambda module: peer.Job(module, dump, workload, device["threads"], device, options.duration, LARGEST_DISTANCE),
        options.rounds,
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench --int8", description=__doc__)
    parser.add_argument("--models", nargs="+", default=MODELS, choices=CPU_WORK, metavar="NAME")
    add_round_options(parser)
    options = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        program = Program(options.cli, Path(scratch))
        for model in options.models:
            batch = CPU_WORK[model].batch or program.default_batches[model]
            workload = Workload(model, "inference", batch, CPU_WORK[model].size)
            ratios.append(ratios_of(program, workload, Path(scratch) / model, options))
    means = [statistics.geometric_mean(column) for column in zip(*ratios, strict=True)]
    for form, mean in zip(FORMS, means, strict=True):
        print(f"Geometric mean, {form}: {mean:.2f}")
    print(f"The targets are {MEAN_TARGET}, and {LEAST_TARGET} for each model.")
    return 0 if min(means) >= MEAN_TARGET and min(map(min, ratios)) >= LEAST_TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
