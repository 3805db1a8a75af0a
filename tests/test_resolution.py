import numpy as np
import pytest

import sparsetomo as st


def make_empty_scan(antennas, hertz):
    setup = st.Setup(hertz, st.LineSources(antennas), antennas)
    return st.Measurement(setup, np.zeros(setup.shape))


def test_a_full_ring_reaches_the_diffraction_limit():
    # Scattering fills a disc of radius 2k in the spectrum, so a resolved cell has the area
    # (2 pi)^2 / (pi (2k)^2) = wavelength^2 / (4 pi). The region's finite size adds a little.
    grid = st.Grid.disc(20, 1.5)
    detail = st.resolution_map(make_empty_scan(st.ring(32, 5.0), 299_792_458), grid)
    assert detail[10, 10] == pytest.approx(1 / np.sqrt(4 * np.pi), rel=0.15)
    np.testing.assert_array_equal(np.isnan(detail), ~grid.region)


def test_a_lossy_medium_hides_what_is_far_from_the_antennas():
    antennas = np.c_[np.linspace(-0.1, 0.1, 8), np.full(8, -0.06)]
    setup = st.Setup(1e9, st.LineSources(antennas), antennas, st.Medium(50, 2.0))
    data = st.Measurement(setup, np.zeros(setup.shape), grid=st.Grid((10, 30), 0.01))
    detail = st.resolution_map(data)
    assert detail[-2, 15] > 3 * detail[1, 15]
