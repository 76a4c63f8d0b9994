import sys


class Random:
    def __init__(self, seed):
        self.seed = seed

    def below(self, limit):
        self.seed = self.seed * 48271 % 2147483647
        return self.seed % limit

    def pick(self, items):
        return items[self.below(len(items))]


WORDS = ["open", "save", "draft", "invoice", "meeting", "review", "budget", "call", "plan", "ship", "fix", "notes"]
CHAR_WIDTH = 7
LINE_HEIGHT = 16


def phrase(random, count):
    return " ".join([random.pick(WORDS) for _ in range(count)])


class Event:
    def __init__(self, type, target, detail):
        self.type = type
        self.target = target
        self.detail = detail
        self.stopped = False


class Signal:
    def __init__(self, value):
        self.value = value
        self.subscribers = []

    def subscribe(self, callback):
        self.subscribers.append(callback)
        callback(self.value)

    def update(self, value):
        self.value = value
        for callback in self.subscribers:
            callback(value)


class Widget:
    def __init__(self, role):
        self.role = role
        self.parent = None
        self.children = []
        self.listeners = {}
        self.visible = True
        self.dirty = True
        self.x = 0
        self.y = 0
        self.width = 0
        self.height = 0

    def invalidate(self):
        widget = self
        while widget is not None:
            widget.dirty = True
            widget = widget.parent

    def add(self, child):
        return self.insert(len(self.children), child)

    def insert(self, index, child):
        child.detach()
        child.parent = self
        self.children.insert(index, child)
        self.invalidate()
        return child

    def detach(self):
        if self.parent is None:
            return
        self.parent.children.remove(self)
        self.parent.invalidate()
        self.parent = None

    def closest(self, role):
        widget = self
        while widget is not None and widget.role != role:
            widget = widget.parent
        return widget

    def find_all(self, role, found):
        if self.role == role:
            found.append(self)
        for child in self.children:
            child.find_all(role, found)
        return found

    def on(self, type, listener):
        self.listeners.setdefault(type, []).append(listener)

    def emit(self, type, detail=None):
        event = Event(type, self, detail)
        widget = self
        while widget is not None and not event.stopped:
            for listener in widget.listeners.get(type, []):
                listener(event)
            widget = widget.parent

    def layout(self, width):
        if self.dirty or width != self.width:
            self.width = width
            self.height = self.arrange()
            self.dirty = False

    def arrange(self):
        return LINE_HEIGHT

    def hit(self, x, y):
        for child in self.children:
            if child.visible and child.x <= x < child.x + child.width and child.y <= y < child.y + child.height:
                return child.hit(x - child.x, y - child.y)
        return self

    def paint(self, left, top, commands):
        for child in self.children:
            if child.visible:
                child.paint(left + child.x, top + child.y, commands)


class Column(Widget):
    def __init__(self, role, padding=2):
        super().__init__(role)
        self.padding = padding

    def arrange(self):
        y = self.padding
        for child in self.children:
            if not child.visible:
                continue
            child.layout(self.width - 2 * self.padding)
            child.x = self.padding
            child.y = y
            y += child.height + self.padding
        return y

    def paint(self, left, top, commands):
        commands.append(("frame", left, top, self.width * self.height))
        super().paint(left, top, commands)


class Row(Widget):
    def arrange(self):
        share = self.width // max(1, len(self.children))
        tallest = 0
        for index, child in enumerate(self.children):
            child.layout(share)
            child.x = index * share
            tallest = max(tallest, child.height)
        return tallest


class Label(Widget):
    def __init__(self, role, text=""):
        super().__init__(role)
        self.text = text

    def set_text(self, text):
        self.text = text
        self.invalidate()

    def arrange(self):
        lines = 1
        used = 0
        for word in self.text.split(" "):
            needed = (len(word) + 1) * CHAR_WIDTH
            if used > 0 and used + needed > self.width:
                lines += 1
                used = 0
            used += needed
        return lines * LINE_HEIGHT

    def paint(self, left, top, commands):
        commands.append(("text", left, top, len(self.text)))


