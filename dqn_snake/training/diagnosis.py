"""Why does it not learn? A list of small checks, each of which speaks only if it has evidence.

A check takes the `Evidence`, and returns a sentence or None. To add one, write it and name it in
CHECKS. A finding is a likely cause, and no proof.
"""

from pathlib import Path
from typing import Any

import numpy as np

from dqn_checkpoint import Model
from dqn_snake.game.groups import State
from dqn_snake.game.labels import WINDOW
from dqn_snake.game.moves import DIED, PLAYING
from dqn_snake.inputs import Size, percent
from dqn_snake.training.evidence import GAMES, Evidence
from snake_observations import OBSERVATIONS
from snake_rewards import REWARDS

GREEDY_VALUES = ("predicted_q", "earned_return")


def circles(seen: Evidence) -> str | None:
    stalls, games = seen.figures["endings"]["stall"], seen.figures["games"]
    said = f"The snake circles: {stalls} of {games} games ended in a stall."
    idle = seen.own.reward[seen.own.hunger > sum(seen.board)]
    circling = idle.mean() / (1 - seen.gamma) if len(idle) else 0
    meal, _, _ = _rewards(seen)
    if circling > max(meal / 4, 1e-6) and stalls >= games / 5:
        return (
            f"{said} The reward pays for that: circling returns {circling:.3g} at no risk, and a "
            f"meal pays {meal:.3g}. Pay nothing for a move that can be repeated for ever."
        )
    if stalls < games / 2 or seen.figures["mean_score"] > 2 * seen.scripted.mean_score:
        return None
    return f"{said} The reward does not pay for that, so it has not learned to find the food."


def dead_end(seen: Evidence) -> str | None:
    rules = seen.model.rules
    if not rules.board:
        return None
    free = ~rules.draw_walls(rules.board, None)
    around = np.pad(free.astype(int), 1, "wrap" if rules.wrap else "constant")
    ways = around[:-2, 1:-1] + around[2:, 1:-1] + around[1:-1, :-2] + around[1:-1, 2:]
    ends = [f"({x}, {y})" for y, x in np.argwhere(free & (ways < 2))]
    if not ends:
        return None
    return (
        f"The map has a dead end at {', '.join(ends[:3])}{' and more' * (len(ends) > 3)}, as x and "
        "y from 0 inside any frame. No snake survives a meal there. Open it, or wall it up."
    )


def food_does_not_pay(seen: Evidence) -> str | None:
    meal, other, death = _rewards(seen)
    if meal <= other:
        return f"The reward does not favour food: a meal pays {meal:.3g}, other moves {other:.3g}."
    if seen.is_poor and meal - other < (other - death) / 50:
        return (
            f"The reward hardly favours food: a meal pays {meal:.3g} and a death {death:.3g}, so "
            "staying alive is all that counts. Bring the two closer together."
        )
    return None


def points_away(seen: Evidence) -> str | None:
    moves = seen.roaming
    usual = (moves.hunger > 0) & (moves.ending == PLAYING)
    towards, away = (moves.reward[usual & (moves.nearer == way)].mean() for way in (True, False))
    if away - towards < 0.01 * abs(moves.reward).max() + 1e-9:
        return None
    return f"The reward points away from the food: nearing pays {towards:.3g}, leaving {away:.3g}."


def dying_pays(seen: Evidence) -> str | None:
    meal, other, death = _rewards(seen)
    share = np.mean(seen.scripted.hunger == 0)  # of the moves of a snake that heads for the food
    living = (share * meal + (1 - share) * other) / (1 - seen.gamma)
    if not (death >= living and seen.is_poor):
        return None
    return (
        f"The reward pays for dying: a death gives {death:.3g}, and living on and eating returns "
        f"about {living:.3g}. Make a death cost more, or a move less."
    )


