import math
import sys

N = 64
DT = 0.1
VISCOSITY = 0.02
DIFFUSION = 0.05
SWEEPS = 12

seed = 31


def uniform():
    global seed
    seed = seed * 48271 % 2147483647
    return seed / 2147483647


def clamp(value, low, high):
    return max(low, min(high, value))


def new_grid():
    return [[0.0] * (N + 2) for _ in range(N + 2)]


def set_border(grid, sign_x, sign_y):
    for i in range(1, N + 1):
        grid[i][0] = sign_x * grid[i][1]
        grid[i][N + 1] = sign_x * grid[i][N]
    for i in range(N + 2):
        grid[0][i] = sign_y * grid[1][i]
        grid[N + 1][i] = sign_y * grid[N][i]


def relax(source, weight, divisor, sign_x, sign_y):
    grid = new_grid()
    for _ in range(SWEEPS):
        for y in range(1, N + 1):
            for x in range(1, N + 1):
                around = grid[y][x - 1] + grid[y][x + 1] + grid[y - 1][x] + grid[y + 1][x]
                grid[y][x] = (source[y][x] + weight * around) / divisor
        set_border(grid, sign_x, sign_y)
    return grid


def diffuse(grid, rate, sign_x, sign_y):
    return relax(grid, rate * DT, 1 + 4 * rate * DT, sign_x, sign_y)


def sample(grid, x, y):
    x = clamp(x, 0.5, N + 0.5)
    y = clamp(y, 0.5, N + 0.5)
    column = int(x)
    row = int(y)
    s = x - column
    t = y - row
    upper = (1 - s) * grid[row][column] + s * grid[row][column + 1]
    lower = (1 - s) * grid[row + 1][column] + s * grid[row + 1][column + 1]
    return (1 - t) * upper + t * lower


def advect(grid, u, v, sign_x, sign_y):
    moved = new_grid()
    for y in range(1, N + 1):
        for x in range(1, N + 1):
            moved[y][x] = sample(grid, x - DT * u[y][x], y - DT * v[y][x])
    set_border(moved, sign_x, sign_y)
    return moved


def project(u, v):
    inflow = new_grid()
    for y in range(1, N + 1):
        for x in range(1, N + 1):
            inflow[y][x] = -0.5 * (u[y][x + 1] - u[y][x - 1] + v[y + 1][x] - v[y - 1][x])
    pressure = relax(inflow, 1, 4, 1, 1)
    for y in range(1, N + 1):
        for x in range(1, N + 1):
            u[y][x] -= 0.5 * (pressure[y][x + 1] - pressure[y][x - 1])
            v[y][x] -= 0.5 * (pressure[y + 1][x] - pressure[y - 1][x])
    set_border(u, -1, 1)
    set_border(v, 1, -1)


class Fluid:
    def __init__(self, u, v, smoke):
        self.u = u
        self.v = v
        self.smoke = smoke

    def puff(self, cx, cy, push_x, push_y):
        for y in range(cy - 2, cy + 3):
            for x in range(cx - 2, cx + 3):
                self.u[y][x] += push_x
                self.v[y][x] += push_y
                self.smoke[y][x] += 1

    def step(self):
        u = diffuse(self.u, VISCOSITY, -1, 1)
        v = diffuse(self.v, VISCOSITY, 1, -1)
        project(u, v)
        self.u = advect(u, u, v, -1, 1)
        self.v = advect(v, u, v, 1, -1)
        project(self.u, self.v)
        smoke = advect(diffuse(self.smoke, DIFFUSION, 1, 1), self.u, self.v, 1, 1)
        self.smoke = [[cell * 0.99 for cell in row] for row in smoke]


class Particle:
    def __init__(self, x, y, life):
        self.x = x
        self.y = y
        self.life = life
        self.vx = 0
        self.vy = 0

    def drift(self, fluid):
        self.vx += (sample(fluid.u, self.x, self.y) - self.vx) * 0.3
        self.vy += (sample(fluid.v, self.x, self.y) - self.vy) * 0.3
        self.x = clamp(self.x + self.vx * DT, 1, N)
        self.y = clamp(self.y + self.vy * DT, 1, N)
        self.life -= 1

    def speed(self):
        return math.sqrt(self.vx * self.vx + self.vy * self.vy)


def main(n):
    fluid = Fluid(new_grid(), new_grid(), new_grid())
    particles = []
    travelled = 0
    for _ in range(n):
        fluid.puff(4 + int(uniform() * (N - 8)), 4 + int(uniform() * (N - 8)), uniform() * 20 - 10, uniform() * 20 - 10)
        fluid.step()
        for _ in range(20):
            particles.append(Particle(1 + uniform() * (N - 1), 1 + uniform() * (N - 1), 50 + int(uniform() * 100)))
        for particle in particles:
            particle.drift(fluid)
            travelled += particle.speed() * DT
        particles = [particle for particle in particles if particle.life > 0]
    smoke = energy = 0
    for y in range(1, N + 1):
        for x in range(1, N + 1):
            smoke += fluid.smoke[y][x]
            energy = energy + fluid.u[y][x] * fluid.u[y][x] + fluid.v[y][x] * fluid.v[y][x]
    print(f"{smoke:.3f} {energy:.3f} {len(particles)} {travelled:.3f}")


main(int(sys.argv[1]))
