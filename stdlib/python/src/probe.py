"""Says whether this Python can be loaded into a Catnip program, and whether it has a package.

The arguments are the package, then more folders to look in. It must run on any Python 3.
"""

import os
import sys


def answer() -> "list[str]":
    # A file of the current folder must not hide the modules below.
    sys.path[:] = [folder for folder in sys.path if folder]
    import importlib.util
    import sysconfig

    package, *folders = sys.argv[1:]
    setting = sysconfig.get_config_var
    version = ".".join(map(str, sys.version_info[:2]))
    places = [os.path.join(sys.base_prefix, "lib"), setting("LIBDIR"), setting("LIBPL")]
    stem = "libpython" + (setting("LDVERSION") or version)
    paths = [os.path.join(place, stem + ending) for ending in (".so.1.0", ".so") for place in places if place]
    library = next(filter(os.path.isfile, paths), None)

    sys.path[:0] = folders
    if tuple(sys.version_info) < (3, 10):
        return ["old", sys.executable, version]
    if package not in sys.modules and importlib.util.find_spec(package) is None:
        return ["missing", sys.executable]
    if setting("Py_GIL_DISABLED"):
        return ["free-threaded", sys.executable]
    return ["ready", sys.executable, library] if library else ["static", sys.executable, version]


sys.stdout.buffer.write(os.fsencode("\0".join(["", *answer(), ""])))
