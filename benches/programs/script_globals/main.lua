local PRODUCTS = { "tea", "coffee", "bread", "milk", "rice", "soap", "salt", "jam" }
local ticks = tonumber(arg[1])
local stock, sold, baskets = {}, {}, {}
local seed, revenue, missed, waiting, longest = 2024, 0, 0, 0, 0
for item = 1, #PRODUCTS do stock[item] = 20 end

local function random_below(limit)
  seed = seed * 16807 % 2147483647
  return seed % limit
end

local function sell(item, quantity)
  if stock[item] < quantity then
    missed = missed + 1
  else
    stock[item] = stock[item] - quantity
    revenue = revenue + quantity * (1.25 + (item - 1) * 0.5)
    local name = PRODUCTS[item]
    sold[name] = (sold[name] or 0) + quantity
  end
end

for tick = 0, ticks - 1 do
  if random_below(100) < 55 then waiting = waiting + 1 end
  if waiting > longest then longest = waiting end
  if waiting > 0 and random_below(100) < 60 then
    waiting = waiting - 1
    local basket = 0
    for _ = 1, 1 + random_below(4) do
      local quantity = 1 + random_below(3)
      sell(1 + random_below(#PRODUCTS), quantity)
      basket = basket + quantity
    end
    baskets[basket] = (baskets[basket] or 0) + 1
  end
  if tick % 50 == 0 then
    for item = 1, #stock do
      if stock[item] < 15 then stock[item] = stock[item] + 20 end
    end
  end
end

print(string.format("%.2f %d %d %d %d %d", revenue, missed, longest, sold.tea, sold.jam, baskets[5]))