def blind_to_danger(seen: Evidence) -> str | None:
    moves = seen.roaming
    fates: dict[bytes, set[bytes]] = {}
    for state, safe in zip(moves.state, moves.safe, strict=True):
        fates.setdefault(state.tobytes(), set()).add(safe.tobytes())
    share = sum(len(fates[state.tobytes()]) > 1 for state in moves.state) / len(moves.state)
    if share < 0.05:
        return None
    return (
        f"The state cannot see a danger: {percent(share, 0)} of the positions have the same state "
        "as another in which other moves are fatal. Show it what lies beside the head."
    )


def blind_to_food(seen: Evidence) -> str | None:
    if (share := seen.share_blind_to_food()) < 0.2:
        return None
    return (
        f"The state cannot see the food: in {percent(share, 0)} of the trials it stayed the same "
        "when the food was moved to right beside the head."
    )


def runs_away(seen: Evidence) -> str | None:
    largest = abs(np.append(seen.roaming.reward, seen.own.reward)).max()
    latest, earned = (seen.curves.get(f"greedy/{tag}", [0])[-1] for tag in GREEDY_VALUES)
    highest = max(seen.own.values.max(axis=1).mean(), latest, key=abs)
    allowed = largest / (1 - seen.gamma)
    remedy = "Lower --lr or --gamma, renew the target network less often, or try --double."
    if abs(highest) > allowed and seen.model.reward in REWARDS:
        limit = f"no return can be larger than {allowed:.3g}"
    elif latest - earned > largest + abs(earned):
        highest, limit = latest, f"the games then returned {earned:.3g}"
    else:
        return None
    return f"The Q-values run away: they average {highest:.3g}, but {limit}. {remedy}"


def ignores_the_state(seen: Evidence) -> str | None:
    values, states = seen.own.values, seen.own.state
    if np.ptp(values, axis=0).max() > 1e-3 * abs(values).max() or (states == states[0]).all():
        return None
    return (
        "The network gives the same Q-values for every state. Its units have probably died of "
        "steps that were too large; lower --lr."
    )


def does_not_fit(seen: Evidence) -> str | None:
    moves = seen.own
    avoidable = int((DIED[moves.ending] & moves.safe.any(axis=1)).sum())
    if avoidable < 0.75 * GAMES or moves.mean_score > seen.scripted.mean_score / 4:
        return None
    return (
        f"The network has not even learned that dying is bad: {avoidable} of {GAMES} games ended "
        "early in a fatal move beside a safe one. If nothing above explains it, check --lr, and "
        "that the loss compares Q(s, a) of the action taken with a target of the same shape."
    )


def values_do_not_travel(seen: Evidence) -> str | None:
    predicted, earned = (seen.curves.get(f"greedy/{tag}", [0])[-3:] for tag in GREEDY_VALUES)
    if not np.mean(earned) > max(3 * np.mean(predicted), _rewards(seen)[0] / 2):
        return None
    return (
        f"The Q-values hold little of the future: they average {np.mean(predicted):.2g}, and the "
        f"games return {np.mean(earned):.2g}. Check that the target network is renewed."
    )


def constant_input(seen: Evidence) -> str | None:
    states = np.concatenate([seen.roaming.state, seen.own.state])
    shown = OBSERVATIONS[seen.model.observation]
    by_design = isinstance(shown.function, State) or WINDOW in shown.inputs  # as the head's cell is
    constant = np.flatnonzero(np.ptp(states, 0) == 0)
    if states.ndim > 2 or by_design or not constant.size:
        return None
    names = ", ".join(f"{_name(seen, n)} is always {states[0, n]:.3g}" for n in constant[:3])
    return f"An input is constant, and tells the network nothing: {names}."


def large_input(seen: Evidence) -> str | None:
    states = seen.roaming.state
    sizes = abs(states).max(axis=0)
    if states.ndim > 2 or sizes.max() <= 10:
        return None
    n = int(sizes.argmax())
    return (
        f"An input is far too large: {_name(seen, n)} runs from {states[:, n].min():.3g} to "
        f"{states[:, n].max():.3g}. Divide it, so that all lie between about -1 and 1."
    )


