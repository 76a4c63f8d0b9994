"""Times a built program that imports from Python, against the same imports in the Python that runs this."""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median
from time import perf_counter

IMPORTS = [["keyword"], ["textwrap"], ["asyncio", "email.message", "urllib.request"], ["numpy"], ["pandas"]]
RUNS = 21


def milliseconds(commands: list[list[str]]) -> list[float]:
    """The median wall time of each command. They take turns, after one round that fills the caches."""
    environment = {**os.environ, "CATNIP_PYTHON": sys.executable}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def once(command: list[str]) -> float:
        start = perf_counter()
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, env=environment)
        return (perf_counter() - start) * 1000

    rounds = [[once(command) for command in commands] for _ in range(1 + RUNS)]
    return [median(times) for times in zip(*rounds[1:])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--catnipc", default="catnipc", help="the compiler to measure")
    catnipc = parser.parse_args().catnipc
    print("| imports | catnipc, ms | CPython, ms | ratio |\n| --- | --- | --- | --- |")
    for modules in IMPORTS:
        with tempfile.TemporaryDirectory() as folder:
            source, script, program = (Path(folder, name) for name in ["tool.cat", "tool.py", "tool"])
            source.write_text("".join(f'import("{module}")\n' for module in modules))
            script.write_text("".join(f"import {module}\n" for module in modules))
            if subprocess.run([sys.executable, script], capture_output=True, check=False).returncode:
                print(f"This Python lacks {modules[0]}.", file=sys.stderr)
                continue
            subprocess.run([catnipc, "build", source, "-o", program], capture_output=True, check=True)
            own, python = milliseconds([[str(program)], [sys.executable, str(script)]])
        print(f"| {', '.join(modules)} | {own:.1f} | {python:.1f} | {own / python:.2f} |")


if __name__ == "__main__":
    main()
