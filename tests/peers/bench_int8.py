"""Holds int8 inference on the CPU against the faster of ONNX Runtime and OpenVINO, round by round.

They get our dump, as a QDQ file from ONNX Runtime's quantiser, which is calibrated on the same input as we are.
We run that file, and also quantise the model ourselves.
Exits with 1 if a target is missed.
"""

import argparse
import contextlib
import dataclasses
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from onnxruntime import quantization

import peer
from comparisons import CPU_WORK, ONNX_RUNTIME, OPENVINO
from contest import log, speed_of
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


def ratios_of(program: Program, workload: Workload, folder: Path, options: argparse.Namespace) -> dict[str, float]:
    device = program.device("cpu")
    dump = program.dump(workload, device["id"], folder)
    quantise(dump)
    with contextlib.ExitStack() as stack:
        rivals = {}
        for other in (ONNX_RUNTIME, OPENVINO):
            job = peer.Job(other.module, dump, workload, device["threads"], device, options.duration, LARGEST_DISTANCE)
            process = stack.enter_context(peer.new_process())
            process.submit(peer.keep_here, job, process.submit(peer.usual_tweaks_here, job.module).result()).result()
            rivals[other.title] = (process, job)
        ratios: dict[str, dict[str, list[float]]] = {form: {title: [] for title in rivals} for form in FORMS}
        for _ in range(options.rounds):
            own = program.run(dataclasses.replace(workload, precision="int8"), device["id"], options.duration)
            of_file = program.run_model(dump.model, device["id"], "--duration", str(options.duration))
            ours = dict(zip(FORMS, map(speed_of, (own["results"][0], of_file[0])), strict=True))
            for title, (process, job) in rivals.items():
                theirs = process.submit(peer.measure_kept, job).result()
                log(f"  {' and '.join(f'{each:.4g}' for each in ours.values())} against {title}'s {theirs:.4g} items/s")
                for form, speed in ours.items():
                    ratios[form][title].append(speed / theirs)
    return {form: against_faster(f"{workload.model}, {form}", each) for form, each in ratios.items()}


def against_faster(work: str, ratios: dict[str, list[float]]) -> float:
    title, own = min(ratios.items(), key=lambda entry: statistics.median(entry[1]))
    print(f"{work}: {statistics.median(own):.2f} of {title}, from {min(own):.2f} to {max(own):.2f}")
    return statistics.median(own)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench --int8", description=__doc__)
    parser.add_argument("--cli", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--models", nargs="+", default=MODELS, choices=CPU_WORK, metavar="NAME")
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--duration", type=float, default=2, help="of a round, in seconds; default: %(default)s")
    options = parser.parse_args()
    ratios = []
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        program = Program(options.cli, Path(scratch))
        for model in options.models:
            batch = CPU_WORK[model].batch or program.default_batches[model]
            workload = Workload(model, "inference", batch, CPU_WORK[model].size)
            ratios.append(ratios_of(program, workload, Path(scratch) / model, options))
    means = {form: statistics.geometric_mean(each[form] for each in ratios) for form in FORMS}
    for form, mean in means.items():
        print(f"Geometric mean, {form}: {mean:.2f}")
    print(f"The targets are {MEAN_TARGET}, and {LEAST_TARGET} for each model.")
    least = min(ratio for each in ratios for ratio in each.values())
    return 0 if min(means.values()) >= MEAN_TARGET and least >= LEAST_TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
