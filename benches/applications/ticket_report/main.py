import json
import re
import sys
from collections import defaultdict
from dataclasses import dataclass


class Random:
    def __init__(self, seed):
        self.seed = seed

    def below(self, limit):
        self.seed = self.seed * 48271 % 2147483647
        return self.seed % limit

    def pick(self, items):
        return items[self.below(len(items))]


FIRST_NAMES = ["ada", "Bruno", "CHLOE", "dmitri", "Elena", "farid", "Zoé", "hugo", "Ines", "jonas"]
LAST_NAMES = ["martin", "Okafor", "SILVA", "tanaka", "Müller", "novak", "Haddad", "berg"]
DOMAINS = ["example.com", "Example.org", "shop.example", "MAIL.example.net", "corp.example"]
PRODUCTS = ["billing", "Billing", "mobile-app", "API", "api", "search", "Storage", "login"]
PREFIXES = ["", "", "", "Re: ", "RE: Re: ", "Fwd: "]
WORDS = ["cannot", "export", "invoice", "Timeout", "after", "update", "missing", "page", "slow", "ERROR", "on", "sync"]
PRIORITIES = ["low", "Low ", "normal", "NORMAL", " normal", "high", "High", "urgent"]
TAGS = ["bug", "Bug", " refund", "vip ", "how to", "Outage", "", "follow up"]
AGENTS = ["kim", "lars", "mona", "nils", "omar", "pia"]

RANKS = {"urgent": 0, "high": 1, "normal": 2, "low": 3}
SUBJECT = re.compile(r"^(?:(?:re|fwd): *)*\[([a-z-]+)\] +(.+?)(?: +\(#(\d+)\))?$", re.IGNORECASE)
CONTACT = re.compile(r"^(.+?) *<([^@ >]+)@([^ >]+)>$")
DURATION = re.compile(r"(\d+) ?([hm])")
SPACES = re.compile(r"\s+")


def sentence(random, count):
    words = [random.pick(WORDS) for _ in range(count)]
    return random.pick([" ", " ", "  "]).join(words)


def raw_ticket(random, id):
    first = random.pick(FIRST_NAMES)
    last = random.pick(LAST_NAMES)
    contact = f" {first}  {last} <{first}.{last}@{random.pick(DOMAINS)}>"
    if random.below(40) == 0:
        contact = "unknown"
    subject = f"{random.pick(PREFIXES)}[{random.pick(PRODUCTS)}] {sentence(random, 2 + random.below(5))}"
    if random.below(3) == 0:
        subject = f"{subject} (#{1000 + random.below(9000)}) "
    if random.below(30) == 0:
        subject = sentence(random, 3)
    tags = [random.pick(TAGS) for _ in range(random.below(4))]
    replies = []
    for _ in range(random.below(4)):
        agent = random.pick(AGENTS)
        spent = f"{1 + random.below(59)} m"
        if random.below(4) == 0:
            spent = f"{1 + random.below(3)}h {spent}"
        replies.append({"agent": agent, "spent": spent, "text": f'"{sentence(random, 4)}"\n-- {agent}'})
    return {
        "id": id,
        "contact": contact,
        "subject": subject,
        "priority": random.pick(PRIORITIES),
        "tags": ",".join(tags),
        "closed": random.below(3) > 0,
        "rating": None if random.below(2) == 0 else (2 + random.below(9)) / 2,
        "replies": replies,
    }


def daily_export(random, day):
    tickets = [raw_ticket(random, day * 1000 + i) for i in range(400 + random.below(200))]
    return json.dumps({"day": day, "tickets": tickets})


@dataclass
class Ticket:
    id: int
    customer: str
    domain: str
    product: str
    title: str
    order: int
    priority: str
    tags: list
    closed: bool
    rating: float
    minutes: int
    agents: list


def minutes_in(text):
    return sum(int(amount) * (60 if unit == "h" else 1) for amount, unit in DURATION.findall(text))


def clean(record):
    subject = SUBJECT.match(record["subject"].strip())
    contact = CONTACT.match(record["contact"].strip())
    if subject is None or contact is None:
        return None
    product, title, order = subject.groups()
    tags = {tag.strip().lower().replace(" ", "-") for tag in record["tags"].split(",") if tag.strip()}
    return Ticket(
        id=record["id"],
        customer=" ".join(word.capitalize() for word in contact.group(1).split()),
        domain=contact.group(3).lower().removeprefix("mail."),
        product=product.lower(),
        title=SPACES.sub(" ", title).capitalize(),
        order=None if order is None else int(order),
        priority=record["priority"].strip().lower(),
        tags=sorted(tags),
        closed=record["closed"],
        rating=record["rating"],
        minutes=sum(minutes_in(reply["spent"]) for reply in record["replies"]),
        agents=sorted({reply["agent"] for reply in record["replies"]}),
    )


def group_by(tickets, key):
    groups = defaultdict(list)
    for ticket in tickets:
        groups[key(ticket)].append(ticket)
    return groups


def summarize(product, domain, tickets):
    tag_counts = defaultdict(int)
    for ticket in tickets:
        for tag in ticket.tags:
            tag_counts[tag] += 1
    ratings = [ticket.rating for ticket in tickets if ticket.rating is not None]
    backlog = sorted(
        (ticket for ticket in tickets if not ticket.closed),
        key=lambda ticket: (RANKS[ticket.priority], -ticket.minutes, ticket.customer, ticket.id),
    )
    return {
        "product": product,
        "domain": domain,
        "tickets": len(tickets),
        "open": len(backlog),
        "minutes": sum(ticket.minutes for ticket in tickets),
        "satisfaction": int(20 * sum(ratings) / len(ratings)) if ratings else None,
        "tags": sorted(tag_counts, key=lambda tag: (-tag_counts[tag], tag))[:3],
        "next": [
            {"id": ticket.id, "title": ticket.title, "order": ticket.order, "agents": ticket.agents}
            for ticket in backlog[:3]
        ],
    }


def json_report(day, tickets):
    groups = group_by(tickets, lambda ticket: (ticket.product, ticket.domain))
    rows = [summarize(product, domain, group) for (product, domain), group in groups.items()]
    rows.sort(key=lambda row: (-row["open"], row["product"], row["domain"]))
    return json.dumps({"day": day, "groups": rows}, indent=2, ensure_ascii=False)


def text_report(tickets):
    groups = group_by(tickets, lambda ticket: ticket.customer)
    rows = [(customer, len(group), sum(ticket.minutes for ticket in group)) for customer, group in groups.items()]
    return "\n".join(
        f"{customer:<20}{count:>4}{minutes // 60:>5}:{minutes % 60:02}"
        for customer, count, minutes in sorted(rows, key=lambda row: (-row[1], -row[2], row[0]))
    )


def main(n):
    random = Random(4711)
    kept = dropped = written = checksum = 0
    for day in range(n):
        export = json.loads(daily_export(random, day))
        tickets = []
        for record in export["tickets"]:
            ticket = clean(record)
            if ticket is None:
                dropped += 1
            else:
                tickets.append(ticket)
        kept += len(tickets)
        report = json_report(export["day"], tickets) + "\n" + text_report(tickets)
        written += len(report)
        for char in report:
            checksum = (checksum * 31 + ord(char)) % 1000000007
    print(kept, dropped, written, checksum)


main(int(sys.argv[1]))
