import sys

POINTS = 1200
DIMENSIONS = 4
BLOBS = 8
NOISE = -1

seed = 29


def uniform():
    global seed
    seed = seed * 48271 % 2147483647
    return seed / 2147483647


def random_point():
    return [uniform() * 100 for _ in range(DIMENSIONS)]


def make_points():
    centres = [random_point() for _ in range(BLOBS)]
    points = []
    for _ in range(POINTS):
        if uniform() < 0.1:
            points.append(random_point())
        else:
            centre = centres[int(uniform() * BLOBS)]
            points.append([x + (uniform() + uniform() + uniform() - 1.5) * 12 for x in centre])
    return points


def squared_distance(a, b):
    total = 0
    for d in range(len(a)):
        gap = a[d] - b[d]
        total += gap * gap
    return total


def nearest(point, centres):
    best = 0
    best_distance = float("inf")
    for index, centre in enumerate(centres):
        distance = squared_distance(point, centre)
        if distance < best_distance:
            best = index
            best_distance = distance
    return best


def mean(points):
    total = [0] * DIMENSIONS
    for point in points:
        for d in range(DIMENSIONS):
            total[d] += point[d]
    return [x / len(points) for x in total]


class Fit:
    def __init__(self, rounds, inertia):
        self.rounds = rounds
        self.inertia = inertia


def k_means(points, k):
    centres = points[:k]
    labels = [-1] * len(points)
    rounds = 0
    changed = True
    while changed and rounds < 50:
        changed = False
        rounds += 1
        groups = [[] for _ in range(k)]
        for i, point in enumerate(points):
            label = nearest(point, centres)
            groups[label].append(point)
            if label != labels[i]:
                labels[i] = label
                changed = True
        for label, group in enumerate(groups):
            if group:
                centres[label] = mean(group)
    inertia = 0
    for point, label in zip(points, labels):
        inertia += squared_distance(point, centres[label])
    return Fit(rounds, inertia)


def within(points, centre, radius):
    return [i for i, point in enumerate(points) if squared_distance(point, centre) <= radius * radius]


def dbscan(points, radius, min_points):
    labels = [None] * len(points)
    cluster = 0
    for i, point in enumerate(points):
        if labels[i] is not None:
            continue
        pending = within(points, point, radius)
        if len(pending) < min_points:
            labels[i] = NOISE
            continue
        labels[i] = cluster
        while pending:
            j = pending.pop()
            if labels[j] == NOISE:
                labels[j] = cluster
            if labels[j] is not None:
                continue
            labels[j] = cluster
            near = within(points, points[j], radius)
            if len(near) >= min_points:
                pending.extend(near)
        cluster += 1
    return labels


def main(n):
    rounds = inertia = clusters = strays = 0
    for _ in range(n):
        points = make_points()
        for k in [4, 8, 12, 16]:
            fit = k_means(points, k)
            rounds += fit.rounds
            inertia += fit.inertia
        labels = dbscan(points, 8, 5)
        clusters += max(labels) + 1
        strays += labels.count(NOISE)
    print(f"{rounds} {inertia / n:.2f} {clusters} {strays}")


main(int(sys.argv[1]))
