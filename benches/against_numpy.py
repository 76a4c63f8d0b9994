"""Times the broadcast chains against NumPy. The two programs time themselves, and NumPy gives the right results."""

import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from contenders import Failure, Result, commands, measure, printed
from tables import Results

FOLDER = Path(__file__).resolve().parent / "against_numpy"
ITEMS, TURNS = 4_000_000, 10


@dataclass(frozen=True)
class Report:
    """What a program prints about one chain."""

    nanoseconds: float
    result: str


def reports(command: list[str], timeout: float, scratch: Path) -> dict[str, Report]:
    measure([*command, str(ITEMS), str(TURNS)], None, timeout, scratch)
    output = printed(scratch)
    try:
        return {chain: Report(float(time), result) for chain, time, result in map(str.split, output.splitlines())}
    except ValueError:
        raise Failure(f"printed {output[:80]!r}, expected a name, a time and a result on each line") from None


def check(chain: str, native: dict[str, Report], numpy: dict[str, Report]) -> None:
    if chain not in native or chain not in numpy:
        raise Failure("only one of the two programs ran it")
    if native[chain].result != numpy[chain].result:
        raise Failure(f"printed {native[chain].result!r}, and NumPy {numpy[chain].result!r}")
    if not (native[chain].nanoseconds and numpy[chain].nanoseconds):
        raise Failure("too fast to be timed")


def compete(catnipc: str, cpython: str, runs: int, timeout: float) -> tuple[Results, dict[str, str]]:
    """Returns each chain's median CPU time for one item, with 0 for the other measures, and the chains that failed."""
    print(f"running {FOLDER.name}", file=sys.stderr)
    samples: dict[str, list[dict[str, Report]]] = {"native": [], "numpy": []}
    with tempfile.TemporaryDirectory() as scratch:
        build, run = commands("native", catnipc, str(FOLDER / "chains.cat"), f"{scratch}/app")
        try:
            measure(build, None, timeout, Path(scratch))
            for _ in range(runs):
                samples["native"].append(reports(run, timeout, Path(scratch)))
                samples["numpy"].append(reports([cpython, str(FOLDER / "chains.py")], timeout, Path(scratch)))
        except Failure as error:
            return {}, {"chains": str(error)}
    results: Results = {}
    failures: dict[str, str] = {}
    for chain in samples["numpy"][0] | samples["native"][0]:
        try:
            for native, numpy in zip(samples["native"], samples["numpy"], strict=True):
                check(chain, native, numpy)
        except Failure as error:
            failures[chain] = str(error)
            continue
        results[chain] = {
            name: Result(cpu=median(s[chain].nanoseconds for s in taken) / 1e9, peak_kb=0, build_cpu=0, wall=0)
            for name, taken in samples.items()
        }
    return results, failures
