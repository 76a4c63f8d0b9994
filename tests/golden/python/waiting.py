"""Ways to have another thread call a function, and to wait for its result."""

import asyncio
import queue
import threading
import time
from collections import OrderedDict
from concurrent.futures import ThreadPoolExecutor


def by_join(function, x):
    results = []
    thread = threading.Thread(target=lambda: results.append(function(x)))
    thread.start()
    thread.join()
    return results[0]


def by_future(function, x):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, x).result()


def by_queue(function, x):
    results = queue.Queue()
    threading.Thread(target=lambda: results.put(function(x))).start()
    return results.get()


def by_event(function, x):
    results, done = [], threading.Event()
    threading.Thread(target=lambda: (results.append(function(x)), done.set())).start()
    done.wait()
    return results[0]


def by_asyncio(function, x):
    return asyncio.run(asyncio.to_thread(function, x))


def by_callback(function, x):
    """The caller's own thread calls first."""
    function(x)
    return by_join(function, x)


def described(value):
    return by_join(lambda it: len({it}) + len(repr(it)) + len(f"{it}"), value)


class Joining:
    """Its finaliser waits for a thread."""

    def __init__(self, function, x):
        self.function, self.x = function, x

    def __del__(self):
        by_join(self.function, self.x)


def slowly(x):
    time.sleep(0.001)
    return x + 1


def table():
    return OrderedDict(k=0)


def repeat(function, count):
    for _ in range(count):
        function()
