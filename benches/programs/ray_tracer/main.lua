local Vec = {}
Vec.__index = Vec

local function vec(x, y, z) return setmetatable({ x = x, y = y, z = z }, Vec) end

function Vec:__add(other) return vec(self.x + other.x, self.y + other.y, self.z + other.z) end
function Vec:__sub(other) return vec(self.x - other.x, self.y - other.y, self.z - other.z) end
function Vec:__mul(factor) return vec(self.x * factor, self.y * factor, self.z * factor) end
function Vec:dot(other) return self.x * other.x + self.y * other.y + self.z * other.z end
function Vec:unit() return self * (1 / math.sqrt(self:dot(self))) end

local function new_ray(origin, direction) return { origin = origin, direction = direction } end

local Sphere = {}
Sphere.__index = Sphere

local function new_sphere(centre, radius, colour, shine)
  return setmetatable({ centre = centre, radius = radius, colour = colour, shine = shine }, Sphere)
end

function Sphere:intersect(ray)
  local offset = self.centre - ray.origin
  local along = offset:dot(ray.direction)
  local square = self.radius * self.radius - offset:dot(offset) + along * along
  if square < 0 then return nil end
  local distance = along - math.sqrt(square)
  return distance > 0.0001 and distance or nil
end

local LIGHT = vec(-1, 2, -1):unit()
local SKY = vec(0.4, 0.6, 0.9)

local function in_shadow(scene, point)
  local ray = new_ray(point, LIGHT)
  for _, sphere in ipairs(scene) do
    if sphere:intersect(ray) then return true end
  end
  return false
end

local function trace(scene, ray, depth)
  local nearest, closest = nil, 1e30
  for _, sphere in ipairs(scene) do
    local distance = sphere:intersect(ray)
    if distance and distance < closest then nearest, closest = sphere, distance end
  end
  if not nearest then return SKY end
  local point = ray.origin + ray.direction * closest
  local normal = (point - nearest.centre):unit()
  local light = in_shadow(scene, point) and 0 or math.max(0, normal:dot(LIGHT))
  local colour = nearest.colour * (0.1 + 0.9 * light)
  if depth == 0 then return colour end
  local bounce = ray.direction - normal * (2 * ray.direction:dot(normal))
  return colour * (1 - nearest.shine) + trace(scene, new_ray(point, bounce), depth - 1) * nearest.shine
end

local function main(n)
  local scene = { new_sphere(vec(0, -1001, 0), 1000, vec(0.8, 0.8, 0.8), 0.2) }
  for i = 0, 6 do
    scene[#scene + 1] = new_sphere(vec(1.5 * i - 4.5, 0.3 * (i % 3), 6 + i % 2), 0.8, vec(i / 7, 0.5, 1 - i / 7), 0.5)
  end
  local eye, total = vec(0, 0.5, 0), vec(0, 0, 0)
  for y = 0, n - 1 do
    for x = 0, n - 1 do
      local direction = vec(x / n - 0.5, 0.5 - y / n, 0.7):unit()
      total = total + trace(scene, new_ray(eye, direction), 3)
    end
  end
  print(string.format("%.2f %.2f %.2f", total.x, total.y, total.z))
end

main(tonumber(arg[1]))
