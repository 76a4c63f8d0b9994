import sys

NAMES = ["width", "height", "total", "index", "offset", "scale", "count"]


class Token:
    def __init__(self, kind, text):
        self.kind = kind
        self.text = text


def make_source(seed):
    source = ""
    for line in range(100):
        seed = seed * 16807 % 2147483647
        target = NAMES[seed % 7]
        operand = NAMES[seed % 5]
        source += f"{target}{line} = ({operand} + {seed % 1000}) * {seed % 37} - 'item {line}';\n"
    return source


def tokenize(source):
    tokens = []
    i = 0
    while i < len(source):
        c = source[i]
        start = i
        i += 1
        if c == " " or c == "\n":
            continue
        if c.isdigit():
            while i < len(source) and source[i].isdigit():
                i += 1
            tokens.append(Token("number", source[start:i]))
        elif c.isalpha():
            while i < len(source) and source[i].isalnum():
                i += 1
            tokens.append(Token("name", source[start:i]))
        elif c == "'":
            text = ""
            while source[i] != "'":
                text += source[i]
                i += 1
            i += 1
            tokens.append(Token("string", text))
        else:
            tokens.append(Token("symbol", c))
    return tokens


def render(tokens):
    parts = []
    for token in tokens:
        if token.kind == "number":
            parts.append(str(int(token.text) * 2))
        elif token.kind == "name":
            parts.append(token.text.upper())
        else:
            parts.append(f"<{token.kind}:{token.text}>")
    return " ".join(parts)


def main(n):
    count = checksum = 0
    for seed in range(1, n + 1):
        tokens = tokenize(make_source(seed))
        count += len(tokens)
        for c in render(tokens):
            checksum = (checksum * 31 + ord(c)) % 1000003
    print(count, checksum)


main(int(sys.argv[1]))
