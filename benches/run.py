#!/usr/bin/env python3
"""Measure catnipc against its peers, and print Markdown tables of ratios: lower is better.

Every run's output is checked; a failure makes the exit status 1. A peer is taken from BENCH_C, BENCH_NODE,
BENCH_LUAJIT, BENCH_PYPY, BENCH_CPYTHON or BENCH_REFERENCE, else from .tools/peers, else from PATH.
"""

import argparse
import json
import shutil
import sys
from dataclasses import asdict, dataclass, field
from operator import attrgetter
from pathlib import Path

import against_numpy
import chart
from contenders import LEVELS, ND_MODES, Method, compete, find, source
from tables import Figure, Ratio, Results, Target, table, targets_table

BENCHES = Path(__file__).resolve().parent
JITS = ("node", "luajit", "pypy")
SPEED = Ratio("native / best JIT", "native", JITS)
OVER_C = Ratio("native / gcc -O2", "native", ("c",))
OVER_NUMPY = Ratio("native / NumPy", "native", ("numpy",))
MEMORY = Ratio("peak memory / leanest JIT", "native", JITS, attrgetter("peak_kb"))
AGAINST_PEERS = [
    SPEED,
    OVER_C,
    MEMORY,
    Ratio("typed / native", "typed", ("native",)),
    Ratio("VM / CPython, small sizes", "vm", ("cpython",)),
]
AGAINST_O2 = [
    Ratio(f"{stage} {level}", level, ("-O2",), attrgetter(measure))
    for stage, measure in (("run", "cpu"), ("compile", "build_cpu"))
    for level in LEVELS
    if level != "-O2"
]
AGAINST_SEQUENTIAL = [Ratio(f"{mode} / sequential", mode, ND_MODES[:1], attrgetter("wall")) for mode in ND_MODES[1:]]
AGAINST_NUMPY: list[Ratio | Figure] = [
    Figure("native, ns per item", "native", lambda result: result.cpu * 1e9),
    Figure("NumPy, ns per item", "numpy", lambda result: result.cpu * 1e9),
    OVER_NUMPY,
]
PEER_SUITES = ("applications", "workloads", "programs")
SECTIONS = (*PEER_SUITES, "numpy", "reference", "cliffs", "scaling")
TARGETS = [
    Target("Applications", SPEED, ("applications",), mean=0.55, worst=1.0),
    Target("Numeric kernels", OVER_C, ("workloads",), mean=1.0, worst=1.4),
    Target("Applications", OVER_C, ("applications",), mean=2.0, worst=3.0),
    Target("Broadcast chains", OVER_NUMPY, ("numpy",), mean=0.7, worst=2.0),
    Target("All suites", MEMORY, PEER_SUITES, mean=0.6, worst=1.5),
]


