"""Subclasses of the built-in types, and sequences that mislead."""

import enum
from collections.abc import Iterator


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 2


class Mode(enum.IntFlag):
    READ = 4
    WRITE = 2


class Metres(float):
    def __add__(self, other: float) -> "Metres":
        return Metres(float(self) + other)

    __radd__ = __add__

    def __repr__(self) -> str:
        return f"{float(self)} m"


class Word(str):
    def shout(self) -> str:
        return self.upper()


class Caseless(str):
    def __eq__(self, other: object) -> bool:
        return self.lower() == str(other).lower()

    def __hash__(self) -> int:
        return hash(self.lower())


class Blob(bytes): ...


class Row(list[object]): ...


class Bag(set[object]): ...


class Stream:
    def __init__(self, length: object) -> None:
        self.length = length

    def __iter__(self) -> Iterator[int]:
        return iter([2, 1])

    def __len__(self) -> int:
        if isinstance(self.length, int):
            return self.length
        raise NotImplementedError
