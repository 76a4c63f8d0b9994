"""What the classes of proxies have so that Python takes them for its own types. `proxies.py` builds those classes."""

from __future__ import annotations

import _collections_abc as abstract
import operator

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

EXPORTS: dict[str, Any]
NATIVES: dict[str, Any]
EQUIVALENTS: dict[str, Any]
StructClass: Any

# ruff: noqa: F821

VIEWS = {"keys": abstract.KeysView, "values": abstract.ValuesView, "items": abstract.ItemsView}
FILES = ("FileIO", "TextIOWrapper", "StringIO", "BytesIO", "BufferedReader", "BufferedWriter", "BufferedRandom")

PYTHON_CLASSES = {
    **{name: f"io.{name}" for name in FILES},
    **{name: name for name in ["collections.deque", "types.SimpleNamespace", "re.Match", "functools.partial"]},
    **{name: f"csv.{name}" for name in ["DictReader", "DictWriter"]},
    "ChainMap": "collections.ChainMap",
    "DirEntry": "os.DirEntry",
    "Template": "string.Template",
}
"""By the name of a type of the library, Python's class of which its values count as instances."""

ABSTRACT_CLASSES: dict[str, Any] = {
    "collections.deque": abstract.MutableSequence,
    "ChainMap": abstract.MutableMapping,
    **{f"{owner}_{part}": base for owner in ["dict", "odict"] for part, base in VIEWS.items()},
}

UNHASHABLE = ("collections.deque", "ChainMap", "types.SimpleNamespace", "dict_keys", "dict_items")


def python_class_of(name: str) -> Any:
    owner, _, part = name.partition("_")
    if part in VIEWS:
        mapping = EXPORTS["library_member"]("collections.OrderedDict" if owner == "odict" else "dict")
        return type(getattr(mapping(), part)())
    return EXPORTS["library_member"](PYTHON_CLASSES[name])


def delete_from_deque(items: Any, index: Any) -> None:
    at = operator.index(index)
    if not -len(items) <= at < len(items):
        raise IndexError("deque index out of range")
    at %= len(items)
    items.rotate(-at)
    items.popleft()
    items.rotate(at)


def delete_from_chain(chain: Any, key: object) -> None:
    chain.pop(key)


def extend_in_place(items: Any, more: object) -> object:
    items.extend(more)
    return items


def repeat_in_place(items: Any, times: int) -> object:
    repeated = list(items) * times
    items.clear()
    return extend_in_place(items, repeated)


def delete_from_namespace(namespace: Any, name: str) -> None:
    if name not in namespace.__dict__:
        raise AttributeError(f"'types.SimpleNamespace' object has no attribute '{name}'")
    del namespace.__dict__[name]


def update_in_place(mapping: Any, more: object) -> object:
    mapping.update(more)
    return mapping


def with_equivalent(special: str, reflected: str, apply: Any, name: str) -> dict[str, object]:
    """An operator whose other operand may be of Python's own class."""

    def method_for(special: str, order: int) -> Callable[..., object]:
        def method(self: object, other: object) -> object:
            result = getattr(EXPORTS["Proxy"], special)(self, other)
            is_open = result is NotImplemented and isinstance(other, python_class_of(name))
            return apply(*[EQUIVALENTS[name](self), other][::order]) if is_open else result

        return method

    return {special: method_for(special, 1), reflected: method_for(reflected, -1)}


def view_operators(name: str) -> dict[str, object]:
    """Python's own views know only each other and sets, so this side answers for both."""
    operations = ["eq", "lt", "le", "gt", "ge", "and", "rand", "or", "ror", "sub", "rsub", "xor", "rxor"]
    proxy = EXPORTS["Proxy"]

    def operation(special: str) -> Callable[..., object]:
        def method(view: Any, other: Any) -> object:
            result = getattr(proxy, special)(view, other)
            is_open = result is NotImplemented and isinstance(other, abstract.Set)
            return getattr(proxy, special)(view, set(other)) if is_open else result

        return method

    specials = [] if name.endswith("values") else [f"__{each}__" for each in [*operations, "ne"]]
    return {special: operation(special) for special in specials}


def is_instance_of(kind: Any, subject: object) -> bool:
    """`isinstance` for a class that only Catnip has. The tuples of a named tuple's type go as Python's own."""
    fields = getattr(kind, "_fields", None)
    if fields is not None and isinstance(subject, tuple):
        return type(subject) is EXPORTS["named_tuple_class"](kind.__name__, fields)
    return bool(NATIVES["has_instance"](kind, subject))


def is_variant_class(owner: object, kind: Any) -> bool:
    """`issubclass` for an enum or a union. As for structs, the name of a type is its identity."""
    name = NATIVES["type_place"](owner)[1]
    if isinstance(kind, StructClass):
        return bool(kind.__name__.startswith(f"{name}."))
    is_proxy: bool = isinstance(kind, type) and issubclass(kind, EXPORTS["Proxy"])
    return kind is owner or is_proxy and kind._type_name == name


def signature_of_unbound(method: Any) -> object:
    return EXPORTS["library_member"]("inspect.signature")(getattr(method.__objclass__, method.__name__))


