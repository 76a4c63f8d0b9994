print("sibling runs")
answer = 42


class Box:
    pass
