"""Snake written as plainly as possible, with lists and sets. It shares no code with the product."""

import random
from collections import deque
from math import log2

UP, DOWN, LEFT, RIGHT = STEPS = [(0, -1), (0, 1), (-1, 0), (1, 0)]


def add(cell, step, times=1):
    return cell[0] + times * step[0], cell[1] + times * step[1]


class Game:
    def __init__(self, width, height, snake, foods=(), walls=(), wrap=False, at_once=1):
        self.width, self.height, self.wrap, self.at_once = width, height, wrap, at_once
        self.snake, self.foods = [tuple(cell) for cell in snake], [tuple(cell) for cell in foods]
        self.walls = {tuple(cell) for cell in walls}
        self.area = width * height - len(self.walls)
        self.heading = next(s for s in STEPS if self.go(self.snake[1], s) == self.snake[0])
        self.hunger, self.ending, self.last_turn = 0, None, 1
        self.visited = []  # since the last meal
        self.vacated = []  # by the tail, in order

    def go(self, cell, step, times=1):
        x, y = add(cell, step, times)
        return (x % self.width, y % self.height) if self.wrap else (x, y)

    def way(self, start, end):
        """In x and y. Of the ways round a wrapped board the shortest, and the direct on a tie."""
        laps = [0, -1, 1] if self.wrap else [0]
        sides = zip(start, end, (self.width, self.height), strict=True)
        return [min((b - a + lap * side for lap in laps), key=abs) for a, b, side in sides]

    def distance(self, start, end):
        return sum(map(abs, self.way(start, end)))

    @property
    def food(self):
        return min(self.foods, key=lambda food: self.distance(self.snake[0], food), default=None)

    def on_board(self, cell):
        return 0 <= cell[0] < self.width and 0 <= cell[1] < self.height

    def inside(self, cell):
        return self.on_board(cell) and cell not in self.walls

    def blocked(self, cell):
        return not self.inside(cell) or cell in self.snake

    def cells(self):
        return [(x, y) for y in range(self.height) for x in range(self.width)]

    def draw_food(self):
        while len(self.foods) < min(self.at_once, self.area - len(self.snake)):
            free = [c for c in self.cells() if not self.blocked(c) and c not in self.foods]
            self.foods.append(random.choice(free))

    def turns(self):
        """The snake's left, ahead and its right, as they are on the screen."""
        dx, dy = self.heading
        return [(dy, -dx), (dx, dy), (-dy, dx)]

    def step(self, action):
        """Return the tutorial's reward. After a meal, the caller lays the next food."""
        step = STEPS[action] if STEPS[action] in self.turns() else self.heading
        self.last_turn, self.heading = self.turns().index(step), step
        cell = self.go(self.snake[0], step)
        if self.blocked(cell):
            self.ending = "body" if self.inside(cell) else "wall"
            return -20 if self.inside(cell) else -10
        before = self.distance(self.snake[0], self.food)
        after = min(self.distance(cell, food) for food in self.foods)
        reward = 0.5 * (before - after) + 1 / (after + 1)
        self.snake.insert(0, cell)
        if cell in self.foods:
            self.foods.remove(cell)
            self.hunger, self.visited = 0, []
            if len(self.snake) == self.area:
                self.ending = "win"
            return reward + 10
        self.vacated.append(self.snake.pop())
        self.hunger += 1
        self.visited.append(cell)
        if self.hunger >= 3 * self.area:
            self.ending = "stall"
        return reward

    def ten(self):
        head, sides = self.snake[0], self.turns()[::-1]
        away, way = self.distance(head, self.food), self.way(head, self.food)
        return (
            [self.blocked(self.go(head, side)) for side in sides]
            + [[away * side[0], away * side[1]] == way for side in sides]
            + [self.heading == step for step in STEPS]
        )

    def life(self, cell):
        return len(self.snake) - self.snake.index(cell) if cell in self.snake else 0

    def at(self, ahead, right):
        return self.go(add(self.snake[0], self.heading, ahead), self.turns()[2], right)

    def offset(self, cell):
        dx, dy = self.way(self.snake[0], cell)
        return [dx * x + dy * y for x, y in self.turns()[1:]]

    def stays(self, life):
        return life and life / (life + self.area - len(self.snake))

    def sides(self):
        """Ahead, right, behind and left."""
        left, ahead, right = self.turns()
        return [ahead, right, (-ahead[0], -ahead[1]), left]

    def edges(self):
        steps = range(1, max(self.width, self.height))
        return [
            sum(self.on_board(add(self.snake[0], way, n)) for n in steps) for way in self.sides()
        ]

    def ray(self, step):
        """The distance from the food to the first blocked cell, or a whole lap, and that cell."""
        food = self.food
        cells = (self.go(food, step, n) for n in range(1, 99))
        return next((n, c) for n, c in enumerate(cells, 1) if self.blocked(c) or c == food)

    def runs_right(self, cell, step):
        """Which way the body crosses a ray that goes by `step`: 1 to the right, -1 to the left."""
        right, links = (-step[1], step[0]), list(zip(self.snake[1:], self.snake, strict=False))
        links = [(older, newer) for older, newer in links if cell in (older, newer)]
        rightward = any(self.go(older, right) == newer for older, newer in links)
        return rightward - any(self.go(newer, right) == older for older, newer in links)

    def line_lives(self):
        """The longest life on each L-shaped line to the food. A wall counts as the whole snake."""
        ahead, right = self.offset(self.food)
        forth = [n if ahead > 0 else -n for n in range(1, abs(ahead) + 1)]
        aside = [n if right > 0 else -n for n in range(1, abs(right) + 1)]
        first = [self.at(n, 0) for n in forth] + [self.at(ahead, n) for n in aside]
        second = [self.at(0, n) for n in aside] + [self.at(n, right) for n in forth]
        lives = [
            [len(self.snake) if c in self.walls else self.life(c) for c in line]
            for line in (first, second)
        ]
        return [max(line, default=0) for line in lives]

    def scent(self):
        """The sides that lie nearer to a food, and the moves to it round the walls."""
        if not self.walls:
            ahead, right = self.offset(self.food)
            return [ahead > 0, right > 0, ahead < 0, right < 0], abs(ahead) + abs(right)
        rings = [set(self.foods)]
        while self.snake[0] not in rings[-1] and rings[-1]:
            beside = {c for cell in rings[-1] for c in self.beside(cell) if self.inside(c)}
            rings.append(beside.difference(*rings))
        moves = len(rings) - 1 if rings[-1] else 10**6
        return [self.go(self.snake[0], way) in rings[-2] for way in self.sides()], moves

    def idle(self, cell):
        if self.blocked(cell):
            return 0
        if cell in self.foods or cell not in self.vacated:
            return len(self.vacated) + 1
        return self.vacated[::-1].index(cell) + 1

    def groups(self):
        """The numbers of each group of inputs, by docs/game.md."""
        (x, y), area, length, hunger = self.snake[0], self.area, len(self.snake), self.hunger
        window = [self.at(a, r) for a in range(2, -3, -1) for r in range(-2, 3)]
        aged = [(1, -1), (1, 0), (1, 1), (0, -1), (0, 1), (2, 0), (0, -2), (0, 2)]
        food, tail = self.offset(self.food), self.offset(self.snake[-1])
        ways, edges, longest = self.sides(), self.edges(), max(self.width, self.height)
        # From the top and left edges. The two others have the opposite parity, as on an even board.
        parity = {UP: y % 2, DOWN: 1 - y % 2, LEFT: x % 2, RIGHT: 1 - x % 2}
        odd_wall = {
            RIGHT: self.width % 2 * max(x - self.width + 5, 0) / 4,
            DOWN: self.height % 2 * max(y - self.height + 5, 0) / 4,
        }
        odd_sides, on_lines = self.width % 2 + self.height % 2, self.line_lives()
        reach, met = zip(*map(self.ray, ways), strict=True)
        lives = [*map(self.life, met)]
        rays = [1 / n for n in reach] + [*map(self.stays, lives)]
        soonest = min(life or length for life in lives)

        nearer, far = self.scent()
        far, steps = min(far, 4 * longest), [self.go(self.snake[0], way) for way in self.turns()]

        idle = [*map(self.idle, steps)]
        ends = max(idle), min(filter(None, idle), default=0)

        def one_hot(offsets):
            return [sorted([-3, offset, 3])[1] == n for offset in offsets for n in range(-3, 4)]

        return {
            "blocked": [*map(self.blocked, window)],
            "stays": [self.stays(self.life(cell)) for cell in window],
            "age": [self.life(self.at(*place)) / length for place in aged],
            "food": one_hot(food),
            "tail": one_hot(tail),
            "hunger": [hunger / (hunger + area)],
            "lap_hunger": [hunger / (hunger + length + self.width + self.height)],
            "loud_hunger": [2 * hunger / (hunger + length + self.width + self.height)],
            "wall_parity": [n % 2 for n in edges],
            "parity": [parity[way] for way in ways],
            "loud_parity": [2 if parity[way] else -2 for way in ways],
            "loud_odd_walls": [3 * odd_wall.get(way, 0) for way in ways]
            + [odd_sides >= 1, odd_sides == 2],
            "scent": [2 * side for side in nearer],
            "far_scent": [far / longest, 4 / (4 + far)],
            "visits": [0 if self.blocked(c) else log2(1 + self.visited.count(c)) for c in steps],
            "loud_visits": [
                0 if self.blocked(c) else 2 * log2(1 + self.visited.count(c)) for c in steps
            ],
            "idle": [2 * (time == end > 0) for end in ends for time in idle]
            + [2 * self.stays(time) for time in idle]
            + [2 * min(time / area, 2) for time in idle],
            "blank_parity": [0] * 4,
            "odd_walls": [odd_wall.get(way, 0) for way in ways] + [odd_sides >= 1, odd_sides == 2],
            "lines": [life > 0 for life in on_lines] + [*map(self.stays, on_lines)],
            "distances": [n / (abs(n) + 6) for n in food]
            + [3 / (3 + n) for n in edges]
            + [length / area],
            "food_sides": rays + [n / length for n in lives] + [*map(self.runs_right, met, ways)],
            "far_food": [n / longest for n in food],
            "far_tail": [n / longest for n in tail],
            "far_walls": [0 if self.wrap else n / longest for n in edges],
            "board": [length / area, 8 / (8 + area - length), 50 / (50 + area)],
            "food_rays": [*rays, self.stays(soonest), soonest / (soonest + 100), 4 / sum(reach)],
        }

    def pixels(self):
        grey = dict.fromkeys(self.walls, 40) | dict.fromkeys(self.foods, 255)
        grey |= dict.fromkeys(self.snake, 85) | {self.snake[0]: 170}
        return [[grey.get((x, y), 0) for x in range(self.width)] for y in range(self.height)]

    def image(self):
        side = max(self.width, self.height) + 1
        planes = [[[0] * side for _ in range(side)] for _ in range(4)]
        for row in range(side):
            for column in range(side):
                x, y = self.at(side // 2 - row, column - side // 2)
                cell = x % side, y % side
                life = self.life(cell)
                planes[0][row][column] = 255 * self.blocked(cell)
                planes[1][row][column] = 255 * life // len(self.snake)
                planes[2][row][column] = 255 * (cell in self.foods)
                planes[3][row][column] = 255 * (life == 1)
        return planes

    def beside(self, cell):
        return [self.go(cell, step) for step in STEPS]

    def lanes(self, cell):
        (x, y), w, h = cell, self.width, self.height
        steps = [UP if x % 2 else DOWN, RIGHT if y % 2 else LEFT]
        if h % 2 and y == h - 2 and x % 2 == 0 and x < w - 1:
            steps = [DOWN]
        if h % 2 and y == h - 1:
            steps = [UP if x % 2 else RIGHT]
        if w % 2 and x == w - 2 and y % 2:
            steps = [RIGHT]
        if w % 2 and x == w - 1:
            steps = [UP if y % 2 else LEFT]
        if w % 2 and h % 2 and y == h - 1 and x >= w - 2:
            steps = [UP, RIGHT] if x == w - 2 else [UP]
        return [self.go(cell, step) for step in steps]

    def reach(self, start, exits):
        found, waiting = {start}, [start]
        while waiting:
            for cell in exits(waiting.pop()):
                if not self.blocked(cell) and cell not in found:
                    found.add(cell)
                    waiting.append(cell)
        return found

    def moves_to_food(self, start, exits):
        """From `start`, which the head enters on move 1. None if there is no way."""
        arrival, waiting = {start: 1}, deque([start])
        while waiting:
            here = waiting.popleft()
            for cell in exits(here):
                if self.inside(cell) and cell not in arrival and self.life(cell) <= arrival[here]:
                    arrival[cell] = arrival[here] + 1
                    waiting.append(cell)
        moves = arrival.get(self.food, 0) - 1
        way_out = any(self.inside(cell) and self.life(cell) <= moves for cell in exits(self.food))
        return moves if way_out else None

    def stranding(self, cell):
        """The pocket that a lane move to `cell` cuts off, its wait, and the room that is left."""
        others = [c for c in self.lanes(self.snake[0]) if c != cell and not self.blocked(c)]
        mine = self.reach(cell, self.lanes)
        if not others or others[0] in mine:
            return set(), 0, mine
        pocket = self.reach(others[0], self.lanes) - mine
        if not any(cell in self.lanes(inside) for inside in pocket):
            return set(), 0, mine
        lives = [self.life(c) for inside in pocket for c in self.lanes(inside) if self.life(c)]
        return pocket, min(lives, default=len(self.snake)), mine
