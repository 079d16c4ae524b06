"""Optimisers: what turns a gradient into a change of the weights.

An entry of OPTIMISERS takes the network and the learning rate, and gives a torch optimiser.
"""

from collections.abc import Callable
from typing import Annotated, Any

import torch
from torch import Tensor, nn

from dqn_snake.settings import Needs, ZeroOrMore

TOWERS = Needs("--network towers", lambda run: hasattr(run.q_net, "value_tower"))
DECAY = Needs("--weight-decay", lambda run: vars(run).get("weight_decay"))
MOMENTUM = 0.95  # of Muon

# Weight decay shrinks every weight a little at each step, so that only what is needed stays.
WeightDecay = Annotated[ZeroOrMore, "How fast the weights shrink, as in AdamW."]
ValueDecay = Annotated[ZeroOrMore, TOWERS, "The same for the tower that gives the value."]


def adam(
    network: nn.Module, lr: float, *, weight_decay: WeightDecay = 0.0, value_decay: ValueDecay = 0.0
) -> torch.optim.Optimizer:
    if not (weight_decay or value_decay):
        return torch.optim.Adam(network.parameters(), lr=lr, fused=True)
    return torch.optim.AdamW(_groups(network, weight_decay, value_decay), lr=lr, fused=True)


class Muon(torch.optim.AdamW):
    """Muon (Jordan, 2024) for the weights of the hidden layers, and AdamW for all others.

    A gradient is mostly made of a few strong directions. Muon steps equally far in all directions
    of a weight matrix, so that weak but steady signals are learned too. Unlike Jordan's, this one
    does not scale a step by sqrt(rows / columns), and it leaves convolutions to AdamW.
    """

    def __init__(
        self,
        network: nn.Module,
        lr: float,
        *,
        weight_decay: WeightDecay = 0.0,
        value_decay: ValueDecay = 0.0,
        muon_rate: Annotated[ZeroOrMore, "Muon's learning rate is this many times --lr."] = 5.0,
        muon_decay: Annotated[
            ZeroOrMore, DECAY, "Muon's weights shrink this many times as fast as the others."
        ] = 1.0,
        muon_value: Annotated[bool, TOWERS, "Use Muon for the value's tower too."] = True,
    ) -> None:
        groups, chosen = [], _hidden_weights(network, muon_value)
        for group in _groups(network, weight_decay, value_decay):
            hidden = [w for w in group["params"] if any(w is h for h in chosen)]
            rest = [w for w in group["params"] if not any(w is h for h in hidden)]
            muon = {"muon_rate": muon_rate, "weight_decay": muon_decay * group["weight_decay"]}
            groups += [group | {"params": rest}, {"params": hidden} | muon]
        super().__init__([group for group in groups if group["params"]], lr=lr, fused=True)

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in (group for group in self.param_groups if "muon_rate" in group):
            for weights in (weights for weights in group["params"] if weights.grad is not None):
                state = self.state[weights]
                if not state:  # AdamW expects a count of steps in every state
                    state |= {"momentum": torch.zeros_like(weights), "step": torch.zeros(())}
                state["momentum"].mul_(MOMENTUM).add_(weights.grad)
                step = orthogonal(weights.grad.add(state["momentum"], alpha=MOMENTUM))
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                weights.sub_(step, alpha=group["lr"] * group["muon_rate"])
                weights.grad = None  # so that AdamW passes over them
        super().step()


def orthogonal(matrix: Tensor) -> Tensor:
    """The matrix with all its singular values brought near 1, by five Newton-Schulz steps.

    torch.optim.Muon does this in bfloat16, which is several times slower on most CPUs.
    """
    if len(matrix) > matrix.shape[1]:
        return orthogonal(matrix.T).T
    x = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(5):
        gram = x @ x.T
        x = torch.addmm(x, torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x


def _hidden_weights(network: nn.Module, of_value: bool) -> list[Tensor]:
    """The weights of all linear layers but the last, in each tower if it has two."""
    names = ("advantage_tower", "value_tower") if of_value else ("advantage_tower",)
    towers = [part for name, part in network.named_children() if name in names]
    hidden: list[Tensor] = []
    for tower in towers or [network]:
        hidden += [layer.weight for layer in tower.modules() if isinstance(layer, nn.Linear)][:-1]
    return hidden


def _groups(network: nn.Module, weight_decay: float, value_decay: float) -> list[dict[str, Any]]:
    """The value tower has a decay of its own, because it has to fit larger numbers."""
    by_decay: dict[float, list[nn.Parameter]] = {}
    for name, weights in network.named_parameters():
        decay = value_decay if name.startswith("value_tower.") else weight_decay
        by_decay.setdefault(decay, []).append(weights)
    return [{"params": group, "weight_decay": decay} for decay, group in by_decay.items()]


OPTIMISERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adam": adam,
    "muon": Muon,
}
