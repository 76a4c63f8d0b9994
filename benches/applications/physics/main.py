import math
import sys

WIDTH = 40
CELL = 2.0
DT = 0.01


class Vec:
    def __init__(self, x, y):
        self.x = x
        self.y = y

    def __add__(self, other):
        return Vec(self.x + other.x, self.y + other.y)

    def __sub__(self, other):
        return Vec(self.x - other.x, self.y - other.y)

    def __mul__(self, k):
        return Vec(self.x * k, self.y * k)

    def __truediv__(self, k):
        return Vec(self.x / k, self.y / k)

    def __neg__(self):
        return Vec(-self.x, -self.y)

    def dot(self, other):
        return self.x * other.x + self.y * other.y

    def length(self):
        return math.sqrt(self.dot(self))

    def perpendicular(self):
        return Vec(-self.y, self.x)


class Body:
    def __init__(self, position, radius, inverse_mass):
        self.position = position
        self.radius = radius
        self.inverse_mass = inverse_mass
        self.velocity = Vec(0, 0)
        self.force = Vec(0, 0)

    def pull(self, force):
        self.force = self.force + force

    def kick(self, impulse):
        self.velocity = self.velocity + impulse * self.inverse_mass

    def accelerate(self):
        self.kick(self.force * DT)
        self.force = Vec(0, 0)


class Force:
    pass


class Field(Force):
    def __init__(self, strength_at):
        self.strength_at = strength_at

    def act(self, bodies):
        for body in bodies:
            body.pull(self.strength_at(body))


class Spring(Force):
    def __init__(self, a, b, rest, stiffness):
        self.a = a
        self.b = b
        self.rest = rest
        self.stiffness = stiffness

    def act(self, bodies):
        offset = self.b.position - self.a.position
        distance = offset.length()
        force = offset / distance * ((distance - self.rest) * self.stiffness)
        self.a.pull(force)
        self.b.pull(-force)


class Joint:
    def __init__(self, a, b):
        self.a = a
        self.b = b

    def relative(self):
        return self.b.velocity - self.a.velocity

    def softness(self):
        return self.a.inverse_mass + self.b.inverse_mass

    def exchange(self, impulse):
        self.a.kick(-impulse)
        self.b.kick(impulse)


class Rod(Joint):
    def __init__(self, a, b, rest):
        super().__init__(a, b)
        self.rest = rest

    def solve(self):
        offset = self.b.position - self.a.position
        distance = offset.length()
        normal = offset / distance
        drift = self.relative().dot(normal) + (distance - self.rest) * 0.2 / DT
        self.exchange(normal * (-drift / self.softness()))


class Contact(Joint):
    def __init__(self, a, b, normal, depth):
        super().__init__(a, b)
        self.normal = normal
        self.depth = depth
        self.pressure = 0

    def solve(self):
        closing = self.relative().dot(self.normal) - max(self.depth - 0.01, 0) * 0.2 / DT
        pressure = max(self.pressure - closing / self.softness(), 0)
        self.exchange(self.normal * (pressure - self.pressure))
        self.pressure = pressure
        tangent = self.normal.perpendicular()
        slip = -self.relative().dot(tangent) / self.softness()
        self.exchange(tangent * max(-0.1 * pressure, min(0.1 * pressure, slip)))


class Wall:
    def __init__(self, anchor, normal):
        self.anchor = anchor
        self.normal = normal

    def touch(self, body):
        depth = body.radius - (body.position - self.anchor.position).dot(self.normal)
        return Contact(self.anchor, body, self.normal, depth) if depth > 0 else None


def touch(a, b):
    offset = b.position - a.position
    reach = a.radius + b.radius
    if offset.dot(offset) >= reach * reach:
        return None
    distance = offset.length()
    return Contact(a, b, offset / distance, reach - distance)


class World:
    def __init__(self, bodies, walls, forces, rods):
        self.bodies = bodies
        self.walls = walls
        self.forces = forces
        self.rods = rods
        self.contacts = 0

    def find_joints(self):
        joints = []
        for rod in self.rods:
            joints.append(rod)
        grid = {}
        for body in self.bodies:
            for wall in self.walls:
                contact = wall.touch(body)
                if contact is not None:
                    joints.append(contact)
            home = math.floor(body.position.x / CELL) * 1000 + math.floor(body.position.y / CELL)
            for dx in range(-1, 2):
                for dy in range(-1, 2):
                    nearby = grid.get(home + dx * 1000 + dy)
                    if nearby is None:
                        continue
                    for other in nearby:
                        contact = touch(other, body)
                        if contact is not None:
                            joints.append(contact)
            if home not in grid:
                grid[home] = []
            grid[home].append(body)
        return joints

    def step(self):
        for source in self.forces:
            source.act(self.bodies)
        for body in self.bodies:
            body.accelerate()
        joints = self.find_joints()
        self.contacts += len(joints)
        for turn in range(6):
            for joint in joints:
                joint.solve()
        for body in self.bodies:
            body.position = body.position + body.velocity * DT


def build():
    gravity = Vec(0, -9.8)
    centre = Vec(WIDTH / 2, 10)
    walls = [Wall(Body(Vec(0, 0), 0, 0), Vec(0, 1)), Wall(Body(Vec(0, 0), 0, 0), Vec(1, 0)), Wall(Body(Vec(WIDTH, 0), 0, 0), Vec(-1, 0))]
    forces = [Field(lambda body: gravity / body.inverse_mass), Field(lambda body: body.velocity * -0.05), Field(lambda body: (body.position - centre).perpendicular() * 0.15)]
    bodies = []
    rods = []
    for row in range(10):
        for column in range(20):
            radius = 0.6 + (row * 7 + column * 3) % 5 * 0.06
            body = Body(Vec(1.5 + column * 1.9 + row % 2 * 0.3, 1 + row * 1.8), radius, 1 / (radius * radius))
            if column % 5 > 0 and row % 3 == 0:
                rods.append(Rod(bodies[len(bodies) - 1], body, 1.9))
            if column % 4 > 0 and row % 3 == 1:
                forces.append(Spring(bodies[len(bodies) - 1], body, 2, 30))
            bodies.append(body)
    return World(bodies, walls, forces, rods)


def main(n):
    world = build()
    for step in range(n):
        world.step()
    centre = Vec(0, 0)
    for body in world.bodies:
        centre = centre + body.position / len(world.bodies)
    print(f"{world.contacts} {centre.x:.6f} {centre.y:.6f}")


main(int(sys.argv[1]))
