// A joined string stands in for a tuple as the key of a group.
"use strict";

class Random {
  constructor(seed) {
    this.seed = seed;
  }

  below(limit) {
    this.seed = this.seed * 48271 % 2147483647;
    return this.seed % limit;
  }

  pick(items) {
    return items[this.below(items.length)];
  }
}

const FIRST_NAMES = ["ada", "Bruno", "CHLOE", "dmitri", "Elena", "farid", "Zoé", "hugo", "Ines", "jonas"];
const LAST_NAMES = ["martin", "Okafor", "SILVA", "tanaka", "Müller", "novak", "Haddad", "berg"];
const DOMAINS = ["example.com", "Example.org", "shop.example", "MAIL.example.net", "corp.example"];
const PRODUCTS = ["billing", "Billing", "mobile-app", "API", "api", "search", "Storage", "login"];
const PREFIXES = ["", "", "", "Re: ", "RE: Re: ", "Fwd: "];
const WORDS = [
  "cannot", "export", "invoice", "Timeout", "after", "update", "missing", "page", "slow", "ERROR", "on", "sync",
];
const PRIORITIES = ["low", "Low ", "normal", "NORMAL", " normal", "high", "High", "urgent"];
const TAGS = ["bug", "Bug", " refund", "vip ", "how to", "Outage", "", "follow up"];
const AGENTS = ["kim", "lars", "mona", "nils", "omar", "pia"];

