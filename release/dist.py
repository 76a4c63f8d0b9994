#!/usr/bin/env python3
"""Build catnipc, and pack it as a wheel and as a tarball in target/dist. It needs maturin on PATH."""

import argparse
import json
import shutil
import subprocess
import sys
import tarfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import notices

ROOT = Path(__file__).resolve().parent.parent
# maturin adds this folder to the wheel if it is there, and pip installs its `data` beside `bin`.
WHEEL_DATA = ROOT / "catnipc.data"
COMPLETIONS = {
    "bash": "bash-completion/completions/catnipc",
    "fish": "fish/vendor_completions.d/catnipc.fish",
    "zsh": "zsh/site-functions/_catnipc",
}


def output(*command: str | Path) -> str:
    return subprocess.run(command, cwd=ROOT, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    shutil.rmtree(folder, ignore_errors=True)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def write_share(share: Path, catnipc: Path, libraries: notices.Libraries) -> None:
    output(catnipc, "man", "-o", share / "man/man1")
    for shell, name in COMPLETIONS.items():
        (share / name).parent.mkdir(parents=True)
        (share / name).write_text(output(catnipc, "completions", shell), encoding="utf-8")
    doc = share / "doc/catnipc"
    shutil.copytree(ROOT / "docs", doc / "docs")
    for name in ("README.md", "LICENSE-APACHE", "LICENSE-MIT"):
        shutil.copy(ROOT / name, doc)
    libraries.write(doc)


def write_tarball(path: Path, top: str, catnipc: Path, share: Path, level: int) -> None:
    def unowned(member: tarfile.TarInfo) -> tarfile.TarInfo:
        member.uid, member.gid, member.uname, member.gname = 0, 0, "root", "root"
        return member

    with tarfile.open(path, "w:gz", compresslevel=level) as tarball:
        tarball.add(catnipc, f"{top}/bin/catnipc", filter=unowned)
        tarball.add(share, f"{top}/share", filter=unowned)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev", action="store_true", help="pack the debug build uncompressed, to test the packaging")
    profile, folder, level = ("dev", "debug", 0) if parser.parse_args().dev else ("release", "release", 6)

    output("cargo", "build", "--locked", "--profile", profile)
    host = output("rustc", "--print", "host-tuple").strip()
    metadata = json.loads(output("cargo", "metadata", "--locked", "--format-version=1", f"--filter-platform={host}"))
    version = next(package["version"] for package in metadata["packages"] if package["name"] == "catnipc")
    target = Path(metadata["target_directory"])
    catnipc, dist = target / folder / "catnipc", target / "dist"
    shutil.rmtree(dist, ignore_errors=True)
    dist.mkdir()

    with scratch(WHEEL_DATA):
        share, top = WHEEL_DATA / "data/share", f"catnipc-{version}-{host}"
        write_share(share, catnipc, notices.Libraries(metadata["packages"], output))
        write_tarball(dist / f"{top}.tar.gz", top, catnipc, share, level)
        compression = f"--compression-level={level}" if level else "--compression-method=stored"
        output("maturin", "build", "--profile", profile, compression, "--out", dist)
    print(*sorted(dist.iterdir()), sep="\n")


if __name__ == "__main__":
    try:
        main()
    except (OSError, subprocess.CalledProcessError) as error:
        sys.exit(f"dist.py: {error}")
