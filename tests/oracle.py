"""Snake written as plainly as possible, with lists and sets. It shares no code with the product."""

import random
from collections import deque

UP, DOWN, LEFT, RIGHT = STEPS = [(0, -1), (0, 1), (-1, 0), (1, 0)]


def add(cell, step, times=1):
    return cell[0] + times * step[0], cell[1] + times * step[1]


def manhattan(a, b):
    return abs(a[0] - b[0]) + abs(a[1] - b[1])


class Game:
    def __init__(self, width, height, snake, food=None):
        self.width, self.height = width, height
        self.snake = [tuple(cell) for cell in snake]
        self.heading = (snake[0][0] - snake[1][0], snake[0][1] - snake[1][1])
        self.food = tuple(food) if food is not None else None
        self.hunger, self.ending, self.last_turn = 0, None, 1

    def inside(self, cell):
        return 0 <= cell[0] < self.width and 0 <= cell[1] < self.height

    def blocked(self, cell):
        return not self.inside(cell) or cell in self.snake

    def cells(self):
        return [(x, y) for y in range(self.height) for x in range(self.width)]

    def draw_food(self):
        self.food = random.choice([cell for cell in self.cells() if cell not in self.snake])

    def turns(self):
        """The snake's left, ahead and its right, as they are on the screen."""
        dx, dy = self.heading
        return [(dy, -dx), (dx, dy), (-dy, dx)]

    def step(self, action):
        """Return the tutorial's reward. After a meal there is no food until the caller sets it."""
        step = STEPS[action] if STEPS[action] in self.turns() else self.heading
        self.last_turn, self.heading = self.turns().index(step), step
        cell = add(self.snake[0], step)
        if self.blocked(cell):
            self.ending = "body" if self.inside(cell) else "wall"
            return -20 if self.inside(cell) else -10
        before, after = manhattan(self.snake[0], self.food), manhattan(cell, self.food)
        reward = 0.5 * (before - after) + 1 / (after + 1)
        self.snake.insert(0, cell)
        if cell == self.food:
            self.food, self.hunger = None, 0
            if len(self.snake) == self.width * self.height:
                self.ending = "win"
            return reward + 10
        self.snake.pop()
        self.hunger += 1
        if self.hunger >= 3 * self.width * self.height:
            self.ending = "stall"
        return reward

    def ten(self):
        head, sides = self.snake[0], self.turns()[::-1]
        away = manhattan(head, self.food)
        return (
            [self.blocked(add(head, side)) for side in sides]
            + [add(head, side, away) == self.food for side in sides]
            + [self.heading == step for step in STEPS]
        )

    def life(self, cell):
        return len(self.snake) - self.snake.index(cell) if cell in self.snake else 0

    def at(self, ahead, right):
        return add(add(self.snake[0], self.heading, ahead), self.turns()[2], right)

    def offset(self, cell):
        dx, dy = cell[0] - self.snake[0][0], cell[1] - self.snake[0][1]
        return [dx * x + dy * y for x, y in self.turns()[1:]]

    def nearby(self):
        area, length = self.width * self.height, len(self.snake)
        cells = [self.at(a, r) for a in range(2, -3, -1) for r in range(-2, 3)]
        lives = [life and life / (life + area - length) for life in map(self.life, cells)]
        window = [*map(self.blocked, cells), *lives]
        offsets = self.offset(self.food) + self.offset(self.snake[-1])
        near = [sorted([-3, offset, 3])[1] == n for offset in offsets for n in range(-3, 4)]
        walls, longest = [], max(self.width, self.height)
        for ahead, right in [(1, 0), (0, 1), (-1, 0), (0, -1)]:
            walls.append(sum(self.inside(self.at(n * ahead, n * right)) for n in range(1, longest)))
        far = [n / longest for n in offsets + walls]
        sizes = [length / area, 8 / (8 + area - length), 50 / (50 + area)]
        hunger = self.hunger / (self.hunger + area)
        return [*map(float, window + near), hunger, *(n % 2 for n in walls), *far, *sizes]

    def sight(self):
        free, near = self.width * self.height - len(self.snake), self.nearby()
        (head_x, head_y), (food_x, food_y) = self.snake[0], self.food
        left, ahead, right = self.turns()
        behind = -ahead[0], -ahead[1]

        def stays(life):
            return life and life / (life + free)

        def ray(step):
            cells = next(n for n in range(1, 999) if self.blocked(add(self.food, step, n)))
            return cells, self.life(add(self.food, step, cells))

        def longest_life(corner):
            ends = [(self.snake[0], corner), (corner, self.food)]
            on_line = [
                cell
                for cell in self.snake[1:]
                if any(manhattan(a, cell) + manhattan(cell, b) == manhattan(a, b) for a, b in ends)
            ]
            return max(map(self.life, on_line), default=0)

        # From the top and left walls. The two others have the opposite parity, as on an even board.
        parity = {UP: head_y % 2, DOWN: 1 - head_y % 2, LEFT: head_x % 2, RIGHT: 1 - head_x % 2}
        odd_wall = {
            RIGHT: self.width % 2 * max(head_x - self.width + 5, 0) / 4,
            DOWN: self.height % 2 * max(head_y - self.height + 5, 0) / 4,
        }
        ways, odd_sides = [ahead, right, behind, left], self.width % 2 + self.height % 2
        state = near[:79] + [parity[way] for way in ways] + [odd_wall.get(way, 0) for way in ways]
        state += [odd_sides >= 1, odd_sides == 2]
        corners = [(food_x, head_y), (head_x, food_y)][:: 1 if ahead[0] else -1]
        lives = [*map(longest_life, corners)]
        state += [life > 0 for life in lives] + [*map(stays, lives)] + near[83:]
        cells, lives = zip(*map(ray, ways), strict=True)
        soonest = min(life or len(self.snake) for life in lives)
        state += [1 / n for n in cells] + [*map(stays, lives)]
        return [*map(float, state), stays(soonest), soonest / (soonest + 100), 4 / sum(cells)]

    def pixels(self):
        grey = {self.food: 255} | dict.fromkeys(self.snake, 85) | {self.snake[0]: 170}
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
                planes[2][row][column] = 255 * (cell == self.food)
                planes[3][row][column] = 255 * (life == 1)
        return planes

    def beside(self, cell):
        return [add(cell, step) for step in STEPS]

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
        return [add(cell, step) for step in steps]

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
