"""Measures Tensordyno beside other engines, on the graphs that it dumps.

Exits with 1 if a target is missed or a measurement fails.
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import bench_gpu
import report
from comparisons import COMPARISONS, Comparison, Verdict
from contest import Contest
from program import Program, ProgramError


def positive(kind: type[float]) -> Callable[[str], float]:
    def positive_number(text: str) -> float:
        if not kind(text) > 0:
            raise ValueError
        return kind(text)

    return positive_number


def parse_options() -> argparse.Namespace:
    names = [comparison.name for comparison in COMPARISONS]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--cli", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--comparisons", nargs="+", choices=names, metavar="NAME", help=f"default: {' '.join(names)}")
    parser.add_argument("--models", nargs="+", metavar="MODEL", help="default: the comparison's, like batch and size")
    parser.add_argument("--batch", type=positive(int))
    parser.add_argument("--size", metavar="HxW")
    parser.add_argument("--rounds", type=positive(int), default=5, help="default: %(default)s")
    parser.add_argument("--duration", type=positive(float), default=3.0, help="seconds a side; default: %(default)s")
    parser.add_argument("--vulkan-device", default="vulkan", metavar="ID", help="default: the first")
    parser.add_argument("--no-search", action="store_true", help="give each peer its usual tweaks, and try no others")
    parser.add_argument("--journal", type=Path, metavar="FILE", help="keep finished measurements here, and reuse them")
    parser.add_argument("--cache", type=Path, metavar="DIR", help="keep our tuning here; default: tune afresh")
    parser.add_argument("--gpu", type=Path, metavar="DIR", help="instead, compare a GPU, and keep the results here")
    parser.add_argument("--gpu-device", metavar="ID", help="default: the first of CUDA or HIP")
    return parser.parse_args()


def compare(program: Program, comparison: Comparison, options: argparse.Namespace) -> Verdict:
    contest = Contest(program, comparison, options)
    outcome = contest.run()
    print(report.outcome_text(contest.title, outcome, contest.device), flush=True)
    return outcome.verdict


def main() -> int:
    options = parse_options()
    chosen = [each for each in COMPARISONS if not options.comparisons or each.name in options.comparisons]
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        program = Program(options.cli, Path(scratch), options.cache)
        if options.gpu:
            return 0 if bench_gpu.compare(program, options.cli, options.gpu, options.gpu_device) else 1
        if unknown := set(options.models or []) - program.default_batches.keys():
            raise ProgramError(f"unknown models: {', '.join(sorted(unknown))}")
        verdicts = {compare(program, comparison, options) for comparison in chosen}
    if program.last_run:
        print(report.setting_text(program.last_run, options.rounds, options.duration))
    return 1 if verdicts & {Verdict.MISSED, Verdict.FAILED} else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except ProgramError as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted")
