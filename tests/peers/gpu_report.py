"""gpu_report.py FOLDER: writes report.md from the standard runs and PyTorch's times in a folder of gpu-check's.

It prints "DEVICE TARGET<tab>VERDICT<tab>FIGURES" for each target.
"""

import statistics
import sys
from collections.abc import Iterable
from pathlib import Path

from gpu_targets import Card, Route, Standing, find_cards, load_routes
from standard_suite import COMPILED, EAGER, NO_GRAPHS, Case


def table(heads: list[str], rows: Iterable[list[str]], text_columns: int) -> str:
    rule = ["---" if column < text_columns else "---:" for column in range(len(heads))]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [heads, rule, *rows])


def cell(figures: dict[Case, float], case: Case, form: str) -> str:
    return format(figures[case], form) if case in figures else ""


def figures_of(standing: Standing) -> str:
    count = f"{len(standing.ratios)} of {standing.expected} tests"
    if not standing.ratios:
        return count
    worst = min(standing.ratios, key=standing.ratios.__getitem__)
    return f"mean {standing.mean:.2f}, lowest {standing.ratios[worst]:.2f} ({worst}), {count}"


def target_of(standing: Standing) -> str:
    return f"mean {standing.target.mean:.2f}, none below {standing.target.floor:.2f}" if standing.target else ""


def tests_table(card: Card) -> str:
    ratios = {standing.name: standing.ratios for standing in card.standings}
    api, times = card.native.device["api"].upper(), card.native.times
    columns = {
        f"{api}, ms": (times, ".2f"),
        "÷ eager": (ratios[EAGER], ".2f"),
        "÷ compiled": (ratios[COMPILED], ".2f"),
        f"Vulkan ÷ {api}": (ratios["vulkan"] | ratios["vulkan-fp32"], ".2f"),
        **{f"Noise, {route.device['api']}": (route.noise, ".1%") for route in card.routes},
    }
    rows = (
        [case.model, case.mode, case.precision, *(cell(figures, case, form) for figures, form in columns.values())]
        for case in sorted(times, key=lambda each: each.precision)
    )
    return table(["Model", "Mode", "Precision", *columns], rows, text_columns=3)


def targets_table(card: Card) -> str:
    rows = (
        [each.title, figures_of(each), target_of(each), each.verdict if each.target else ""] for each in card.standings
    )
    return table(["Ratio of speeds", "Measured", "Target", "Result"], rows, text_columns=4)


def peer_text(card: Card) -> list[str]:
    lines = [line for measured in card.peer_lines.values() for line in measured.values()]
    versions = [f"PyTorch {version}." for version in sorted({line["torch"] for line in lines})]
    return versions + [f"{Case.of(line)} was compiled {NO_GRAPHS}." for line in lines if NO_GRAPHS in line["notes"]]


def card_text(card: Card) -> str:
    return "\n\n".join([f"### {card.native.device['name']}", tests_table(card), targets_table(card), *peer_text(card)])


def score_rows(route: Route) -> Iterable[list[str]]:
    for number, document in enumerate(route.documents, start=1):
        for score in document["scores"]:
            figures = [
                "" if score[part] is None else f"{score[part]:,.0f}" for part in ("inference", "training", "total")
            ]
            yield [route.id, score["precision"], str(number), score["unit"], *figures]


def route_text(route: Route) -> str:
    facts = ", ".join(filter(None, (route.device[fact] for fact in ("name", "driver", "library"))))
    if not (noise := route.noise):
        return f"- {route.id} ({facts})"
    worst = max(noise, key=noise.__getitem__)
    spread = f"{statistics.median(noise.values()):.1%} in the median and {noise[worst]:.1%} at worst ({worst})"
    return f"- {route.id} ({facts}): the runs of {len(noise)} tests differ by {spread}"


def scores_text(routes: list[Route]) -> str:
    rows = [row for route in routes for row in score_rows(route)]
    scores = table(["Device", "Precision", "Run", "Unit", "Inference", "Training", "Total"], rows, text_columns=4)
    return "\n\n".join(
        ["### Scores and noise", scores if rows else "No run has a score.", "\n".join(map(route_text, routes))]
    )


def write_report(folder: Path) -> list[Card]:
    routes = load_routes(folder)
    cards = find_cards(routes, folder)
    if routes:
        text = "\n\n".join([*map(card_text, cards), scores_text(routes)])
        (folder / "report.md").write_text(text + "\n", encoding="utf-8")
    return cards


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    for card in write_report(Path(sys.argv[1])):
        for each in card.standings:
            if each.target:
                print(f"{card.native.id} {each.name}\t{each.verdict}\t{figures_of(each)}; target: {target_of(each)}")
