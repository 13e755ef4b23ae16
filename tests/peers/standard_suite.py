"""The standard suite's tests, and the file in which PyTorch's times for them are kept."""

import dataclasses
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

EAGER = "eager"
COMPILED = "compiled"
NO_GRAPHS = "WITHOUT CUDA GRAPHS"  # a note on a compiled test


@dataclass(frozen=True)
class Case:
    model: str
    mode: str
    precision: str
    batch: int
    height: int  # or a sequence's length
    width: int

    @staticmethod
    def of(test: Json) -> "Case":
        """From a description, a result or a line of PyTorch's."""
        size = test.get("size", test)
        return Case(test["model"], test["mode"], test["precision"], test["batch"], size["height"], size["width"])

    @property
    def trains(self) -> bool:
        return self.mode == "training"

    @property
    def is_compiled_too(self) -> bool:
        return self.model in ("resnet-50", "bert-base") and self.precision == "fp16"

    def __str__(self) -> str:
        return f"{self.model} {self.mode} {self.precision}"


@dataclass(frozen=True)
class PeerLog:
    """A JSON line for each attempt, with `median_ms` or `error`. It is written at once, so a cut-off run can go on."""

    file: Path
    device: str  # our id
    manner: str  # EAGER or COMPILED

    def lines(self) -> list[Json]:
        lines = map(json.loads, self.file.read_text(encoding="utf-8").splitlines() if self.file.exists() else [])
        return [line for line in lines if (line["device"], line["manner"]) == (self.device, self.manner)]

    def measured(self) -> dict[Case, Json]:
        return {Case.of(line): line for line in self.lines() if "median_ms" in line}

    def add(self, case: Case, outcome: Json) -> None:
        line = {"device": self.device, "manner": self.manner, **dataclasses.asdict(case), **outcome}
        with self.file.open("a", encoding="utf-8") as file:
            file.write(json.dumps(line) + "\n")
        figure = outcome.get("error") or f"{outcome['median_ms']:.3f} ms, ready in {outcome['prepare_s']:.1f} s"
        print(f"{case}, {self.manner}: {'; '.join([figure, *outcome.get('notes', [])])}", flush=True)
