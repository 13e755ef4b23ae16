"""Holds ResNet-50 from an ONNX file against the built-in one, round by round.

Exits with 1 if the file's is more than 5 % slower.
"""

import argparse
import dataclasses
import statistics
import sys
import tempfile
from pathlib import Path

from program import Program, Workload

TOLERANCE = 0.05


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev bench --import", description=__doc__)
    parser.add_argument("--cli", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--file", type=Path, help="with a symbolic batch; default: our own dump")
    parser.add_argument("--device", default="cpu:0", help="default: %(default)s")
    parser.add_argument("--mode", default="inference", help="default: %(default)s")
    parser.add_argument("--rounds", type=int, default=9, help="default: %(default)s")
    options = parser.parse_args()
    built_in = Workload("resnet-50", options.mode, 8, "224x224")
    ratios = []
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        program = Program(options.cli, Path(scratch))
        file = options.file or program.dump(built_in, options.device, Path(scratch) / "dump").model
        for _ in range(options.rounds):
            sides = (dataclasses.replace(built_in, model=str(file)), built_in)
            imported, own = (program.run(side, options.device, 2)["results"][0]["throughput"] for side in sides)
            print(f"imported {imported:.1f}, built in {own:.1f} images/s", file=sys.stderr)
            ratios.append(imported / own)
    ratio = statistics.median(ratios)
    print(f"The file's speed over the built-in one's: {ratio:.2f}, from {min(ratios):.2f} to {max(ratios):.2f}.")
    return 0 if ratio >= 1 - TOLERANCE else 1


if __name__ == "__main__":
    sys.exit(main())
