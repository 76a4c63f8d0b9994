#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#define WIDTH 320
#define HEIGHT 240

typedef int Row[WIDTH];
typedef struct { int x, y; } Point;

static const int GAUSSIAN[3][3] = {{1, 2, 1}, {2, 4, 2}, {1, 2, 1}};
static const int SOBEL_X[3][3] = {{-1, 0, 1}, {-2, 0, 2}, {-1, 0, 1}};
static const int SOBEL_Y[3][3] = {{-1, -2, -1}, {0, 0, 0}, {1, 2, 1}};
static const Point NEIGHBOURS[4] = {{1, 0}, {0, 1}, {-1, 0}, {0, -1}};

static long seed = 23;
static int rand_below(int n) {
    seed = seed * 48271 % 2147483647;
    return seed % n;
}

static int min(int a, int b) { return a < b ? a : b; }
static int max(int a, int b) { return a > b ? a : b; }
static int clamp(int value, int low, int high) { return max(low, min(high, value)); }
static Row *blank(void) { return calloc(HEIGHT, sizeof(Row)); }

static Row *paint(void) {
    Row *image = blank();
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) image[y][x] = 40 + (x + y) / 8 + rand_below(24);
    for (int disc = 0; disc < 25; disc++) {
        int cx = rand_below(WIDTH), cy = rand_below(HEIGHT), radius = 4 + rand_below(20), shade = rand_below(200);
        for (int y = max(0, cy - radius); y < min(HEIGHT, cy + radius + 1); y++)
            for (int x = max(0, cx - radius); x < min(WIDTH, cx + radius + 1); x++)
                if ((x - cx) * (x - cx) + (y - cy) * (y - cy) <= radius * radius) image[y][x] = shade + rand_below(24);
    }
    return image;
}

static Row *convolve(Row *image, const int kernel[3][3]) {
    Row *result = blank();
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            int total = 0;
            for (int ky = 0; ky < 3; ky++) {
                const int *row = image[clamp(y + ky - 1, 0, HEIGHT - 1)];
                for (int kx = 0; kx < 3; kx++) total += kernel[ky][kx] * row[clamp(x + kx - 1, 0, WIDTH - 1)];
            }
            result[y][x] = total;
        }
    }
    return result;
}

static Row *blur(Row *image) {
    Row *result = convolve(image, GAUSSIAN);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) result[y][x] /= 16;
    return result;
}

static Row *sobel(Row *image) {
    Row *gx = convolve(image, SOBEL_X), *gy = convolve(image, SOBEL_Y), *edges = blank();
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) edges[y][x] = min(255, (int)sqrt(gx[y][x] * gx[y][x] + gy[y][x] * gy[y][x]));
    free(gx);
    free(gy);
    return edges;
}

static Row *equalise(Row *image) {
    int histogram[256] = {0}, levels[256], seen = 0;
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) histogram[image[y][x]]++;
    for (int level = 0; level < 256; level++) {
        seen += histogram[level];
        levels[level] = seen * 255 / (WIDTH * HEIGHT);
    }
    Row *result = blank();
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) result[y][x] = levels[image[y][x]];
    return result;
}

static Row *dither(Row *image) {
    double (*work)[WIDTH] = malloc(HEIGHT * sizeof *work);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) work[y][x] = image[y][x];
    Row *result = blank();
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            if (work[y][x] >= 128) result[y][x] = 255;
            double error = work[y][x] - result[y][x];
            if (x + 1 < WIDTH) work[y][x + 1] += error * 7 / 16;
            if (y + 1 < HEIGHT) {
                double *below = work[y + 1];
                if (x > 0) below[x - 1] += error * 3 / 16;
                below[x] += error * 5 / 16;
                if (x + 1 < WIDTH) below[x + 1] += error / 16;
            }
        }
    }
    free(work);
    return result;
}

/* Fills `sizes`, and returns the number of components. */
static int component_sizes(Row *image, int threshold, int *sizes) {
    Row *labels = blank();
    Point *stack = malloc(WIDTH * HEIGHT * sizeof *stack);
    int count = 0;
    for (int y = 0; y < HEIGHT; y++) {
        for (int x = 0; x < WIDTH; x++) {
            if (image[y][x] < threshold || labels[y][x] != 0) continue;
            int label = count + 1, size = 0, top = 0;
            labels[y][x] = label;
            stack[top++] = (Point){x, y};
            while (top > 0) {
                Point p = stack[--top];
                size++;
                for (int i = 0; i < 4; i++) {
                    int nx = p.x + NEIGHBOURS[i].x, ny = p.y + NEIGHBOURS[i].y;
                    if (nx < 0 || nx >= WIDTH || ny < 0 || ny >= HEIGHT) continue;
                    if (image[ny][nx] >= threshold && labels[ny][nx] == 0) {
                        labels[ny][nx] = label;
                        stack[top++] = (Point){nx, ny};
                    }
                }
            }
            sizes[count++] = size;
        }
    }
    free(stack);
    free(labels);
    return count;
}

static long checksum(Row *image, long digest) {
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) digest = (digest * 31 + image[y][x]) % 1000000007;
    return digest;
}

int main(int argc, char **argv) {
    static int sizes[WIDTH * HEIGHT];
    long edge_digest = 0, dot_digest = 0, parts = 0;
    int largest = 0, frames = atoi(argv[1]);
    for (int frame = 0; frame < frames; frame++) {
        Row *image = paint(), *smooth = blur(image), *edges = sobel(smooth);
        Row *even = equalise(smooth), *dots = dither(even);
        edge_digest = checksum(edges, edge_digest);
        dot_digest = checksum(dots, dot_digest);
        int count = component_sizes(edges, 40, sizes);
        parts += count;
        for (int i = 0; i < count; i++) largest = max(largest, sizes[i]);
        free(image);
        free(smooth);
        free(edges);
        free(even);
        free(dots);
    }
    printf("%ld %ld %ld %d\n", edge_digest, dot_digest, parts, largest);
}
