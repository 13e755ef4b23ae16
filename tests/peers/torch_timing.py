"""Timing the standard tests in PyTorch, as we time ours: the median wall time of a pass that is waited for."""

import fcntl
import os
import statistics
import time
from pathlib import Path

import torch
from torch._dynamo.callback import CallbackArgs, CallbackTrigger, callback_handler
from torch._dynamo.utils import counters

from peer import FEWEST_SAMPLES, time_passes
from standard_suite import NO_GRAPHS, Case, Json
from torch_device import synchronise
from torch_passes import make_pass

ROUNDS = 3
SETTLING_PASSES = 3  # cuDNN tunes in the first; CUDA graphs are recorded in the second, and replayed from the third
ORDERS = {"channels first": torch.contiguous_format, "channels last": torch.channels_last}


def orders_to_try(case: Case) -> list[str]:
    """Matrix units want channels last, but cuDNN's FP32 Winograd kernels and instance norm want channels first."""
    is_open = case.model == "unet" or (case.model in ("resnet-50", "mobilenet-v2") and case.precision == "fp32")
    return list(ORDERS) if is_open else ["channels last"]


class Contender:
    def __init__(self, case: Case, device: str, order: str, compiles: bool) -> None:
        self._device = device
        self._notes = [order] if case.width > 1 else []
        self._pass = make_pass(case, device, ORDERS[order], compiles)
        for _ in range(SETTLING_PASSES):
            self._run()

    def _run(self) -> None:
        self._pass()
        synchronise(self._device)

    def median_ms(self, duration_s: float) -> float:
        return 1000 * statistics.median(time_passes(self._run, duration_s, FEWEST_SAMPLES))

    def measure(self, duration_s: float, prepare_s: float) -> Json:
        time_passes(self._run, duration_s, fewest=1)
        rounds = [self.median_ms(duration_s) for _ in range(ROUNDS)]
        self._pass.check()
        figures = {"median_ms": statistics.median(rounds), "rounds_ms": rounds, "prepare_s": prepare_s}
        return figures | {"notes": self._notes, "torch": torch.__version__}


def measure_eager(case: Case, device: str, duration_s: float) -> Json:
    start = time.perf_counter()
    contenders = [Contender(case, device, order, compiles=False) for order in orders_to_try(case)]
    if contenders[1:]:
        contenders.sort(key=lambda each: each.median_ms(duration_s / 3))
    return contenders[0].measure(duration_s, time.perf_counter() - start)


class Turns:
    """Lets processes compile side by side, but tune one at a time, and be timed while all the others sleep.

    The locks are on files, so that a process that dies gives them back.
    """

    def __init__(self, folder: Path) -> None:
        self._machine, self._card = (os.open(folder / name, os.O_CREAT | os.O_RDWR) for name in ("machine", "card"))
        fcntl.flock(self._machine, fcntl.LOCK_SH)
        callback_handler.register_start_callback(lambda event: self._around_compiling(event, fcntl.LOCK_UN))
        callback_handler.register_end_callback(lambda event: self._around_compiling(event, fcntl.LOCK_EX))

    def _around_compiling(self, event: CallbackArgs, operation: int) -> None:
        if event.callback_trigger in (CallbackTrigger.DYNAMO, CallbackTrigger.LAZY_BACKWARD):
            fcntl.flock(self._card, operation)

    def wait_until_alone(self) -> None:
        """It stays alone until the process ends."""
        fcntl.flock(self._card, fcntl.LOCK_UN)
        fcntl.flock(self._machine, fcntl.LOCK_UN)
        fcntl.flock(self._machine, fcntl.LOCK_EX)


def measure_compiled(case: Case, device: str, duration_s: float, locks: Path) -> Json:
    """Once in a process."""
    start = time.perf_counter()
    turns = Turns(locks)
    contender = Contender(case, device, "channels last", compiles=True)
    prepare_s = time.perf_counter() - start
    turns.wait_until_alone()
    outcome = contender.measure(duration_s, prepare_s)
    if counters["inductor"]["cudagraph_skips"]:
        outcome["notes"].append(NO_GRAPHS)
    return outcome
