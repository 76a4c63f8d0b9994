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

const WORDS = [
  "open", "save", "draft", "invoice", "meeting", "review", "budget", "call", "plan", "ship", "fix", "notes",
];
const CHAR_WIDTH = 7;
const LINE_HEIGHT = 16;

function phrase(random, count) {
  const words = [];
  for (let i = 0; i < count; i++) words.push(random.pick(WORDS));
  return words.join(" ");
}

class Signal {
  constructor(value) {
    this.value = value;
    this.subscribers = [];
  }

  subscribe(callback) {
    this.subscribers.push(callback);
    callback(this.value);
  }

  update(value) {
    this.value = value;
    for (const callback of this.subscribers) callback(value);
  }
}

class Widget {
  constructor(role) {
    this.role = role;
    this.parent = null;
    this.children = [];
    this.listeners = new Map();
    this.visible = true;
    this.dirty = true;
    this.x = 0;
    this.y = 0;
    this.width = 0;
    this.height = 0;
  }

  invalidate() {
    for (let widget = this; widget !== null; widget = widget.parent) widget.dirty = true;
  }

  add(child) {
    return this.insert(this.children.length, child);
  }

  insert(index, child) {
    child.detach();
    child.parent = this;
    this.children.splice(index, 0, child);
    this.invalidate();
    return child;
  }

  detach() {
    if (this.parent === null) return;
    const siblings = this.parent.children;
    siblings.splice(siblings.indexOf(this), 1);
    this.parent.invalidate();
    this.parent = null;
  }

  closest(role) {
    let widget = this;
    while (widget !== null && widget.role !== role) widget = widget.parent;
    return widget;
  }

  findAll(role, found) {
    if (this.role === role) found.push(this);
    for (const child of this.children) child.findAll(role, found);
    return found;
  }

  on(type, listener) {
    if (!this.listeners.has(type)) this.listeners.set(type, []);
    this.listeners.get(type).push(listener);
  }

  emit(type, detail = null) {
    const event = { type, target: this, detail, stopped: false };
    for (let widget = this; widget !== null && !event.stopped; widget = widget.parent) {
      for (const listener of widget.listeners.get(type) ?? []) listener(event);
    }
  }

  layout(width) {
    if (this.dirty || width !== this.width) {
      this.width = width;
      this.height = this.arrange();
      this.dirty = false;
    }
  }

  arrange() {
    return LINE_HEIGHT;
  }

  hit(x, y) {
    for (const child of this.children) {
      if (child.visible && child.x <= x && x < child.x + child.width && child.y <= y && y < child.y + child.height) {
        return child.hit(x - child.x, y - child.y);
      }
    }
    return this;
  }

  paint(left, top, commands) {
    for (const child of this.children) {
      if (child.visible) child.paint(left + child.x, top + child.y, commands);
    }
  }
}

class Column extends Widget {
  constructor(role, padding = 2) {
    super(role);
    this.padding = padding;
  }

  arrange() {
    let y = this.padding;
    for (const child of this.children) {
      if (!child.visible) continue;
      child.layout(this.width - 2 * this.padding);
      child.x = this.padding;
      child.y = y;
      y += child.height + this.padding;
    }
    return y;
  }

  paint(left, top, commands) {
    commands.push({ shape: "frame", left, top, extent: this.width * this.height });
    super.paint(left, top, commands);
  }
}

class Row extends Widget {
  arrange() {
    const share = Math.floor(this.width / Math.max(1, this.children.length));
    let tallest = 0;
    this.children.forEach((child, index) => {
      child.layout(share);
      child.x = index * share;
      tallest = Math.max(tallest, child.height);
    });
    return tallest;
  }
}

class Label extends Widget {
  constructor(role, text = "") {
    super(role);
    this.text = text;
  }

  setText(text) {
    this.text = text;
    this.invalidate();
  }

  arrange() {
    let lines = 1;
    let used = 0;
    for (const word of this.text.split(" ")) {
      const needed = (word.length + 1) * CHAR_WIDTH;
      if (used > 0 && used + needed > this.width) {
        lines += 1;
        used = 0;
      }
      used += needed;
    }
    return lines * LINE_HEIGHT;
  }

  paint(left, top, commands) {
    commands.push({ shape: "text", left, top, extent: this.text.length });
  }
}

class Button extends Label {
  arrange() {
    return super.arrange() + 6;
  }
}

