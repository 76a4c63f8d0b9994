#!/usr/bin/env python3
"""Measure the size and the start of an executable, a hit in the cache, and builds. Prints a Markdown table.

Times are wall times. The commands of a row take turns, and the median of each is kept.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

ROOT = Path(__file__).resolve().parent.parent
LISP = ROOT / "tests/golden/programs/plain/lisp.cat"

Command = list[str]
# A figure's name, its value and its limit.
Row = tuple[str, float, float]


def many_functions(lines: int) -> Iterator[str]:
    for n in range(lines // 8):
        yield f"f{n} = (count) => {{\n    total = {n}\n    for k in range(count) {{"
        yield f"        if k % {n % 7 + 2} == 0 {{ total = total + k * {n} }} else {{ total = total - 1 }}\n    }}"
        yield f"    total + {f'f{n - 1}(count - 1)' if n % 20 else 0}\n}}\nprint(f{n}(len(argv) + 20))"


def long_top_level(lines: int) -> Iterator[str]:
    yield "v0 = len(argv); items = []"
    for n in range(1, lines // 5 + 1):
        yield f"v{n} = v{n - 1} * 3 % 1009 + {n}\nif v{n} % 2 == 0 {{ items.append(v{n}) }}"
        yield f"for k in range(3) {{ v{n} = v{n} + k }}\ns{n} = f'{{v{n}}} of {n}'\nprint(s{n}, len(items))"


def long_function(lines: int) -> Iterator[str]:
    yield from ["main = () => {", *long_top_level(lines), "}", "for turn in range(2) { main() }"]


def long_loop(lines: int) -> Iterator[str]:
    steps = [f"x = (x * 31 + {n}) % 1000003" for n in range(lines)]
    yield from ["x = len(argv)", "for turn in range(10) {", *steps, "}", "print(x)"]


def long_match(lines: int) -> Iterator[str]:
    arms = [f"{n} => {{ x * {n} }}" for n in range(lines)]
    yield from ["f = (x) => { match x {", *arms, "_ => { 0 } } }", "for n in range(9) { print(f(n)) }"]


def long_table(lines: int) -> Iterator[str]:
    yield from ["rows = [", *(f"{{'id': {n}, 'name': 'n{n}'}}," for n in range(lines)), "]", "print(len(rows))"]


SHAPES: list[Callable[[int], Iterator[str]]] = [
    many_functions,
    long_top_level,
    long_function,
    long_loop,
    long_match,
    long_table,
]


def seconds(command: Command) -> float:
    """`subprocess` would add as much time as an empty program takes."""
    silence = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    environment = dict(os.environ)
    start = time.perf_counter()
    _, status = os.waitpid(os.posix_spawnp(command[0], command, environment, file_actions=silence), 0)
    elapsed = time.perf_counter() - start
    if status:
        sys.exit(f"failed: {' '.join(command)}")
    return elapsed


def race(first: Command, second: Command, runs: int) -> tuple[float, float]:
    firsts, seconds_ = zip(*((seconds(first), seconds(second)) for _ in range(runs)), strict=True)
    return median(firsts), median(seconds_)


def ratio(first: Command, second: Command, runs: int) -> float:
    above, below = race(first, second, runs)
    return above / below


def rows(catnipc: str, runs: int) -> Iterator[Row]:
    """Works in the current folder."""
    Path("empty.c").write_text("int main(void) { return 0; }\n")
    Path("hello.cat").write_text('print("Hello, world!")\n')
    gcc, build_lisp = ["gcc", "-O2", "empty.c", "-o", "empty"], [catnipc, "build", str(LISP)]
    for command in (gcc, build_lisp, [catnipc, "build", "hello.cat"], [catnipc, "hello.cat"], [catnipc, str(LISP)]):
        seconds(command)

    yield "Size of hello world, in MB", Path("hello").stat().st_size / 1e6, 1.5
    yield "Start of hello world / an empty C program", ratio(["./hello"], ["./empty"], 300 * runs), 2
    for name, source in (("hello", "hello.cat"), ("lisp", str(LISP))):
        cached, direct = race([catnipc, source], [f"./{name}"], 20 * runs)
        yield f"Added by a hit in the cache to `{name}.cat`, in ms", (cached - direct) * 1e3, 10
    yield "Build of `lisp.cat` / `gcc -O2` on an empty program", ratio(build_lisp, gcc, 3 * runs), 5
    yield "The same with the C compiler's own linker", ratio([*build_lisp, "--linker", "cc"], gcc, 3 * runs), 15
    for shape in SHAPES:
        for lines in (2_000, 20_000):
            Path(f"{lines}.cat").write_text("\n".join(shape(lines)) + "\n")
        growth = ratio([catnipc, "build", "20000.cat"], [catnipc, "build", "2000.cat"], runs)
        yield f"Build of 20,000 lines / 2,000: {shape.__name__.replace('_', ' ')}", growth, 12


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--catnipc", type=Path, default=ROOT / "target/release/catnipc", metavar="PATH")
    parser.add_argument("--runs", type=int, default=3, metavar="N", help="of the longest builds (default: 3)")
    options = parser.parse_args()
    if options.runs < 1:
        parser.error("--runs must be at least 1")
    catnipc, is_met = str(options.catnipc.resolve()), True
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        os.environ["XDG_CACHE_HOME"] = folder
        print("| figure | measured | limit |\n| --- | ---: | ---: |")
        for name, value, limit in rows(catnipc, options.runs):
            print(f"| {name} | {value:.2f} | {limit:g} |", flush=True)
            is_met &= value <= limit
    return 0 if is_met else 1


if __name__ == "__main__":
    sys.exit(main())
