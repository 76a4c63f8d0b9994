"""Loads fifty copies of the module that the argument names, and calls them from sixteen threads."""

import importlib.util
import shutil
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

COUNT, THREADS = 50, 16


def load(number):
    path = shutil.copy(sys.argv[1], f"{sys.argv[1]}.{number}.so")
    spec = importlib.util.spec_from_file_location("many", path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def through_all(number):
    """Has a call of every module open at once."""
    return modules[number].apply(through_all, number + 1) if number < COUNT else modules[0].depth(1000)


def work(_):
    all_started.wait()
    return sum(module.depth(2000) + bool(module.count()) for module in modules) + through_all(0)


modules = [load(number) for number in range(COUNT)]
print({module.depth(100_000) for module in modules})
all_started = threading.Barrier(THREADS)
with ThreadPoolExecutor(THREADS) as pool:
    print(set(pool.map(work, range(THREADS))))
    print({module.count() for module in modules}, {module.squares(100) for module in modules})
    # The host still has room of its own.
    print(len(bytes(1 << 30)))
