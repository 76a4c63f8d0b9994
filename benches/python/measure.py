"""Times calls from Python into a module that `--emit python` builds, and the same through the reference's class.

Run it with the Python in which the reference interpreter is installed. Without it, only catnipc is timed.
"""

import argparse
import importlib
import importlib.util
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path
from statistics import median
from time import process_time

SOURCE = Path(__file__).with_name("rule.cat")
ORDER = {
    "lines": [{"price": 120, "count": 2}, {"price": 9.5, "count": 4}, {"price": 40, "count": 1}],
    "country": "FR",
    "age": 19,
    "payment": "transfer",
}
SCORE = 30
RUNS = 7


def nanoseconds(function: Callable[..., object], argument: str, expected: object) -> float:
    """The median CPU time of one call, which is given the order or nothing."""
    names = {"function": function, "order": ORDER}
    result = function(*[ORDER][: bool(argument)])
    if result != expected:
        sys.exit(f"wrong result: {result!r}, not {expected!r}")
    timer = timeit.Timer(f"function({argument})", timer=process_time, globals=names)
    calls, _ = timer.autorange()
    return median(timer.repeat(RUNS, calls)) / calls * 1e9


def reference_times() -> dict[str, float]:
    reference = importlib.import_module("catnip").Catnip()
    reference.parse(SOURCE.read_text(encoding="utf-8"))
    reference.execute()
    names = reference.context.globals
    times = {"its function, called directly": nanoseconds(names["score"], "order", SCORE)}
    reference.parse("score(order)")

    def execute(order: object) -> object:
        names["order"] = order
        return reference.execute()

    return {**times, "execute() of a parsed call": nanoseconds(execute, "order", SCORE)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--catnipc", default="catnipc", help="the compiler to measure")
    with tempfile.TemporaryDirectory() as folder:
        build = [parser.parse_args().catnipc, "build", "--emit", "python", str(SOURCE), "-o", f"{folder}/rule.abi3.so"]
        subprocess.run(build, check=True)
        sys.path.insert(0, folder)
        rule = importlib.import_module("rule")
    own = nanoseconds(rule.score, "order", SCORE)
    print("| call | ns | times catnipc's rule |\n| --- | --- | --- |")
    print(f"| catnipc: a function that does nothing | {nanoseconds(rule.nothing, '', None):,.0f} | |")
    print(f"| catnipc: the rule | {own:,.0f} | 1 |")
    if importlib.util.find_spec("catnip") is None:
        print("This Python lacks the reference interpreter; BENCH_REFERENCE_PYTHON names another.", file=sys.stderr)
        return
    for way, time in reference_times().items():
        print(f"| The reference: {way} | {time:,.0f} | {time / own:.0f} |")


if __name__ == "__main__":
    main()