class Checkbox extends Widget {
  constructor(role) {
    super(role);
    this.checked = false;
    this.on("click", () => {
      this.checked = !this.checked;
      this.emit("toggle", this.checked);
    });
  }

  paint(left, top, commands) {
    commands.push({ shape: "tick", left, top, extent: Number(this.checked) });
  }
}

function commandButton(command) {
  const button = new Button("button", command);
  button.on("click", (event) => {
    event.stopped = true;
    button.emit(command);
  });
  return button;
}

function makeCard(random) {
  const card = new Column("card");
  const title = card.add(new Label("title", phrase(random, 2 + random.below(6))));
  const tasks = card.add(new Column("tasks", 1));
  const count = random.below(4);
  for (let i = 0; i < count; i++) {
    const task = tasks.add(new Row("task"));
    task.add(new Checkbox("checkbox"));
    task.add(new Label("label", phrase(random, 1 + random.below(3))));
  }
  const actions = card.add(new Row("actions"));
  for (const command of ["move", "fold", "delete"]) actions.add(commandButton(command));
  card.on("fold", (event) => {
    event.stopped = true;
    tasks.visible = !tasks.visible;
    card.invalidate();
  });
  card.on("key", (event) => title.setText(`${title.text} ${event.detail}`));
  return card;
}

function makeLane(random, done) {
  const lane = new Column("lane", 4);
  const header = lane.add(new Row("header"));
  const caption = header.add(new Label("caption"));
  header.add(commandButton("new"));
  const cards = lane.add(new Column("cards"));
  const initial = 4 + random.below(10);
  for (let i = 0; i < initial; i++) cards.add(makeCard(random));
  const name = phrase(random, 1);
  done.subscribe((count) => caption.setText(`${name} ${cards.children.length} / ${count}`));
  lane.on("new", () => cards.insert(0, makeCard(random)));
  return lane;
}

class Window {
  constructor(random, counts) {
    this.random = random;
    this.counts = counts;
    this.focus = null;
    const done = new Signal(0);
    this.root = new Column("window");
    const status = this.root.add(new Label("status"));
    done.subscribe((count) => status.setText(`${count} tasks done`));
    const board = this.root.add(new Row("board"));
    const lanes = 3 + random.below(4);
    for (let i = 0; i < lanes; i++) board.add(makeLane(random, done));

    board.on("toggle", (event) => done.update(done.value + (event.detail ? 1 : -1)));
    board.on("move", (event) => {
      const cards = random.pick(board.findAll("cards", []));
      cards.insert(0, event.target.closest("card"));
    });
    this.root.on("delete", (event) => {
      const card = event.target.closest("card");
      if (this.focus === card) this.focus = null;
      card.detach();
    });
    this.root.on("click", (event) => {
      this.focus = event.target.closest("card");
    });
    for (const type of ["click", "key", "toggle", "move", "new", "delete"]) {
      this.root.on(type, (event) => this.counts.set(event.type, (this.counts.get(event.type) ?? 0) + 1));
    }
    this.root.layout(1200);
  }

  interact() {
    const { random, root } = this;
    let width = root.width;
    const roll = random.below(100);
    if (roll < 70) {
      root.hit(random.below(root.width), random.below(root.height)).emit("click");
    } else if (roll < 92) {
      if (this.focus !== null) this.focus.emit("key", random.pick(WORDS));
    } else if (roll < 98) {
      random.pick(root.findAll("header", [])).emit("new");
    } else {
      width = 900 + random.below(700);
    }
    root.layout(width);
  }

  snapshot(checksum) {
    const commands = [];
    this.root.paint(0, 0, commands);
    for (const { shape, left, top, extent } of commands) {
      checksum = (checksum * 31 + shape.length + left * 3 + top * 5 + extent) % 1000000007;
    }
    return checksum;
  }
}

function main(n) {
  const random = new Random(90210);
  const counts = new Map();
  let checksum = 0;
  let cards = 0;
  for (let number = 0; number < n; number++) {
    const window = new Window(random, counts);
    for (let frame = 0; frame < 5; frame++) {
      for (let i = 0; i < 30; i++) window.interact();
      checksum = window.snapshot(checksum);
    }
    cards += window.root.findAll("card", []).length;
  }
  const events = [...counts.keys()].sort().map((type) => `${type}=${counts.get(type)}`);
  console.log(`${cards} ${events.join(" ")} ${checksum}`);
}

main(Number(process.argv[2]));
