"""Time the tools of examples/ against the same programs in the Python that runs this script.

Each must print exactly what Python prints. A time is the best of the runs, and memory is the highest peak.
"""

import argparse
import filecmp
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent
EXAMPLES = HERE.parent.parent / "examples"
TOOLS: list[tuple[str, str, list[str]]] = [
    ("log_summary", "access.log", []),
    ("csv_report", "sales.csv", ["city", "amount"]),
    ("json_filter", "users.json", []),
]


def measure(command: list[str | Path], output: Path) -> tuple[float, float]:
    """Give the seconds and the peak megabytes of one run."""
    # A child's peak starts from its parent's size, so a small program has to start it.
    peak = output.with_suffix(".peak")
    with output.open("wb") as out:
        start = time.perf_counter()
        subprocess.run(["time", "-f", "%M", "-o", peak, *command], stdout=out, check=True, env=os.environ | {"PYTHONUTF8": "1"})
        return time.perf_counter() - start, int(peak.read_text()) * 1024 / 1e6


def compare(
    tool: str, arguments: list[str | Path], folder: Path, options: argparse.Namespace
) -> list[tuple[float, float]]:
    program = folder / tool
    subprocess.run([options.catnipc, "build", "--quiet", EXAMPLES / f"{tool}.cat", "-o", program], check=True)
    outputs = [folder / "ours.txt", folder / "python.txt"]
    commands: list[list[str | Path]] = [[program, *arguments], [sys.executable, HERE / f"{tool}.py", *arguments]]
    # The two take turns, so that a busy moment slows both.
    runs = [list(map(measure, commands, outputs)) for _ in range(options.runs)]
    if not filecmp.cmp(outputs[0], outputs[1], shallow=False):
        sys.exit(f"{tool} does not print what Python prints")
    return [(min(seconds for seconds, _ in side), max(peak for _, peak in side)) for side in zip(*runs)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--catnipc", default="catnipc", help="the compiler; use a release build")
    parser.add_argument("--megabytes", type=float, default=50, help="the size of each input")
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if not shutil.which("time"):
        sys.exit("GNU time is needed (Debian, Ubuntu: apt install time)")

    print(f"Inputs of {options.megabytes:g} MB, against Python {sys.version.split()[0]}\n")
    print("| tool | catnipc | Python | time ratio | catnipc peak | Python peak |\n" + "| --- " * 6 + "|")
    with tempfile.TemporaryDirectory() as name:
        for tool, file, arguments in TOOLS:
            data = Path(name) / file
            subprocess.run([sys.executable, HERE / "generate.py", data, str(options.megabytes)], check=True)
            (ours, our_peak), (theirs, their_peak) = compare(tool, [data, *arguments], Path(name), options)
            times = f"{ours:.2f} s | {theirs:.2f} s | {ours / theirs:.2f}"
            print(f"| {tool} | {times} | {our_peak:.0f} MB | {their_peak:.0f} MB |", flush=True)


main()
