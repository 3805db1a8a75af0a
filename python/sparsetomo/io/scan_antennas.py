"""The antennas that a scan file describes, and the pairs of them that it selects."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparsetomo._arguments import as_numbers
from sparsetomo.antennas import Dipoles, LineSources, PlaneWaves, VectorPlaneWaves
from sparsetomo.io import scan_schema as schema
from sparsetomo.io.scan_tables import read_vectors
from sparsetomo.scan import Setup

# The spread of antenna heights, as a fraction of the array's width, that counts as one plane.
_MAX_HEIGHT_SPREAD = 0.01
# Antennas closer than this, in metres, are one antenna.
_MIN_ANTENNA_DISTANCE = 1e-9

# Antennas as `Setup` takes them, and their ports if the section or its table states them.
type AntennasAndPorts = tuple[Any, list[int] | None]


def make_receivers(section: schema.Receivers) -> AntennasAndPorts:
    """Points (n, 2) in metres or, if the section has axes, `Dipoles`."""
    center, name = [0.0, 0.0, 0.0], "positions"
    if ring := section.ring:
        points, ports, name = _compute_ring(ring), section.ports, "ring"
        center[: len(ring.center)] = ring.center
    else:
        points, ports = _read_rows(section, "positions")
        name = getattr(section.positions, "file", name)
    points = np.pad(points, [(0, 0), (0, 3 - points.shape[1])])
    if section.axes is not None:
        return Dipoles(points, _make_axes(section, "axes", points - center)), ports
    if np.ptp(points[:, 2]) > _MAX_HEIGHT_SPREAD * np.ptp(points[:, :2]):
        raise ValueError(
            f"{name} has unequal heights, z = {points[:, 2].min():g} to {points[:, 2].max():g} m. "
            "A 2-D scan needs its antennas in one plane, and a 3-D scan needs their orientation, "
            'as in axes = "z"'
        )
    return points[:, :2], ports


def make_transmitters(section: schema.Receivers) -> AntennasAndPorts:
    """Line sources or dipoles at a section's positions, or its plane waves."""
    if section.ring or section.positions is not None:
        antennas, ports = make_receivers(section)
        return antennas if section.axes is not None else LineSources(antennas), ports
    assert isinstance(section, schema.Transmitters)
    if section.directions is not None:
        directions = _normalize_rows(_read_rows(section, "directions")[0], "directions")
    else:
        waves, degrees = section.plane_waves, section.plane_wave_degrees or []
        angles = _compute_angles(waves) if waves else np.radians(degrees)
        if section.polarizations is None:
            return PlaneWaves(angles), section.ports
        directions = np.c_[np.cos(angles), np.sin(angles), np.zeros_like(angles)]
    polarizations = _make_axes(section, "polarizations", directions)
    return VectorPlaneWaves(directions, polarizations), section.ports


def _compute_angles(section: schema.AngleRange) -> NDArray[np.float64]:
    step = (section.step_degrees or 360 / section.count) * (-1 if section.clockwise else 1)
    return np.radians(section.start_degrees + step * np.arange(section.count))


def _compute_ring(ring: schema.Ring) -> NDArray[np.float64]:
    """Points (n, 3), one ring after another."""
    if len(ring.radius) not in (1, len(ring.heights)):
        raise ValueError(f"ring needs one radius, or one for each of {len(ring.heights)} heights")
    stagger = np.radians(ring.stagger_degrees) * np.arange(len(ring.heights))
    angles = _compute_angles(ring) + stagger[:, None]
    radii, heights = np.c_[ring.radius], np.c_[ring.heights]
    coordinates = np.broadcast_arrays(radii * np.cos(angles), radii * np.sin(angles), heights)
    return np.stack(coordinates, -1).reshape(-1, 3) + [*ring.center, 0][:3]


