local PUZZLE = "200080300060070084030500209000105408000000000402706000301007040720040060004010003"

local function is_safe(queens, column)
  local row = #queens + 1
  for r = 1, row - 1 do
    if queens[r] == column or math.abs(queens[r] - column) == row - r then return false end
  end
  return true
end

local function count_queens(queens, size)
  if #queens == size then return 1 end
  local count = 0
  for column = 1, size do
    if is_safe(queens, column) then
      queens[#queens + 1] = column
      count = count + count_queens(queens, size)
      queens[#queens] = nil
    end
  end
  return count
end

local function make_grid(shift)
  local grid = {}
  for row = 1, 9 do
    local cells = {}
    for column = 1, 9 do
      local at = (row - 1) * 9 + column
      local digit = tonumber(PUZZLE:sub(at, at))
      cells[column] = digit == 0 and 0 or (digit + shift) % 9 + 1
    end
    grid[row] = cells
  end
  return grid
end

local function fits(grid, row, column, digit)
  for i = 1, 9 do
    if grid[row][i] == digit or grid[i][column] == digit then return false end
  end
  local top, left = row - (row - 1) % 3, column - (column - 1) % 3
  for r = top, top + 2 do
    for c = left, left + 2 do
      if grid[r][c] == digit then return false end
    end
  end
  return true
end

local function solve(grid, position)
  if position == 81 then return true end
  local row, column = math.floor(position / 9) + 1, position % 9 + 1
  if grid[row][column] ~= 0 then return solve(grid, position + 1) end
  for digit = 1, 9 do
    if fits(grid, row, column, digit) then
      grid[row][column] = digit
      if solve(grid, position + 1) then return true end
      grid[row][column] = 0
    end
  end
  return false
end

local function main(n)
  local placements, corners = 0, 0
  for shift = 0, n - 1 do
    placements = placements + count_queens({}, 9)
    local grid = make_grid(shift)
    if solve(grid, 0) then corners = corners + grid[1][1] * 100 + grid[1][2] * 10 + grid[1][3] end
  end
  print(string.format("%d %d", placements, corners))
end

main(tonumber(arg[1]))
