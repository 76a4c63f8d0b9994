local NAMES = { "width", "height", "total", "index", "offset", "scale", "count" }

local function is_digit(c) return c >= "0" and c <= "9" end
local function is_alpha(c) return (c >= "a" and c <= "z") or (c >= "A" and c <= "Z") end
local function is_alnum(c) return is_alpha(c) or is_digit(c) end

local function make_source(seed)
  local source = ""
  for line = 0, 99 do
    seed = seed * 16807 % 2147483647
    local target, operand = NAMES[seed % 7 + 1], NAMES[seed % 5 + 1]
    source = source
      .. string.format("%s%d = (%s + %d) * %d - 'item %d';\n", target, line, operand, seed % 1000, seed % 37, line)
  end
  return source
end

local function tokenize(source)
  local tokens, i = {}, 1
  while i <= #source do
    local c, start = source:sub(i, i), i
    i = i + 1
    if c ~= " " and c ~= "\n" then
      if is_digit(c) then
        while i <= #source and is_digit(source:sub(i, i)) do i = i + 1 end
        tokens[#tokens + 1] = { kind = "number", text = source:sub(start, i - 1) }
      elseif is_alpha(c) then
        while i <= #source and is_alnum(source:sub(i, i)) do i = i + 1 end
        tokens[#tokens + 1] = { kind = "name", text = source:sub(start, i - 1) }
      elseif c == "'" then
        local text = ""
        while source:sub(i, i) ~= "'" do
          text = text .. source:sub(i, i)
          i = i + 1
        end
        i = i + 1
        tokens[#tokens + 1] = { kind = "string", text = text }
      else
        tokens[#tokens + 1] = { kind = "symbol", text = c }
      end
    end
  end
  return tokens
end

local function render(tokens)
  local parts = {}
  for i, token in ipairs(tokens) do
    if token.kind == "number" then parts[i] = tostring(tonumber(token.text) * 2)
    elseif token.kind == "name" then parts[i] = token.text:upper()
    else parts[i] = "<" .. token.kind .. ":" .. token.text .. ">" end
  end
  return table.concat(parts, " ")
end

local function main(n)
  local count, checksum = 0, 0
  for seed = 1, n do
    local tokens = tokenize(make_source(seed))
    count = count + #tokens
    local text = render(tokens)
    for i = 1, #text do checksum = (checksum * 31 + text:byte(i)) % 1000003 end
  end
  print(string.format("%d %d", count, checksum))
end

main(tonumber(arg[1]))
