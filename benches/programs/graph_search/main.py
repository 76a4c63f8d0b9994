import sys

SIDE = 120
DIRECTIONS = [(1, 0), (0, 1), (-1, 0), (0, -1)]


def make_walls(seed):
    walls = set()
    for y in range(SIDE):
        for x in range(SIDE):
            seed = seed * 16807 % 2147483647
            if seed % 100 < 25 and x + y > 4:
                walls.add((x, y))
    return walls


def neighbours(cell, walls):
    x, y = cell
    found = []
    for dx, dy in DIRECTIONS:
        nx = x + dx
        ny = y + dy
        if 0 <= nx < SIDE and 0 <= ny < SIDE and (nx, ny) not in walls:
            found.append((nx, ny))
    return found


def bfs(start, walls):
    steps = {start: 0}
    queue = [start]
    head = 0
    while head < len(queue):
        cell = queue[head]
        head += 1
        for other in neighbours(cell, walls):
            if other not in steps:
                steps[other] = steps[cell] + 1
                queue.append(other)
    return steps


def heap_push(heap, item):
    heap.append(item)
    i = len(heap) - 1
    while i > 0:
        parent = (i - 1) // 2
        if heap[parent][0] <= item[0]:
            break
        heap[i] = heap[parent]
        i = parent
    heap[i] = item


def heap_pop(heap):
    top = heap[0]
    item = heap.pop()
    size = len(heap)
    if size > 0:
        i = 0
        while 2 * i + 1 < size:
            child = 2 * i + 1
            if child + 1 < size and heap[child + 1][0] < heap[child][0]:
                child += 1
            if item[0] <= heap[child][0]:
                break
            heap[i] = heap[child]
            i = child
        heap[i] = item
    return top


def make_graph(count, seed):
    graph = []
    for node in range(count):
        edges = [((node + 1) % count, 100)]
        for _ in range(4):
            seed = seed * 16807 % 2147483647
            edges.append((seed % count, 1 + seed % 97))
        graph.append(edges)
    return graph


def dijkstra(graph, source):
    best = [None] * len(graph)
    best[source] = 0
    heap = [(0, source)]
    while heap:
        distance, node = heap_pop(heap)
        if distance > best[node]:
            continue
        for target, weight in graph[node]:
            candidate = distance + weight
            if best[target] is None or candidate < best[target]:
                best[target] = candidate
                heap_push(heap, (candidate, target))
    return best


def main(n):
    graph = make_graph(20000, 7)
    reached = walked = driven = 0
    for trip in range(n):
        steps = bfs((0, 0), make_walls(trip + 1))
        reached += len(steps)
        walked += sum(steps.values())
        driven += sum(dijkstra(graph, trip))
    print(reached, walked, driven)


main(int(sys.argv[1]))
