local function zeros(last)
  local row = {}
  for j = 0, last do row[j] = 0 end
  return row
end

local function make_table(last_row, last_column)
  local rows = {}
  for i = 0, last_row do rows[i] = zeros(last_column) end
  return rows
end

local function make_strand(length, seed)
  local letters = {}
  for i = 1, length do
    seed = seed * 16807 % 2147483647
    letters[i] = ("ACGT"):sub(seed % 4 + 1, seed % 4 + 1)
  end
  return table.concat(letters)
end

local function edit_distance(a, b)
  local rows = make_table(#a, #b)
  for i = 0, #a do rows[i][0] = i end
  for j = 0, #b do rows[0][j] = j end
  for i = 1, #a do
    for j = 1, #b do
      local cost = a:byte(i) == b:byte(j) and 0 or 1
      rows[i][j] = math.min(rows[i - 1][j] + 1, rows[i][j - 1] + 1, rows[i - 1][j - 1] + cost)
    end
  end
  return rows[#a][#b]
end

local function common_length(a, b)
  local previous = zeros(#b)
  for i = 1, #a do
    local letter, current = a:byte(i), { [0] = 0 }
    for j = 1, #b do
      if letter == b:byte(j) then current[j] = previous[j - 1] + 1
      else current[j] = math.max(previous[j], current[j - 1]) end
    end
    previous = current
  end
  return previous[#b]
end

local function knapsack(weights, values, capacity)
  local best = make_table(#weights, capacity)
  for i = 1, #weights do
    for room = 0, capacity do
      best[i][room] = best[i - 1][room]
      if weights[i] <= room then
        best[i][room] = math.max(best[i - 1][room], best[i - 1][room - weights[i]] + values[i])
      end
    end
  end
  return best[#weights][capacity]
end

local function main(n)
  local edits, common, packed = 0, 0, 0
  for trial = 0, n - 1 do
    local a, b = make_strand(400, 2 * trial + 1), make_strand(380, 2 * trial + 2)
    edits = edits + edit_distance(a, b)
    common = common + common_length(a, b)
    local weights, values = {}, {}
    for i = 0, 99 do
      weights[i + 1] = 5 + (i * 37 + trial) % 61
      values[i + 1] = 10 + (i * 91 + trial * 7) % 113
    end
    packed = packed + knapsack(weights, values, 1500)
  end
  print(string.format("%d %d %d", edits, common, packed))
end

main(tonumber(arg[1]))
