"""examples/log_summary.cat in Python."""

import re
import sys
from collections import Counter

LINE = re.compile(r'(\S+) \S+ \S+ \[[^:]+:(\d\d)[^\]]*\] "[A-Z]+ ([^ ?"]+)[^"]*" (\d{3}) (\d+|-)')


def show(title, counts):
    print(f"\n{title}")
    for key, count in counts:
        print(f"{count:>10,}  {key}")


def summarise(lines):
    clients, hours, paths, statuses = Counter(), Counter(), Counter(), Counter()
    sent = skipped = 0
    for line in lines:
        found = LINE.match(line)
        if found is None:
            if line.strip():
                skipped += 1
            continue
        client, hour, path, status, size = found.groups()
        clients[client] += 1
        hours[hour] += 1
        paths[path] += 1
        statuses[status] += 1
        if size != "-":
            sent += int(size)
    print(f"{statuses.total():,} requests, {sent:,} bytes sent, {skipped:,} lines skipped")
    show("Statuses", sorted(statuses.items()))
    show("Top paths", paths.most_common(5))
    show("Top clients", clients.most_common(5))
    show("Busiest hours", hours.most_common(3))


with open(sys.argv[1], encoding="utf-8", errors="replace") as log:
    summarise(log)
