"""Asks of Catnip's values what Python's libraries ask."""

import collections
import contextlib
import dataclasses
import io
import os
import re
import types
import typing
from collections import abc
from typing import Any

CLASSES: list[Any] = [
    *(abc.Hashable, abc.Container, abc.Iterator, abc.Reversible, abc.MutableSequence, abc.MutableMapping),
    *(abc.KeysView, abc.ValuesView, abc.ItemsView, contextlib.AbstractContextManager, os.PathLike, io.TextIOBase),
    *(collections.deque, collections.ChainMap, types.SimpleNamespace, re.Match, os.DirEntry, io.BufferedReader),
]


@typing.runtime_checkable
class Shape(typing.Protocol):
    def area(self) -> int: ...


def classes_of(subject: object) -> str:
    return " ".join(kind.__name__ for kind in CLASSES if isinstance(subject, kind))


def change(items: Any, chain: Any, space: Any) -> list[object]:
    del items[1], chain["a"], space.a
    items += [9]
    items *= 2
    chain |= {"c": 3}
    return [*reversed(items), list(collections.deque([0]) + items)]


def shape_of(subject: object) -> object:
    match subject:
        case [first, *_]:
            return "sequence", first
        case {"c": value}:
            return "mapping", value
    return None


def compare_views(keys: Any) -> tuple[object, ...]:
    theirs = {"a": 0}.keys()
    return keys == theirs, theirs == keys, keys & theirs, keys >= theirs


def as_record(subject: Any) -> tuple[object, ...]:
    vars(subject)["w"] = 5
    return vars(subject), dataclasses.asdict(subject), dataclasses.replace(subject, h=1), isinstance(subject, Shape)


def catch(function: Any) -> object:
    try:
        return function()
    except ValueError as error:
        return type(error).__name__, str(error), vars(error)
