"""The checks of part 1 are tested as tests are: with many small wrong variants of the solution."""

import ast
import re

import pytest
import torch
from helpers import run_cell
from homework_solutions import SOLUTIONS, solution
from homework_solutions.variants import variants

from homework.check import FOLDER, TASKS, check

# isort: split
from marking import reference  # homework.check has put its folder on the path
from marking.tasks import judge
from marking.work import Work


def verdict_on(task, answers):
    return judge(TASKS[task].check, Work(FOLDER / "write_dqn.py", answers))


DISCOUNTED = "gamma**batch.steps * (1 - batch.done) * value"
TAKEN = "gather(1, batch.action[:, None]).squeeze(1)"
DRAW = "rng.integers(len(self), size=batch_size)"
COIN = "if rng.random() < epsilon:\n        return int(rng.integers(len(q_values)))"
ONE_DRAW_FOR_BOTH = "if (u := rng.random()) < epsilon:\n        return int(u * len(q_values))"
RENEW = "agent.target_net.load_state_dict(agent.q_net.state_dict())"
MISTAKES = [
    ("state", "[(-dy, dx), (dx, dy), (dy, -dx)]", "[(dy, -dx), (dx, dy), (-dy, dx)]", "swapped"),
    ("state", "in snake)", "in snake[:-1])", "misses the tail"),
    ("state", "in snake)", "== snake[-1])", "misses the body"),
    ("state", "sx < width", "sx <= width", "misses a wall"),
    ("state", "0 <= y", "0 < y", "calls a free cell deadly"),
    ("state", "far > 0", "far == 1", "misses food"),
    ("state", "far > 0 and", "(food[0] - x) * sx > 0 or", "does not lie straight"),
    ("state", "heading == way", "heading == 3 - way", "heading"),
    ("state", "np.float32)", "np.float32)[None]", "shape"),
    ("state", "= snake[0]", "= snake.pop(0)", "changes the list"),
    ("choice", "< epsilon", "> epsilon", "yours is the chance of the best"),
    ("choice", "< epsilon", "< 0", "never explores"),
    ("choice", "< epsilon", "< epsilon**2", "With epsilon 0.3 it explores"),
    ("choice", "argmax())", "argmin())", "highest Q-value"),
    ("choice", "int(q_values.argmax())", "q_values.max()", "not one of the 4 actions"),
    ("choice", "len(q_values)", "len(q_values) - 1", "never tries action 3"),
    ("choice", "rng.integers(len(q_values))", "np.random.randint(len(q_values))", "same seed"),
    ("buffer", "transition.state.copy()", "transition.state", "reference.*`state`"),
    ("buffer", "next_state.copy()", "next_state[:]", "reference.*`next_state`"),
    ("buffer", "self.items.pop(0)", "pass", "grows to 47"),
    ("buffer", "pop(0)", "pop()", "drop the oldest"),
    ("buffer", "> self.capacity", ">= self.capacity", "length is 19"),
    ("buffer", "rng.integers(len(self), size=batch_size)", "range(batch_size)", "is the same"),
    ("buffer", "integers(len(self),", "integers(len(self) - 1,", "never drawn"),
    ("buffer", "[self.items[n] for", "[self.items.pop() for", "removes"),
    ("buffer", "next_state=next_state", "next_state=state", "another `next_state`"),
    ("done", '"win")', '"win", "stall")', "stall for a death"),
    ("done", ', "win")', ")", "filled the board"),
    ("done", '"wall", ', "", "After a death"),
    ("target", " * (1 - batch.done)", "", "future after the game is done"),
    ("target", DISCOUNTED, "gamma * value", "future after the game is done"),
    ("target", "(1 - batch.done)", "batch.done", "only where the game is done"),
    ("target", "return batch.reward", "return (1 - batch.done) * batch.reward", "last move"),
    ("target", "gamma**batch.steps * ", "", "not discounted"),
    ("target", "gamma**batch.steps", "gamma", "discounts once"),
    ("target", "@torch.no_grad()", "", "gradient"),
    ("target", "amax(dim=1)", "amax(dim=1, keepdim=True)", "broadcast"),
    ("target", "amax(dim=1)", "max()", "other rows"),
    ("target", "amax(dim=1)", "mean(dim=1)", "mean of all actions"),
    ("target", "amax(dim=1)", "amin(dim=1)", "worst action"),
    ("target", "amax(dim=1)", "amax(dim=1).clamp(min=0)", "values are wrong"),
    ("target", "amax(dim=1)", TAKEN, "action that was taken"),
    ("target", "gamma**", "0.8**", "use the `gamma`"),
    ("target", "batch.next_state", "batch.state", "state before the move"),
    ("target", "amax(dim=1)", "max(dim=1)", "a pair"),
    ("target", "amax(dim=1)", "max(1).detach()", "a pair"),
    ("target", "amax(dim=1)", "max(0)", "a pair"),
    ("target", "amax(dim=1)", "max(0).values", "mixes up the dimensions"),
    ("target", ".amax(dim=1)", "", "mixes up the dimensions"),
    ("target", "amax(dim=1)", "argmax(1)", "number of the best action"),
    ("target", "amax(dim=1)", "max(1)[1]", "number of the best action"),
    ("target", ".amax(dim=1)", "[:, batch.action]", "whole columns"),
    ("target", "amax(dim=1)", "highest()", r"AttributeError in dqn_target, line \d+"),
    ("target", "value = target", "exit(); value = target", r"exit\(\) in dqn_target, line \d+"),
    ("update", f".{TAKEN}", "[:, batch.action]", "whole columns"),
    ("update", f".{TAKEN}", "[:, batch.action].T", "whole columns"),
    ("update", f".{TAKEN}", "[batch.action]", "mixes up the dimensions"),
    ("update", TAKEN, "max(1)", "a pair"),
    ("update", ".mean()", ".sum() / 36", "one size of batch"),
    ("double", "q_net(batch.next_state)", "q_net(batch.state)", "chooses the action in the state"),
    ("double", "argmax(dim=1, keepdim=True)", "max(1, keepdim=True)", "a pair"),
    ("double", "argmax(dim=1, keepdim=True)", "max(1, keepdim=True)[0]", "needs the action"),
    ("double", "argmax(dim=1, keepdim=True)", "amax(1, keepdim=True)", "needs the action"),
    ("double", "argmax(dim=1, keepdim=True)", "argmax(0)[:, None]", "mixes up the dimensions"),
    ("double", "argmax(dim=1, keepdim=True)", "argmax(0, keepdim=True)", "mixes up the dimensions"),
    ("double", ".gather(1, best)[:, 0]", "[:, best[:, 0]]", "whole columns"),
    ("double", ".gather(1, best)[:, 0]", "[:, 0]", "values are wrong"),
    ("state", "far > 0", "0 < far < 20", "misses food"),
    ("state", "far > 0", "not danger[-1]", "misses food"),
    ("choice", "rng.random()", "np.random.random()", "same seed"),
    ("choice", "rng.random()", "torch.rand(1)", "same seed"),
    ("choice", "rng.random()", "__import__('random').random()", "same seed"),
    ("choice", "< epsilon", "< epsilon * (1 + 2 * (1 - epsilon) * (epsilon > 0.5))", "0.8"),
    ("choice", "q_values.argmax()", "q_values.round(2).argmax()", "highest Q-value of"),
    ("choice", COIN, ONE_DRAW_FOR_BOTH, "not equally likely"),
    ("buffer", DRAW, "(rng.integers(len(self)) + np.arange(batch_size)) % len(self)", "neighbours"),
    ("buffer", DRAW, "[rng.integers(len(self))] * batch_size", "copies"),
    ("buffer", DRAW, f"{DRAW}.repeat(2)[:batch_size]", "copies"),
    ("buffer", DRAW, f"np.maximum({DRAW}, {DRAW})", "far more often"),
    ("buffer", "rng.integers(len(self),", "np.random.randint(len(self),", "same seed"),
    ("buffer", "> self.capacity", "> 20", "capacity of 9"),
    ("n-step", "* last.reward", "* abs(last.reward)", "not the discounted sum"),
    ("loop", "move > plan.warmup and ", "", "during a warm-up"),
    ("loop", "move > plan.warmup", "move >= plan.warmup", "during a warm-up"),
    ("loop", " and move % plan.update_every == 0", "", "has learned at the moves"),
    ("loop", "agent.learn()", "pass", "has learned at the moves"),
    ("loop", RENEW, "pass", "lacks an update"),
    ("loop", RENEW, "agent.target_net = agent.q_net", "share their weights"),
    ("loop", RENEW, "agent.q_net.load_state_dict(agent.target_net.state_dict())", "loses what"),
    ("loop", "move % plan.renew_every == 0", "True", "renews the target network at move"),
    ("loop", "renew_every == 0", "renew_every == move % plan.update_every == 0", "lacks an update"),
    ("loop", "if ending is None", "if not is_done(ending)", "after the ending 'stall'"),
    ("loop", "next_state if ending is None else ", "", "not over"),
    ("loop", "= next_state if", "= state if", "not shown the state"),
    ("loop", "Step(state,", "Step(next_state,", "`state` that it stores"),
    ("loop", "next_state, ending))", "next_state, is_done(ending)))", "`ending` that it stores"),
    ("loop", "        agent.remember", "        if ending is None: agent.remember", "store move 5"),
    ("loop", "epsilon(move)", "epsilon(move - 1)", "epsilon is not"),
    ("loop", "game.step(action)", "game.step(0)", "not just chosen"),
    ("loop", "plan.moves + 1", "plan.moves", "makes 59 moves"),
    ("loop", "plan.moves + 1", "10**9", "more than the plan"),
    ("update", ".squeeze(1)", "", "broadcast"),
    ("update", "optimizer.zero_grad()", "", "still in the second"),
    ("update", "optimizer.step()", "", "have not changed"),
    ("update", ".mean()", ".sum()", "added up"),
    ("update", TAKEN, "amax(dim=1)", "not the one taken"),
    ("update", "q_net(batch.state)", "q_net(batch.next_state)", "of the next state"),
    ("update", "q - targets", "q - batch.reward", "learns the rewards"),
    ("update", "** 2)", ".abs())", "mean squared error"),
    ("update", "loss.item()", "loss", "not a float"),
    ("double", "best = q_net", "best = target_net", "as in plain DQN"),
    ("double", "value = target_net", "value = q_net", "main network both"),
    ("double", "(batch, q_net, target_net,", "(batch, target_net, q_net,", "each other's jobs"),
    ("double", "best)[:, 0]", "best)", "broadcast"),
    ("double", "@torch.no_grad()", "", "gradient"),
    ("double", " * (1 - batch.done)", "", "future after the game is done"),
    ("n-step", "gamma**delay * ", "", "as much as the first"),
    ("n-step", "gamma**delay", "gamma ** (delay + 1)", "first reward is discounted"),
    ("n-step", "+= gamma**delay *", "= gamma * reward +", "wrong order"),
    ("n-step", "break", "pass", "next game"),
    ("n-step", "last.ending is not None", "is_done(last.ending)", "next game.*stall"),
    ("n-step", "= is_done(last.ending)", "= last.ending is not None", "stall for a death"),
    ("n-step", "last.next_state", "first.next_state", "`next_state`"),
    ("n-step", "first.action", "last.action", "`action`"),
    ("n-step", "delay + 1", "len(steps)", "`steps`"),
]


