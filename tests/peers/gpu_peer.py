"""Times the standard suite's tests in PyTorch. What --out already holds is not measured again.

Exits with 1 if a test failed, and with 3 if this Python's PyTorch cannot run on the device or no test is chosen.
"""

import argparse
import gc
import multiprocessing
import sys
import tempfile
import traceback
from multiprocessing.process import BaseProcess
from pathlib import Path

from peer import PeerError
from program import Program, ProgramError
from standard_suite import COMPILED, EAGER, Case, PeerLog

SUITE_OPTIONS = ["model", "mode", "precision", "batch", "size"]
CANNOT_RUN = 3


class CannotRunError(Exception):
    pass


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cli", type=Path, required=True, help="tensordyno-cli, which lists the tests")
    parser.add_argument("--out", type=Path, required=True, metavar="FILE", help="gets a JSON line for each test")
    parser.add_argument("--device", default="cuda:0", metavar="ID", help="as we name it; default: %(default)s")
    parser.add_argument("--compiled", action="store_true", help="torch.compile, on ResNet-50 and BERT-base in fp16")
    parser.add_argument("--duration", type=float, default=0.3, help="seconds a round; default: %(default)s")
    for name in SUITE_OPTIONS:
        parser.add_argument(f"--{name}", help="as for tensordyno-cli run")
    return parser.parse_args()


def work(program: Program, log: PeerLog, cases: list[Case], duration_s: float, locks: Path) -> None:
    """Only the workers load PyTorch, which takes seconds. One ends at a failure, which may have broken its context."""
    try:
        import torch_device
        import torch_timing

        device = torch_device.select_device(program, log.device)
    except (ImportError, OSError, PeerError, ProgramError) as error:
        print(error, file=sys.stderr)
        sys.exit(CANNOT_RUN)
    gc.freeze()  # so that the collections between tests are short
    for case in cases:
        try:
            if log.manner == COMPILED:
                log.add(case, torch_timing.measure_compiled(case, device, duration_s, locks))
            else:
                log.add(case, torch_timing.measure_eager(case, device, duration_s))
        except Exception as error:
            traceback.print_exc()
            log.add(case, {"error": " ".join(f"{type(error).__name__}: {error}".split())[:300]})
            return
        gc.collect()


class Workers:
    def __init__(self, program: Program, log: PeerLog, duration_s: float, locks: Path) -> None:
        self._program, self._log, self._duration_s, self._locks = program, log, duration_s, locks
        self._old_lines = len(log.lines())

    def _start(self, cases: list[Case]) -> BaseProcess:
        arguments = (self._program, self._log, cases, self._duration_s, self._locks)
        worker = multiprocessing.get_context("spawn").Process(target=work, args=arguments)
        worker.start()
        return worker

    def _untried(self, cases: list[Case]) -> list[Case]:
        tried = {Case.of(line) for line in self._log.lines()[self._old_lines :]}
        return [case for case in cases if case not in tried]

    def _finish(self, worker: BaseProcess, cases: list[Case]) -> None:
        worker.join()
        if worker.exitcode == CANNOT_RUN:
            raise CannotRunError
        if worker.exitcode and (untried := self._untried(cases)):
            self._log.add(untried[0], {"error": f"PyTorch's process ended with {worker.exitcode}"})

    def run_in_turn(self, cases: list[Case]) -> None:
        while cases := self._untried(cases):
            self._finish(self._start(cases), cases)

    def run_side_by_side(self, cases: list[Case]) -> None:
        for worker, case in [(self._start([case]), case) for case in cases]:
            self._finish(worker, [case])


def chosen_cases(program: Program, options: argparse.Namespace) -> list[Case]:
    changes = [f"--{name}={value}" for name in SUITE_OPTIONS if (value := getattr(options, name))]
    cases = [Case.of(test) for test in program.describe_suite(*changes)]
    return sorted((case for case in cases if case.is_compiled_too or not options.compiled), key=lambda c: c.precision)


def main() -> int:
    options = parse_options()
    log = PeerLog(options.out, options.device, COMPILED if options.compiled else EAGER)
    options.out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
        program = Program(options.cli.absolute(), Path(scratch))
        cases, measured = chosen_cases(program, options), log.measured()
        if not cases:
            print("no test is chosen; only ResNet-50 and BERT-base are compiled, in fp16", file=sys.stderr)
            return CANNOT_RUN
        workers = Workers(program, log, options.duration, Path(scratch))
        run = workers.run_side_by_side if options.compiled else workers.run_in_turn
        run([case for case in cases if case not in measured])
    done = len(log.measured().keys() & cases)
    print(f"{done} of {len(cases)} tests measured")
    return 0 if done == len(cases) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except CannotRunError:
        sys.exit(CANNOT_RUN)
    except ProgramError as error:
        sys.exit(f"gpu_peer: {error}")
    except KeyboardInterrupt:
        sys.exit("gpu_peer: interrupted")
