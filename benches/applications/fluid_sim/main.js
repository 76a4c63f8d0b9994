const N = 64, DT = 0.1, VISCOSITY = 0.02, DIFFUSION = 0.05, SWEEPS = 12;

let seed = 31;
function uniform() {
  seed = seed * 48271 % 2147483647;
  return seed / 2147483647;
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const newGrid = () => Array.from({ length: N + 2 }, () => new Array(N + 2).fill(0));

function setBorder(grid, signX, signY) {
  for (let i = 1; i <= N; i++) {
    grid[i][0] = signX * grid[i][1];
    grid[i][N + 1] = signX * grid[i][N];
  }
  for (let i = 0; i < N + 2; i++) {
    grid[0][i] = signY * grid[1][i];
    grid[N + 1][i] = signY * grid[N][i];
  }
}

function relax(source, weight, divisor, signX, signY) {
  const grid = newGrid();
  for (let sweep = 0; sweep < SWEEPS; sweep++) {
    for (let y = 1; y <= N; y++) {
      for (let x = 1; x <= N; x++) {
        const around = grid[y][x - 1] + grid[y][x + 1] + grid[y - 1][x] + grid[y + 1][x];
        grid[y][x] = (source[y][x] + weight * around) / divisor;
      }
    }
    setBorder(grid, signX, signY);
  }
  return grid;
}

const diffuse = (grid, rate, signX, signY) => relax(grid, rate * DT, 1 + 4 * rate * DT, signX, signY);

function sample(grid, x, y) {
  x = clamp(x, 0.5, N + 0.5);
  y = clamp(y, 0.5, N + 0.5);
  const column = Math.floor(x), row = Math.floor(y), s = x - column, t = y - row;
  const upper = (1 - s) * grid[row][column] + s * grid[row][column + 1];
  const lower = (1 - s) * grid[row + 1][column] + s * grid[row + 1][column + 1];
  return (1 - t) * upper + t * lower;
}

function advect(grid, u, v, signX, signY) {
  const moved = newGrid();
  for (let y = 1; y <= N; y++) {
    for (let x = 1; x <= N; x++) moved[y][x] = sample(grid, x - DT * u[y][x], y - DT * v[y][x]);
  }
  setBorder(moved, signX, signY);
  return moved;
}

function project(u, v) {
  const inflow = newGrid();
  for (let y = 1; y <= N; y++) {
    for (let x = 1; x <= N; x++) inflow[y][x] = -0.5 * (u[y][x + 1] - u[y][x - 1] + v[y + 1][x] - v[y - 1][x]);
  }
  const pressure = relax(inflow, 1, 4, 1, 1);
  for (let y = 1; y <= N; y++) {
    for (let x = 1; x <= N; x++) {
      u[y][x] -= 0.5 * (pressure[y][x + 1] - pressure[y][x - 1]);
      v[y][x] -= 0.5 * (pressure[y + 1][x] - pressure[y - 1][x]);
    }
  }
  setBorder(u, -1, 1);
  setBorder(v, 1, -1);
}

class Fluid {
  constructor(u, v, smoke) {
    this.u = u;
    this.v = v;
    this.smoke = smoke;
  }

  puff(cx, cy, pushX, pushY) {
    for (let y = cy - 2; y <= cy + 2; y++) {
      for (let x = cx - 2; x <= cx + 2; x++) {
        this.u[y][x] += pushX;
        this.v[y][x] += pushY;
        this.smoke[y][x] += 1;
      }
    }
  }

  step() {
    const u = diffuse(this.u, VISCOSITY, -1, 1), v = diffuse(this.v, VISCOSITY, 1, -1);
    project(u, v);
    this.u = advect(u, u, v, -1, 1);
    this.v = advect(v, u, v, 1, -1);
    project(this.u, this.v);
    const smoke = advect(diffuse(this.smoke, DIFFUSION, 1, 1), this.u, this.v, 1, 1);
    this.smoke = smoke.map(row => row.map(cell => cell * 0.99));
  }
}

class Particle {
  constructor(x, y, life) {
    this.x = x;
    this.y = y;
    this.life = life;
    this.vx = 0;
    this.vy = 0;
  }

  drift(fluid) {
    this.vx += (sample(fluid.u, this.x, this.y) - this.vx) * 0.3;
    this.vy += (sample(fluid.v, this.x, this.y) - this.vy) * 0.3;
    this.x = clamp(this.x + this.vx * DT, 1, N);
    this.y = clamp(this.y + this.vy * DT, 1, N);
    this.life--;
  }

  speed() {
    return Math.sqrt(this.vx * this.vx + this.vy * this.vy);
  }
}

function main(n) {
  const fluid = new Fluid(newGrid(), newGrid(), newGrid());
  let particles = [], travelled = 0;
  for (let step = 0; step < n; step++) {
    const cx = 4 + Math.floor(uniform() * (N - 8)), cy = 4 + Math.floor(uniform() * (N - 8));
    fluid.puff(cx, cy, uniform() * 20 - 10, uniform() * 20 - 10);
    fluid.step();
    for (let i = 0; i < 20; i++) {
      particles.push(new Particle(1 + uniform() * (N - 1), 1 + uniform() * (N - 1), 50 + Math.floor(uniform() * 100)));
    }
    for (const particle of particles) {
      particle.drift(fluid);
      travelled += particle.speed() * DT;
    }
    particles = particles.filter(particle => particle.life > 0);
  }
  let smoke = 0, energy = 0;
  for (let y = 1; y <= N; y++) {
    for (let x = 1; x <= N; x++) {
      smoke += fluid.smoke[y][x];
      energy = energy + fluid.u[y][x] * fluid.u[y][x] + fluid.v[y][x] * fluid.v[y][x];
    }
  }
  console.log(`${smoke.toFixed(3)} ${energy.toFixed(3)} ${particles.length} ${travelled.toFixed(3)}`);
}

main(Number(process.argv[2]));