@pytest.mark.parametrize(("task", "right", "wrong", "hint"), MISTAKES)
def test_a_mistake_is_named(task, right, wrong, hint):
    verdict = verdict_on(task, solution("write_dqn", right, wrong))
    assert verdict.status == "wrong" and re.search(hint, verdict.words.en)
    assert re.search("[一-龥]{4}", verdict.words.zh) and "\n" not in verdict.words.en


@pytest.mark.parametrize(
    ("task", "one", "other"),
    [
        ("state", ", np.float32)", ").tolist()"),
        ("choice", "int(q_values.argmax())", "np.argmax(q_values)"),
        ("buffer", "integers(len(self), size=batch_size)", "permutation(len(self))[:batch_size]"),
        ("buffer", DRAW, f"sorted({DRAW})"),
        ("target", "amax(dim=1)", "max(dim=1).values"),
        ("loop", RENEW, "agent.target_net = __import__('copy').deepcopy(agent.q_net)"),
        ("loop", "if move % plan.renew", "if move > plan.warmup and move % plan.renew"),
        ("update", "((q - targets) ** 2).mean()", "torch.nn.MSELoss()(q, targets)"),
    ],
)
def test_another_way_is_right_too(task, one, other):
    assert check(task, answers=solution("write_dqn", one, other)).all_right


