"""Measures Tensordyno beside other engines, on the graphs that it dumps. Exits with 1 if a target is missed."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import peer
import report
from comparisons import COMPARISONS, MODELS, SIZE, Comparison, Outcome, Rounds
from program import Json, Program, ProgramError, Workload


def log(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def positive[Number: (int, float)](kind: type[Number]) -> Callable[[str], Number]:
    def positive_number(text: str) -> Number:
        if not kind(text) > 0:
            raise ValueError
        return kind(text)

    return positive_number


def parse_options() -> argparse.Namespace:
    names = [comparison.name for comparison in COMPARISONS]
    parser = argparse.ArgumentParser(prog="./dev bench", description=__doc__)
    parser.add_argument("--cli", type=Path, required=True, help=argparse.SUPPRESS)
    parser.add_argument("--comparisons", nargs="+", choices=names, default=names, help="default: all")
    parser.add_argument("--models", nargs="+", default=MODELS, metavar="MODEL", help=f"default: {' '.join(MODELS)}")
    parser.add_argument("--rounds", type=positive(int), default=5, help="default: %(default)s")
    parser.add_argument("--duration", type=positive(float), default=3.0, help="seconds a side; default: %(default)s")
    parser.add_argument("--size", default=SIZE, help="default: %(default)s")
    parser.add_argument("--vulkan-device", default="vulkan", metavar="vulkan:N", help="default: the first")
    parser.add_argument("--no-tweaks", action="store_true", help="skip the search for each peer's fastest settings")
    return parser.parse_args()


class Bench:
    def __init__(self, program: Program, options: argparse.Namespace) -> None:
        self._program = program
        self._options = options
        self._threads = program.device("cpu")["threads"]
        self._last_run: Json = {}

    def compare(self, comparison: Comparison) -> Outcome:
        device = self._program.device(self._options.vulkan_device if comparison.api == "vulkan" else comparison.api)
        models = [self._compare_model(comparison, model, device) for model in self._options.models]
        outcome = Outcome(comparison, self._options.size, models)
        print(report.outcome_text(outcome, device), flush=True)
        return outcome

    def setting_text(self) -> str:
        return report.setting_text(self._last_run, self._options.rounds, self._options.duration)

    def _compare_model(self, comparison: Comparison, model: str, device: Json) -> Rounds:
        workload = Workload(model, comparison.mode, comparison.batch, self._options.size)
        log(f"{workload}, on {device['id']}, against {comparison.peer}")
        with tempfile.TemporaryDirectory(prefix="tensordyno-") as folder:
            dump = self._program.dump(workload, device["id"], Path(folder))
            job = peer.Job(
                comparison.module, dump, workload.batch, self._threads, device["name"], self._options.duration
            )
            tweaks = frozenset() if self._options.no_tweaks else peer.fastest_tweaks(job, lambda text: log(f"  {text}"))
            rounds = Rounds(model, [], [], tweaks)
            for number in range(1, self._options.rounds + 1):
                rounds.ours.append(self._our_throughput(workload, device))
                rounds.theirs.append(peer.throughput(job, tweaks))
                log(f"  round {number}: we {rounds.ours[-1]:.3g}, {comparison.peer} {rounds.theirs[-1]:.3g} images/s")
        return rounds

    def _our_throughput(self, workload: Workload, device: Json) -> float:
        document = self._program.run(workload, device["id"], self._options.duration)
        self._last_run = document["run"]
        return float(document["results"][0]["throughput"])


def main() -> int:
    options = parse_options()
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        bench = Bench(Program(options.cli, Path(scratch)), options)
        outcomes = [bench.compare(comparison) for comparison in COMPARISONS if comparison.name in options.comparisons]
    print(bench.setting_text())
    return 1 if any(outcome.meets_target is False for outcome in outcomes) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (ProgramError, peer.PeerError) as error:
        sys.exit(f"bench: {error}")
