"""Hand-designed features: the same few numbers on every board size, seen from the head."""

import numpy as np

from snake_engine import DX, DY, NEVER, TURNED, Boards, Game, cell_at, cell_with_life, distance, neighbour, point_of, seen_from_head
from snake_jit import kernel
from snake_lanes import UNREACHABLE, fill_exits, moves_to_food, stranding

FATAL, EATS, TOWARD, HUG, LANE, SHORTEST, NEARNESS, DETOUR, DEAD_END, STRANDS, STRANDED, WAIT, STRANDED_FOOD, CRAMPED = range(14)
PER_MOVE = 14
REACH = 2
WINDOW = (2 * REACH + 1) ** 2

def features(boards):
    parts = _features(boards.games, boards.expiry, boards.trail)
    return np.concatenate([part.reshape(len(boards), -1) for part in parts], axis=1)

@kernel
def _features(games, expiry, trail):
    moves = np.zeros((len(games), 3, PER_MOVE), np.float32)
    window = np.zeros((len(games), 2, 2 * REACH + 1, 2 * REACH + 1), np.float32)
    overview = np.zeros((len(games), 8), np.float32)
    exits = np.empty((2, expiry.shape[1]), np.uint32)
    scratch = np.empty((3, expiry.shape[1]), np.uint32)
    for i, game in enumerate(games):
        if i == 0 or game.width != games[i - 1].width or game.height != games[i - 1].height:
            fill_exits(game, exits)
        _moves(game, expiry[i], exits, scratch, moves[i])
        _window(game, expiry[i], window[i])
        side = max(game.width, game.height)
        a, r = seen_from_head(game, game.food)
        overview[i, 0], overview[i, 1] = a / side, r / side
        a, r = seen_from_head(game, cell_with_life(game, trail[i], 1))
        overview[i, 2], overview[i, 3] = a / side, r / side
        area = game.width * game.height
        overview[i, 4] = game.length / area
        overview[i, 5] = 8 / (8 + area - game.length)
        overview[i, 6] = 200 / (200 + area)
        overview[i, 7] = area % 2
    return moves, window, overview

@kernel
def _moves(game, expiry, exits, scratch, out):
    free = game.width * game.height - game.length
    best = UNREACHABLE
    for turn in range(3):
        cell = neighbour(game, game.head, TURNED[game.heading, turn])
        if expiry[cell] > game.clock:
            out[turn, FATAL] = 1
            continue
        eats = cell == game.food
        out[turn, EATS] = eats
        out[turn, TOWARD] = distance(game, cell, game.food) < distance(game, game.head, game.food)
        n = -1
        for heading in range(4):
            n += expiry[neighbour(game, cell, heading)] > game.clock
        out[turn, HUG] = n / 3
        if cell != exits[0, game.head] and cell != exits[1, game.head]:
            continue
        out[turn, LANE] = 1
        clock = game.clock + (not eats)
        out[turn, DEAD_END] = free > 1 and min(expiry[exits[0, cell]], expiry[exits[1, cell]]) > clock
        d = moves_to_food(game, expiry, exits, cell, scratch)
        out[turn, DETOUR] = d
        best = min(best, d)
        pocket = stranding(game, expiry, exits, cell, scratch)
        if pocket.cells:
            out[turn, STRANDS] = 1
            out[turn, STRANDED] = (pocket.cells / free) ** 0.5
            out[turn, WAIT] = 2 * pocket.wait / (pocket.wait + free)
            out[turn, STRANDED_FOOD] = pocket.food
            out[turn, CRAMPED] = 4 / (3 + pocket.room)
    for turn in range(3):
        if out[turn, LANE]:
            d = out[turn, DETOUR]
            out[turn, DETOUR] = (d - best) / (d - best + 8)
            if d < UNREACHABLE:
                out[turn, SHORTEST] = d == best
                out[turn, NEARNESS] = 16 / (16 + d)

@kernel
def _window(game, expiry, out):
    hx, hy = point_of(game, game.head)
    dx, dy = DX[game.heading], DY[game.heading]
    for row in range(2 * REACH + 1):
        for column in range(2 * REACH + 1):
            ahead, right = REACH - row, column - REACH
            x, y = hx + ahead * dx - right * dy, hy + ahead * dy + right * dx
            if 0 <= x < game.width and 0 <= y < game.height:
                life = max(expiry[cell_at(game, x, y)] - game.clock, 0)
                out[0, row, column] = life > 0
                out[1, row, column] = life / game.length
            else:
                out[0, row, column] = 1

def per_move(states):
    return states[:, : 3 * PER_MOVE].reshape(len(states), 3, PER_MOVE)