def stopped_too_soon(seen: Evidence) -> str | None:
    scores = seen.curves.get("greedy/score", [])
    if len(scores) < 3 or scores[-1] < 1.5 * max(scores[: len(scores) * 2 // 3]) + 1:
        return None
    return (
        f"It stopped too soon: the greedy score was still rising ({_listed(scores[-4:])}). "
        "Give more --steps, or a higher --lr."
    )


def forgot(seen: Evidence) -> str | None:
    scores = seen.curves.get("greedy/score", [])
    if len(scores) < 3 or max(scores[-2:]) > max(scores) / 2 - 1:
        return None
    return (
        f"It forgot what it had learned: the greedy score reached {max(scores):.1f}, and ended at "
        f"{_listed(scores[-2:])}. Try a lower --lr or --lr-final, or a larger --buffer-size."
    )


def never_explored(seen: Evidence) -> str | None:
    epsilon, settings = max(seen.curves.get("epsilon", [1])), seen.settings
    has_noise = settings.get("temperature") or settings.get("network") in ("noisy", "rainbow")
    if epsilon > 0.01 or has_noise or not seen.is_poor:
        return None
    return f"It never explored: epsilon was at most {epsilon:.2g}. Raise --epsilon-start."


def never_stopped_exploring(seen: Evidence) -> str | None:
    epsilon = seen.curves.get("epsilon", [0])[-1]
    training, greedy = seen.curves.get("score/mean_100", [0])[-1], seen.figures["mean_score"]
    if epsilon < 0.3 or training > greedy / 2 + 1:
        return None
    return (
        f"It never stopped exploring: epsilon ended at {epsilon:.2f}, so its training games "
        f"scored {training:.1f} against the greedy {greedy:.1f}, and it hardly met a long snake. "
        "Lower --epsilon-end or --epsilon-decay."
    )


def cannot_look_ahead(seen: Evidence) -> str | None:
    if seen.gamma > 0.5 or not seen.is_poor:
        return None
    return (
        f"It cannot look ahead: with a discount of {seen.gamma:.2g}, a meal five moves away counts "
        f"for {seen.gamma**5:.1g} of its reward. Raise --gamma."
    )


CHECKS = [food_does_not_pay, points_away, dying_pays, blind_to_danger, blind_to_food, large_input]
CHECKS += [constant_input, runs_away, ignores_the_state, does_not_fit, values_do_not_travel]
CHECKS += [cannot_look_ahead, never_explored, never_stopped_exploring, stopped_too_soon, forgot]
CHECKS += [circles, dead_end]


def diagnose(
    model: Model, board: Size, figures: dict[str, Any], run: Path | None
) -> dict[str, str]:
    """The findings, by their checks' names. A model that mostly fills its board gets none."""
    if figures["mean_score"] > 0.8 * figures.get("full_score", np.inf):
        return {}
    seen = Evidence(model, board, figures, run)
    return {check.__name__: said for check in CHECKS if (said := check(seen))}


def _rewards(seen: Evidence) -> list[float]:
    """The mean reward for a meal, for another safe move, and for a death. NaN if there was none."""
    moves = seen.roaming
    alive = moves.ending == PLAYING
    kinds = alive & (moves.hunger == 0), alive & (moves.hunger > 0), DIED[moves.ending]
    known = seen.model.reward in REWARDS
    return [moves.reward[kind].mean() if known and kind.any() else np.nan for kind in kinds]


def _name(seen: Evidence, index: int) -> str:
    inputs = OBSERVATIONS[seen.model.observation].inputs
    names = [f"{each.name} {label}" for each in inputs for label in each.labels or range(each.size)]
    return f"input {index}" + (f" ({names[index]})" if len(names) == seen.own.state[0].size else "")


def _listed(scores: Any) -> str:
    return ", ".join(f"{score:.1f}" for score in scores)