const RANKS = { urgent: 0, high: 1, normal: 2, low: 3 };
const SUBJECT = /^(?:(?:re|fwd): *)*\[([a-z-]+)\] +(.+?)(?: +\(#(\d+)\))?$/i;
const CONTACT = /^(.+?) *<([^@ >]+)@([^ >]+)>$/;
const DURATION = /(\d+) ?([hm])/g;
const SPACES = /\s+/g;

const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);
const compare = (a, b) => a < b ? -1 : a > b ? 1 : 0;
const capitalize = (text) => text[0].toUpperCase() + text.slice(1).toLowerCase();

function sentence(random, count) {
  const words = [];
  for (let i = 0; i < count; i++) words.push(random.pick(WORDS));
  return words.join(random.pick([" ", " ", "  "]));
}

function rawTicket(random, id) {
  const first = random.pick(FIRST_NAMES);
  const last = random.pick(LAST_NAMES);
  let contact = ` ${first}  ${last} <${first}.${last}@${random.pick(DOMAINS)}>`;
  if (random.below(40) === 0) contact = "unknown";
  let subject = `${random.pick(PREFIXES)}[${random.pick(PRODUCTS)}] ${sentence(random, 2 + random.below(5))}`;
  if (random.below(3) === 0) subject = `${subject} (#${1000 + random.below(9000)}) `;
  if (random.below(30) === 0) subject = sentence(random, 3);
  const tags = [];
  for (let left = random.below(4); left > 0; left--) tags.push(random.pick(TAGS));
  const replies = [];
  for (let left = random.below(4); left > 0; left--) {
    const agent = random.pick(AGENTS);
    let spent = `${1 + random.below(59)} m`;
    if (random.below(4) === 0) spent = `${1 + random.below(3)}h ${spent}`;
    replies.push({ agent, spent, text: `"${sentence(random, 4)}"\n-- ${agent}` });
  }
  return {
    id,
    contact,
    subject,
    priority: random.pick(PRIORITIES),
    tags: tags.join(","),
    closed: random.below(3) > 0,
    rating: random.below(2) === 0 ? null : (2 + random.below(9)) / 2,
    replies,
  };
}

function dailyExport(random, day) {
  const tickets = [];
  const count = 400 + random.below(200);
  for (let i = 0; i < count; i++) tickets.push(rawTicket(random, day * 1000 + i));
  return JSON.stringify({ day, tickets });
}

function minutesIn(text) {
  let total = 0;
  for (const [, amount, unit] of text.matchAll(DURATION)) total += Number(amount) * (unit === "h" ? 60 : 1);
  return total;
}

function clean(record) {
  const subject = SUBJECT.exec(record.subject.trim());
  const contact = CONTACT.exec(record.contact.trim());
  if (subject === null || contact === null) return null;
  const [, product, title, order] = subject;
  const tags = new Set();
  for (const tag of record.tags.split(",")) {
    if (tag.trim() !== "") tags.add(tag.trim().toLowerCase().replaceAll(" ", "-"));
  }
  let minutes = 0;
  const agents = new Set();
  for (const reply of record.replies) {
    minutes += minutesIn(reply.spent);
    agents.add(reply.agent);
  }
  return {
    id: record.id,
    customer: contact[1].split(SPACES).map(capitalize).join(" "),
    domain: contact[3].toLowerCase().replace(/^mail\./, ""),
    product: product.toLowerCase(),
    title: capitalize(title.replace(SPACES, " ")),
    order: order === undefined ? null : Number(order),
    priority: record.priority.trim().toLowerCase(),
    tags: [...tags].sort(),
    closed: record.closed,
    rating: record.rating,
    minutes,
    agents: [...agents].sort(),
  };
}

function summarize(product, domain, tickets) {
  const tagCounts = new Map();
  for (const ticket of tickets) {
    for (const tag of ticket.tags) tagCounts.set(tag, (tagCounts.get(tag) ?? 0) + 1);
  }
  const ratings = tickets.map((ticket) => ticket.rating).filter((rating) => rating !== null);
  const backlog = tickets.filter((ticket) => !ticket.closed).sort((a, b) =>
    RANKS[a.priority] - RANKS[b.priority] || b.minutes - a.minutes || compare(a.customer, b.customer) || a.id - b.id);
  return {
    product,
    domain,
    tickets: tickets.length,
    open: backlog.length,
    minutes: sum(tickets.map((ticket) => ticket.minutes)),
    satisfaction: ratings.length === 0 ? null : Math.trunc(20 * sum(ratings) / ratings.length),
    tags: [...tagCounts.keys()].sort((a, b) => tagCounts.get(b) - tagCounts.get(a) || compare(a, b)).slice(0, 3),
    next: backlog.slice(0, 3).map(({ id, title, order, agents }) => ({ id, title, order, agents })),
  };
}

function jsonReport(day, tickets) {
  const groups = Map.groupBy(tickets, (ticket) => `${ticket.product} ${ticket.domain}`);
  const rows = [...groups.values()].map((group) => summarize(group[0].product, group[0].domain, group));
  rows.sort((a, b) => b.open - a.open || compare(a.product, b.product) || compare(a.domain, b.domain));
  return JSON.stringify({ day, groups: rows }, null, 2);
}

function textReport(tickets) {
  const rows = [];
  for (const [customer, group] of Map.groupBy(tickets, (ticket) => ticket.customer)) {
    rows.push({ customer, count: group.length, minutes: sum(group.map((ticket) => ticket.minutes)) });
  }
  rows.sort((a, b) => b.count - a.count || b.minutes - a.minutes || compare(a.customer, b.customer));
  return rows.map(({ customer, count, minutes }) => {
    const time = `${String(Math.floor(minutes / 60)).padStart(5)}:${String(minutes % 60).padStart(2, "0")}`;
    return customer.padEnd(20) + String(count).padStart(4) + time;
  }).join("\n");
}

function main(n) {
  const random = new Random(4711);
  let kept = 0;
  let dropped = 0;
  let written = 0;
  let checksum = 0;
  for (let day = 0; day < n; day++) {
    const exported = JSON.parse(dailyExport(random, day));
    const tickets = [];
    for (const record of exported.tickets) {
      const ticket = clean(record);
      if (ticket === null) dropped += 1;
      else tickets.push(ticket);
    }
    kept += tickets.length;
    const report = jsonReport(exported.day, tickets) + "\n" + textReport(tickets);
    written += report.length;
    for (let i = 0; i < report.length; i++) checksum = (checksum * 31 + report.charCodeAt(i)) % 1000000007;
  }
  console.log(`${kept} ${dropped} ${written} ${checksum}`);
}

main(Number(process.argv[2]));
