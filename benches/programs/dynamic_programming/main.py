import sys


def make_table(rows, columns):
    return [[0] * columns for _ in range(rows)]


def make_strand(length, seed):
    letters = []
    for _ in range(length):
        seed = seed * 16807 % 2147483647
        letters.append("ACGT"[seed % 4])
    return "".join(letters)


def edit_distance(a, b):
    table = make_table(len(a) + 1, len(b) + 1)
    for i in range(len(a) + 1):
        table[i][0] = i
    for j in range(len(b) + 1):
        table[0][j] = j
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            table[i][j] = min(table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + cost)
    return table[len(a)][len(b)]


def common_length(a, b):
    previous = [0] * (len(b) + 1)
    for letter in a:
        current = [0]
        for j in range(len(b)):
            if letter == b[j]:
                current.append(previous[j] + 1)
            else:
                current.append(max(previous[j + 1], current[j]))
        previous = current
    return previous[-1]


def knapsack(weights, values, capacity):
    best = make_table(len(weights) + 1, capacity + 1)
    for i in range(len(weights)):
        for room in range(capacity + 1):
            best[i + 1][room] = best[i][room]
            if weights[i] <= room:
                best[i + 1][room] = max(best[i][room], best[i][room - weights[i]] + values[i])
    return best[len(weights)][capacity]


def main(n):
    edits = common = packed = 0
    for trial in range(n):
        a = make_strand(400, 2 * trial + 1)
        b = make_strand(380, 2 * trial + 2)
        edits += edit_distance(a, b)
        common += common_length(a, b)
        weights = [5 + (i * 37 + trial) % 61 for i in range(100)]
        values = [10 + (i * 91 + trial * 7) % 113 for i in range(100)]
        packed += knapsack(weights, values, 1500)
    print(edits, common, packed)


main(int(sys.argv[1]))
