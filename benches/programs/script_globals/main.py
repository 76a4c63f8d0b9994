import sys

PRODUCTS = ["tea", "coffee", "bread", "milk", "rice", "soap", "salt", "jam"]
ticks = int(sys.argv[1])
seed = 2024
stock = [20] * len(PRODUCTS)
sold = {}
baskets = {}
revenue = 0
missed = 0
waiting = 0
longest = 0


def random_below(limit):
    global seed
    seed = seed * 16807 % 2147483647
    return seed % limit


def sell(item, quantity):
    global missed, revenue
    if stock[item] < quantity:
        missed += 1
    else:
        stock[item] -= quantity
        revenue += quantity * (1.25 + item * 0.5)
        name = PRODUCTS[item]
        sold[name] = sold.get(name, 0) + quantity


for tick in range(ticks):
    if random_below(100) < 55:
        waiting += 1
    if waiting > longest:
        longest = waiting
    if waiting > 0 and random_below(100) < 60:
        waiting -= 1
        basket = 0
        for _ in range(1 + random_below(4)):
            quantity = 1 + random_below(3)
            sell(random_below(len(PRODUCTS)), quantity)
            basket += quantity
        baskets[basket] = baskets.get(basket, 0) + 1
    if tick % 50 == 0:
        for item in range(len(stock)):
            if stock[item] < 15:
                stock[item] += 20

print(f"{revenue:.2f}", missed, longest, sold["tea"], sold["jam"], baskets[5])
