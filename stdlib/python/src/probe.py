"""Says whether this Python can be loaded into a Catnip program, and whether it has a package.

The arguments are the package, which may be empty, then more folders to look in. It must run on any Python 3.
"""

import sys

# A file of the current folder must not hide the modules below.
sys.path[:] = [folder for folder in sys.path if folder]

import os

VERSION = ".".join(map(str, sys.version_info[:2]))


def library_in(folders: "list[str]", version: str) -> "str | None":
    names = ["libpython" + version + ending for ending in (".so.1.0", ".so")]
    return next(filter(os.path.isfile, (os.path.join(folder, name) for name in names for folder in folders)), None)


def library() -> "str | None":
    usual = library_in([os.path.join(sys.base_prefix, "lib")], VERSION + sys.abiflags)
    if usual:
        return usual
    from sysconfig import get_config_var as setting

    return library_in(list(filter(None, map(setting, ["LIBDIR", "LIBPL"]))), setting("LDVERSION") or VERSION)


def how_to_get_library() -> str:
    from shlex import quote

    prefix = sys.base_prefix
    if os.path.isdir(os.path.join(prefix, "conda-meta")):
        exact = ".".join(map(str, sys.version_info[:3]))
        install = "conda install -p " + quote(prefix) + " -c conda-forge libpython=" + exact
        # Neither package constrains the other, so both need a version.
        create = "conda create -n catnip -c conda-forge python=3.14 libpython=3.14"
        otherwise = "If conda has none for this version, activate the environment that `" + create + "` makes"
        return "Install it with `" + install + "`. " + otherwise
    if prefix == "/usr" and os.path.exists("/etc/debian_version"):
        return "Install it with `sudo apt install libpython" + VERSION + "`"
    if os.path.isdir(os.path.join(prefix, "..", "..", "shims")) and "pyenv" in prefix:
        install = "pyenv install --force " + quote(os.path.basename(prefix))
        return "Build it again with `PYTHON_CONFIGURE_OPTS=--enable-shared " + install + "`"
    return "Build it again with `./configure --enable-shared`"


def has_package(package: str, folders: "list[str]") -> bool:
    usual = sys.path[:]
    sys.path += folders
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    found = package in sys.modules or any(finder.find_spec(package, None) for finder in finders)
    sys.path[:] = usual
    return found


def answer() -> "list[str]":
    package, *folders = sys.argv[1:]
    if tuple(sys.version_info) < (3, 10):
        return ["old", sys.executable, VERSION]
    if package and not has_package(package, folders):
        return ["missing", sys.executable]
    if sys.implementation.name != "cpython":
        return ["other", sys.executable, sys.implementation.name]
    if "t" in sys.abiflags:
        return ["free-threaded", sys.executable]
    found = library()
    return ["ready", sys.executable, found] if found else ["static", sys.executable, how_to_get_library()]


sys.stdout.buffer.write(os.fsencode("\0".join(["", *answer(), ""])))
