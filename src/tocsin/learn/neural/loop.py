"""The training loop that the networks share."""

import copy
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from tocsin.learn.arrays import Floats

_VALIDATION_SHARE = 0.1
_MOST_VALIDATION_ROWS = 20_000
# A pass over a small table is too few steps to tell a plateau from noise.
_FEWEST_STEPS_AN_EPOCH = 20

Index = NDArray[np.intp]


class Schedule(NamedTuple):
    epochs: int
    batch_size: int
    learning_rate: float
    patience: int
    seed: int


def _hold_back(codes: Index, rng: np.random.Generator) -> tuple[Index, Index]:
    """Rows to learn from and rows to stop on, with each class on both sides where it has enough."""
    share = min(_VALIDATION_SHARE, _MOST_VALIDATION_ROWS / len(codes))
    members = [rng.permutation(np.flatnonzero(codes == code)) for code in np.unique(codes)]
    held = np.sort(np.concatenate([rows[: int(len(rows) * share)] for rows in members]))
    kept = np.setdiff1d(np.arange(len(codes)), held)
    return kept, held if len(held) else kept


def train(
    build: Callable[[], torch.nn.Module],
    inputs: Callable[[Index], NDArray[np.float32]],
    codes: Index,
    weights: Floats | None,
    schedule: Schedule,
) -> torch.nn.Module:
    """The network as it was after its best epoch, on the CPU. Classes are drawn equally often unless weighted."""
    rng = np.random.default_rng(schedule.seed)
    kept, held = _hold_back(codes, rng)
    emphasis = 1 / np.bincount(codes)[codes] if weights is None else weights
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    on_gpu = device.type == "cuda"

    def losses(index: Index) -> torch.Tensor:
        with torch.autocast(device.type, enabled=on_gpu):
            logits = network(torch.from_numpy(inputs(index)).to(device))
            return torch.nn.functional.cross_entropy(
                logits, torch.from_numpy(codes[index]).to(device), reduction="none"
            )

    with torch.random.fork_rng(devices=[0] if on_gpu else []):
        torch.manual_seed(schedule.seed)
        network = build().to(device)
        optimiser = torch.optim.Adam(network.parameters(), schedule.learning_rate)
        plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, factor=0.5, patience=schedule.patience // 3)
        loss_scaler = torch.amp.GradScaler(device.type, enabled=on_gpu)
        best_loss, best_epoch, best_state = np.inf, 0, network.state_dict()
        batch_size = min(schedule.batch_size, max(len(kept), 2))
        shape = (max(len(kept) // batch_size, _FEWEST_STEPS_AN_EPOCH), batch_size)
        for epoch in range(schedule.epochs):
            network.train()
            for batch in rng.choice(kept, shape, p=emphasis[kept] / emphasis[kept].sum()):
                optimiser.zero_grad()
                loss_scaler.scale(losses(np.sort(batch)).mean()).backward()
                loss_scaler.step(optimiser)
                loss_scaler.update()
            network.eval()
            with torch.no_grad():
                each = torch.cat([losses(part) for part in np.array_split(held, len(held) // 1024 + 1)])
            loss = float(np.average(each.float().cpu().numpy(), weights=emphasis[held] + 1e-12))
            plateau.step(loss)
            if loss < best_loss - 1e-4:
                best_loss, best_epoch, best_state = loss, epoch, copy.deepcopy(network.state_dict())
            elif epoch - best_epoch >= schedule.patience:
                break
    network.load_state_dict(best_state)
    return network.cpu().eval()


def folded(layer: torch.nn.Module, norm: torch.nn.Module | None = None) -> tuple[NDArray[np.float32], ...]:
    """A trained layer's weight and bias, with the batch norm that follows it worked in."""
    weight, bias = (torch.as_tensor(getattr(layer, name)).detach() for name in ("weight", "bias"))
    if isinstance(norm, torch.nn.BatchNorm1d | torch.nn.BatchNorm2d):
        state = norm.state_dict()
        gain = state["weight"] / torch.sqrt(state["running_var"] + norm.eps)
        weight = weight * gain.reshape(-1, *[1] * (weight.ndim - 1))
        bias = (bias - state["running_mean"]) * gain + state["bias"]
    return weight.numpy().copy(), bias.numpy().copy()
