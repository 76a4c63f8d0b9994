import sys

WORDS = ["alpha", "bravo", "charlie", "delta", "echo", "fox\\ttrot", "golf", "ho\\\"tel", "india", "juli\\u0065t"]
KEYS = ["id", "name", "tags", "owner", "price", "active", "children", "note", "size", "origin", "rank", "parts"]
ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\"": "\"", "\\": "\\", "/": "/"}


class ParseError(ValueError):
    pass


class Random:
    def __init__(self, seed):
        self.seed = seed

    def below(self, limit):
        self.seed = self.seed * 16807 % 2147483647
        return self.seed % limit


class Writer:
    def __init__(self, random):
        self.random = random
        self.parts = []

    def scalar(self):
        subject = self.random.below(8)
        if subject == 0:
            return "null"
        elif subject == 1:
            return "true" if self.random.below(2) == 0 else "false"
        elif subject == 2 or subject == 3:
            return f"{self.random.below(200000) - 1000}"
        elif subject == 4:
            return f"{self.random.below(1000)}.{self.random.below(4) * 25}"
        else:
            return "\"" + WORDS[self.random.below(10)] + " " + WORDS[self.random.below(5)] + "\""

    def value(self, depth):
        choice = self.random.below(10)
        if depth == 0 or depth < 4 and choice < 3:
            return self.parts.append(self.scalar())
        elif choice < 6:
            self.parts.append("[")
            for i in range(2 + self.random.below(5)):
                if i > 0:
                    self.parts.append(", ")
                self.value(depth - 1)
            return self.parts.append("]")
        else:
            self.parts.append("{\n")
            first = self.random.below(6)
            for i in range(2 + self.random.below(5)):
                if i > 0:
                    self.parts.append(",\n")
                self.parts.append("  \"" + KEYS[first + i] + "\": ")
                self.value(depth - 1)
            return self.parts.append("\n}")


def is_digit(ch):
    return ch >= "0" and ch <= "9"


class Parser:
    def __init__(self, text):
        self.text = text
        self.pos = 0

    def peek(self):
        return self.text[self.pos] if self.pos < len(self.text) else ""

    def fail(self, wanted):
        raise ParseError(f"expected {wanted} at {self.pos}")

    def accept(self, ch):
        if self.peek() != ch:
            return False
        self.pos += 1
        return True

    def expect(self, ch):
        if not self.accept(ch):
            self.fail(ch)

    def skip_space(self):
        ch = self.peek()
        while ch == " " or ch == "\n" or ch == "\t" or ch == "\r":
            self.pos += 1
            ch = self.peek()

    def document(self):
        result = self.value()
        if self.pos != len(self.text):
            self.fail("the end")
        return result

    def value(self):
        self.skip_space()
        subject = self.peek()
        if subject == "{":
            result = self.members()
        elif subject == "[":
            result = self.elements()
        elif subject == "\"":
            result = self.string()
        elif subject == "t":
            result = self.word("true", True)
        elif subject == "f":
            result = self.word("false", False)
        elif subject == "n":
            result = self.word("null", None)
        else:
            result = self.number()
        self.skip_space()
        return result

    def word(self, spelling, meaning):
        for ch in spelling:
            self.expect(ch)
        return meaning

    def members(self):
        fields = {}
        self.expect("{")
        self.skip_space()
        if self.accept("}"):
            return fields
        while True:
            self.skip_space()
            key = self.string()
            self.skip_space()
            self.expect(":")
            fields[key] = self.value()
            if not self.accept(","):
                break
        self.expect("}")
        return fields

    def elements(self):
        items = []
        self.expect("[")
        self.skip_space()
        if self.accept("]"):
            return items
        while True:
            items.append(self.value())
            if not self.accept(","):
                break
        self.expect("]")
        return items

    def string(self):
        self.expect("\"")
        result = ""
        start = self.pos
        while True:
            ch = self.peek()
            if ch == "\"":
                break
            if ch == "":
                self.fail("a closing quote")
            if ch == "\\":
                result = result + self.text[start:self.pos] + self.escape()
                start = self.pos
            else:
                self.pos += 1
        result += self.text[start:self.pos]
        self.pos += 1
        return result

    def escape(self):
        self.pos += 1
        if self.accept("u"):
            if self.pos + 4 > len(self.text):
                self.fail("four digits")
            self.pos += 4
            return chr(int(self.text[self.pos - 4:self.pos], 16))
        meaning = ESCAPES.get(self.peek())
        if meaning is None:
            self.fail("an escape")
        self.pos += 1
        return meaning

    def digits(self):
        if not is_digit(self.peek()):
            self.fail("a digit")
        while is_digit(self.peek()):
            self.pos += 1

    def number(self):
        start = self.pos
        self.accept("-")
        self.digits()
        if not self.accept("."):
            return int(self.text[start:self.pos])
        self.digits()
        return float(self.text[start:self.pos])


class Census:
    def __init__(self):
        self.nodes = 0
        self.letters = 0
        self.amount = 0.0

    def visit(self, value):
        self.nodes += 1
        if isinstance(value, dict):
            for key, item in value.items():
                self.letters += len(key)
                self.visit(item)
        elif isinstance(value, list):
            for item in value:
                self.visit(item)
        elif isinstance(value, str):
            self.letters += len(value)
        elif isinstance(value, bool):
            if value:
                self.amount += 1.0
        elif value is not None:
            self.amount += value


def main(n):
    random = Random(77)
    texts = []
    for i in range(40):
        writer = Writer(random)
        writer.value(5)
        text = "".join(writer.parts)
        texts.append(text[0:len(text) // 2] if i % 10 == 9 else text)
    census = Census()
    complaints = 0
    for i in range(n):
        try:
            census.visit(Parser(texts[i % 40]).document())
        except ParseError as problem:
            message = str(problem)
            complaints += len(message)
    print(f"{census.nodes} {census.letters} {census.amount:.2f} {complaints}")


main(int(sys.argv[1]))
