"""examples/csv_report.cat in Python."""

import csv
import sys


class Group:
    __slots__ = ("count", "least", "most", "total")

    def __init__(self, number):
        self.count, self.total, self.least, self.most = 1, number, number, number


def group_rows(rows, key, column):
    groups = {}
    for row in rows:
        text = row[column]
        if not text:
            continue
        try:
            number = float(text)
        except ValueError:
            sys.exit(f"line {rows.line_num}: {text!r} is not a number")
        group = groups.get(row[key])
        if group is None:
            groups[row[key]] = Group(number)
        else:
            group.count += 1
            group.total += number
            group.least = min(group.least, number)
            group.most = max(group.most, number)
    return groups


_, path, key, column = sys.argv
with open(path, newline="", encoding="utf-8-sig") as file:
    groups = group_rows(csv.DictReader(file, restval="", skipinitialspace=True), key, column)
print(f"{key:<20}{'count':>10}{'total':>18}{'mean':>12}{'min':>12}{'max':>12}")
for name, g in sorted(groups.items(), key=lambda item: -item[1].total):
    print(f"{name:<20}{g.count:>10,}{g.total:>18,.2f}{g.total / g.count:>12,.2f}{g.least:>12,.2f}{g.most:>12,.2f}")
