"""Endless recursions, for `recursion.cat`."""

import json
import threading


def in_python():
    return in_python()


def in_c():
    first, second = [], []
    first.append(first)
    second.append(second)
    return first == second


def nested(depth, item=None):
    data = []
    for _ in range(depth):
        data = [item, data] if item else [data]
    return data


def parse_deep():
    return json.loads("[" * 2_000_000)


def parse_modest():
    return len(json.dumps(json.loads("[" * 300 + "]" * 300)))


def free_deep():
    nested(200_000)
    return "freed"


def compare_around(left, right):
    """Calls back at each level of a recursion in C, the last ones included."""
    first, second = [left], [right]
    first.append(first)
    second.append(second)
    return first == second


def call(function, *arguments):
    return function(*arguments)


def on_thread(function):
    """Also recurses on the thread's own stack, after the call has left ours."""
    results = []

    def run():
        results.append(function())
        try:
            in_c()
        except RecursionError:
            results.append("RecursionError")

    thread = threading.Thread(target=run)
    thread.start()
    thread.join()
    return tuple(results)
