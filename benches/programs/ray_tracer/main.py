import math
import sys


class Vec:
    def __init__(self, x, y, z):
        self.x = x
        self.y = y
        self.z = z

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y, self.z + other.z)

    def __sub__(self, other):
        return Vec(self.x - other.x, self.y - other.y, self.z - other.z)

    def __mul__(self, factor):
        return Vec(self.x * factor, self.y * factor, self.z * factor)

    def dot(self, other):
        return self.x * other.x + self.y * other.y + self.z * other.z

    def unit(self):
        return self * (1 / math.sqrt(self.dot(self)))


class Ray:
    def __init__(self, origin, direction):
        self.origin = origin
        self.direction = direction


class Sphere:
    def __init__(self, centre, radius, colour, shine):
        self.centre = centre
        self.radius = radius
        self.colour = colour
        self.shine = shine

    def intersect(self, ray):
        offset = self.centre - ray.origin
        along = offset.dot(ray.direction)
        square = self.radius * self.radius - offset.dot(offset) + along * along
        if square < 0:
            return None
        distance = along - math.sqrt(square)
        return distance if distance > 0.0001 else None


LIGHT = Vec(-1, 2, -1).unit()
SKY = Vec(0.4, 0.6, 0.9)


def in_shadow(scene, point):
    ray = Ray(point, LIGHT)
    for sphere in scene:
        if sphere.intersect(ray) is not None:
            return True
    return False


def trace(scene, ray, depth):
    nearest = None
    closest = 1e30
    for sphere in scene:
        distance = sphere.intersect(ray)
        if distance is not None and distance < closest:
            nearest = sphere
            closest = distance
    if nearest is None:
        return SKY
    point = ray.origin + ray.direction * closest
    normal = (point - nearest.centre).unit()
    light = 0 if in_shadow(scene, point) else max(0, normal.dot(LIGHT))
    colour = nearest.colour * (0.1 + 0.9 * light)
    if depth == 0:
        return colour
    bounce = ray.direction - normal * (2 * ray.direction.dot(normal))
    return colour * (1 - nearest.shine) + trace(scene, Ray(point, bounce), depth - 1) * nearest.shine


def main(n):
    scene = [Sphere(Vec(0, -1001, 0), 1000, Vec(0.8, 0.8, 0.8), 0.2)]
    for i in range(7):
        scene.append(Sphere(Vec(1.5 * i - 4.5, 0.3 * (i % 3), 6 + i % 2), 0.8, Vec(i / 7, 0.5, 1 - i / 7), 0.5))
    eye = Vec(0, 0.5, 0)
    total = Vec(0, 0, 0)
    for y in range(n):
        for x in range(n):
            direction = Vec(x / n - 0.5, 0.5 - y / n, 0.7).unit()
            total = total + trace(scene, Ray(eye, direction), 3)
    print(f"{total.x:.2f} {total.y:.2f} {total.z:.2f}")


main(int(sys.argv[1]))
