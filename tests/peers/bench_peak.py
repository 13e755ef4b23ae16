"""Holds the CPU's peak against a plain loop of multiply-adds, and its large product against OpenBLAS and PyTorch.

Exits with 1 if either is more than a tenth off; the product may be faster.
"""

import argparse
import ctypes
import importlib
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import peer
from program import Array, Program

TOLERANCE = 0.1
Product = Callable[[], Array]


def openblas_product(a: Array, b: Array, threads: int) -> Product:
    package = importlib.import_module("scipy_openblas32")
    library = ctypes.CDLL(str(Path(package.get_lib_dir(), package.get_library(fullname=True))))
    library.scipy_openblas_set_num_threads(threads)
    side, result = len(a), np.empty_like(a)
    row_major, as_it_is = 101, 111
    first, second, third = (ctypes.c_void_p(matrix.ctypes.data) for matrix in (a, b, result))
    factors = (ctypes.c_float(1), first, side, second, side)

    def multiply() -> Array:
        library.scipy_cblas_sgemm(
            row_major, as_it_is, as_it_is, side, side, side, *factors, ctypes.c_float(0), third, side
        )
        return result

    return multiply


def pytorch_product(a: Array, b: Array, threads: int) -> Product:
    torch = importlib.import_module("torch")
    torch.set_num_threads(threads)
    result = np.empty_like(a)
    first, second, third = map(torch.from_numpy, (a, b, result))

    def multiply() -> Array:
        torch.mm(first, second, out=third)
        return result

    return multiply


def product_speed(prepare: Callable[[Array, Array, int], Product], side: int, threads: int, seconds: float) -> float:
    a, b = np.random.default_rng(0).standard_normal((2, side, side), dtype=np.float32)
    multiply = prepare(a, b, threads)
    if not np.allclose(multiply()[0], a[0].astype(np.float64) @ b, atol=1e-2):
        raise peer.PeerError("the peer's product is wrong")
    peer.time_passes(multiply, peer.WARM_UP_S, fewest=1)
    return 2 * side**3 / statistics.median(peer.time_passes(multiply, seconds, peer.FEWEST_SAMPLES))


def play_round(program: Program, options: argparse.Namespace) -> dict[str, float]:
    """In FLOP/s. Each of ours is followed at once by its peers."""
    threads = program.device("cpu")["threads"]
    speeds = {"peak": program.run_test("peak/vector/fp32", "cpu:0", options.duration)["throughput"] * 1e12}
    speeds["plain loop"] = float(subprocess.check_output([options.loop, str(threads), str(options.duration)]))
    product = program.run_test("peak/gemm/fp32", "cpu:0", options.duration)
    speeds["product"] = product["throughput"] * 1e12
    side = int(re.findall(r"gemm:(\d+)", " ".join(product["notes"]))[0])
    for name, prepare in [("OpenBLAS", openblas_product), ("PyTorch", pytorch_product)]:
        with peer.new_process() as process:
            speeds[name] = process.submit(product_speed, prepare, side, threads, options.duration).result()
    print(f"side {side}:", ", ".join(f"{name} {speed / 1e9:.0f}" for name, speed in speeds.items()), file=sys.stderr)
    return speeds


def report(rounds: list[dict[str, float]], ours: str, peers: list[str]) -> float:
    medians = {name: statistics.median(each[name] for each in rounds) for name in [ours, *peers]}
    fastest = max(peers, key=medians.__getitem__)
    ratios = [each[ours] / each[fastest] for each in rounds]
    speeds = ", ".join(f"{name} {speed / 1e9:.0f} GFLOP/s" for name, speed in medians.items())
    print(
        f"{speeds}. Ratio to {fastest}: {statistics.median(ratios):.2f}, from {min(ratios):.2f} to {max(ratios):.2f}."
    )
    return statistics.median(ratios)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench --peak", description=__doc__)
    parser.add_argument("--cli", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--loop", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--rounds", type=int, default=9, help="default: %(default)s")
    parser.add_argument("--duration", type=float, default=1.0, help="seconds a side; default: %(default)s")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        program = Program(options.cli, Path(scratch))
        rounds = [play_round(program, options) for _ in range(options.rounds)]
    peak = report(rounds, "peak", ["plain loop"])
    product = report(rounds, "product", ["OpenBLAS", "PyTorch"])
    return 0 if abs(peak - 1) <= TOLERANCE and product >= 1 - TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
