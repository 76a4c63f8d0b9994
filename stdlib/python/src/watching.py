"""Notices when Python comes to have state that the library has too. `glue.rs` runs this file: see `state.rs`."""

from __future__ import annotations

import sys
import time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

EXPORTS: dict[str, Any]
NATIVES: dict[str, Any]

# ruff: noqa: F821


class ImportWatcher:
    """A finder that finds nothing itself, and acts as soon as a module has run, before its importer can use it."""

    def __init__(self) -> None:
        self.catnip_actions: dict[str, Callable[[], object]] = {}

    def watch(self, name: str, action: Callable[[], object]) -> None:
        if name in sys.modules:
            __import__(name)  # Another thread may still be running it.
            action()
            return
        self.catnip_actions[name] = action
        if self not in sys.meta_path:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name not in self.catnip_actions:
            return None
        for finder in sys.meta_path[sys.meta_path.index(self) + 1 :]:
            spec: Any = finder.find_spec(name, path, target) if hasattr(finder, "find_spec") else None
            if spec is not None:
                spec.loader = WatchedLoader(spec.loader, lambda: self.catnip_actions.pop(name, bool)())
                return spec
        return None


class WatchedLoader:
    def __init__(self, loader: Any, action: Callable[[], object]) -> None:
        self.loader, self.action = loader, action

    def __getattr__(self, name: str) -> Any:
        return getattr(self.loader, name)

    def exec_module(self, module: Any) -> None:
        module.__loader__ = module.__spec__.loader = self.loader
        self.loader.exec_module(module)
        self.action()


import_watcher = ImportWatcher()


def share_state(decimal_imported: Callable[[], object]) -> None:
    read_zone = time.tzset

    def tzset() -> None:
        read_zone()
        NATIVES["zone_changed"]()

    time.tzset = tzset
    import_watcher.watch("decimal", decimal_imported)


def watch_random() -> None:
    # Another module for Python has a generator too. Only Python's can serve both.
    if any("random" in getattr(finder, "catnip_actions", ()) for finder in sys.meta_path):
        __import__("random")
    import_watcher.watch("random", NATIVES["random_imported"])


EXPORTS.update({each.__name__: each for each in [share_state, watch_random]})
