"""Measuring one comparison: our engine and its peer take turns."""

import argparse
import contextlib
import dataclasses
import importlib.metadata
import json
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import peer
from comparisons import Amount, Comparison, Outcome, Peer, Rounds, Work
from program import Json, Program, ProgramError, Workload

Rival = Callable[[], float]  # measures its speed


def speed_of(result: Json) -> float:
    """As a peer's is taken. Our own throughput counts tokens for some models."""
    return float(1000 * result["batch"] / result["median_ms"])


def log(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


class Journal:
    """Finished measurements, a JSON line each, so that a run that was cut off can go on."""

    def __init__(self, file: Path | None) -> None:
        self._file = file

    def recall_or(self, key: str, measure: Callable[[], Rounds]) -> Rounds:
        if self._file is None:
            return measure()
        with self._file.open("a+", encoding="utf-8") as journal:
            journal.seek(0)
            for entry in map(json.loads, journal):
                if entry["key"] == key:
                    return Rounds(**entry["rounds"])
            rounds = measure()
            journal.write(json.dumps({"key": key, "rounds": dataclasses.asdict(rounds)}) + "\n")
        return rounds


class Contest:
    def __init__(self, program: Program, comparison: Comparison, options: argparse.Namespace) -> None:
        self._program = program
        self._comparison = comparison
        self._options = options
        self.device = program.device("cpu" if comparison.api == "cpu" else options.vulkan_device)

    @property
    def title(self) -> str:
        peers = [f"{each.title} {importlib.metadata.version(each.package)}" for each in self._comparison.peers]
        return f"{self._comparison.name} against {'the faster of ' if peers[1:] else ''}{' and '.join(peers)}"

    def run(self) -> Outcome:
        outcome = Outcome(self._comparison, self._work())
        for model, amount in outcome.work.items():
            try:
                outcome.models.append(self._compare_model(model, amount))
            except (ProgramError, peer.PeerError, RuntimeError) as error:  # the last is PyTorch's, or a dead peer
                log(f"  {model} failed: {error}")
                outcome.failures[model] = " ".join(str(error).split())[:200]
        return outcome

    def _work(self) -> Work:
        options, usual = self._options, self._comparison.work
        amounts = {model: usual.get(model, Amount()) for model in options.models or usual}
        return {model: Amount(options.batch or own.batch, options.size or own.size) for model, own in amounts.items()}

    def _compare_model(self, model: str, amount: Amount) -> Rounds:
        comparison, options = self._comparison, self._options
        batch = amount.batch or self._program.default_batches[model]
        workload = Workload(model, comparison.mode, batch, amount.size)
        key = f"{self.title}; {workload}; {self.device['id']}; {options.rounds} rounds of {options.duration:g} s"
        log(key)
        return Journal(options.journal).recall_or(key, lambda: self._measure(workload))

    def _measure(self, workload: Workload) -> Rounds:
        rounds = Rounds(workload.model, amount=", ".join(filter(None, [str(workload.batch), workload.size])))
        with tempfile.TemporaryDirectory(prefix="tensordyno-") as folder, contextlib.ExitStack() as processes:
            jobs = self._jobs(workload, Path(folder))
            rivals, wrong = self._sound_rivals(jobs, processes)
            self._take_turns(rounds, workload, rivals)
            rounds.peer += "".join(f"; {title} gave another answer" for title in wrong)
            if self._comparison.target.memory:
                rounds.their_bytes = min(map(peer.peak_bytes, jobs.values()))
        return rounds

    def _jobs(self, workload: Workload, folder: Path) -> dict[Peer, peer.Job]:
        dump = self._program.dump(workload, self.device["id"], folder)
        threads = self._program.device("cpu")["threads"]
        return {
            other: peer.Job(other.module, dump, workload, threads, self.device, self._options.duration)
            for other in self._comparison.peers
        }

    def _sound_rivals(
        self, jobs: dict[Peer, peer.Job], processes: contextlib.ExitStack
    ) -> tuple[dict[str, Rival], list[str]]:
        """A peer that disagrees with us is left out, and named, as long as another agrees."""
        rivals: dict[str, Rival] = {}
        wrong = []
        for other, job in jobs.items():
            try:
                rivals |= self._rivals(other, job, processes)
            except peer.DisagreementError as error:
                log(f"  {other.title}: {error}")
                wrong.append(other.title)
                if len(wrong) == len(jobs):
                    raise
        return rivals, wrong

    def _rivals(self, other: Peer, job: peer.Job, processes: contextlib.ExitStack) -> dict[str, Rival]:
        """One process serves all rounds, and sleeps while we are timed."""
        process = processes.enter_context(peer.new_process())
        tweaks = process.submit(peer.usual_tweaks_here, job.module).result()
        if not self._options.no_search:
            tweaks = peer.fastest_tweaks(job, tweaks, lambda text: log(f"  {other.title}, {text}"))
        process.submit(peer.keep_here, job, tweaks).result()
        return {", ".join([other.title, *sorted(tweaks)]): lambda: process.submit(peer.measure_kept, job).result()}

    def _take_turns(self, rounds: Rounds, workload: Workload, rivals: dict[str, Rival]) -> None:
        speeds: dict[str, list[float]] = {name: [] for name in rivals}
        for number in range(1, self._options.rounds + 1):
            ours = self._run(workload, rounds)
            rounds.ours.append(speed_of(ours))
            rounds.waits_s.append(ours["prepare_s"] - ours["check_s"])
            rounds.our_bytes = ours["memory_bytes"]
            for name, rival in rivals.items():
                speeds[name].append(rival())
            theirs = " and ".join(f"{each[-1]:.5g}" for each in speeds.values())
            log(f"  round {number}: {rounds.ours[-1]:.5g} against {theirs} items/s")
        rounds.peer, rounds.theirs = max(speeds.items(), key=lambda entry: statistics.median(entry[1]))

    def _run(self, workload: Workload, rounds: Rounds) -> Json:
        result: Json = self._program.run(workload, self.device["id"], self._options.duration)["results"][0]
        for remark in [*result["notes"], *(f"Rejected kernel: {kernel}" for kernel in result["rejected"])]:
            log(f"  {self.device['id']}: {remark}")
        rounds.rejected = sorted({*rounds.rejected, *result["rejected"]})
        return result
