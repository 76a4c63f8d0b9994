"""The Python objects that stand for Catnip's closures. `functions.rs` makes them."""

from __future__ import annotations

import builtins
from types import BuiltinFunctionType, FunctionType, MethodType

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

EXPORTS: dict[str, Any]
NATIVES: dict[str, Any]
ABSENT: object
native: Any

# ruff: noqa: F821

AS_VALUES, AS_STRINGS = 1, 4
"""Two of the formats that `__annotate__` is asked for."""

RECEIVERS = ("self", "cls")
ANNOTATED_TYPES = ("int", "float", "str", "bool", "bytes", "list", "tuple", "set", "dict")
FROM_MODEL = ("__code__", "__globals__", "__builtins__", "__closure__", "__defaults__", "__kwdefaults__")


class Computed:
    """The default that a signature shows for a parameter whose default only the call can compute."""

    def __repr__(self) -> str:
        return "..."


COMPUTED = Computed()


class ModuleName(str):
    """The `__module__` of the class of functions. Read from a function of an imported file, it gives that file."""

    __slots__ = ()

    def __get__(self, subject: object, owner: type | None = None) -> str:
        module, _ = native.provenance(subject) or (None, None)
        return module or str(self)


class Function:
    __module__ = ModuleName(__name__)
    # A call goes straight to the built-in function in the slot `__call__`, with no frame of Python's. Nothing of the
    # bridge's is in `__dict__`, which `functools.wraps` copies.
    __slots__ = (
        *("__call__", "__dict__", "__weakref__", "_method", "_model"),
        *("__annotate__", "__annotations__", "__doc__", "__name__", "__qualname__", "__type_params__"),
    )

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """What `isinstance`, and so `inspect.isfunction`, goes by."""
        return FunctionType

    def __getattr__(self, name: str) -> Any:
        found = lazy_attribute(self, name)
        if found is ABSENT:
            found = NATIVES["own_method"](self, name)
            if found is None:
                raise AttributeError(f"'function' object has no attribute '{name}'")
        return found

    def __get__(self, receiver: object, owner: type | None = None) -> Any:
        callee: Any = self
        return self if receiver is None else MethodType(self._method or callee, receiver)

    def __repr__(self) -> str:
        return f"<function {self.__qualname__} at {id(self):#x}>"

    def __copy__(self) -> Function:
        return self

    def __deepcopy__(self, memo: object) -> Function:
        return self

    def __reduce__(self) -> Any:
        return EXPORTS["reduce_function"](self)

    def __setstate__(self, captures: object) -> None:
        EXPORTS["fill_captures"](self, captures)


Function.__name__ = Function.__qualname__ = "function"


def function_twin(call: Any) -> Any:
    made: Any = Function()
    made.__call__, made.__qualname__, made.__name__ = call, call.__name__, call.__name__.rpartition(".")[2]
    made.__doc__ = None
    return made


def wrapper_twin(call: Any, wrapped: object, attributes: dict[str, object] | None) -> Any:
    from functools import update_wrapper

    made = function_twin(call)
    vars(made).update(attributes or {})
    return update_wrapper(made, wrapped)  # type: ignore[arg-type]


def twin_attribute(subject: Any, name: str) -> object:
    if isinstance(subject, type):
        return getattr(subject, name, ABSENT)
    if type(subject) in (MethodType, BuiltinFunctionType):
        return getattr(subject, name, ABSENT)
    if type(subject) is not Function:
        return ABSENT
    try:
        return object.__getattribute__(subject, name)
    except AttributeError:
        return lazy_attribute(subject, name)


def lazy_attribute(subject: Any, name: str) -> object:
    """An attribute that takes work to make, and that few functions are ever asked for."""
    if name in FROM_MODEL:
        return getattr(subject._model, name)
    makers: dict[str, Callable[[Any], object]] = {
        "_model": model_of,
        "_method": method_of,
        "__annotate__": annotator_of,
        "__annotations__": annotations_of,
        "__type_params__": lambda _: (),
    }
    if name not in makers:
        return ABSENT
    made = makers[name](subject)
    setattr(subject, name, made)
    return made


def parameters_of(subject: Any) -> Any:
    """See `parameters` in `functions.rs`. A name that Python reserves gets an underscore."""
    from keyword import iskeyword

    names, *rest = NATIVES["parameters"](subject) or (("args",), (None,), (), True)
    return tuple(f"{name}_" if iskeyword(name) else name for name in names), *rest


def annotations_of(subject: Any) -> dict[str, object]:
    """Those that name only types which Python has. From 3.14 on, `functools.wraps` assigns only `__annotate__`."""
    try:
        annotate = object.__getattribute__(subject, "__annotate__")
    except AttributeError:
        pass
    else:
        return annotate(AS_VALUES) if annotate else {}
    names, _, written, _ = parameters_of(subject)
    types = {"__builtins__": {name: getattr(builtins, name) for name in ANNOTATED_TYPES}}
    annotations = {}
    for name, source in zip([*names, "return"], written):
        try:
            if source:
                annotations[name] = eval(source, types)
        except (NameError, SyntaxError, TypeError):
            continue
    return annotations


