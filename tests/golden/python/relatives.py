"""Objects of Python's that the library's modules must take, or that equal the library's values."""

from __future__ import annotations

import datetime
import json
import pathlib
import random
from collections.abc import Iterator
from typing import Any


class Encoder(json.JSONEncoder):
    def default(self, o: object) -> str:
        return f"<{o}>"


class Decoder(json.JSONDecoder):
    def __init__(self, scale: int) -> None:
        super().__init__(parse_int=lambda text: int(text) * scale)


class Summer(datetime.tzinfo):
    def utcoffset(self, dt: object) -> datetime.timedelta:
        return datetime.timedelta(hours=2)

    def dst(self, dt: object) -> datetime.timedelta:
        return datetime.timedelta(hours=1)

    def tzname(self, dt: object) -> str:
        return "summer"


class Caseless(str):
    def __eq__(self, other: object) -> bool:
        return isinstance(other, str) and self.lower() == other.lower()

    def __hash__(self) -> int:
        return hash(self.lower())


def derived(kind: type, *arguments: object) -> Any:
    return type("Derived", (kind,), {})(*arguments)


def derived_path(text: str) -> Any:
    return derived(pathlib.PurePosixPath, text)


def derived_frozenset(*items: object) -> Any:
    return derived(frozenset, items)


def derived_list(*items: object) -> Any:
    return derived(list, items)


def noisy(*items: object) -> Iterator[object]:
    for item in items:
        print("gives", item)
        yield item


def draw_from(generator: random.Random) -> tuple[bool, float]:
    return isinstance(generator, random.Random), generator.random()


def same(value: object) -> object:
    return value


def finds(key: object, probe: object) -> bool:
    return probe in {key}
