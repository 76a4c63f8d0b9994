"""Imports the Python file that a relative spec has led to. `glue.rs` defers this file."""

from __future__ import annotations

import importlib
import os
import sys
from importlib.machinery import ModuleSpec
from types import ModuleType

names_of_files: dict[str, str] = {}


def import_file(root: str, file: str) -> ModuleType:
    """The file gets a name that an absolute import could have, so that it runs once and `pickle` finds its classes."""
    if file not in names_of_files:
        names_of_files[file] = importable_name(root, file) or private_name(root, file)
    return importlib.import_module(names_of_files[file])


def importable_name(root: str, file: str) -> str | None:
    folders = [os.path.realpath(folder) for folder in sys.path if isinstance(folder, str)]
    # A file in a package needs the package's name for its own relative imports.
    is_package = os.path.isfile(os.path.join(root, "__init__.py"))
    folders.sort(key=lambda folder: (folder == root) == is_package)
    names = [(folder, name) for folder in folders if (name := dotted_name(folder, file))]
    for _, name in names:
        if is_same_path(getattr(sys.modules.get(name), "__file__", None), file):
            return name
    for folder, name in names:
        if name not in sys.modules and leads_to_file(folder, name, file):
            return name
    name = dotted_name(root, file)
    if root in folders or top_level_spec(name) is not None:
        return None
    # In the last place, the folder hides nothing.
    sys.path.append(root)
    return name


def dotted_name(folder: str, file: str) -> str:
    """It is empty if no name leads from the folder to the file."""
    path = os.path.relpath(file, folder).removesuffix(".py").removesuffix("/__init__")
    return "" if "." in path or path == "__init__" else path.replace("/", ".")


def top_level_spec(name: str) -> ModuleSpec | None:
    """What an import of the name's first part would find. It runs no module."""
    top = name.partition(".")[0]
    if top in sys.modules:
        return getattr(sys.modules[top], "__spec__", None) or ModuleSpec(top, None)
    finders = [finder for finder in sys.meta_path if hasattr(finder, "find_spec")]
    return next(filter(None, (finder.find_spec(top, None) for finder in finders)), None)


def leads_to_file(folder: str, name: str, file: str) -> bool:
    spec = top_level_spec(name)
    if spec is None or "." not in name:
        return spec is not None and is_same_path(spec.origin, file)
    # A package without `__init__.py` may have several folders, and the first that has the file wins.
    rest = os.path.relpath(file, os.path.join(folder, spec.name))
    candidates = [os.path.join(place, rest) for place in spec.submodule_search_locations or ()]
    return is_same_path(next(filter(os.path.isfile, candidates), None), file)


def is_same_path(path: object, file: str) -> bool:
    return isinstance(path, str) and os.path.realpath(path) == os.path.realpath(file)


def private_name(root: str, file: str) -> str:
    """For a file whose name another module has, such as `random.py`: a name in a package that stands for `root`."""
    package = f"_folder_{hash(root) % 2**64:x}"
    if package not in sys.modules:
        sys.modules[package] = ModuleType(package)
        sys.modules[package].__path__ = [root]
    return f"{package}.{dotted_name(root, file)}"