def annotator_of(subject: Any) -> object:
    annotations = subject.__annotations__

    def annotate(kind: int) -> object:
        return (
            EXPORTS["library_member"]("annotationlib.annotations_to_string")(annotations)
            if kind == AS_STRINGS
            else annotations
        )

    return annotate if annotations else None


class Target:
    """What a model calls. `cloudpickle` copies the code and the globals of a function, and so comes to this."""

    def __init__(self, subject: Any) -> None:
        self.subject = subject

    def __call__(self, *arguments: object) -> object:
        return self.subject(*arguments)

    def __reduce__(self) -> Any:
        return self.subject.__reduce__()


def body_of(subject: Any) -> tuple[object, ...]:
    """Constants that change with the text of a function, or of those within a wrapper. Caches compare code objects."""
    if provenance := native.provenance(subject):
        return provenance[1:]
    _, *parts = native.seal(subject) or (None, subject.__wrapped__)
    return tuple(part.__code__ for part in parts if isinstance(part, FunctionType))


def model_of(subject: Any) -> Any:
    """A function of Python's that has the same parameters, and calls `subject`."""
    names, sources, _, is_variadic = parameters_of(subject)
    fixed = len(names) - is_variadic
    listed = ", ".join(f"p{at}" if at < fixed else f"*p{at}" for at in range(len(names)))
    model = eval(compile(f"lambda {listed}: target({listed})", "<catnip program>", "eval"), {"target": Target(subject)})
    constants = model.__code__.co_consts + body_of(subject)
    model.__code__ = model.__code__.replace(co_varnames=names, co_name=subject.__name__, co_consts=constants)
    first = next((at for at in range(fixed) if sources[at] is not None), fixed)
    # A parameter without a default may follow one that has one, and is then `None` if it is left out.
    defaults = tuple(COMPUTED if source == "" else eval(source or "None", {}) for source in sources[first:fixed])
    model.__defaults__ = defaults or None
    own_names = (NATIVES["parameters"](subject) or (names,))[0]
    if COMPUTED in defaults or own_names != names:
        subject.__call__ = as_signature_shows(subject.__call__, own_names, names, fixed)
    return model


def as_signature_shows(call: Any, own_names: tuple[str, ...], names: tuple[str, ...], fixed: int) -> Any:
    """Takes what a caller may have read in the signature: `COMPUTED` for no argument, and the names with an underscore."""
    own_name = dict(zip(names, own_names))

    def adapted(*arguments: object, **keywords: object) -> object:
        keywords = {own_name.get(name, name): argument for name, argument in keywords.items()}
        if any(argument is COMPUTED for argument in arguments):
            # A keyword can also set the variadic parameter.
            surplus = [list(arguments[fixed:])] if arguments[fixed:] else []
            arguments, keywords = (), {**dict(zip(own_names, [*arguments[:fixed], *surplus])), **keywords}
        return call(*arguments, **{name: argument for name, argument in keywords.items() if argument is not COMPUTED})

    return adapted


def adapt_inspect() -> None:
    """Gives a builtin the signature of Python's own. Finding that imports its module, so it waits until it is asked for."""
    import inspect

    theirs: Any = vars(inspect).get("_signature_from_builtin")

    def signature_from_builtin(kind: type, function: Any, *rest: object, **options: object) -> Any:
        is_ours = getattr(function, "__module__", None) == __name__ and native.is_own_function(function)
        counterpart = counterpart_function(function) if is_ours else None
        return inspect.signature(counterpart) if callable(counterpart) else theirs(kind, function, *rest, **options)

    if theirs:
        vars(inspect)["_signature_from_builtin"] = signature_from_builtin


def counterpart_function(function: Any) -> object:
    if place := native.builtin_name(function):
        return EXPORTS["find_member"](*place)
    receiver, name = native.method_parts(function) or (None, "")
    unbound = getattr(receiver.__class__, name, None)
    return MethodType(unbound, receiver) if callable(unbound) else None


def method_of(subject: Any) -> Any:
    """What gets the receiver when `subject` is read from an instance, if that is not `subject` itself.

    Catnip takes any number of arguments, so a function that was not written as a method would take the receiver for
    its first argument with no error. It gets the receiver only if the call would otherwise leave a parameter unfilled.
    """
    from functools import wraps

    innermost = subject
    while type(innermost) is Function and NATIVES["parameters"](innermost) is None:
        innermost = innermost.__wrapped__
    if type(innermost) is not Function:
        return None
    names, sources, _, is_variadic = NATIVES["parameters"](innermost)
    fixed = len(names) - is_variadic
    if fixed == 0 or names[0] in RECEIVERS:
        return None
    required = [at for at in range(fixed) if sources[at] is None]

    @wraps(subject)
    def method(receiver: object, /, *arguments: object, **keywords: object) -> object:
        is_filled = all(at < len(arguments) or names[at] in keywords for at in required)
        return subject(*arguments, **keywords) if is_filled else subject(receiver, *arguments, **keywords)

    return method
