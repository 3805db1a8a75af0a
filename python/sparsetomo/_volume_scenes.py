"""Random volumes for training the 3-D patch dictionary. Coordinates run from -1 to 1."""

from typing import Literal

import numpy as np
import scipy.ndimage
from numpy.typing import NDArray
from scipy.spatial.transform import Rotation

type VolumeKind = Literal["irregular", "layered", "smooth", "rounded", "angular"]
type Volume = NDArray[np.float32]

VOLUME_KINDS: tuple[VolumeKind, ...] = ("irregular", "layered", "smooth", "rounded", "angular")


def average_blocks(volume: Volume, factor: int) -> Volume:
    """The means over blocks of `factor` voxels a side."""
    blocks = [size for count in volume.shape for size in (count // factor, factor)]
    return volume.reshape(blocks).mean((1, 3, 5))


def generate_volume(kind: VolumeKind, size: int, rng: np.random.Generator) -> Volume:
    """Voxel means, from 0 to 1, of up to three bodies. The bodies do not depend on `size`."""
    axis = ((np.arange(2 * size) + 0.5) / size - 1).astype(np.float32)
    points = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)
    volume = np.zeros(points.shape[:3], np.float32)
    count = 1 if kind == "layered" else rng.integers(1, 4)
    for _ in range(count):
        radius = rng.uniform(0.5, 0.8) if count == 1 else rng.uniform(0.3, 0.55)
        center = rng.uniform(-1, 1, 3) * (0.85 - radius)
        level = _draw_level_function(kind, points, center, radius, rng)
        layers = [(1.0, rng.uniform(0.4, 1))]
        if kind == "layered":
            layers.append((rng.uniform(0.45, 0.75), rng.uniform(0, 1)))
        slope = np.sqrt(sum(np.square(part) for part in np.gradient(level))) + 1e-6
        for boundary, value in layers:
            volume += np.clip(0.5 + (boundary - level) / slope, 0, 1) * (value - volume)
    if kind == "smooth":
        volume = scipy.ndimage.gaussian_filter(volume, size * rng.uniform(0.06, 0.14))
    return average_blocks(volume, 2)


def _draw_level_function(
    kind: VolumeKind,
    points: Volume,
    center: NDArray[np.float64],
    radius: float,
    rng: np.random.Generator,
) -> Volume:
    """A function that grows from 0 at the center of a body to 1 on its surface."""
    is_aligned = kind == "angular" and rng.random() < 0.3
    rotation = np.eye(3) if is_aligned else Rotation.random(rng=rng).as_matrix()
    transform = rotation / (radius * rng.uniform(0.6, 1, 3))
    local = (points - center.astype(np.float32)) @ transform.astype(np.float32)
    x, y, z = np.moveaxis(abs(local), -1, 0)
    if kind == "angular":
        section = np.maximum(x, y) if rng.random() < 0.5 else np.hypot(x, y)
        return 1.25 * np.maximum(section, z)
    level = np.sqrt(x**2 + y**2 + z**2)
    for _ in range(0 if kind == "rounded" else 5):
        wavevector = rng.normal(0, 1.6, 3).astype(np.float32)
        level *= 1 + 0.09 * np.cos(local @ wavevector + rng.uniform(0, 2 * np.pi))
    return level
