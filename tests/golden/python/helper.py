"""The local module of the goldens beside it."""

import atexit
import dataclasses
import enum
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor

SETTINGS = {"levels": [1]}


class Rejected(ValueError):
    pass


class Suit(enum.Enum):
    HEARTS = 1


@dataclasses.dataclass
class Basket:
    owner: str
    items: list = dataclasses.field(default_factory=list)

    def __enter__(self):
        return self.owner

    def __exit__(self, kind, error, traceback):
        print("exit", kind and kind.__name__, error)
        return kind is ZeroDivisionError


class Log:
    def __init__(self, lines):
        self.lines = lines
        self.seen = set()
        self.raw = bytearray()
        self.listeners = []

    def add(self, line):
        self.lines.append(line)
        self.seen.add(line)
        self.raw.append(line % 256)
        for listener in self.listeners:
            listener()

    def parts(self):
        return self.lines, len(self.lines)

    def __repr__(self):
        return f"{len(self.lines)} lines, from {self.lines[0]} to {self.lines[-1]}; {sorted(self.seen)} {self.raw}"


def greet(name, mark="!"):
    print(f"hello, {name}{mark}")


def same(value):
    return value


def shown(*values):
    return " ".join(f"{type(value).__name__}:{value}" for value in values)


def call(function, *arguments, **keywords):
    return function(*arguments, **keywords)


def push(items):
    items.append(9)
    return items


def move(point):
    point.x += 10


def shelve(shelf, book):
    shelf.books.append(book)


def reject():
    raise Rejected("no good")


def caught(function):
    try:
        function()
    except (ValueError, ArithmeticError) as error:
        return repr(error)


def countdown(n):
    yield from range(n, 0, -1)


def slow_square(n):
    time.sleep(0.002)
    return n * n


def on_threads(function, items):
    with ThreadPoolExecutor(3) as pool:
        return list(pool.map(function, items))


def at_exit(function):
    atexit.register(function)


def derived_containers():
    return [type("Derived", (base,), {})(contents) for base, contents in [(dict, {"a": 1}), (list, [2]), (str, "c")]]


def load_variables(**variables):
    os.environ.update(variables)


def variable(name):
    return os.environ.get(name)


def drop_variable(name):
    del os.environb[name.encode()]


def store(mapping, key, value):
    mapping[key] = value


def store_on_threads(names):
    on_threads(lambda name: store(os.environ, name, name.lower()), names)


def python_pattern(source, flags=0):
    return re.compile(source, flags)


class Colour(str, enum.Enum):
    RED = "red"
    GREEN = "green"


class Packet:
    def __bytes__(self):
        return b"packet"
