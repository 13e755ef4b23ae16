"""A GPU's runs of the standard suite, their ratios to PyTorch and between our APIs, and the targets for those."""

import json
import statistics
from dataclasses import dataclass
from pathlib import Path

from standard_suite import COMPILED, EAGER, NO_GRAPHS, Case, Json, PeerLog

PEER_FILE = "pytorch.jsonl"
PRECISIONS = ("fp16", "fp32")

Times = dict[Case, float]  # in ms


def times_in(document: Json) -> Times:
    return {Case.of(result): result["median_ms"] for result in document["results"] if result["status"] == "ok"}


def suites_own_tests(document: Json) -> list[Json]:
    return [entry["test"] for entry in document["run"]["scoring"][0]["tests"]]


def is_unaltered(document: Json) -> bool:
    own = {test["id"]: test for test in suites_own_tests(document)}
    asked = [test for job in document["run"]["request"]["jobs"] for test in job["tests"]]
    settings = ("batch", "size", "rule", "kernels", "optimizer", "variant")
    return all(test[setting] == own[test["id"]][setting] for test in asked for setting in settings)


@dataclass(frozen=True)
class Route:
    """A device through one API."""

    device: Json
    documents: list[Json]  # a run each

    @property
    def id(self) -> str:
        return str(self.device["id"])

    @property
    def times(self) -> Times:
        runs = [times_in(document) for document in self.documents]
        cases = dict.fromkeys(case for run in runs for case in run)
        return {case: statistics.median(run[case] for run in runs if case in run) for case in cases}

    @property
    def noise(self) -> dict[Case, float]:
        """How far the slowest run is above the fastest."""
        runs = [times_in(document) for document in self.documents]
        figures = {case: [run[case] for run in runs if case in run] for case in self.times}
        return {case: max(each) / min(each) - 1 for case, each in figures.items() if each[1:]}

    @property
    def whole_suite(self) -> list[Case]:
        tests = suites_own_tests(self.documents[0])
        return [Case.of(test | {"precision": precision}) for precision in PRECISIONS for test in tests]

    @property
    def is_judged(self) -> bool:
        return self.device["kind"].endswith("gpu") and all(map(is_unaltered, self.documents))


def load_routes(folder: Path) -> list[Route]:
    routes: dict[str, Route] = {}
    for file in [*sorted(folder.glob("runs/standard-*.json")), *sorted(folder.glob("runs/repeat-*.json"))]:
        document = json.loads(file.read_text(encoding="utf-8"))
        used = document["run"]["request"]["jobs"][0]["device"]
        device = next(each for each in document["run"]["devices"] if each["id"] == used)
        routes.setdefault(used, Route(device, [])).documents.append(document)
    return list(routes.values())


def vulkan_twin(native: Route, routes: list[Route]) -> Route | None:
    """By maker and name, since exports hold no identifiers. Mesa adds words to a name."""
    relatives = [each for each in routes if each.device["maker"] == native.device["maker"]]
    twins = [each for each in relatives if each.device["api"] == "vulkan"]
    if len(relatives) > 2:
        twins = [each for each in twins if native.device["name"].casefold() in each.device["name"].casefold()]
    return min(twins, key=lambda each: len(each.device["name"]), default=None)


@dataclass(frozen=True)
class Target:
    mean: float  # geometric
    floor: float  # for each test


@dataclass(frozen=True)
class Standing:
    name: str
    title: str
    target: Target | None
    ratios: dict[Case, float]  # of speeds
    expected: int
    is_judged: bool

    @property
    def mean(self) -> float:
        return statistics.geometric_mean(self.ratios.values())

    @property
    def verdict(self) -> str:
        if not self.ratios:
            return "incomplete"
        if not (self.target and self.is_judged):
            return "not judged"
        if min(self.ratios.values()) < self.target.floor:
            return "MISSED"
        if len(self.ratios) < self.expected:
            return "incomplete"
        return "MISSED" if self.mean < self.target.mean else "met"


def ratios(times: Times, yardstick: Times) -> dict[Case, float]:
    return {case: yardstick[case] / ms for case, ms in times.items() if case in yardstick}


@dataclass(frozen=True)
class Card:
    native: Route  # CUDA or HIP; the CPU in a rehearsal
    vulkan: Route | None
    peer_lines: dict[str, dict[Case, Json]]  # by manner

    @property
    def routes(self) -> list[Route]:
        return [self.native, *([self.vulkan] if self.vulkan else [])]

    def _against_pytorch(self, manner: str, title: str, target: Target, expected: int) -> Standing:
        lines = self.peer_lines[manner]
        theirs = {case: line["median_ms"] for case, line in lines.items()}
        is_judged = self.native.is_judged and not any(NO_GRAPHS in line["notes"] for line in lines.values())
        return Standing(manner, title, target, ratios(self.native.times, theirs), expected, is_judged)

    def _through_vulkan(self, name: str, precision: str, target: Target | None) -> Standing:
        ours = {case: ms for case, ms in self.native.times.items() if case.precision == precision}
        found = ratios(self.vulkan.times if self.vulkan else {}, ours)
        expected = sum(case.precision == precision for case in self.native.whole_suite)
        title = f"Vulkan ÷ {self.native.device['api'].upper()}, {precision}"
        return Standing(name, title, target, found, expected, all(route.is_judged for route in self.routes))

    @property
    def standings(self) -> list[Standing]:
        api, suite = self.native.device["api"].upper(), self.native.whole_suite
        compiled = sum(case.is_compiled_too for case in suite)
        return [
            self._against_pytorch(EAGER, f"{api} ÷ eager PyTorch", Target(1.8, 1.1), len(suite)),
            self._against_pytorch(COMPILED, f"{api} ÷ torch.compile", Target(1.1, 1.0), compiled),
            self._through_vulkan("vulkan", "fp16", Target(0.75, 0.55)),
            self._through_vulkan("vulkan-fp32", "fp32", None),
        ]


def find_cards(routes: list[Route], folder: Path) -> list[Card]:
    def card_of(native: Route) -> Card:
        lines = {manner: PeerLog(folder / PEER_FILE, native.id, manner).measured() for manner in (EAGER, COMPILED)}
        return Card(native, vulkan_twin(native, routes), lines)

    return [card_of(route) for route in routes if route.device["api"] != "vulkan"]
