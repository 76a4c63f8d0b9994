function makeTable(rows, columns) {
  return Array.from({ length: rows }, () => new Array(columns).fill(0));
}

function makeStrand(length, seed) {
  const letters = [];
  for (let i = 0; i < length; i++) {
    seed = seed * 16807 % 2147483647;
    letters.push("ACGT"[seed % 4]);
  }
  return letters.join("");
}

function editDistance(a, b) {
  const table = makeTable(a.length + 1, b.length + 1);
  for (let i = 0; i <= a.length; i++) table[i][0] = i;
  for (let j = 0; j <= b.length; j++) table[0][j] = j;
  for (let i = 1; i <= a.length; i++) {
    for (let j = 1; j <= b.length; j++) {
      const cost = a[i - 1] === b[j - 1] ? 0 : 1;
      table[i][j] = Math.min(table[i - 1][j] + 1, table[i][j - 1] + 1, table[i - 1][j - 1] + cost);
    }
  }
  return table[a.length][b.length];
}

function commonLength(a, b) {
  let previous = new Array(b.length + 1).fill(0);
  for (const letter of a) {
    const current = [0];
    for (let j = 0; j < b.length; j++) {
      if (letter === b[j]) current.push(previous[j] + 1);
      else current.push(Math.max(previous[j + 1], current[j]));
    }
    previous = current;
  }
  return previous.at(-1);
}

function knapsack(weights, values, capacity) {
  const best = makeTable(weights.length + 1, capacity + 1);
  for (let i = 0; i < weights.length; i++) {
    for (let room = 0; room <= capacity; room++) {
      best[i + 1][room] = best[i][room];
      if (weights[i] <= room) best[i + 1][room] = Math.max(best[i][room], best[i][room - weights[i]] + values[i]);
    }
  }
  return best[weights.length][capacity];
}

function main(n) {
  let edits = 0, common = 0, packed = 0;
  for (let trial = 0; trial < n; trial++) {
    const a = makeStrand(400, 2 * trial + 1), b = makeStrand(380, 2 * trial + 2);
    edits += editDistance(a, b);
    common += commonLength(a, b);
    const weights = [], values = [];
    for (let i = 0; i < 100; i++) {
      weights.push(5 + (i * 37 + trial) % 61);
      values.push(10 + (i * 91 + trial * 7) % 113);
    }
    packed += knapsack(weights, values, 1500);
  }
  console.log(`${edits} ${common} ${packed}`);
}

main(Number(process.argv[2]));
