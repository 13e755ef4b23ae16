"""Tensordyno as a user sees it: the command line, and the files that `dump` writes."""

import json
import os
import shlex
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[np.floating]
type Json = dict[str, Any]


class ProgramError(Exception):
    pass


@dataclass(frozen=True)
class Workload:
    model: str
    mode: str
    batch: int
    size: str | None = None  # HxW; None for the model's own

    def arguments(self) -> list[str]:
        size = ["--size", self.size] if self.size else []
        return ["--model", self.model, "--mode", self.mode, "--batch", str(self.batch), *size]

    def __str__(self) -> str:
        return f"{self.model} {self.mode}, batch {self.batch}" + (f", {self.size}" if self.size else "")


@dataclass(frozen=True)
class Dump:
    folder: Path

    @property
    def model(self) -> Path:
        return self.folder / "model.onnx"

    def arrays(self, kind: str) -> dict[str, Array]:
        """The inputs, outputs, output_gradients or gradients, by name. They are mapped, since some are large."""
        return {path.stem: np.load(path, mmap_mode="r") for path in sorted((self.folder / kind).glob("*.npy"))}

    def logits(self) -> Array:
        return self.arrays("outputs")["logits"]

    def labels(self) -> NDArray[np.int64]:
        """Cross-entropy's gradient is negative at the true class alone."""
        return np.array(self.arrays("output_gradients")["logits"].argmin(axis=1), dtype=np.int64)


class Program:
    """Runs the command line with its history and its tuning cache in a scratch folder, away from the user's."""

    def __init__(self, cli: Path, scratch: Path) -> None:
        self._cli = cli
        self._scratch = scratch
        user_cache = os.environ.get("XDG_CACHE_HOME") or str(Path.home() / ".cache")
        # Mesa's cache stays where it is: it is keyed by content, and saves a second per pipeline.
        self._environment = {"MESA_SHADER_CACHE_DIR": user_cache, **os.environ, "XDG_CACHE_HOME": str(scratch)}

    def _call(self, *arguments: str) -> Json:
        command = [str(self._cli), *arguments, "--json"]
        run = subprocess.run(command, env=self._environment, capture_output=True, text=True, check=False)
        if run.returncode != 0:
            raise ProgramError(f"exit code {run.returncode} from {shlex.join(command)}\n{run.stderr[-2000:]}")
        document: Json = json.loads(run.stdout)
        return document

    def device(self, name: str) -> Json:
        """The device with that id, or that API's first."""
        inventory = self._call("devices")
        devices: list[Json] = inventory["devices"]
        for device in devices:
            if name in (device["id"], device["api"]):
                return device
        raise ProgramError(f"there is no {name} device: {json.dumps(inventory, indent=1)}")

    def describe(self, workload: Workload) -> Json:
        return self._call("describe", *workload.arguments())

    def dump(self, workload: Workload, device: str, folder: Path) -> Dump:
        self._call("dump", *workload.arguments(), "--device", device, "--out", str(folder))
        return Dump(folder)

    def run(self, workload: Workload, device: str, duration_s: float) -> Json:
        """The document of a run whose one result is verified."""
        options = ["--device", device, "--duration", str(duration_s), "--db", str(self._scratch / "history.sqlite")]
        document = self._call("run", *workload.arguments(), *options)
        (result,) = document["results"]
        if result["status"] != "ok":
            raise ProgramError(f"{workload} on {device} is {result['status']}: {result['reason']}")
        return document
