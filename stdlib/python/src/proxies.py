"""The Python objects that stand for Catnip values. `glue.rs` runs this file, and `callback.rs` has the natives."""

from __future__ import annotations

import importlib
import io
from types import MethodType, SimpleNamespace

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

EXPORTS: dict[str, Any]
NATIVES: dict[str, Any]
ABSENT: object
cached: Any
ErrorClass: Any
PARTS: dict[str, str]

# ruff: noqa: F821
native = SimpleNamespace(**NATIVES)


class Proxy:
    """A Catnip value, whose capsule is `_catnip`."""

    # An exception can be a proxy too, and has a layout of its own.
    __slots__ = ()
    _type_name = ""
    """For a value of the library, the name of its type, which may include a module."""

    def __getattr__(self, name: str) -> Any:
        if name == "_catnip":
            raise AttributeError(name)
        return native.getattr(self, name)

    def __setattr__(self, name: str, value: object) -> None:
        native.setattr(self, name, value)

    def __dir__(self) -> Any:
        return native.dir(self)

    def __repr__(self) -> Any:
        return native.repr(self)

    def __str__(self) -> Any:
        return native.str(self)

    def __format__(self, spec: str) -> Any:
        return native.format(self, spec)

    def __hash__(self) -> Any:
        return native.hash(self)

    def __bool__(self) -> Any:
        return native.truth(self)

    def __copy__(self) -> Any:
        return EXPORTS["copy_proxy"](self)

    def __deepcopy__(self, memo: object) -> Any:
        return EXPORTS["deepcopy_proxy"](self, memo)

    def __reduce__(self) -> Any:
        return EXPORTS["reduce_proxy"](self)

    def __setstate__(self, fields: object) -> None:
        EXPORTS["restore_fields"](self, fields)


class PlainProxy(Proxy):
    __slots__ = ("__weakref__", "_catnip")


def operator_method(apply: Callable[..., object], symbol: str, is_reflected: bool = False) -> Callable[..., object]:
    def method(*operands: object) -> object:
        result = apply(symbol, *(operands[::-1] if is_reflected else operands))
        return NotImplemented if result is ABSENT else result

    return method


def add_operators() -> None:
    binary = {"add": "+", "sub": "-", "mul": "*", "truediv": "/", "floordiv": "//", "mod": "%", "pow": "**"}
    for name, symbol in {**binary, "and": "&", "or": "|", "xor": "^", "lshift": "<<", "rshift": ">>"}.items():
        setattr(Proxy, f"__{name}__", operator_method(native.binary, symbol))
        setattr(Proxy, f"__r{name}__", operator_method(native.binary, symbol, is_reflected=True))
    for name, symbol in {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}.items():
        setattr(Proxy, f"__{name}__", operator_method(native.compare, symbol))
    for name, symbol in {"neg": "-", "pos": "+", "invert": "~", "abs": "abs"}.items():
        setattr(Proxy, f"__{name}__", operator_method(native.unary, symbol))


add_operators()


def next_item(iterator: Proxy) -> object:
    item = native.next(iterator)
    if item is ABSENT:
        raise StopIteration
    return item


PROTOCOLS: dict[str, dict[str, Callable[..., object]]] = {
    "callable": {"__call__": lambda self, /, *arguments, **keywords: native.call(self, *arguments, **keywords)},
    "sized": {
        "__len__": lambda self: native.length(self),
        "__contains__": lambda self, item: native.contains(self, item),
    },
    "iterator": {"__next__": next_item},
    "iterable": {"__iter__": lambda self: self if hasattr(type(self), "__next__") else native.iterator(self)},
    "indexed": {
        "__getitem__": lambda self, key: native.get_item(self, key),
        "__setitem__": lambda self, key, item: native.set_item(self, key, item),
    },
    "__enter__": {"__enter__": lambda self: native.getattr(self, "__enter__")()},
    "__exit__": {"__exit__": lambda self, *exception: native.getattr(self, "__exit__")(*exception)},
    "__fspath__": {"__fspath__": lambda self: native.getattr(self, "__fspath__")()},
}


EQUIVALENTS: dict[str, Callable[[Any], Any]] = {
    "collections.deque": lambda value: library_member("collections.deque")(value, value.maxlen),
    "types.SimpleNamespace": lambda value: SimpleNamespace(**value.__dict__),
    "ChainMap": lambda value: library_member("collections.ChainMap")(*value.maps),
}
"""For the containers that are not copied across, what makes an equal one of Python's type."""


FILE_BASES: dict[str, Any] = {
    "FileIO": io.RawIOBase,
    **dict.fromkeys(["TextIOWrapper", "StringIO"], io.TextIOBase),
    **dict.fromkeys(["BufferedReader", "BufferedWriter", "BufferedRandom", "BytesIO"], io.BufferedIOBase),
}
"""Libraries tell text files from binary ones by these classes."""


