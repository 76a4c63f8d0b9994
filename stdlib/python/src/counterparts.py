"""Python's counterparts of the library's members and values. `delegation.rs` is the other half."""

from __future__ import annotations

import importlib

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

ABSENT: object

# ruff: noqa: F821


def find_member(module: str, path: str) -> object:
    found: object = importlib.import_module(module)
    for name in path.split("."):
        found = getattr(found, name, ABSENT)
    return found


def find_attribute(subject: object, name: str) -> object:
    return getattr(subject, name, ABSENT)


def itself(subject: object) -> object:
    return subject


def folded(kind: str, *parts: object) -> object:
    """A time in the second of two equal hours."""
    make: Any = find_member(*kind.split("."))
    return make(*parts, fold=1)


def iso_calendar_date(*parts: int) -> object:
    """Its class has no public name."""
    return importlib.import_module("datetime").date.fromisocalendar(*parts).isocalendar()
