"""Tries users' ONNX files with no option: whether each runs verified, and how far it is from ONNX Runtime.

From tests/peers: PYTHONPATH=. python own_models/survey.py CLI FILE...
"""

import sys
import tempfile
from pathlib import Path

from graphs import dump_file, error_against_onnx_runtime
from layer_by_layer import agreement_of

from program import Program, ProgramError


def outcome_of(program: Program, file: Path, folder: Path) -> str:
    try:
        result = program.run_model(file, "cpu", "--iterations", "3", "--tuning-limit", "0")[0]
        if result["precision"] in ("int8", "fp8"):
            return f"{result['precision']}, {agreement_of(program, file, 'cpu', folder, '--tuning-limit', '0')}"
        dump = dump_file(program, file, "cpu", folder, "--tuning-limit", "0")
        return f"{result['precision']}, {error_against_onnx_runtime(file, dump):.1e}"
    except ProgramError as error:
        return f"refused: {str(error).strip().splitlines()[-1]}"


def main() -> None:
    cli, *files = map(Path, sys.argv[1:])
    for file in files:
        with tempfile.TemporaryDirectory(prefix="tensordyno-") as scratch:
            print(f"{file}: {outcome_of(Program(cli, Path(scratch)), file, Path(scratch) / 'dump')}", flush=True)


if __name__ == "__main__":
    main()
