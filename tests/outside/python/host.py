"""Checks the modules `first` and `second`, both built from subject.cat."""

import contextlib
import copy
import datetime
import decimal
import inspect
import io
import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import unittest
from concurrent.futures import ThreadPoolExecutor


def handlers():
    with open("/proc/self/status") as status:
        return [line for line in status if line.startswith(("SigCgt", "SigIgn"))]


def resident_bytes():
    with open("/proc/self/statm") as sizes:
        return int(sizes.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")


signal.signal(signal.SIGPIPE, signal.SIG_DFL)
HANDLERS = handlers()
first, second = __import__("first"), __import__("second")
HANDLERS_AFTER = handlers()


class Module(unittest.TestCase):
    def test_exports(self):
        self.assertEqual(first.LIMITS, {"low": 1, "high": [2, 3]})
        self.assertFalse(first.is_main or hasattr(first, "_hidden"))
        self.assertEqual(str(inspect.signature(first.total)), "(*terms)")
        self.assertIs(pickle.loads(pickle.dumps(first.scaled)), first.scaled)
        self.assertEqual(HANDLERS, HANDLERS_AFTER)

    def test_arguments(self):
        self.assertEqual([first.scaled(3), first.scaled(3, plus=1), first.scaled(by=5, x=2)], [6, 7, 10])
        self.assertEqual([first.total(), first.total(1, 2, 3), first.adder(2)(3)], [0, 6, 5])
        self.assertRaisesRegex(TypeError, "expects 'float'", first.halved, "x")

    def test_values_come_back_equal(self):
        moment = datetime.datetime(2024, 2, 29, 1, 2, 3, 4, datetime.timezone(datetime.timedelta(hours=2), "X"))
        numbers = [0, -(2**63), 2**63, -(7**200), 1.5, 2j, True, None, decimal.Decimal("1.10")]
        containers = [[1, [2.0]], (1, "a"), {"a": {1: 2}}, {1, 2}, frozenset("ab"), bytearray(b"x"), range(1, 9, 2)]
        for value in [*numbers, *containers, "é\0😀", b"\0\xff", moment, moment.timetz()]:
            self.assertEqual((first.same(value), type(first.same(value))), (value, type(value)))
            self.assertEqual(first.apply(lambda it: it, (value,)), (value,))
        self.assertEqual(first.shown([2**64, decimal.Decimal("1.10")]), "list [18446744073709551616, Decimal('1.10')]")
        self.assertEqual(first.day_after(datetime.date(2024, 2, 28)), datetime.date(2024, 2, 29))
        self.assertTrue(first.is_holiday(datetime.date(2024, 7, 14)))

    def test_changes_to_arguments_are_seen(self):
        lines = ["old"]
        order = {"lines": lines}
        order["self"] = order
        self.assertIs(first.mark(order), order)
        self.assertEqual((order["seen"], lines), (True, ["old", "new"]))

    def test_containers_are_shared(self):
        rows = [{"id": n} for n in range(5000)]
        remember = first.keeper(rows)
        rows.append({"id": "late"})
        self.assertEqual((remember("own"), rows[-2:]), (5002, [{"id": "late"}, "own"]))
        first.SEEN.append("host")
        self.assertEqual((first.see("module"), first.SEEN), (2, ["host", "module"]))

    def test_structs(self):
        point = first.Point(3, y=-4)
        self.assertEqual((point.x, point.norm(), repr(point + point)), (3, 7, "Point(x=6, y=-8)"))
        self.assertIs(type(first.same(point)), first.Point)
        twin = copy.deepcopy(point)
        point.x = 1
        self.assertEqual((point, twin), (first.Point(1, -4), first.Point(3, -4)))
        self.assertRaises(AttributeError, getattr, point, "z")
        self.assertIs(first.same(first.Colour.red), first.Colour.red)

    def test_a_container_in_a_field_can_be_changed(self):
        point = first.Point([1], {})
        point.x.append(2)
        held = point.y
        held["lines"] = []
        first.mark(held)
        self.assertEqual(repr(point), "Point(x=[1, 2], y={'lines': ['new'], 'seen': True})")
        self.assertIs(point.y, held)

    def test_errors(self):
        classes = {"stale": first.Stale, "key": KeyError, "file": FileNotFoundError, "text": UnicodeDecodeError}
        for kind, expected in {**classes, "exit": SystemExit, "other": ZeroDivisionError}.items():
            self.assertRaises(expected, first.fail, kind)
        self.assertRaisesRegex(ValueError, "^too old$", first.fail, "stale")
        self.assertRaisesRegex(KeyError, "^'k'$", first.fail, "key")
        with self.assertRaises(Exception) as caught:
            first.fail("refused")
        self.assertEqual(repr(caught.exception), "Refused('no')")
        self.assertIn("subject.cat", str(caught.exception.__cause__))
        self.assertEqual(first.guarded([].pop), "caught pop from empty list")
        for own in OSError(5, "own"), KeyboardInterrupt():

            def throw(own=own):
                raise own

            with self.assertRaises(type(own)) as caught:
                first.guarded(throw)
            self.assertIs(caught.exception, own)

    def test_output_follows_stdout(self):
        with contextlib.redirect_stdout(io.StringIO()) as output:
            print(1), first.say("é"), print(3)
        self.assertEqual(output.getvalue(), "1\né\n3\n")

    def test_output_follows_a_change_made_within_a_call(self):
        def redirected():
            with contextlib.redirect_stdout(io.StringIO()) as inner:
                first.say("in")
            return inner.getvalue()

        with contextlib.redirect_stdout(io.StringIO()) as outer:
            self.assertEqual(first.apply(redirected), "in\n")
            first.say("out")
        self.assertEqual(outer.getvalue(), "out\n")

    def test_modules_are_apart_and_nest(self):
        self.assertEqual(second.bump(), 1)
        self.assertEqual(second.same(first.Point(1)).x, 1)
        for outer, inner in (first, second), (second, first):
            self.assertEqual(outer.apply(inner.apply, outer.depth, 1000), 1000)

    def test_threads(self):
        def work(_):
            return [first.apply(lambda: time.sleep(0) or first.bump()) for _ in range(500)]

        with ThreadPoolExecutor(8) as pool:
            self.assertEqual(sorted(n for part in pool.map(work, range(8)) for n in part), list(range(1, 4001)))
            waited = first.apply(lambda: pool.submit(first.scaled, 4).result())
            squares = pool.map(lambda n: first.in_parallel([n] * 50, lambda x: time.sleep(0) or x * x), range(8))
            self.assertEqual((waited, list(squares)), (8, [[n * n] * 50 for n in range(8)]))
        threading.Thread(target=first.nap, args=[600], daemon=True).start()
        time.sleep(0.01)
        self.assertEqual(first.scaled(1), 2)

    def test_deep_recursion(self):
        before = resident_bytes()
        threading.stack_size(256 * 1024)
        with ThreadPoolExecutor(1) as pool:
            self.assertEqual(pool.submit(first.depth, 500_000).result(), 500_000)
        threading.stack_size(0)
        self.assertRaises(RecursionError, first.endless, 0)

        def mutual():
            return first.apply(mutual)

        self.assertRaises(RecursionError, mutual)
        self.assertLess(resident_bytes() - before, 400 << 20)

    def test_signals_stop_a_loop_and_a_sleep(self):
        for work in first.spin, second.spin, first.doze:
            before = signal.signal(signal.SIGALRM, signal.default_int_handler)
            with self.assertRaises(KeyboardInterrupt):
                signal.setitimer(signal.ITIMER_REAL, 0.02)
                work()
            self.assertIs(signal.signal(signal.SIGALRM, before), signal.default_int_handler)

    def test_pickles_reach_a_fresh_python(self):
        data = pickle.dumps([first.Point(1, [2]), first.Colour.red, first.scaled, first.see, first.Stale("old")])
        code = "import pickle, sys; p, c, f, see, e = pickle.load(sys.stdin.buffer); print(p, c, f(4), see(0), repr(e))"
        shown = subprocess.run([sys.executable, "-c", code], input=data, capture_output=True, check=True).stdout
        self.assertEqual(shown, b"Point(x=1, y=[2]) Colour.red 8 1 Stale(why='old')\n")
        self.assertIs(type(pickle.loads(pickle.dumps(second.Point(1)))), second.Point)
        self.assertEqual(pickle.loads(pickle.dumps(first.adder(2)))(3), 5)

    def test_memory_is_flat(self):
        def calls(count):
            for n in range(count):
                first.same((n, "text", [1.5], self))
            for n in range(count // 20):
                first.guarded(lambda n=n: {}[first.Point(n).norm()])

        calls(20_000)
        before = resident_bytes(), sys.getrefcount(self)
        calls(1_000_000)
        after = resident_bytes(), sys.getrefcount(self)
        self.assertLess(after[0] - before[0], 2 << 20)
        self.assertEqual(after[1], before[1])


unittest.main()
