-- Lua has no tuple keys: a cell's key is the number y * SIDE + x.
local SIDE = 120
local DIRECTIONS = { { 1, 0 }, { 0, 1 }, { -1, 0 }, { 0, -1 } }

local function key(cell) return cell[2] * SIDE + cell[1] end

local function make_walls(seed)
  local walls = {}
  for y = 0, SIDE - 1 do
    for x = 0, SIDE - 1 do
      seed = seed * 16807 % 2147483647
      if seed % 100 < 25 and x + y > 4 then walls[key({ x, y })] = true end
    end
  end
  return walls
end

local function neighbours(cell, walls)
  local found = {}
  for _, direction in ipairs(DIRECTIONS) do
    local nx, ny = cell[1] + direction[1], cell[2] + direction[2]
    if nx >= 0 and nx < SIDE and ny >= 0 and ny < SIDE and not walls[key({ nx, ny })] then
      found[#found + 1] = { nx, ny }
    end
  end
  return found
end

local function bfs(start, walls)
  local steps, queue, head = { [key(start)] = 0 }, { start }, 1
  while head <= #queue do
    local cell = queue[head]
    head = head + 1
    for _, other in ipairs(neighbours(cell, walls)) do
      if not steps[key(other)] then
        steps[key(other)] = steps[key(cell)] + 1
        queue[#queue + 1] = other
      end
    end
  end
  return steps
end

local function heap_push(heap, item)
  local i = #heap + 1
  heap[i] = item
  while i > 1 do
    local parent = math.floor(i / 2)
    if heap[parent][1] <= item[1] then break end
    heap[i] = heap[parent]
    i = parent
  end
  heap[i] = item
end

local function heap_pop(heap)
  local top = heap[1]
  local item = table.remove(heap)
  local size = #heap
  if size > 0 then
    local i = 1
    while 2 * i <= size do
      local child = 2 * i
      if child < size and heap[child + 1][1] < heap[child][1] then child = child + 1 end
      if item[1] <= heap[child][1] then break end
      heap[i] = heap[child]
      i = child
    end
    heap[i] = item
  end
  return top
end

local function make_graph(count, seed)
  local graph = {}
  for node = 1, count do
    local edges = { { node % count + 1, 100 } }
    for _ = 1, 4 do
      seed = seed * 16807 % 2147483647
      edges[#edges + 1] = { seed % count + 1, 1 + seed % 97 }
    end
    graph[node] = edges
  end
  return graph
end

local function dijkstra(graph, source)
  local best = {}
  for node = 1, #graph do best[node] = false end
  best[source] = 0
  local heap = { { 0, source } }
  while #heap > 0 do
    local top = heap_pop(heap)
    local distance, node = top[1], top[2]
    if distance <= best[node] then
      for _, edge in ipairs(graph[node]) do
        local target, candidate = edge[1], distance + edge[2]
        if not best[target] or candidate < best[target] then
          best[target] = candidate
          heap_push(heap, { candidate, target })
        end
      end
    end
  end
  return best
end

local function main(n)
  local graph = make_graph(20000, 7)
  local reached, walked, driven = 0, 0, 0
  for trip = 1, n do
    for _, count in pairs(bfs({ 0, 0 }, make_walls(trip))) do
      reached = reached + 1
      walked = walked + count
    end
    for _, distance in ipairs(dijkstra(graph, trip)) do driven = driven + distance end
  end
  print(string.format("%d %d %d", reached, walked, driven))
end

main(tonumber(arg[1]))
