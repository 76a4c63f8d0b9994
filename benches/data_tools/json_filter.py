"""examples/json_filter.cat in Python, with no condition: a round trip."""

import json
import sys


def meets_all(record, tests):
    for test in tests:
        if not test(record):
            return False
    return True


with open(sys.argv[1], encoding="utf-8-sig") as file:
    records = json.load(file)
print(json.dumps([record for record in records if meets_all(record, ())], ensure_ascii=False))
