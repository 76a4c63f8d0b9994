// Methods stand in for the overloaded operators.
class Vec {
  constructor(x, y, z) {
    this.x = x;
    this.y = y;
    this.z = z;
  }
  add(other) { return new Vec(this.x + other.x, this.y + other.y, this.z + other.z); }
  sub(other) { return new Vec(this.x - other.x, this.y - other.y, this.z - other.z); }
  mul(factor) { return new Vec(this.x * factor, this.y * factor, this.z * factor); }
  dot(other) { return this.x * other.x + this.y * other.y + this.z * other.z; }
  unit() { return this.mul(1 / Math.sqrt(this.dot(this))); }
}

class Ray {
  constructor(origin, direction) {
    this.origin = origin;
    this.direction = direction;
  }
}

class Sphere {
  constructor(centre, radius, colour, shine) {
    this.centre = centre;
    this.radius = radius;
    this.colour = colour;
    this.shine = shine;
  }
  intersect(ray) {
    const offset = this.centre.sub(ray.origin);
    const along = offset.dot(ray.direction);
    const square = this.radius * this.radius - offset.dot(offset) + along * along;
    if (square < 0) return null;
    const distance = along - Math.sqrt(square);
    return distance > 0.0001 ? distance : null;
  }
}

const LIGHT = new Vec(-1, 2, -1).unit();
const SKY = new Vec(0.4, 0.6, 0.9);

function inShadow(scene, point) {
  const ray = new Ray(point, LIGHT);
  for (const sphere of scene) {
    if (sphere.intersect(ray) !== null) return true;
  }
  return false;
}

function trace(scene, ray, depth) {
  let nearest = null, closest = 1e30;
  for (const sphere of scene) {
    const distance = sphere.intersect(ray);
    if (distance !== null && distance < closest) {
      nearest = sphere;
      closest = distance;
    }
  }
  if (nearest === null) return SKY;
  const point = ray.origin.add(ray.direction.mul(closest));
  const normal = point.sub(nearest.centre).unit();
  const light = inShadow(scene, point) ? 0 : Math.max(0, normal.dot(LIGHT));
  const colour = nearest.colour.mul(0.1 + 0.9 * light);
  if (depth === 0) return colour;
  const bounce = ray.direction.sub(normal.mul(2 * ray.direction.dot(normal)));
  return colour.mul(1 - nearest.shine).add(trace(scene, new Ray(point, bounce), depth - 1).mul(nearest.shine));
}

function main(n) {
  const scene = [new Sphere(new Vec(0, -1001, 0), 1000, new Vec(0.8, 0.8, 0.8), 0.2)];
  for (let i = 0; i < 7; i++) {
    const centre = new Vec(1.5 * i - 4.5, 0.3 * (i % 3), 6 + i % 2);
    scene.push(new Sphere(centre, 0.8, new Vec(i / 7, 0.5, 1 - i / 7), 0.5));
  }
  const eye = new Vec(0, 0.5, 0);
  let total = new Vec(0, 0, 0);
  for (let y = 0; y < n; y++) {
    for (let x = 0; x < n; x++) {
      const direction = new Vec(x / n - 0.5, 0.5 - y / n, 0.7).unit();
      total = total.add(trace(scene, new Ray(eye, direction), 3));
    }
  }
  console.log(`${total.x.toFixed(2)} ${total.y.toFixed(2)} ${total.z.toFixed(2)}`);
}

main(Number(process.argv[2]));
