"""Finds, builds and times the contenders on one workload. A wrong output is a failure, never a time."""

import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time
import tomllib
from dataclasses import dataclass
from pathlib import Path
from statistics import median

PEERS = Path(__file__).resolve().parent.parent / ".tools" / "peers" / "bin"
LEVELS = ("-O0", "-O1", "-O2", "-O3")
ND_MODES = ("sequential", "thread", "process")
COMMANDS = {
    "c": "gcc", "node": "node", "luajit": "luajit", "pypy": "pypy3", "cpython": "python3.13", "reference": "catnip",
}  # fmt: skip
SOURCES = {
    "typed": "typed.cat", "c": "main.c", "node": "main.js", "luajit": "main.lua", "pypy": "main.py", "cpython": "main.py",
}  # fmt: skip
# Extra certificates add about 0.1 s to Node's start-up, and CATNIP_OPTIMIZE would change the default level.
ENV = {key: value for key, value in os.environ.items() if key not in ("NODE_EXTRA_CA_CERTS", "CATNIP_OPTIMIZE")}
# Idle threads of OpenBLAS spin after NumPy's import, which would count as its CPU time.
ENV["OPENBLAS_NUM_THREADS"] = "1"


class Failure(Exception):
    """A contender did not build, crashed, ran out of time or printed the wrong output."""


@dataclass(frozen=True)
class Sample:
    """What one process used, with the processes that it waited for."""

    cpu: float
    peak_kb: float
    wall: float
@dataclass(frozen=True)
class Result:
    """A contender's medians; `build_cpu` is 0 for one that is not compiled ahead of time."""

    cpu: float
    peak_kb: float
    build_cpu: float
    wall: float

@dataclass(frozen=True)
class Method:
    """How the contenders on a workload are measured."""

    scale: str
    runs: int
    builds: int
    timeout: float


def find(contender: str, catnipc: str) -> str | None:
    if contender not in COMMANDS:
        return shutil.which(catnipc)
    if chosen := os.environ.get(f"BENCH_{contender.upper()}"):
        return shutil.which(chosen)
    return shutil.which(PEERS / COMMANDS[contender]) or shutil.which(COMMANDS[contender])


def source(folder: Path, contender: str) -> Path:
    return folder / SOURCES.get(contender, "main.cat")


def commands(contender: str, tool: str, program: str, app: str) -> tuple[list[str], list[str]]:
    """Returns the command that builds, which may be empty, and the one that takes the size."""
    if contender in LEVELS:
        return [tool, "build", contender, program, "-o", app], [app]
    if contender in ND_MODES:
        return [tool, "build", "-O", f"nd_mode:{contender}", program, "-o", app], [app]
    match contender:
        case "native" | "typed":
            return [tool, "build", program, "-o", app], [app]
        case "c":
            return [tool, "-O2", "-ffp-contract=off", program, "-o", app, "-lm"], [app]
        case "vm":
            return [], [tool, "run", "--interpret", program, "--"]
        case _:
            return [], [tool, program]


def printed(scratch: Path) -> str:
    """The output of the last command measured in `scratch`."""
    return (scratch / "out").read_text(errors="replace")


def measure(command: list[str], expected: str | None, timeout: float, scratch: Path) -> Sample:
    out, err, rss = scratch / "out", scratch / "err", scratch / "rss"
    # A child's peak RSS starts at its parent's, which is over 10 MB for Python, so GNU time is the parent.
    launcher = ["time", "-f", "%M", "-o", str(rss)]
    with out.open("wb") as stdout, err.open("wb") as stderr:
        start = time.perf_counter()
        child = subprocess.Popen(
            launcher + command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, env=ENV, process_group=0
        )
    timer = threading.Timer(timeout, os.killpg, [child.pid, signal.SIGKILL])
    timer.start()
    try:
        _, status, usage = os.wait4(child.pid, 0)
    except KeyboardInterrupt:
        os.killpg(child.pid, signal.SIGKILL)
        raise
    finally:
        timer.cancel()
    child.returncode = os.waitstatus_to_exitcode(status)
    wall = time.perf_counter() - start
    if wall >= timeout:
        raise Failure(f"no result in {timeout:g} s")
    if child.returncode:
        raise Failure(f"exit {child.returncode}: {err.read_text(errors='replace').strip()[:200]!r}")
    if expected is not None and (got := printed(scratch)) != expected + "\n":
        raise Failure(f"printed {got[:80]!r}, expected {expected!r}")
    return Sample(usage.ru_utime + usage.ru_stime, int(rss.read_text()), wall)


def compete(folder: Path, tools: dict[str, str], method: Method) -> tuple[dict[str, Result], dict[str, str]]:
    """Runs in turns the contenders that have a program in `folder`; returns their medians and their failures."""
    print(f"running {folder.parent.name}/{folder.name}", file=sys.stderr)
    config = tomllib.loads((folder / "bench.toml").read_text())
    scale = method.scale if method.scale in config else "size"
    size, expected = str(config[scale]), config["expected"][scale]
    entrants = [name for name in tools if source(folder, name).exists()]
    builds: dict[str, list[float]] = {name: [] for name in entrants}
    runs: dict[str, list[Sample]] = {name: [] for name in entrants}
    failures: dict[str, str] = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in entrants * method.runs:
            if name in failures:
                continue
            build, run = commands(name, tools[name], str(source(folder, name)), f"{scratch}/app-{name}")
            try:
                if build and len(builds[name]) < method.builds:
                    builds[name].append(measure(build, None, method.timeout, Path(scratch)).cpu)
                runs[name].append(measure([*run, size], expected, method.timeout, Path(scratch)))
            except Failure as error:
                failures[name] = str(error)
                del runs[name]
    results = {
        name: Result(
            median(s.cpu for s in samples),
            median(s.peak_kb for s in samples),
            median(builds[name] or [0]),
            median(s.wall for s in samples),
        )
        for name, samples in runs.items()
    }
    return results, failures
