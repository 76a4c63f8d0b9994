#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define N 64
#define DT 0.1
#define VISCOSITY 0.02
#define DIFFUSION 0.05
#define SWEEPS 12
/* Twenty are born at each step, and none lives 150. */
#define MAX_PARTICLES (20 * 150)

typedef double Grid[N + 2][N + 2];
typedef struct { Grid u, v, smoke; } Fluid;
typedef struct { double x, y, vx, vy; int life; } Particle;

static long seed = 31;
static double uniform(void) {
    seed = seed * 48271 % 2147483647;
    return seed / 2147483647.0;
}

static double clamp(double value, double low, double high) { return value < low ? low : value > high ? high : value; }

static void set_border(Grid grid, int sign_x, int sign_y) {
    for (int i = 1; i <= N; i++) {
        grid[i][0] = sign_x * grid[i][1];
        grid[i][N + 1] = sign_x * grid[i][N];
    }
    for (int i = 0; i < N + 2; i++) {
        grid[0][i] = sign_y * grid[1][i];
        grid[N + 1][i] = sign_y * grid[N][i];
    }
}

static void relax(Grid grid, Grid source, double weight, double divisor, int sign_x, int sign_y) {
    memset(grid, 0, sizeof(Grid));
    for (int sweep = 0; sweep < SWEEPS; sweep++) {
        for (int y = 1; y <= N; y++) {
            for (int x = 1; x <= N; x++) {
                double around = grid[y][x - 1] + grid[y][x + 1] + grid[y - 1][x] + grid[y + 1][x];
                grid[y][x] = (source[y][x] + weight * around) / divisor;
            }
        }
        set_border(grid, sign_x, sign_y);
    }
}

static void diffuse(Grid result, Grid grid, double rate, int sign_x, int sign_y) {
    relax(result, grid, rate * DT, 1 + 4 * rate * DT, sign_x, sign_y);
}

static double sample(Grid grid, double x, double y) {
    x = clamp(x, 0.5, N + 0.5);
    y = clamp(y, 0.5, N + 0.5);
    int column = (int)x, row = (int)y;
    double s = x - column, t = y - row;
    double upper = (1 - s) * grid[row][column] + s * grid[row][column + 1];
    double lower = (1 - s) * grid[row + 1][column] + s * grid[row + 1][column + 1];
    return (1 - t) * upper + t * lower;
}

static void advect(Grid moved, Grid grid, Grid u, Grid v, int sign_x, int sign_y) {
    for (int y = 1; y <= N; y++)
        for (int x = 1; x <= N; x++) moved[y][x] = sample(grid, x - DT * u[y][x], y - DT * v[y][x]);
    set_border(moved, sign_x, sign_y);
}

static void project(Grid u, Grid v) {
    Grid inflow, pressure;
    for (int y = 1; y <= N; y++)
        for (int x = 1; x <= N; x++) inflow[y][x] = -0.5 * (u[y][x + 1] - u[y][x - 1] + v[y + 1][x] - v[y - 1][x]);
    relax(pressure, inflow, 1, 4, 1, 1);
    for (int y = 1; y <= N; y++) {
        for (int x = 1; x <= N; x++) {
            u[y][x] -= 0.5 * (pressure[y][x + 1] - pressure[y][x - 1]);
            v[y][x] -= 0.5 * (pressure[y + 1][x] - pressure[y - 1][x]);
        }
    }
    set_border(u, -1, 1);
    set_border(v, 1, -1);
}

static void puff(Fluid *fluid, int cx, int cy, double push_x, double push_y) {
    for (int y = cy - 2; y <= cy + 2; y++) {
        for (int x = cx - 2; x <= cx + 2; x++) {
            fluid->u[y][x] += push_x;
            fluid->v[y][x] += push_y;
            fluid->smoke[y][x] += 1;
        }
    }
}

static void step(Fluid *fluid) {
    Grid u, v, smoke;
    diffuse(u, fluid->u, VISCOSITY, -1, 1);
    diffuse(v, fluid->v, VISCOSITY, 1, -1);
    project(u, v);
    advect(fluid->u, u, u, v, -1, 1);
    advect(fluid->v, v, u, v, 1, -1);
    project(fluid->u, fluid->v);
    diffuse(smoke, fluid->smoke, DIFFUSION, 1, 1);
    advect(fluid->smoke, smoke, fluid->u, fluid->v, 1, 1);
    for (int y = 0; y < N + 2; y++)
        for (int x = 0; x < N + 2; x++) fluid->smoke[y][x] *= 0.99;
}

static void drift(Particle *p, Fluid *fluid) {
    p->vx += (sample(fluid->u, p->x, p->y) - p->vx) * 0.3;
    p->vy += (sample(fluid->v, p->x, p->y) - p->vy) * 0.3;
    p->x = clamp(p->x + p->vx * DT, 1, N);
    p->y = clamp(p->y + p->vy * DT, 1, N);
    p->life--;
}

static double speed(const Particle *p) { return sqrt(p->vx * p->vx + p->vy * p->vy); }

int main(int argc, char **argv) {
    static Fluid fluid;
    static Particle particles[MAX_PARTICLES];
    int count = 0, steps = atoi(argv[1]);
    double travelled = 0;
    for (int turn = 0; turn < steps; turn++) {
        int cx = 4 + (int)(uniform() * (N - 8)), cy = 4 + (int)(uniform() * (N - 8));
        double push_x = uniform() * 20 - 10, push_y = uniform() * 20 - 10;
        puff(&fluid, cx, cy, push_x, push_y);
        step(&fluid);
        for (int i = 0; i < 20; i++) {
            double x = 1 + uniform() * (N - 1), y = 1 + uniform() * (N - 1);
            particles[count++] = (Particle){.x = x, .y = y, .life = 50 + (int)(uniform() * 100)};
        }
        int alive = 0;
        for (int i = 0; i < count; i++) {
            drift(&particles[i], &fluid);
            travelled += speed(&particles[i]) * DT;
            if (particles[i].life > 0) particles[alive++] = particles[i];
        }
        count = alive;
    }
    double smoke = 0, energy = 0;
    for (int y = 1; y <= N; y++) {
        for (int x = 1; x <= N; x++) {
            smoke += fluid.smoke[y][x];
            energy = energy + fluid.u[y][x] * fluid.u[y][x] + fluid.v[y][x] * fluid.v[y][x];
        }
    }
    printf("%.3f %.3f %d %.3f\n", smoke, energy, count, travelled);
}