@dataclass
class Bench:
    """One run of the benchmarks: its options, and what it has measured so far."""

    options: argparse.Namespace
    measured: dict[str, Results] = field(default_factory=dict)
    failures: list[str] = field(default_factory=list)

    def folders(self, suite: str) -> list[Path]:
        found = sorted(path.parent for path in (BENCHES / suite).glob("*/bench.toml"))
        return [folder for folder in found if not self.options.only or folder.name in self.options.only]

    def tool(self, contender: str) -> str:
        # Leaving out a missing JIT would flatter catnipc.
        if tool := find(contender, self.options.catnipc):
            return tool
        sys.exit(f"cannot find the command for `{contender}`; see benches/README.md")

    def run(self, section: str, folders: list[Path], contenders: tuple[str, ...], scale: str = "long") -> Results:
        """Adds to the section's results, and returns them all."""
        tools = {contender: self.tool(contender) for contender in contenders}
        builds = self.options.runs if contenders == LEVELS else 1
        method = Method(scale, self.options.runs, builds, self.options.timeout)
        results = self.measured.setdefault(section, {})
        for folder in folders:
            row, failures = compete(folder, tools, method)
            results.setdefault(folder.name, {}).update(row)
            self.failures += [f"FAIL {section}/{folder.name} [{name}]: {why}" for name, why in failures.items()]
        return results

    def against_peers(self, suite: str) -> str:
        folders = [folder for folder in self.folders(suite) if source(folder, "node").exists()]
        self.run(suite, folders, ("vm", "cpython"), "small")
        return table(suite.capitalize(), self.run(suite, folders, ("native", "typed", "c", *JITS)), AGAINST_PEERS)

    def chains(self) -> str:
        results: Results = {}
        if not self.options.only or against_numpy.FOLDER.name in self.options.only:
            catnipc, cpython = self.tool("native"), self.tool("cpython")
            results, failures = against_numpy.compete(catnipc, cpython, self.options.runs, self.options.timeout)
            self.failures += [f"FAIL numpy/{chain}: {why}" for chain, why in failures.items()]
        self.measured["numpy"] = results
        return table("Broadcast chains against NumPy", results, AGAINST_NUMPY)

    def against_reference(self) -> str:
        """Big integers are where the reference interpreter, with GMP, outruns the JITs."""
        title = "The reference interpreter"
        if not find("reference", self.options.catnipc):
            return f"## {title}\n\nNot measured: set BENCH_REFERENCE to its command.\n"
        folders = [folder for folder in self.folders("workloads") if folder.name == "bigint"]
        results = self.run("reference", folders, ("native", "reference"), "small")
        return table(title, results, [Ratio("native / reference", "native", ("reference",))])

    def cliffs(self) -> str:
        edits = [folder for folder in self.folders("cliffs") if folder.name != "base"]
        results = self.run("cliffs", [BENCHES / "cliffs" / "base", *edits], ("native",))
        base = {"base": results["base"]["native"]} if results["base"] else {}
        paired = {folder.name: results[folder.name] | base for folder in edits}
        return table("Cliffs", paired, [Ratio("edit / base", "native", ("base",))])

    def levels(self) -> str:
        folders = [folder for suite in PEER_SUITES for folder in self.folders(suite)]
        results = self.run("levels", folders, LEVELS, "size")
        return table("Run time and compile time, relative to -O2", results, AGAINST_O2)

    def scaling(self) -> str:
        folders = [folder for folder in self.folders("workloads") if folder.name.startswith("nd_")]
        return table("ND modes, by the clock", self.run("scaling", folders, ND_MODES), AGAINST_SEQUENTIAL)

    def section(self, name: str) -> str:
        others = {
            "numpy": self.chains,
            "reference": self.against_reference,
            "cliffs": self.cliffs,
            "levels": self.levels,
            "scaling": self.scaling,
        }
        return self.against_peers(name) if name in PEER_SUITES else others[name]()

    def write_chart(self, path: Path) -> None:
        if self.failures or self.options.only or any(suite not in self.measured for suite in PEER_SUITES):
            print(f"{path} is left as it was: the chart needs every suite that has peers", file=sys.stderr)
            return
        path.write_text(chart.draw({suite.capitalize(): SPEED.values(self.measured[suite]) for suite in PEER_SUITES}))

    def write_json(self, path: Path) -> None:
        path.write_text(json.dumps(self.measured, indent=1, default=asdict) + "\n")


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (the default), or levels"
    )
    parser.add_argument("--only", nargs="+", default=[], metavar="NAME", help="measure only these folders")
    parser.add_argument("--catnipc", default=str(BENCHES.parent / "target/release/catnipc"), metavar="PATH")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="the median is kept (default: 3)")
    parser.add_argument("--timeout", type=float, default=300, metavar="SECONDS", help="for each run (default: 300)")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw native / best JIT as SVG")
    parser.add_argument("--json", type=Path, metavar="FILE", help="write the seconds and kilobytes behind the ratios")
    options = parser.parse_args()
    unknown = set(options.sections) - {*SECTIONS, "levels"}
    folders = {against_numpy.FOLDER.name, *(path.parent.name for path in BENCHES.glob("*/*/bench.toml"))}
    unknown |= set(options.only) - folders
    if unknown:
        parser.error(f"unknown section or folder: {', '.join(sorted(unknown))}")
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    if not shutil.which("time"):
        parser.error("GNU time is needed, to measure memory")
    return options


def main() -> int:
    options = parse_options()
    bench = Bench(options)
    for name in options.sections or SECTIONS:
        print(bench.section(name), flush=True)
    if targets := targets_table(bench.measured, TARGETS):
        print(targets)
    for failure in bench.failures:
        print(failure)
    if options.json:
        bench.write_json(options.json)
    if options.chart:
        bench.write_chart(options.chart)
    return 1 if bench.failures else 0


if __name__ == "__main__":
    sys.exit(main())