def show_partial(partial: Any) -> str:
    """As Python shows its own. `joblib` tells one from another by this, so it must not show two functions alike."""
    return repr(python_class_of("functools.partial")(partial.func, *partial.args, **partial.keywords))


class ViewedMapping(abstract.Mapping[object, object]):
    """The dict behind a view, which may be the inside of a `Counter`, and so must not cross by itself."""

    def __init__(self, view: Any) -> None:
        self.view = view

    def __getitem__(self, key: object) -> object:
        return NATIVES["viewed_item"](self.view, key)

    def __iter__(self) -> Any:
        return NATIVES["viewed_keys"](self.view)

    def __len__(self) -> int:
        return len(self.view)

    def __repr__(self) -> str:
        return repr(self.copy())

    def copy(self) -> dict[object, object]:
        return dict(self)


def mapping_of(view: object) -> object:
    return EXPORTS["library_member"]("types.MappingProxyType")(ViewedMapping(view))


def library_protocols(name: str) -> dict[str, object]:
    """The members that the class of a library value has by the name of its type."""
    backwards = {"__reversed__": lambda self: NATIVES["reversed"](self)}
    of_variants = {
        "__instancecheck__": lambda self, subject: is_variant_class(self, type(subject)),
        "__subclasscheck__": is_variant_class,
    }
    special: dict[str, dict[str, Any]] = {
        "collections.deque": {
            "__delitem__": delete_from_deque,
            "__iadd__": extend_in_place,
            "__imul__": repeat_in_place,
            **with_equivalent("__add__", "__radd__", operator.add, name),
            **backwards,
        },
        "ChainMap": {
            "__delitem__": delete_from_chain,
            "__ior__": update_in_place,
            "__reversed__": None,
            **with_equivalent("__or__", "__ror__", operator.or_, name),
        },
        "types.SimpleNamespace": {"__delattr__": delete_from_namespace},
        "type": {"__instancecheck__": is_instance_of},
        "enum": of_variants,
        "union": of_variants,
        "functools.partial": {"__repr__": show_partial},
        "method_descriptor": {"__signature__": property(signature_of_unbound)},
    }
    members = special.get(name, {})
    is_view = name in ABSTRACT_CLASSES and "dict_" in name
    if is_view:
        members.update(backwards, **view_operators(name), __hash__=EXPORTS["Proxy"].__hash__)
    if name in UNHASHABLE:
        members["__hash__"] = None
    if is_view or name in PYTHON_CLASSES:
        # `isinstance` falls back on `__class__`. C code goes by the true type, and so is not misled.
        members["__class__"] = property(lambda _: python_class_of(name))
    return members


def register_abstract(name: str, kind: type) -> None:
    """Also makes the instances match the sequence and mapping patterns of `match`."""
    if name in ABSTRACT_CLASSES:
        ABSTRACT_CLASSES[name].register(kind)


SPECIAL_METHODS = {
    f"__{name}__"
    for names in [
        "call enter exit fspath html index int float round",
        "len iter next reversed contains getitem setitem delitem",
    ]
    for name in names.split()
}
"""Those that Python looks for in the class, and that a struct can declare."""


class Member:
    """A field or a method of a struct, in its class, where `typing.Protocol` and the special methods look for it."""

    __slots__ = ("name",)

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        return NATIVES["getattr"](owner if instance is None else instance, self.name)


class Fields(dict[str, object]):
    """What `vars` gives for a struct: its fields as they are now. An assignment reaches the struct too."""

    __slots__ = ("owner",)

    def __init__(self, owner: Any) -> None:
        super().__init__({name: getattr(owner, name) for name in type(owner).__match_args__})
        self.owner = owner

    def __setitem__(self, name: str, value: object) -> None:
        setattr(self.owner, name, value)
        super().__setitem__(name, getattr(self.owner, name))

    def update(self, *sources: Any, **named: object) -> None:
        for name, value in dict(*sources, **named).items():
            self[name] = value

    def __reduce__(self) -> Any:
        return dict, (self.copy(),)


class AsDataclass:
    """An attribute by which `dataclasses` knows a struct's fields. It is made when it is first read."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: Any) -> object:
        from dataclasses import make_dataclass

        try:
            made = getattr(make_dataclass("Model", owner.__match_args__), self.name)
        except TypeError:  # A field is named like one of Python's keywords.
            raise AttributeError(self.name) from None
        setattr(owner, self.name, made)
        return made


def replace_fields(subject: Any, /, **changes: object) -> object:
    """`copy.replace`. As for a dataclass, `init` runs again."""
    return type(subject)(**{**Fields(subject), **changes})


def struct_protocols(names: tuple[str, ...]) -> dict[str, object]:
    """The members of the class of a struct whose fields and methods have these names."""
    members: dict[str, object] = {name: Member(name) for name in names if name[0] != "_" or name in SPECIAL_METHODS}
    if "op_in" in names:
        members["__contains__"] = lambda self, item: NATIVES["contains"](self, item)
    as_dataclass = {name: AsDataclass(name) for name in ["__dataclass_fields__", "__dataclass_params__"]}
    return {**members, **as_dataclass, "__dict__": property(Fields), "__replace__": replace_fields}
