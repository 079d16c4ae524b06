"""Few files in front, and imports that point down."""

import ast
import graphlib
import subprocess
import sys

import pytest
from helpers import ROOT

SCRIPTS = ("train_dqn", "play", "evaluate_dqn", "sweep_dqn")
LEARNER = ("q_network", "replay_buffer", "dqn_agent", "dqn_snake.learning")
PLUMBING = ("dqn_snake.inputs", "dqn_snake.jit", "dqn_snake.settings")
SOURCES = [*ROOT.glob("*.py"), *ROOT.glob("dqn_snake/**/*.py")]
MODULES = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in SOURCES}


def within(module, *packages):
    return any(f"{module}.".startswith(f"{package}.") for package in packages)


def imports(module):
    """All that it imports, at its top or inside a function."""
    for node in ast.walk(ast.parse(MODULES[module].read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, "imports are absolute"
            for alias in node.names:
                inner = f"{node.module}.{alias.name}"
                yield inner if inner in MODULES else node.module


def level(module):
    if within(module, *SCRIPTS):
        return 3
    if within(module, "dqn_snake.training", "dqn_snake.viewer", "dqn_snake.sweep"):
        return 2
    return 0 if within(module, "dqn_snake.game") else 1


def test_at_most_13_modules_stand_in_front():
    assert len(list(ROOT.glob("*.py"))) <= 13


def test_imports_point_down():
    upward = {
        (module, other)
        for module in MODULES
        for other in imports(module)
        if other in MODULES and level(other) > level(module) and other not in PLUMBING
    }
    assert upward == {("env_snake", "dqn_snake.viewer.window")}  # inside the tutorial's render()


def test_no_imports_go_round_in_a_circle():
    order = graphlib.TopologicalSorter({module: set(imports(module)) for module in MODULES})
    assert set(order.static_order()) >= set(MODULES)


def test_the_learner_knows_nothing_of_snake():
    learners = [module for module in MODULES if within(module, *LEARNER)]
    used = {other for module in learners for other in imports(module) if other in MODULES}
    assert len(learners) > 8
    assert not [other for other in used if not within(other, *LEARNER, *PLUMBING)]


@pytest.mark.parametrize("library", ["torch", "pygame"])
def test_the_game_names_neither_torch_nor_pygame(library):
    game = [module for module in MODULES if within(module, "dqn_snake.game", *PLUMBING)]
    assert game and not [m for m in game for other in imports(m) if within(other, library)]


def test_a_game_loads_neither_of_them():
    code = "import env_snake, snake_gymnasium, sys; print(*{'torch', 'pygame'} & set(sys.modules))"
    assert not subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip()
