"""Slices of volumes, metal and uncertainty in plots."""

import numpy as np
import pytest

import sparsetomo as st
from small_scan import VOLUME_GRID, make_volume, simulate_scan, simulate_volume_scan


def list_map_axes(figure):
    return [axes for axes in figure.axes if axes.images]


def test_slices_pass_through_the_object_and_are_in_metres(tmp_path):
    volume = make_volume()
    result = st.assess(simulate_volume_scan(), VOLUME_GRID, volume)
    panels = list_map_axes(result.plot(tmp_path / "a.png"))
    # The ball's centre is that of voxel (3, 2, 5).
    expected = [volume[3], volume[:, 2], volume[:, :, 5]]
    for axes, values in zip(panels, expected, strict=True):
        np.testing.assert_allclose(axes.images[0].get_array(), values, rtol=1e-6)
    assert [axes.texts[0].get_text() for axes in panels] == [
        "z = 0.09 m",
        "y = -0.11 m",
        "x = 0.14 m",
    ]
    assert (panels[2].get_xlabel(), panels[2].get_ylabel()) == ("y (m)", "z (m)")
    assert panels[2].images[0].get_extent() == pytest.approx(VOLUME_GRID.extent[2:])


def test_through_selects_the_slices(tmp_path):
    maps = {"a": make_volume(), "b": make_volume() + 1}
    figure = st.plots.plot_maps(maps, VOLUME_GRID, tmp_path / "a.png", through=(0, 0, 0.17))
    np.testing.assert_array_equal(list_map_axes(figure)[1].images[0].get_array(), maps["b"][4])
    with pytest.raises(ValueError, match="within the grid"):
        st.plots.plot_maps(maps, VOLUME_GRID, tmp_path / "a.png", through=(0, 0, 170))


def test_metal_is_drawn_apart_from_the_colour_scale(tmp_path):
    result = st.reconstruct(simulate_scan(), method="bp")
    metal = np.pad(np.ones((2, 2), bool), 7)
    result = result.replace(metal=metal, permittivity=np.where(metal, 99, result.permittivity))
    axes = list_map_axes(result.plot(tmp_path / "a.png"))[0]
    assert axes.images[0].get_clim()[1] < 2
    np.testing.assert_array_equal(~axes.images[1].get_array().mask, metal)
    assert axes.get_legend().get_texts()[0].get_text() == "metal"


def test_uncertainty_adds_a_panel_for_each_map_shown(tmp_path):
    result = st.reconstruct(simulate_scan(), method="bp", lossy=False)
    deviation = 0.1 * result.permittivity
    figure = result.plot(tmp_path / "a.png", uncertainty=st.Maps(deviation, 0 * deviation))
    _, second = list_map_axes(figure)
    np.testing.assert_array_equal(second.images[0].get_array(), deviation)
