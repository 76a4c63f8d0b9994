const POINTS = 1200, DIMENSIONS = 4, BLOBS = 8, NOISE = -1;

let seed = 29;
function uniform() {
  seed = seed * 48271 % 2147483647;
  return seed / 2147483647;
}

const randomPoint = () => Array.from({ length: DIMENSIONS }, () => uniform() * 100);

function makePoints() {
  const centres = Array.from({ length: BLOBS }, randomPoint), points = [];
  for (let i = 0; i < POINTS; i++) {
    if (uniform() < 0.1) {
      points.push(randomPoint());
    } else {
      const centre = centres[Math.floor(uniform() * BLOBS)];
      points.push(centre.map(x => x + (uniform() + uniform() + uniform() - 1.5) * 12));
    }
  }
  return points;
}

function squaredDistance(a, b) {
  let total = 0;
  for (let d = 0; d < a.length; d++) {
    const gap = a[d] - b[d];
    total += gap * gap;
  }
  return total;
}

function nearest(point, centres) {
  let best = 0, bestDistance = Infinity;
  for (let index = 0; index < centres.length; index++) {
    const distance = squaredDistance(point, centres[index]);
    if (distance < bestDistance) {
      best = index;
      bestDistance = distance;
    }
  }
  return best;
}

function mean(points) {
  const total = new Array(DIMENSIONS).fill(0);
  for (const point of points) {
    for (let d = 0; d < DIMENSIONS; d++) total[d] += point[d];
  }
  return total.map(x => x / points.length);
}

function kMeans(points, k) {
  const centres = points.slice(0, k), labels = new Array(points.length).fill(-1);
  let rounds = 0, changed = true;
  while (changed && rounds < 50) {
    changed = false;
    rounds++;
    const groups = Array.from({ length: k }, () => []);
    for (let i = 0; i < points.length; i++) {
      const label = nearest(points[i], centres);
      groups[label].push(points[i]);
      if (label !== labels[i]) {
        labels[i] = label;
        changed = true;
      }
    }
    for (let label = 0; label < k; label++) {
      if (groups[label].length > 0) centres[label] = mean(groups[label]);
    }
  }
  let inertia = 0;
  for (let i = 0; i < points.length; i++) inertia += squaredDistance(points[i], centres[labels[i]]);
  return { rounds, inertia };
}

function within(points, centre, radius) {
  const found = [];
  for (let i = 0; i < points.length; i++) {
    if (squaredDistance(points[i], centre) <= radius * radius) found.push(i);
  }
  return found;
}

function dbscan(points, radius, minPoints) {
  const labels = new Array(points.length).fill(null);
  let cluster = 0;
  for (let i = 0; i < points.length; i++) {
    if (labels[i] !== null) continue;
    const pending = within(points, points[i], radius);
    if (pending.length < minPoints) {
      labels[i] = NOISE;
      continue;
    }
    labels[i] = cluster;
    while (pending.length > 0) {
      const j = pending.pop();
      if (labels[j] === NOISE) labels[j] = cluster;
      if (labels[j] !== null) continue;
      labels[j] = cluster;
      const near = within(points, points[j], radius);
      if (near.length >= minPoints) pending.push(...near);
    }
    cluster++;
  }
  return labels;
}

function main(n) {
  let rounds = 0, inertia = 0, clusters = 0, strays = 0;
  for (let turn = 0; turn < n; turn++) {
    const points = makePoints();
    for (const k of [4, 8, 12, 16]) {
      const fit = kMeans(points, k);
      rounds += fit.rounds;
      inertia += fit.inertia;
    }
    const labels = dbscan(points, 8, 5);
    clusters += Math.max(...labels) + 1;
    strays += labels.filter(label => label === NOISE).length;
  }
  console.log(`${rounds} ${(inertia / n).toFixed(2)} ${clusters} ${strays}`);
}

main(Number(process.argv[2]));
