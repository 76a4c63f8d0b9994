"""Prints what a host and the module built from stateful.cat see of their state. The argument names the side that starts."""

import importlib
import sys
import threading

sys.modules.pop("random", None)  # Some installations import it as they start.
if sys.argv[1] == "host":
    importlib.import_module("random").seed(7)
    importlib.import_module("decimal").getcontext().prec = 5
stateful = importlib.import_module("stateful")
if sys.argv[1] == "module":
    stateful.seed(7)
    stateful.set_precision(5)
first = stateful.draw()
assert sys.argv[1] == "host" or not {"decimal", "random"} & set(sys.modules)
random, decimal = map(importlib.import_module, ["random", "decimal"])
expected = random.Random(7)
print([first, random.random(), stateful.draw()] == [expected.random() for _ in range(3)])
print(stateful.third(), decimal.Decimal(2) / 3)
with decimal.localcontext() as context:
    context.prec = 2
    print(stateful.third())
thread = threading.Thread(target=lambda: print(stateful.third(), stateful.set_precision(3), decimal.Decimal(2) / 3))
thread.start()
thread.join()
print(stateful.third())