DEFINED_FOR = {"make_state": "state", "choose_action": "choice", "Buffer": "buffer"}
DEFINED_FOR |= {"is_done": "done", "dqn_target": "target", "update_network": "update"}
DEFINED_FOR |= {"double_target": "double", "n_step_transition": "n-step", "train_loop": "loop"}
# The variants that pass, each with the reason why it is right.
HARMLESS = {
    "state": [  # the food never lies under the head
        "sees_food.append(food == (x + far * sx, y + far * sy))",
        "sees_food.append(far >= 0 and food == (x + far * sx, y + far * sy))",
        "sees_food.append(far > -1 and food == (x + far * sx, y + far * sy))",
    ],
    "choice": ["if rng.random() <= epsilon:"],  # a draw all but never equals epsilon
    "double": ["value = target_net(batch.next_state).gather(1, best)[:, -1]"],  # of one column
}


@pytest.mark.parametrize(("name", "task"), DEFINED_FOR.items())
def test_every_small_change_to_a_solution_is_rejected_or_harmless(name, task):
    tree = ast.parse((SOLUTIONS / "write_dqn.py").read_bytes())
    (definition,) = (node for node in tree.body if getattr(node, "name", "") == name)
    names, changes = solution("write_dqn"), variants(definition)
    passed = {
        change
        for change, text in changes
        if verdict_on(task, run_cell(text, names)).status == "right"
    }
    assert len(changes) > 3 and passed == set(HARMLESS.get(task, ()))


@pytest.mark.parametrize("seed", range(3))
def test_the_checks_networks_choose_differently_by_state(seed):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network, batch = reference.new_network(), reference.new_batch()
    now, later = (network(states).argmax(dim=1) for states in (batch.state, batch.next_state))
    assert len(later.unique()) == reference.ACTIONS and (now != later).sum() > 10


def test_an_operation_that_torch_lacks_is_wrong_and_not_a_blank():
    def dqn_target(batch, target_net, gamma):
        raise NotImplementedError("mse_cpu is not implemented for Long")

    assert verdict_on("target", {"dqn_target": dqn_target}).status == "wrong"


def test_hints_come_in_chinese(capsys):
    report = check("done", answers={"is_done": bool}, language="zh")
    assert (
        "它把停滞当成了死亡" in capsys.readouterr().out and repr(report) == "共 1 题，做对 0 题。"
    )