def twin_methods(equivalent: Callable[[Any], Any]) -> dict[str, Callable[..., object]]:
    """Such a container is loaded from a pickle as its equivalent, and so must compare with Python's own."""

    def comparison(name: str) -> Callable[..., object]:
        def method(self: Proxy, other: object) -> object:
            result = getattr(Proxy, name)(self, other)
            return getattr(equivalent(self), name)(other) if result is NotImplemented else result

        return method

    return {name: comparison(name) for name in ["__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__"]}


@cached
def proxy_class(name: str, abilities: str) -> type[Proxy]:
    methods = {key: method for ability in abilities.split() for key, method in PROTOCOLS[ability].items()}
    if name in EQUIVALENTS:
        methods.update(twin_methods(EQUIVALENTS[name]))
    members = {"__slots__": (), "_type_name": name, **methods, **EXPORTS["library_protocols"](name)}
    kind = type(name.rpartition(".")[2], (PlainProxy,), members)
    EXPORTS["register_abstract"](name, kind)
    return FILE_BASES[name].register(kind) if name in FILE_BASES else kind


store_capsule = vars(PlainProxy)["_catnip"].__set__


def instance(kind: type[Proxy], capsule: object) -> Proxy:
    if type(kind) is StructErrorClass:
        return EXPORTS["error_instance"](kind, capsule)
    made = object.__new__(kind)
    store_capsule(made, capsule)
    return made


def proxy(name: str, abilities: str, capsule: object) -> object:
    """A value of the library: an equal one of Python's type, or else a proxy."""
    value = instance(proxy_class(name, abilities), capsule)
    if name in ("complex", "range"):
        return library_member(name)(*(getattr(value, part) for part in PARTS[name].split()))
    return value


def library_member(name: str) -> Any:
    module, _, name = name.rpartition(".")
    return getattr(importlib.import_module(module.partition(".")[0] or "builtins"), name)


variants: dict[int, Proxy] = {}


def variant(number: int, name: str, capsule: object) -> Proxy:
    """Each has one proxy, so that `is` works."""
    if number not in variants:
        variants[number] = instance(proxy_class(name, ""), capsule)
    return variants[number]


@cached
def named_tuple_class(name: str, fields: tuple[str, ...]) -> Any:
    from collections import namedtuple

    make: Any = namedtuple
    kind = make(name.rpartition(".")[2], fields, rename=True, module=__name__)

    def reduce(self: Any, protocol: int) -> Any:
        if type(self) is not kind:
            return object.__reduce_ex__(self, protocol)
        return EXPORTS["form_of"]("named_tuple", name, fields, tuple(self))

    kind.__reduce_ex__ = reduce
    return kind


class StructClass(type):
    """A struct type, whose capsule is `_catnip_type`."""

    _lineage: tuple[str, ...]

    def __call__(cls, /, *arguments: object, **keywords: object) -> Any:
        return native.call(cls, *arguments, **keywords)

    def __getattr__(cls, name: str) -> Any:
        return native.getattr(cls, name)

    def __subclasscheck__(cls, other: type) -> bool:
        return isinstance(other, StructClass) and cls._lineage[0] in other._lineage

    def __instancecheck__(cls, other: object) -> bool:
        return cls.__subclasscheck__(type(other))


class StructErrorClass(StructClass, ErrorClass):
    """A struct type that extends an exception class. Its base is the class of that name, which `except` can name."""


def struct_class(
    lineage: tuple[str, ...], fields: tuple[str, ...], required: int, names: tuple[str, ...], capsule: object
) -> StructClass:
    members = {"__module__": __name__, **EXPORTS["struct_protocols"](names)}
    members.update(__match_args__=fields, _lineage=lineage, _catnip_type=capsule)
    if not any(map(EXPORTS["is_exception_name"], lineage[1:])):
        return StructClass(lineage[0], (PlainProxy,), {"__slots__": (), **members})
    members["_arities"] = range(required, len(fields) + 1)
    return StructErrorClass(lineage[0], EXPORTS["error_bases"](lineage), members)


def struct_type(kind: StructClass) -> object:
    """Handlers go by name, so a type of exceptions crosses as the class that every error of that name has."""
    if not isinstance(kind, StructErrorClass):
        return kind
    named: Any = kind.__bases__[-1]
    if isinstance(named, ErrorClass):
        named._struct = kind
    return named


EXPORTS.update(
    {each.__name__: each for each in [instance, proxy, library_member, variant, struct_class, struct_type]},
    Proxy=Proxy,
    StructClass=StructClass,
    bind=MethodType,
    named_tuple_class=named_tuple_class,
    named_tuple=lambda name, fields, items: named_tuple_class(name, fields)._make(items),
)
