"""Holds our all-reduce of 64 MiB between MPI ranks against a bare MPI_Allreduce, round by round.

Exits with 1 if ours takes more than a tenth longer.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from program import Program

FLOATS = 16 << 20
TOLERANCE = 0.1


def bare_ms(options: argparse.Namespace) -> float:
    mpirun = ["mpirun", "--allow-run-as-root", "--bind-to", "none", "-H", options.hosts]
    return float(subprocess.check_output([*mpirun, options.bare, str(FLOATS), str(options.duration)]))


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench --mpi", description=__doc__)
    parser.add_argument("--cli", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--bare", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--hosts", default="localhost,localhost", help="a rank for each; default: %(default)s")
    parser.add_argument("--rounds", type=int, default=9, help="default: %(default)s")
    parser.add_argument("--duration", type=float, default=2.0, help="seconds a side; default: %(default)s")
    options = parser.parse_args()
    rounds = []
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        program = Program(options.cli, Path(scratch))
        for _ in range(options.rounds):
            ours = program.run_on_hosts(f"link:all-reduce:{FLOATS}", options.hosts, "cpu:0", options.duration)
            rounds.append((ours["median_ms"], bare_ms(options)))
            print(f"{ours['transport']}: ours {rounds[-1][0]:.1f} ms, bare {rounds[-1][1]:.1f} ms", file=sys.stderr)
    ratios = [own / bare for own, bare in rounds]
    ratio = statistics.median(ratios)
    print(f"Our time over the bare one: {ratio:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}.")
    return 0 if ratio <= 1 + TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
