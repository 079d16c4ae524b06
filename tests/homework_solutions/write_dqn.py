"""A solution to part 1 of the homework."""

import numpy as np
import torch

from given import DOWN, LEFT, RIGHT, UP, Step, Transition

WAYS = {UP: (0, -1), DOWN: (0, 1), LEFT: (-1, 0), RIGHT: (1, 0)}


def make_state(snake, food, heading, width, height):
    (x, y), (dx, dy) = snake[0], WAYS[heading]
    danger, sees_food = [], []
    for sx, sy in [(-dy, dx), (dx, dy), (dy, -dx)]:
        is_inside = 0 <= x + sx < width and 0 <= y + sy < height
        danger.append(not is_inside or (x + sx, y + sy) in snake)
        far = abs(food[0] - x) + abs(food[1] - y)
        sees_food.append(far > 0 and food == (x + far * sx, y + far * sy))
    return np.array(danger + sees_food + [heading == way for way in WAYS], np.float32)


def choose_action(q_values, epsilon, rng):
    if rng.random() < epsilon:
        return int(rng.integers(len(q_values)))
    return int(q_values.argmax())


class Buffer:
    def __init__(self, capacity):
        self.capacity, self.items = capacity, []

    def __len__(self):
        return len(self.items)

    def push(self, transition):
        state, next_state = transition.state.copy(), transition.next_state.copy()
        self.items.append(transition._replace(state=state, next_state=next_state))
        if len(self.items) > self.capacity:
            self.items.pop(0)

    def sample(self, batch_size, rng):
        return [self.items[n] for n in rng.integers(len(self), size=batch_size)]


def is_done(ending):
    return ending in ("wall", "body", "win")


@torch.no_grad()
def dqn_target(batch, target_net, gamma):
    value = target_net(batch.next_state).amax(dim=1)
    return batch.reward + gamma**batch.steps * (1 - batch.done) * value


def update_network(batch, targets, q_net, optimizer):
    q = q_net(batch.state).gather(1, batch.action[:, None]).squeeze(1)
    loss = ((q - targets) ** 2).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()


@torch.no_grad()
def double_target(batch, q_net, target_net, gamma):
    best = q_net(batch.next_state).argmax(dim=1, keepdim=True)
    value = target_net(batch.next_state).gather(1, best)[:, 0]
    return batch.reward + gamma**batch.steps * (1 - batch.done) * value


def n_step_transition(steps, gamma):
    first, reward = steps[0], 0.0
    for delay, last in enumerate(steps):
        reward += gamma**delay * last.reward
        if last.ending is not None:
            break
    done = is_done(last.ending)
    return Transition(first.state, first.action, reward, last.next_state, done, delay + 1)


def train_loop(game, agent, plan):
    state = game.reset()
    for move in range(1, plan.moves + 1):
        action = agent.choose(state, plan.epsilon(move))
        next_state, reward, ending = game.step(action)
        agent.remember(Step(state, action, reward, next_state, ending))
        state = next_state if ending is None else game.reset()
        if move > plan.warmup and move % plan.update_every == 0:
            agent.learn()
        if move % plan.renew_every == 0:
            agent.target_net.load_state_dict(agent.q_net.state_dict())
