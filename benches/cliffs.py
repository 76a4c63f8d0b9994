#!/usr/bin/env python3
"""Time each NAME.slow.cat against NAME.fast.cat, which does the same work in other words.

Prints a Markdown table of the best CPU time of each, in seconds, and their ratio. The exit status is 1 if a pair's
outputs differ, or if the ratios pass the limits.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

BENCHES = Path(__file__).resolve().parent
# Fewer seconds than this are start-up and noise, not a ratio.
SHORTEST = 0.01


def timed(app: Path) -> tuple[float, bytes]:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    output = subprocess.run([app], stdout=subprocess.PIPE, timeout=120, check=True).stdout
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, output


def measure(catnipc: str, suite: Path, name: str, runs: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        apps = [Path(scratch, side) for side in ("slow", "fast")]
        for app in apps:
            subprocess.run([catnipc, "build", "-q", suite / f"{name}.{app.name}.cat", "-o", app], check=True)
        turns = [[timed(app) for app in apps] for _ in range(runs)]
    if len({output for turn in turns for _, output in turn}) > 1:
        sys.exit(f"{name}: the outputs differ")
    slow, fast = (min(seconds for seconds, _ in side) for side in zip(*turns))
    ratio = max(slow, SHORTEST) / max(fast, SHORTEST)
    print(f"| {name} | {slow:.3f} | {fast:.3f} | {ratio:.1f} |", flush=True)
    return ratio


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="pairs to run (default: all)")
    parser.add_argument("--suite", type=Path, default=BENCHES / "cliffs", metavar="FOLDER")
    parser.add_argument("--catnipc", default=str(BENCHES.parent / "target/release/catnipc"), metavar="PATH")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="of each side (default: 3)")
    parser.add_argument("--mean", type=float, default=1.5, help="limit on the geometric mean (default: 1.5)")
    parser.add_argument("--worst", type=float, default=3, help="limit on each ratio (default: 3)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    known = sorted(path.name.removesuffix(".slow.cat") for path in options.suite.glob("*.slow.cat"))
    if not known:
        parser.error(f"no pairs in {options.suite}")
    if unknown := [name for name in options.names if name not in known]:
        parser.error(f"no pair named {', '.join(unknown)} in {options.suite}")
    print("| cliff | slow | fast | ratio |\n| --- | ---: | ---: | ---: |")
    ratios = {name: measure(options.catnipc, options.suite, name, options.runs) for name in options.names or known}
    mean, worst = geometric_mean(ratios.values()), max(ratios, key=ratios.__getitem__)
    print(f"\nmean {mean:.2f} (limit {options.mean:g}), worst {worst} {ratios[worst]:.1f} (limit {options.worst:g})")
    return int(mean > options.mean or ratios[worst] > options.worst)


if __name__ == "__main__":
    sys.exit(main())
