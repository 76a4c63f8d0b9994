// JavaScript has no tuple keys: a cell's key is the number y * SIDE + x.
const SIDE = 120;
const DIRECTIONS = [[1, 0], [0, 1], [-1, 0], [0, -1]];
const key = ([x, y]) => y * SIDE + x;

function makeWalls(seed) {
  const walls = new Set();
  for (let y = 0; y < SIDE; y++) {
    for (let x = 0; x < SIDE; x++) {
      seed = seed * 16807 % 2147483647;
      if (seed % 100 < 25 && x + y > 4) walls.add(key([x, y]));
    }
  }
  return walls;
}

function neighbours([x, y], walls) {
  const found = [];
  for (const [dx, dy] of DIRECTIONS) {
    const nx = x + dx, ny = y + dy;
    if (nx >= 0 && nx < SIDE && ny >= 0 && ny < SIDE && !walls.has(key([nx, ny]))) found.push([nx, ny]);
  }
  return found;
}

function bfs(start, walls) {
  const steps = new Map([[key(start), 0]]);
  const queue = [start];
  let head = 0;
  while (head < queue.length) {
    const cell = queue[head++];
    for (const other of neighbours(cell, walls)) {
      if (!steps.has(key(other))) {
        steps.set(key(other), steps.get(key(cell)) + 1);
        queue.push(other);
      }
    }
  }
  return steps;
}

function heapPush(heap, item) {
  let i = heap.push(item) - 1;
  while (i > 0) {
    const parent = (i - 1) >> 1;
    if (heap[parent][0] <= item[0]) break;
    heap[i] = heap[parent];
    i = parent;
  }
  heap[i] = item;
}

function heapPop(heap) {
  const top = heap[0], item = heap.pop(), size = heap.length;
  if (size > 0) {
    let i = 0;
    while (2 * i + 1 < size) {
      let child = 2 * i + 1;
      if (child + 1 < size && heap[child + 1][0] < heap[child][0]) child++;
      if (item[0] <= heap[child][0]) break;
      heap[i] = heap[child];
      i = child;
    }
    heap[i] = item;
  }
  return top;
}

function makeGraph(count, seed) {
  const graph = [];
  for (let node = 0; node < count; node++) {
    const edges = [[(node + 1) % count, 100]];
    for (let k = 0; k < 4; k++) {
      seed = seed * 16807 % 2147483647;
      edges.push([seed % count, 1 + seed % 97]);
    }
    graph.push(edges);
  }
  return graph;
}

function dijkstra(graph, source) {
  const best = new Array(graph.length).fill(null);
  best[source] = 0;
  const heap = [[0, source]];
  while (heap.length > 0) {
    const [distance, node] = heapPop(heap);
    if (distance > best[node]) continue;
    for (const [target, weight] of graph[node]) {
      const candidate = distance + weight;
      if (best[target] === null || candidate < best[target]) {
        best[target] = candidate;
        heapPush(heap, [candidate, target]);
      }
    }
  }
  return best;
}

function main(n) {
  const graph = makeGraph(20000, 7);
  let reached = 0, walked = 0, driven = 0;
  for (let trip = 0; trip < n; trip++) {
    const steps = bfs([0, 0], makeWalls(trip + 1));
    reached += steps.size;
    for (const count of steps.values()) walked += count;
    for (const distance of dijkstra(graph, trip)) driven += distance;
  }
  console.log(`${reached} ${walked} ${driven}`);
}

main(Number(process.argv[2]));
