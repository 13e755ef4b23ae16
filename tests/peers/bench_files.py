"""Holds inference of ONNX files on the CPU against the faster of ONNX Runtime and OpenVINO, round by round."""

import argparse
import contextlib
import statistics
import tempfile
from collections.abc import Callable
from pathlib import Path

import peer
from comparisons import ONNX_RUNTIME, OPENVINO
from contest import log, speed_of
from program import Dump, Json, Program, Workload

Runs = dict[str, Callable[[], Json]]  # ours, by title; each gives a verified result


def against_faster(work: str, ratios: dict[str, list[float]]) -> float:
    title, own = min(ratios.items(), key=lambda entry: statistics.median(entry[1]))
    print(f"{work}: {statistics.median(own):.2f} of {title}, from {min(own):.2f} to {max(own):.2f}", flush=True)
    return statistics.median(own)


def race(runs: Runs, job_of: Callable[[str], peer.Job], rounds: int) -> list[float]:
    """Each run's median ratio to the faster peer. A peer's job is asked for by its module."""
    with contextlib.ExitStack() as stack:
        rivals = {}
        for other in (ONNX_RUNTIME, OPENVINO):
            process, job = stack.enter_context(peer.new_process()), job_of(other.module)
            process.submit(peer.keep_here, job, process.submit(peer.usual_tweaks_here, job.module).result()).result()
            rivals[other.title] = (process, job)
        ratios: dict[str, dict[str, list[float]]] = {work: {title: [] for title in rivals} for work in runs}
        for _ in range(rounds):
            ours = {work: speed_of(run()) for work, run in runs.items()}
            for title, (process, job) in rivals.items():
                theirs = process.submit(peer.measure_kept, job).result()
                log(f"  {' and '.join(f'{each:.4g}' for each in ours.values())} against {title}'s {theirs:.4g} items/s")
                for work, speed in ours.items():
                    ratios[work][title].append(speed / theirs)
    return [against_faster(work, each) for work, each in ratios.items()]


def add_round_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cli", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=5, help="default: %(default)s")
    parser.add_argument("--duration", type=float, default=2, help="of a round, in seconds; default: %(default)s")


def ratio_of(program: Program, workload: Workload, dump: Dump, options: argparse.Namespace) -> float:
    device = program.device("cpu")
    program.dump(workload, device["id"], dump.folder)
    return race(
        {str(workload): lambda: program.run(workload, device["id"], options.duration)["results"][0]},
        lambda module: peer.Job(module, dump, workload, device["threads"], device, options.duration),
        options.rounds,
    )[0]


def main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench --files", description=__doc__)
    parser.add_argument("files", nargs="+", metavar="FILE.onnx")
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 8], help="default: %(default)s")
    add_round_options(parser)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        program, dump = Program(options.cli, Path(scratch)), Dump(Path(scratch) / "dump")
        work = [Workload(file, "inference", batch) for file in options.files for batch in options.batches]
        ratios = [ratio_of(program, each, dump, options) for each in work]
    print(f"Geometric mean: {statistics.geometric_mean(ratios):.2f}")


if __name__ == "__main__":
    main()
