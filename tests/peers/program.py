"""Tensordyno as a user sees it: the command line, and the files that `dump` writes."""

import functools
import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating]
Json = dict[str, Any]


class ProgramError(Exception):
    pass


@dataclass(frozen=True)
class Workload:
    model: str
    mode: str
    batch: int
    size: str | None = None  # HxW, or a sequence's length; None for the model's own
    precision: str = "fp32"
    variant: str = "usual"

    def arguments(self) -> list[str]:
        size = ["--size", self.size] if self.size else []
        work = ["--model", self.model, "--mode", self.mode, "--batch", str(self.batch), "--precision", self.precision]
        return [*work, *size, "--variant", self.variant]

    def __str__(self) -> str:
        return f"{self.model} {self.mode}, {self.precision}, batch {self.batch}" + (
            f", {self.size}" if self.size else ""
        )


@dataclass(frozen=True)
class Dump:
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    def arrays(self, kind: str) -> dict[str, Array]:
        """The inputs, targets, outputs, output_gradients or gradients, by name. Some are large, so they are mapped."""
        return {path.stem: np.load(path, mmap_mode="r") for path in sorted((self.folder / kind).glob("*.npy"))}

    def logits(self) -> Array:
        return self.arrays("outputs")["logits"]


class Program:
    """Runs the command line with its history and its tuning cache in a scratch folder, away from the user's."""

    def __init__(self, cli: Path, scratch: Path, cache: Path | None = None) -> None:
        self.last_run: Json = {}
        self._cli = cli
        self._scratch = scratch
        user_cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
        # Mesa's cache stays where it is: it is keyed by content, and saves a second per pipeline.
        self._environment = {"MESA_SHADER_CACHE_DIR": user_cache, **os.environ}
        self._environment["XDG_CACHE_HOME"] = str((cache or scratch).absolute())

    def _execute(self, *arguments: str, check: bool) -> subprocess.CompletedProcess[str]:
        command = [str(self._cli), *arguments]
        return subprocess.run(command, env=self._environment, capture_output=True, encoding="utf-8", check=check)

    def _start(self, arguments: tuple[str, ...]) -> subprocess.CompletedProcess[str]:
        return self._execute(*arguments, "--json", check=False)

    def output_of(self, *arguments: str) -> str:
        """What it prints without --json."""
        return self._execute(*arguments, check=True).stdout

    def document_of(self, *arguments: str) -> Json:
        """Whatever its results are; empty if it is refused."""
        document: Json = json.loads(self._start(arguments).stdout or "{}")
        return document

    def call(self, *arguments: str) -> Json:
        run = self._start(arguments)
        document: Json = json.loads(run.stdout or "{}")
        for result in document.get("results", [document["result"]] if "result" in document else []):
            if result["status"] != "ok":
                raise ProgramError(f"our test on {result['device']} is {result['status']}: {result['reason']}")
        if run.returncode != 0:
            raise ProgramError(f"exit code {run.returncode} from {shlex.join(run.args)}\n{run.stderr[-2000:]}")
        return document

    @functools.cached_property
    def devices(self) -> list[Json]:
        return list(self.call("doctor")["devices"])  # unlike `devices`, it times no API

    @functools.cached_property
    def default_batches(self) -> dict[str, int]:
        """Of all but the language models and the generative ones."""
        models = self.call("models")["models"]
        return {
            model["name"]: model["default_batch"] for model in models if not (model["weights"] or model["prefers_fp16"])
        }

    def device(self, name: str) -> Json:
        """The device with that id, or that API's first."""
        for device in self.devices:
            if name in (device["id"], device["api"]):
                return device
        raise ProgramError(f"there is no {name} device, only {', '.join(device['id'] for device in self.devices)}")

    def describe(self, workload: Workload) -> Json:
        return self.call("describe", *workload.arguments())

    def describe_suite(self, *options: str) -> list[Json]:
        """The standard suite's tests, as the options of `run` narrow or change them."""
        run = self._start(("describe", "--suite", "standard", *options))
        if run.returncode != 0:
            raise ProgramError(run.stderr.strip() or run.stdout.strip())
        described = json.loads(run.stdout)
        return described if isinstance(described, list) else [described]

    def dump(self, workload: Workload, device: str, folder: Path, *options: str) -> Dump:
        self.call("dump", *workload.arguments(), "--device", device, "--out", str(folder), *options)
        return Dump(folder)

    def _run(self, work: list[str], device: str, duration_s: float) -> Json:
        options = ["--device", device, "--duration", str(duration_s), "--db", str(self._scratch / "history.sqlite")]
        document = self.call("run", *work, *options)
        self.last_run = document["run"]
        return document

    def run(self, workload: Workload, device: str, duration_s: float) -> Json:
        """The document of a run whose one result is verified."""
        return self._run(workload.arguments(), device, duration_s)

    def run_model(self, model: Path | str, device: str, *options: str) -> list[Json]:
        """Its verified results."""
        history = ["--db", str(self._scratch / "history.sqlite")]
        return list(self.call("run", "--model", str(model), "--device", device, *options, *history)["results"])

    def run_suite(self, device: str, export: Path) -> None:
        """The standard suite, whatever its results are."""
        options = ["--device", device, "--report", str(export), "--db", str(self._scratch / "history.sqlite")]
        export.unlink(missing_ok=True)
        run = self._start(("run", "--suite", "standard", *options))
        if not export.exists():
            raise ProgramError(f"exit code {run.returncode} from {shlex.join(run.args)}\n{run.stderr[-2000:]}")

    def run_test(self, test: str, device: str, duration_s: float) -> Json:
        """The verified result of one of a suite's tests."""
        result: Json = self._run(["--test", test], device, duration_s)["results"][0]
        return result

    def run_on_hosts(self, work: str, hosts: str, device: str, duration_s: float) -> Json:
        """The verified result of a team across MPI."""
        result: Json = self._run(["--model", work, "--hosts", hosts], device, duration_s)["results"][0]
        return result