def _read_rows(section: schema.Receivers, key: str) -> tuple[NDArray[Any], list[int] | None]:
    """The vectors of `key`, inline or in a file, in the order of the section's ports."""
    if not isinstance(source := getattr(section, key), schema.FileReference):
        return as_numbers(source, key), section.ports
    is_orientation = key in ("axes", "polarizations")
    is_shared = list(dict(section).values()).count(source) > 1
    rows, ports = read_vectors(source.file, source.variable, is_orientation, is_shared)
    if ports and section.ports:
        if sorted(ports) != sorted(section.ports):
            raise ValueError(f"{source.file} has the ports {ports}, which contradicts `ports`")
        rows = rows[[ports.index(port) for port in section.ports]]
    return rows, section.ports or ports


def _make_axes(section: schema.Receivers, key: str, offsets: NDArray[Any]) -> NDArray[np.float64]:
    """Unit vectors (n, 3). `offsets` from the array's centre define the named directions."""
    source = getattr(section, key)
    if isinstance(source, str):
        radial = offsets * [1, 1, 0]
        tangential = np.cross([0, 0, 1], radial)
        named = {"radial": radial, "tangential": tangential, "polar": np.cross(tangential, offsets)}
        vectors = np.atleast_2d((named | dict(zip("xyz", np.eye(3), strict=True)))[source])
    else:
        vectors = np.atleast_2d(_read_rows(section, key)[0])
    if len(vectors) not in (1, len(offsets)):
        raise ValueError(f"{key} has {len(vectors)} rows, expected 1 or {len(offsets)}")
    return np.broadcast_to(_normalize_rows(vectors, key), offsets.shape)


def _normalize_rows(vectors: NDArray[Any], key: str) -> NDArray[np.float64]:
    if vectors.shape[1:] != (3,):
        raise ValueError(f"{key} must have shape (n, 3), not {vectors.shape}")
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    for index in np.flatnonzero(~(lengths > 1e-12))[:1]:
        raise ValueError(f"{key} is zero or undefined for antenna {index + 1}")
    return vectors / lengths


def select_pairs(scan: schema.ScanFile, setup: Setup) -> NDArray[np.bool_]:
    """(receiver, transmitter): false for reflections, and for what the file says to skip."""
    requested = np.ones(setup.shape[1:], bool)
    if (sources := getattr(setup.transmitters, "positions", None)) is not None:
        pairs = zip(setup.receiver_positions.T, sources.T, strict=True)
        distances = np.sqrt(sum(np.subtract.outer(*pair) ** 2 for pair in pairs))
        requested = distances >= (scan.pairs.min_distance or _MIN_ANTENNA_DISTANCE)
    elif scan.pairs.min_distance:
        raise ValueError("pairs.min_distance has no meaning for plane waves")
    for axis, role in enumerate(("receiver", "transmitter")):
        count, section = requested.shape[axis], scan.get_antenna_sections()[axis]
        if section.ports is not None and not len(section.ports) == len(set(section.ports)) == count:
            raise ValueError(f"ports must list a different port for each of the {count} {role}s")
        highest = max([*section.skip, *(pair[axis] for pair in scan.pairs.skip)], default=0)
        if highest > count:
            raise ValueError(f"skip names {role} {highest}, but there are {count}")
        requested.swapaxes(0, axis)[[number - 1 for number in section.skip]] = False
    for receiver, transmitter in scan.pairs.skip:
        requested[receiver - 1, transmitter - 1] = False
    if scan.antennas and scan.antennas.skip_neighbours:
        if setup.rank == 3:
            raise ValueError("skip_neighbours is for 2-D scans; in 3-D, set pairs.min_distance")
        order = np.arange(len(requested))
        steps = abs(order[:, None] - order)
        # The first and last are neighbours if the array closes on itself.
        if distances[0, -1] < 1.5 * np.diagonal(distances, 1).max(initial=0):
            steps = np.minimum(steps, len(order) - steps)
        requested &= steps > scan.antennas.skip_neighbours
    return requested
