"""Timing another engine, in a process of its own.

A peer is a module with the tuples TWEAKS, the names of the settings that may make it faster, and USUAL_TWEAKS, those
that mostly do; and a function `prepare(job, tweaks)`, which checks the peer's answer against the dump and returns a
function that runs one pass. It may have `peak_bytes(job)`.
"""

import importlib
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import tolerances
from program import Array, Dump, Json, Workload

# The engine's own rules.
WARM_UP_S = 0.5
FEWEST_SAMPLES = 3

SMALLEST_GAIN = 1.01  # for which a tweak is kept

Pass = Callable[[], object]
Tweaks = frozenset[str]

kept_passes: dict[str, Pass] = {}  # in a peer's process, from round to round


class PeerError(Exception):
    pass


class DisagreementError(PeerError):
    pass


@dataclass(frozen=True)
class Job:
    module: str
    dump: Dump
    workload: Workload
    threads: int
    device: Json  # ours, which the peer must run on too
    duration_s: float
    tolerance: float = tolerances.FP32_OUTPUT  # of its outputs


def require_agreement(outputs: dict[str, Array], dump: Dump, tolerance: float = tolerances.FP32_OUTPUT) -> None:
    for name, expected in dump.arrays("outputs").items():
        error = tolerances.relative_error(outputs[name], expected)
        if not error < tolerance:
            raise DisagreementError(f"the peer's {name} and the dump's differ by {error:.1e}")


def time_passes(run_pass: Pass, duration_s: float, fewest: int) -> list[float]:
    samples: list[float] = []
    deadline = time.perf_counter() + duration_s
    while len(samples) < fewest or time.perf_counter() < deadline:
        start = time.perf_counter()
        run_pass()
        samples.append(time.perf_counter() - start)
    return samples


def items_per_second(run_pass: Pass, job: Job) -> float:
    time_passes(run_pass, WARM_UP_S, fewest=1)
    return job.workload.batch / statistics.median(time_passes(run_pass, job.duration_s, FEWEST_SAMPLES))


def measure_here(job: Job, tweaks: Tweaks) -> float:
    return items_per_second(importlib.import_module(job.module).prepare(job, tweaks), job)


def keep_here(job: Job, tweaks: Tweaks) -> None:
    kept_passes[job.module] = importlib.import_module(job.module).prepare(job, tweaks)


def measure_kept(job: Job) -> float:
    return items_per_second(kept_passes[job.module], job)


def usual_tweaks_here(module: str) -> Tweaks:
    return frozenset(importlib.import_module(module).USUAL_TWEAKS)


def all_tweaks_here(module: str) -> Tweaks:
    return frozenset(importlib.import_module(module).TWEAKS)


def peak_bytes_here(job: Job) -> int:
    return int(importlib.import_module(job.module).peak_bytes(job))


def new_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn"))


def throughput(job: Job, tweaks: Tweaks) -> float:
    with new_process() as process:
        return process.submit(measure_here, job, tweaks).result()


def peak_bytes(job: Job) -> int:
    with new_process() as process:
        return process.submit(peak_bytes_here, job).result()


def all_tweaks(module: str) -> Tweaks:
    with new_process() as process:
        return process.submit(all_tweaks_here, module).result()


def fastest_tweaks(job: Job, usual: Tweaks, log: Callable[[str], None]) -> Tweaks:
    """Starts from the usual ones, and turns each tweak on or off in turn."""
    speeds: dict[Tweaks, float] = {}

    def peak_speed(tweaks: Tweaks) -> float:
        """The best seen so far, since a busy machine only ever slows a measurement."""
        speed = throughput(job, tweaks)
        log(f"{', '.join(sorted(tweaks)) or 'no tweaks'}: {speed:.3g} items/s")
        speeds[tweaks] = max(speed, speeds.get(tweaks, 0))
        return speeds[tweaks]

    best = usual
    peak_speed(best)
    for tweak in sorted(all_tweaks(job.module)):
        candidate = best ^ {tweak}
        try:
            speed = peak_speed(candidate) / SMALLEST_GAIN
        except PeerError as error:
            log(f"{tweak}: left as it is, since {error}")
            continue
        # The holder gets another try, or noise could hand the peer a setting that slows it.
        if speed > speeds[best] and speed > peak_speed(best):
            best = candidate
    return best
