"""The plain Python side of `random_changes.cat`: it chooses each change, and makes it to a model that never crosses."""

import heapq
import random
import threading

SIZES = [0, 1, 3, 9, 40, 300, 10_000]
MOST_ITEMS = 10_000


def apply(root, path, name, a, b):
    """Makes one change, as `apply` does in the script."""
    target = root
    for step in path:
        target = target[step]
    if name == "set":
        target[a] = b
    elif name == "set_slice":
        target[a[0] : a[1]] = b
    elif name == "get":
        return repr(target[a])
    elif name == "heappush":
        heapq.heappush(target, a)
    elif name == "walk":
        return sum(1 for _ in target)
    else:
        return repr(getattr(target, name)(*a))
    return None


def shown(value):
    """Like `repr`, with the items of each set in order."""
    if isinstance(value, set):
        return f"set{sorted(value)}"
    if isinstance(value, list):
        return "[" + ", ".join(map(shown, value)) + "]"
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key!r}: {shown(item)}" for key, item in value.items()) + "}"
    return repr(value)


class Model:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.root = [[], {}]
        self.held = []

    def scalar(self):
        n = self.random.randrange(-50, 50)
        return self.random.choice([n, n, n / 4, f"s{n}", None, n > 0, (n, "t"), n << 70, "é" * 600])

    def key(self):
        n = self.random.randrange(30)
        return self.random.choice([n, f"k{n}", (n, 1)])

    def recipe(self):
        """How to make a new item. Each side makes it itself, so containers start on both."""
        kind = self.random.choice(["scalar"] * 4 + ["ints", "floats", "rows", "dict", "set", "bytes"])
        return (kind, self.scalar() if kind == "scalar" else self.random.choice(SIZES))

    def place(self):
        path, target = [], self.root
        while isinstance(target, (list, dict)) and target and (not path or self.random.random() < 0.7):
            keys = range(len(target)) if isinstance(target, list) else list(target)
            step = self.random.choice(keys)
            if not isinstance(target[step], (list, dict, set, bytearray)):
                break
            path.append(step)
            target = target[step]
        return tuple(path), target

    def change(self):
        """A path, the name of a change, its plain arguments, and the recipe of its new item."""
        path, target = self.place()
        size, choose = len(target), self.random.choice
        at = self.random.randrange(size) if size else 0
        if not path:
            options = [("append", (), self.recipe())]
        elif isinstance(target, list):
            options = [("append", (), self.recipe()), ("insert", (at,), self.recipe()), ("reverse", (), None)]
            options += [("extend", (), ("ints", 5)), ("set_slice", (at, at + 3), ("floats", 2))]
            if size:
                options += [("set", at, self.recipe()), ("pop", (at,), None), ("pop", (), None), ("get", at, None)]
            if all(type(item) is int for item in target):
                options += [("sort", (), None), ("heappush", at, None), ("count", (at,), None)]
        elif isinstance(target, dict):
            key = self.key()
            options = [("set", key, self.recipe()), ("setdefault", (key,), self.recipe()), ("pop", (key, 0), None)]
            options += [("update", (), ("dict", 3))] + [("popitem", (), None)] * bool(size)
        elif isinstance(target, set):
            options = [("add", (at * 3,), None), ("discard", (at,), None), ("update", (), ("ints", 12))]
            options += [("difference_update", (), ("ints", 4)), ("intersection_update", (), ("ints", 5000))]
        else:
            options = [("append", (at % 256,), None), ("extend", (), ("bytes", 4)), ("reverse", (), None)]
            options += [("pop", (at,), None), ("get", at, None), ("set", at, ("scalar", 7))] * bool(size)
        options += [("walk", (), None)] + [("clear", (), None)] * (size > MOST_ITEMS)
        return (path, *choose(options))

    def follow(self, change):
        return perform(self.root, change)

    def hold(self, container):
        """Python keeps a few of the shared containers for a while, which stops them from moving back."""
        self.held = [container, *self.held[: self.random.randrange(3)]]

    def shown(self):
        return shown(self.root)


def make(kind, size):
    makers = {
        "scalar": lambda: size,
        "ints": lambda: list(range(size)),
        "floats": lambda: [0.5] * size,
        "rows": lambda: [{"id": n, "tags": [n]} for n in range(min(size, 300))],
        "dict": lambda: {n: -n for n in range(size)},
        "set": lambda: set(range(size)),
        "bytes": lambda: bytearray(size),
    }
    return makers[kind]()


def perform(root, change):
    path, name, arguments, recipe = change
    new = () if recipe is None else (make(*recipe),)
    if name in ("set", "set_slice", "get", "heappush"):
        return apply(root, path, name, arguments, new[0] if new else None)
    return apply(root, path, name, (*arguments, *new), None)


def on_thread(function, *arguments):
    results = []
    thread = threading.Thread(target=lambda: results.append(function(*arguments)))
    thread.start()
    thread.join()
    return results[0]


def start_writers(shared, write, count):
    """Threads that change `shared` all at once: two by themselves, and two by calling `write`."""

    def own_write(table, name, n):
        table["log"].append((name, n))
        table["last"][name] = n
        table["seen"].add((name, n))

    def run(function, name):
        for n in range(count):
            function(shared, name, n)

    pairs = [(own_write, "a"), (own_write, "b"), (write, "c"), (write, "d")]
    threads = [threading.Thread(target=run, args=pair) for pair in pairs]
    for thread in threads:
        thread.start()
    return threads


def expected_writes(names, count):
    log = sorted((name, n) for name in names for n in range(count))
    return log, dict.fromkeys(names, count - 1)
