"""Write a seeded input: generate.py FILE MEGABYTES. The file's suffix chooses its kind."""

import json
import random
import sys
from pathlib import Path

rng = random.Random(1)
CITIES = ["Orléans", "Lille", "Nîmes", "Brest", "Lyon", "Metz", "Pau", "Besançon"]


def log_line(_: int) -> str:
    path = rng.choice(["/", "/login", f"/item/{rng.randrange(500)}", f"/search?q={rng.randrange(10**6)}"])
    return (
        f"10.0.{rng.randrange(8)}.{rng.randrange(256)} - - "
        f"[10/Oct/2025:{rng.randrange(24):02}:{rng.randrange(60):02}:{rng.randrange(60):02} +0000] "
        f'"{rng.choice(["GET", "GET", "POST"])} {path} HTTP/1.1" {rng.choice([200] * 7 + [302, 404, 500])} '
        f'{rng.randrange(50000)} "-" "Mozilla/5.0 (X11; Linux x86_64)"\n'
    )


def csv_row(number: int) -> str:
    product = rng.choice(["Cider", '"Tea, green"', "Crêpe", '"The ""big"" mug"'])
    date = f"2025-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"
    return f"{number},{date},{rng.choice(CITIES)},{product},{rng.randint(1, 20)},{rng.uniform(1, 900):.2f}\r\n"


def json_record(number: int) -> str:
    record = {
        "id": number,
        "name": f"user {rng.randrange(10**6)}",
        "score": round(rng.uniform(0, 100), 3),
        "active": rng.random() < 0.5,
        "tags": rng.sample(["admin", "new", "staff", "guest"], rng.randrange(4)),
        "address": {"city": rng.choice(CITIES), "floor": rng.choice([None, 1, 2])},
    }
    return ("," if number else "") + json.dumps(record, ensure_ascii=False) + "\n"


KINDS = {
    ".log": ("", log_line, ""),
    ".csv": ("id,date,city,product,quantity,amount\r\n", csv_row, ""),
    ".json": ("[", json_record, "]"),
}

path, size = Path(sys.argv[1]), float(sys.argv[2]) * 1e6
start, item, end = KINDS[path.suffix]
with path.open("wb") as out:
    written, number = out.write(start.encode()), 0
    while written < size:
        written += out.write(item(number).encode())
        number += 1
    out.write(end.encode())
