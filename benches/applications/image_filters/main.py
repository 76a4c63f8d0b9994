import math
import sys

WIDTH = 320
HEIGHT = 240
GAUSSIAN = [[1, 2, 1], [2, 4, 2], [1, 2, 1]]
SOBEL_X = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]
SOBEL_Y = [[-1, -2, -1], [0, 0, 0], [1, 2, 1]]
NEIGHBOURS = [(1, 0), (0, 1), (-1, 0), (0, -1)]

seed = 23


def rand(n):
    global seed
    seed = seed * 48271 % 2147483647
    return seed % n


def clamp(value, low, high):
    return max(low, min(high, value))


def blank():
    return [[0] * WIDTH for _ in range(HEIGHT)]


def paint():
    image = blank()
    for y in range(HEIGHT):
        for x in range(WIDTH):
            image[y][x] = 40 + (x + y) // 8 + rand(24)
    for _ in range(25):
        cx = rand(WIDTH)
        cy = rand(HEIGHT)
        radius = 4 + rand(20)
        shade = rand(200)
        for y in range(max(0, cy - radius), min(HEIGHT, cy + radius + 1)):
            for x in range(max(0, cx - radius), min(WIDTH, cx + radius + 1)):
                if (x - cx) ** 2 + (y - cy) ** 2 <= radius**2:
                    image[y][x] = shade + rand(24)
    return image


def convolve(image, kernel):
    result = blank()
    for y in range(HEIGHT):
        for x in range(WIDTH):
            total = 0
            for ky in range(3):
                row = image[clamp(y + ky - 1, 0, HEIGHT - 1)]
                for kx in range(3):
                    total += kernel[ky][kx] * row[clamp(x + kx - 1, 0, WIDTH - 1)]
            result[y][x] = total
    return result


def blur(image):
    return [[total // 16 for total in row] for row in convolve(image, GAUSSIAN)]


def sobel(image):
    gx = convolve(image, SOBEL_X)
    gy = convolve(image, SOBEL_Y)
    edges = blank()
    for y in range(HEIGHT):
        for x in range(WIDTH):
            edges[y][x] = min(255, int(math.sqrt(gx[y][x] ** 2 + gy[y][x] ** 2)))
    return edges


def equalise(image):
    histogram = [0] * 256
    for row in image:
        for pixel in row:
            histogram[pixel] += 1
    levels = []
    seen = 0
    for count in histogram:
        seen += count
        levels.append(seen * 255 // (WIDTH * HEIGHT))
    return [[levels[pixel] for pixel in row] for row in image]


def dither(image):
    work = [[float(pixel) for pixel in row] for row in image]
    result = blank()
    for y in range(HEIGHT):
        for x in range(WIDTH):
            if work[y][x] >= 128:
                result[y][x] = 255
            error = work[y][x] - result[y][x]
            if x + 1 < WIDTH:
                work[y][x + 1] += error * 7 / 16
            if y + 1 < HEIGHT:
                below = work[y + 1]
                if x > 0:
                    below[x - 1] += error * 3 / 16
                below[x] += error * 5 / 16
                if x + 1 < WIDTH:
                    below[x + 1] += error / 16
    return result


def component_sizes(image, threshold):
    labels = blank()
    sizes = []
    for y in range(HEIGHT):
        for x in range(WIDTH):
            if image[y][x] < threshold or labels[y][x] != 0:
                continue
            label = len(sizes) + 1
            labels[y][x] = label
            stack = [(x, y)]
            size = 0
            while stack:
                px, py = stack.pop()
                size += 1
                for dx, dy in NEIGHBOURS:
                    nx = px + dx
                    ny = py + dy
                    if 0 <= nx < WIDTH and 0 <= ny < HEIGHT and image[ny][nx] >= threshold and labels[ny][nx] == 0:
                        labels[ny][nx] = label
                        stack.append((nx, ny))
            sizes.append(size)
    return sizes


def checksum(image, digest):
    for row in image:
        for pixel in row:
            digest = (digest * 31 + pixel) % 1000000007
    return digest


def main(n):
    edge_digest = dot_digest = parts = largest = 0
    for _ in range(n):
        smooth = blur(paint())
        edges = sobel(smooth)
        edge_digest = checksum(edges, edge_digest)
        dot_digest = checksum(dither(equalise(smooth)), dot_digest)
        sizes = component_sizes(edges, 40)
        parts += len(sizes)
        largest = max(largest, max(sizes))
    print(edge_digest, dot_digest, parts, largest)


main(int(sys.argv[1]))
