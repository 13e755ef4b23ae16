"""./dev bench --gpu: the standard suite through CUDA or HIP, through Vulkan and in PyTorch.

See docs/developers/gpu-bundle.md.
"""

import subprocess
import sys
from pathlib import Path

from gpu_report import write_report
from gpu_targets import PEER_FILE
from program import Json, Program, ProgramError


def routes_to_gpu(program: Program, name: str | None) -> list[Json]:
    natives = [program.device(name)] if name else [each for each in program.devices if each["api"] in ("cuda", "hip")]
    if not natives:
        raise ProgramError("there is no CUDA or HIP device")
    twins = [each for each in program.devices if (each["api"], each["physical"]) == ("vulkan", natives[0]["physical"])]
    return [natives[0], *twins[:1]]


def compare(program: Program, cli: Path, folder: Path, device: str | None) -> bool:
    """Whether every target is met. Our runs are made anew, while PyTorch's times in the folder are reused."""
    routes = routes_to_gpu(program, device)
    (folder / "runs").mkdir(parents=True, exist_ok=True)
    for route in routes:
        print(f"The standard suite on {route['id']}", file=sys.stderr, flush=True)
        program.run_suite(route["id"], folder / f"runs/standard-{route['id'].replace(':', '-')}.json")
    peer = [sys.executable, str(Path(__file__).with_name("gpu_peer.py")), "--cli", str(cli)]
    for manner in ([], ["--compiled"]):
        options = ["--device", routes[0]["id"], "--out", str(folder / PEER_FILE), *manner]
        subprocess.run([*peer, *options], stdout=sys.stderr, check=False)
    cards = write_report(folder)
    print((folder / "report.md").read_text(encoding="utf-8"))
    return bool(cards) and all(each.verdict == "met" for card in cards for each in card.standings if each.target)
