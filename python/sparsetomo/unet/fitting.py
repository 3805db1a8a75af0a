"""The training loop."""

import zlib
from pathlib import Path
from typing import Any

import numpy as np

from sparsetomo._files import read_archive
from sparsetomo._progress import Hook
from sparsetomo.unet.model import KIND, UNetModel, restore_network
from sparsetomo.unet.network import UNet, torch

_BATCH_SIZE = 8
_WARMUP_FRACTION = 0.04  # The learning rates rise over this fraction, then decay to 0.
_MUON_LEARNING_RATE, _ADAM_LEARNING_RATE = 0.015, 0.003


class _Optimizer:
    """Muon for the wide kernels, which needs far fewer steps than Adam; Adam for the rest."""

    def __init__(self, network: UNet) -> None:
        wide = {p: p.ndim == 4 and min(p.shape[:2]) > 2 for p in network.parameters()}
        self._kernels = [parameter for parameter in wide if wide[parameter]]
        self._matrices = [self._as_matrix(kernel.detach()) for kernel in self._kernels]
        self._optimizers = [
            torch.optim.Muon(self._matrices, weight_decay=0.02, momentum=0.9),
            torch.optim.Adam([p for p in wide if not wide[p]], betas=(0.9, 0.99)),
        ]

    @staticmethod
    def _as_matrix(kernel: Any) -> torch.Tensor:
        return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)  # Shares the kernel's memory.

    def step(self, progress: float) -> None:
        for matrix, kernel in zip(self._matrices, self._kernels, strict=True):
            matrix.grad = self._as_matrix(kernel.grad)
        for optimizer, rate in zip(
            self._optimizers, (_MUON_LEARNING_RATE, _ADAM_LEARNING_RATE), strict=True
        ):
            optimizer.param_groups[0]["lr"] = rate * min(
                progress / _WARMUP_FRACTION, (1 - progress) / (1 - _WARMUP_FRACTION)
            )
            optimizer.step()


def _compute_loss(images: torch.Tensor, truth: torch.Tensor, model: UNetModel) -> torch.Tensor:
    """The mean norm of the images' errors, ignoring those that clipping to the bounds removes."""
    lower_bound = model.encode(np.ones((1, 1)))
    errors = torch.where((images < lower_bound) & (truth <= lower_bound), 0, images - truth)
    return errors[:, : 1 + model.lossy].square().mean((1, 2, 3)).add(1e-6).sqrt().mean()


def fit_network(
    model: UNetModel,
    pairs: torch.Tensor,
    symmetries: list[tuple[bool, list[int]]],
    width: int,
    epochs: int,
    seed: int,
    checkpoint: Path,
    hook: Hook | None,
) -> None:
    """Give `model` a network trained on pairs (scene, input or truth, 2, ny, nx).

    A checkpoint of the same run is continued, with the optimizer's momentum reset.
    """
    run = [width, epochs, seed, zlib.crc32(pairs.numpy().data)]
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        model.network, first_epoch = UNet(width), 0
    if checkpoint.exists():
        saved = read_archive(checkpoint, KIND)
        if not np.array_equal(saved.get("run", []), run):
            raise ValueError(f"{checkpoint} is from another training; delete it to restart")
        model.network, first_epoch = restore_network(saved), int(saved["epochs_done"])
    optimizer, steps = _Optimizer(model.network), -(-len(pairs) // _BATCH_SIZE)
    # Emulated bfloat16 is slower than float32.
    has_native_bfloat16 = torch.cpu._is_avx512_bf16_supported()
    for epoch in range(first_epoch, epochs):
        rng = np.random.default_rng([seed, epoch])
        for step, indices in enumerate(np.array_split(rng.permutation(len(pairs)), steps)):
            transforms = (symmetries[i] for i in rng.integers(len(symmetries), size=len(indices)))
            batch = torch.stack(
                [
                    (pair.mT if swap else pair).flip(axes)
                    for pair, (swap, axes) in zip(pairs[indices.tolist()], transforms, strict=True)
                ]
            )
            with torch.autocast("cpu", torch.bfloat16, enabled=has_native_bfloat16):
                images = model.network(batch[:, 0])
            model.network.zero_grad()
            _compute_loss(images, batch[:, 1], model).backward()
            completed_steps = epoch * steps + step + 1
            optimizer.step(completed_steps / (epochs * steps + 1))
            if hook:
                hook("training", completed_steps, epochs * steps)
        model.save(checkpoint, run=run, epochs_done=epoch + 1)
    model.network.eval()
