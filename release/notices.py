"""Collects the licences of the third-party code in catnipc, and in the programs that it links."""

import re
import shutil
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LICENCE_FILE = re.compile(r"(un)?licen[cs]e|copying|copyright|notice", re.IGNORECASE)
RULE = "=" * 100

IN_PROGRAMS = """\
An executable that catnipc links holds parts of the libraries below, and of Rust's standard library
(MIT OR Apache-2.0; see COPYRIGHT-library.html). Pass these notices on with a program that you distribute.
With --static it also holds the system's C library, under that library's own licence.
"""
IN_COMPILER = """\
The catnipc command holds the libraries below, and those of NOTICES-programs.txt.
"""


@dataclass
class Libraries:
    """`packages` are those of `cargo metadata`, and `output` runs a command in the checkout."""

    packages: list[dict[str, Any]]
    output: Callable[..., str]

    def listed(self, *options: str) -> set[tuple[str, ...]]:
        """The name and version of each package that `cargo tree` shows."""
        tree = self.output("cargo", "tree", "--locked", "--prefix=none", *options)
        return {tuple(line.split()[:2]) for line in tree.splitlines()}

    def linked_into(self, *selection: str) -> set[tuple[str, ...]]:
        """Each package whose code ends up in the selected one."""
        return self.listed("--edges=normal,no-proc-macro", *selection)

    def text(self, preface: str, chosen: set[tuple[str, ...]]) -> str:
        """The list of the packages, then each distinct licence text with the packages that it covers."""
        listing, owners = [], defaultdict(list)
        for package in self.packages:
            if not package["source"] or (package["name"], f"v{package['version']}") not in chosen:
                continue
            name = f"{package['name']} {package['version']}"
            listing.append(f"{name}: {package['license']} ({package['repository'] or ', '.join(package['authors'])})")
            for path in sorted(Path(package["manifest_path"]).parent.rglob("*")):
                if LICENCE_FILE.match(path.name) and path.is_file() and path.suffix != ".rs":
                    owners[path.read_text(encoding="utf-8", errors="replace").strip()].append(name)
        texts = [f"{RULE}\n{', '.join(dict.fromkeys(names))}\n{RULE}\n\n{text}\n" for text, names in owners.items()]
        return "\n".join([preface, *listing, "", *texts])

    def write(self, folder: Path) -> None:
        runtime = self.linked_into("--package=catnipc-stdlib", "--all-features")
        # The tables of encodings are copied from these when the library is built.
        runtime |= self.listed("--package=catnipc-builtins", "--edges=build", "--depth=1")
        compiler = self.linked_into("--package=catnipc") - runtime
        (folder / "NOTICES-programs.txt").write_text(self.text(IN_PROGRAMS, runtime), encoding="utf-8")
        (folder / "NOTICES-compiler.txt").write_text(self.text(IN_COMPILER, compiler), encoding="utf-8")
        sysroot = Path(self.output("rustc", "--print", "sysroot").strip())
        shutil.copy(sysroot / "share/doc/rust/COPYRIGHT-library.html", folder)
