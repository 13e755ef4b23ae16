"""Timing another engine. Each measurement has a process of its own, so no thread of a peer spins while we are timed.

A peer is a module with a tuple TWEAKS, the names of the settings that may make it faster, and a function
`prepare(job, tweaks)`, which checks the peer's answer against the dump and returns a function that runs one pass.
"""

import importlib
import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass

import tolerances
from program import Array, Dump

# The engine's own rules.
WARM_UP_S = 0.5
FEWEST_SAMPLES = 3

SMALLEST_GAIN = 1.01  # for which a tweak is kept

type Pass = Callable[[], object]
type Tweaks = frozenset[str]


class PeerError(Exception):
    pass


@dataclass(frozen=True)
class Job:
    module: str
    dump: Dump
    batch: int
    threads: int
    device_name: str
    duration_s: float


def require_agreement(logits: Array, dump: Dump, tolerance: float = tolerances.FP32_OUTPUT) -> None:
    error = tolerances.relative_error(logits, dump.logits())
    if not error < tolerance:
        raise PeerError(f"the peer's logits differ from the dump's by {error:.1e}")


def time_passes(run_pass: Pass, duration_s: float, fewest: int) -> list[float]:
    samples: list[float] = []
    deadline = time.perf_counter() + duration_s
    while len(samples) < fewest or time.perf_counter() < deadline:
        start = time.perf_counter()
        run_pass()
        samples.append(time.perf_counter() - start)
    return samples


def measure_here(job: Job, tweaks: Tweaks) -> float:
    run_pass = importlib.import_module(job.module).prepare(job, tweaks)
    time_passes(run_pass, WARM_UP_S, fewest=1)
    return job.batch / statistics.median(time_passes(run_pass, job.duration_s, FEWEST_SAMPLES))


def tweak_names_here(module: str) -> tuple[str, ...]:
    return tuple(importlib.import_module(module).TWEAKS)


def in_own_process[*Arguments, Result](function: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    with ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def throughput(job: Job, tweaks: Tweaks) -> float:
    """In images a second, from the median pass."""
    return in_own_process(measure_here, job, tweaks)


def fastest_tweaks(job: Job, log: Callable[[str], None]) -> Tweaks:
    """Tries each tweak on top of those that have helped so far."""
    speeds: dict[Tweaks, float] = {}

    def peak_speed(tweaks: Tweaks) -> float:
        """The best seen so far, since a busy machine only ever slows a measurement."""
        speed = throughput(job, tweaks)
        log(f"{', '.join(sorted(tweaks)) or 'no tweaks'}: {speed:.3g} images/s")
        speeds[tweaks] = max(speed, speeds.get(tweaks, 0))
        return speeds[tweaks]

    best: Tweaks = frozenset()
    peak_speed(best)
    for tweak in in_own_process(tweak_names_here, job.module):
        candidate = best | {tweak}
        try:
            speed = peak_speed(candidate) / SMALLEST_GAIN
        except PeerError as error:
            log(f"{tweak}: left out, since {error}")
            continue
        # The holder gets another try, or noise could hand the peer a setting that slows it.
        if speed > speeds[best] and speed > peak_speed(best):
            best = candidate
    return best
