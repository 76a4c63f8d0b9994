const WIDTH = 320, HEIGHT = 240;
const GAUSSIAN = [[1, 2, 1], [2, 4, 2], [1, 2, 1]];
const SOBEL_X = [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]];
const SOBEL_Y = [[-1, -2, -1], [0, 0, 0], [1, 2, 1]];
const NEIGHBOURS = [[1, 0], [0, 1], [-1, 0], [0, -1]];

let seed = 23;
function rand(n) {
  seed = seed * 48271 % 2147483647;
  return seed % n;
}

const clamp = (value, low, high) => Math.max(low, Math.min(high, value));
const blank = () => Array.from({ length: HEIGHT }, () => new Array(WIDTH).fill(0));

function paint() {
  const image = blank();
  for (let y = 0; y < HEIGHT; y++) {
    for (let x = 0; x < WIDTH; x++) image[y][x] = 40 + Math.floor((x + y) / 8) + rand(24);
  }
  for (let disc = 0; disc < 25; disc++) {
    const cx = rand(WIDTH), cy = rand(HEIGHT), radius = 4 + rand(20), shade = rand(200);
    for (let y = Math.max(0, cy - radius); y < Math.min(HEIGHT, cy + radius + 1); y++) {
      for (let x = Math.max(0, cx - radius); x < Math.min(WIDTH, cx + radius + 1); x++) {
        if ((x - cx) ** 2 + (y - cy) ** 2 <= radius ** 2) image[y][x] = shade + rand(24);
      }
    }
  }
  return image;
}

function convolve(image, kernel) {
  const result = blank();
  for (let y = 0; y < HEIGHT; y++) {
    for (let x = 0; x < WIDTH; x++) {
      let total = 0;
      for (let ky = 0; ky < 3; ky++) {
        const row = image[clamp(y + ky - 1, 0, HEIGHT - 1)];
        for (let kx = 0; kx < 3; kx++) total += kernel[ky][kx] * row[clamp(x + kx - 1, 0, WIDTH - 1)];
      }
      result[y][x] = total;
    }
  }
  return result;
}

const blur = image => convolve(image, GAUSSIAN).map(row => row.map(total => Math.floor(total / 16)));

function sobel(image) {
  const gx = convolve(image, SOBEL_X), gy = convolve(image, SOBEL_Y), edges = blank();
  for (let y = 0; y < HEIGHT; y++) {
    for (let x = 0; x < WIDTH; x++) edges[y][x] = Math.min(255, Math.floor(Math.sqrt(gx[y][x] ** 2 + gy[y][x] ** 2)));
  }
  return edges;
}

function equalise(image) {
  const histogram = new Array(256).fill(0);
  for (const row of image) {
    for (const pixel of row) histogram[pixel]++;
  }
  const levels = [];
  let seen = 0;
  for (const count of histogram) {
    seen += count;
    levels.push(Math.floor(seen * 255 / (WIDTH * HEIGHT)));
  }
  return image.map(row => row.map(pixel => levels[pixel]));
}

function dither(image) {
  const work = image.map(row => row.slice()), result = blank();
  for (let y = 0; y < HEIGHT; y++) {
    for (let x = 0; x < WIDTH; x++) {
      if (work[y][x] >= 128) result[y][x] = 255;
      const error = work[y][x] - result[y][x];
      if (x + 1 < WIDTH) work[y][x + 1] += error * 7 / 16;
      if (y + 1 < HEIGHT) {
        const below = work[y + 1];
        if (x > 0) below[x - 1] += error * 3 / 16;
        below[x] += error * 5 / 16;
        if (x + 1 < WIDTH) below[x + 1] += error / 16;
      }
    }
  }
  return result;
}

function componentSizes(image, threshold) {
  const labels = blank(), sizes = [];
  for (let y = 0; y < HEIGHT; y++) {
    for (let x = 0; x < WIDTH; x++) {
      if (image[y][x] < threshold || labels[y][x] !== 0) continue;
      const label = sizes.length + 1, stack = [[x, y]];
      labels[y][x] = label;
      let size = 0;
      while (stack.length > 0) {
        const [px, py] = stack.pop();
        size++;
        for (const [dx, dy] of NEIGHBOURS) {
          const nx = px + dx, ny = py + dy;
          if (nx >= 0 && nx < WIDTH && ny >= 0 && ny < HEIGHT && image[ny][nx] >= threshold && labels[ny][nx] === 0) {
            labels[ny][nx] = label;
            stack.push([nx, ny]);
          }
        }
      }
      sizes.push(size);
    }
  }
  return sizes;
}

function checksum(image, digest) {
  for (const row of image) {
    for (const pixel of row) digest = (digest * 31 + pixel) % 1000000007;
  }
  return digest;
}

function main(n) {
  let edgeDigest = 0, dotDigest = 0, parts = 0, largest = 0;
  for (let frame = 0; frame < n; frame++) {
    const smooth = blur(paint()), edges = sobel(smooth);
    edgeDigest = checksum(edges, edgeDigest);
    dotDigest = checksum(dither(equalise(smooth)), dotDigest);
    const sizes = componentSizes(edges, 40);
    parts += sizes.length;
    largest = Math.max(largest, ...sizes);
  }
  console.log(`${edgeDigest} ${dotDigest} ${parts} ${largest}`);
}

main(Number(process.argv[2]));
