const PRODUCTS = ["tea", "coffee", "bread", "milk", "rice", "soap", "salt", "jam"];
const ticks = Number(process.argv[2]);
const stock = PRODUCTS.map(() => 20);
const sold = new Map(), baskets = new Map();
let seed = 2024, revenue = 0, missed = 0, waiting = 0, longest = 0;

function randomBelow(limit) {
  seed = seed * 16807 % 2147483647;
  return seed % limit;
}

function sell(item, quantity) {
  if (stock[item] < quantity) {
    missed++;
  } else {
    stock[item] -= quantity;
    revenue += quantity * (1.25 + item * 0.5);
    const name = PRODUCTS[item];
    sold.set(name, (sold.get(name) ?? 0) + quantity);
  }
}

for (let tick = 0; tick < ticks; tick++) {
  if (randomBelow(100) < 55) waiting++;
  if (waiting > longest) longest = waiting;
  if (waiting > 0 && randomBelow(100) < 60) {
    waiting--;
    let basket = 0;
    const lines = 1 + randomBelow(4);
    for (let line = 0; line < lines; line++) {
      const quantity = 1 + randomBelow(3);
      sell(randomBelow(PRODUCTS.length), quantity);
      basket += quantity;
    }
    baskets.set(basket, (baskets.get(basket) ?? 0) + 1);
  }
  if (tick % 50 === 0) {
    for (let item = 0; item < stock.length; item++) {
      if (stock[item] < 15) stock[item] += 20;
    }
  }
}

console.log(`${revenue.toFixed(2)} ${missed} ${longest} ${sold.get("tea")} ${sold.get("jam")} ${baskets.get(5)}`);