class Button(Label):
    def arrange(self):
        return super().arrange() + 6


class Checkbox(Widget):
    def __init__(self, role):
        super().__init__(role)
        self.checked = False
        self.on("click", self.toggle)

    def toggle(self, event):
        self.checked = not self.checked
        self.emit("toggle", self.checked)

    def paint(self, left, top, commands):
        commands.append(("tick", left, top, int(self.checked)))


def command_button(command):
    button = Button("button", text=command)

    def clicked(event):
        event.stopped = True
        button.emit(command)

    button.on("click", clicked)
    return button


def make_card(random):
    card = Column("card")
    title = card.add(Label("title", text=phrase(random, 2 + random.below(6))))
    tasks = card.add(Column("tasks", padding=1))
    for _ in range(random.below(4)):
        task = tasks.add(Row("task"))
        task.add(Checkbox("checkbox"))
        task.add(Label("label", text=phrase(random, 1 + random.below(3))))
    actions = card.add(Row("actions"))
    for command in ["move", "fold", "delete"]:
        actions.add(command_button(command))

    def fold(event):
        event.stopped = True
        tasks.visible = not tasks.visible
        card.invalidate()

    card.on("fold", fold)
    card.on("key", lambda event: title.set_text(f"{title.text} {event.detail}"))
    return card


def make_lane(random, done):
    lane = Column("lane", padding=4)
    header = lane.add(Row("header"))
    caption = header.add(Label("caption"))
    header.add(command_button("new"))
    cards = lane.add(Column("cards"))
    for _ in range(4 + random.below(10)):
        cards.add(make_card(random))
    name = phrase(random, 1)
    done.subscribe(lambda count: caption.set_text(f"{name} {len(cards.children)} / {count}"))
    lane.on("new", lambda event: cards.insert(0, make_card(random)))
    return lane


class Window:
    def __init__(self, random, counts):
        self.random = random
        self.counts = counts
        self.focus = None
        done = Signal(0)
        self.root = Column("window")
        status = self.root.add(Label("status"))
        done.subscribe(lambda count: status.set_text(f"{count} tasks done"))
        board = self.root.add(Row("board"))
        for _ in range(3 + random.below(4)):
            board.add(make_lane(random, done))

        def move(event):
            cards = random.pick(board.find_all("cards", []))
            cards.insert(0, event.target.closest("card"))

        board.on("toggle", lambda event: done.update(done.value + (1 if event.detail else -1)))
        board.on("move", move)
        self.root.on("delete", self.delete)
        self.root.on("click", self.select)
        for type in ["click", "key", "toggle", "move", "new", "delete"]:
            self.root.on(type, self.count)
        self.root.layout(1200)

    def delete(self, event):
        card = event.target.closest("card")
        if self.focus is card:
            self.focus = None
        card.detach()

    def select(self, event):
        self.focus = event.target.closest("card")

    def count(self, event):
        self.counts[event.type] = self.counts.get(event.type, 0) + 1

    def interact(self):
        random = self.random
        root = self.root
        width = root.width
        roll = random.below(100)
        if roll < 70:
            root.hit(random.below(root.width), random.below(root.height)).emit("click")
        elif roll < 92:
            if self.focus is not None:
                self.focus.emit("key", random.pick(WORDS))
        elif roll < 98:
            random.pick(root.find_all("header", [])).emit("new")
        else:
            width = 900 + random.below(700)
        root.layout(width)

    def snapshot(self, checksum):
        commands = []
        self.root.paint(0, 0, commands)
        for shape, left, top, extent in commands:
            checksum = (checksum * 31 + len(shape) + left * 3 + top * 5 + extent) % 1000000007
        return checksum


def main(n):
    random = Random(90210)
    counts = {}
    checksum = 0
    cards = 0
    for _ in range(n):
        window = Window(random, counts)
        for _ in range(5):
            for _ in range(30):
                window.interact()
            checksum = window.snapshot(checksum)
        cards += len(window.root.find_all("card", []))
    print(cards, " ".join(f"{type}={counts[type]}" for type in sorted(counts)), checksum)


main(int(sys.argv[1]))
