import itertools
from xml.dom import minidom

import numpy as np
import pytest
from matplotlib.figure import Figure

import sparsetomo as st
from small_scan import GRID, SETUP, make_scan_with_options, make_truth, simulate_scan


def test_maps_are_drawn_upright_in_metres(tmp_path):
    result = st.assess(simulate_scan(), GRID, make_truth())
    axes, bar = result.plot(tmp_path / "map.PNG").axes
    (image,) = axes.images
    assert (image.origin, tuple(image.get_extent())) == ("lower", GRID.extent)
    np.testing.assert_array_equal(image.get_array(), result.permittivity)
    assert list(axes.get_xticks()) == pytest.approx([-0.4, 0, 0.4])
    assert (axes.get_xlabel(), bar.get_ylabel()) == ("x (m)", "relative permittivity")
    assert (tmp_path / "map.PNG").read_bytes().startswith(b"\x89PNG")


def test_conductivity_is_drawn_where_it_varies(tmp_path):
    figure = st.assess(simulate_scan(), GRID, (make_truth(), 0.01 * make_truth())).plot(
        tmp_path / "map.pdf"
    )
    assert "conductivity (S/m)" in [axes.get_ylabel() for axes in figure.axes]


def test_the_fit_shows_only_measured_readings(tmp_path):
    data = make_scan_with_options()
    # With a reference object, the plot would show the change from its field.
    result = st.assess(data.replace(reference=None), data.grid, data.reference)
    figure = result.plot_fit(tmp_path / "fit.png")
    np.testing.assert_array_equal(
        figure.axes[2].lines[0].get_xdata(), data.scattered[data.mask].real
    )


def test_the_fit_numbers_antennas_as_scan_files_do(tmp_path):
    view = st.assess(simulate_scan(), GRID, make_truth()).plot_fit(tmp_path / "fit.png").axes[1]
    assert view.get_title().startswith("transmitter 1,")
    np.testing.assert_array_equal(view.lines[0].get_xdata(), range(1, 13))


@pytest.mark.filterwarnings("error")
def test_an_empty_scene_can_be_drawn(tmp_path):
    result = st.reconstruct(st.Measurement(SETUP, np.zeros(SETUP.shape)), GRID)
    result.plot_fit(tmp_path / "fit.png")
    assert (tmp_path / "fit.png").stat().st_size > 1000


def test_titles_are_literal_and_maps_share_a_scale(tmp_path):
    title = r"cost $\nonsense{$"
    figure = st.plots.plot_maps(
        {title: make_truth(), "b": 2 * make_truth()}, GRID, tmp_path / "maps.png"
    )
    assert {axes.images[0].get_clim() for axes in figure.axes[:2]} == {(1, 2 * make_truth().max())}


def test_an_unknown_plot_format_is_refused(tmp_path):
    with pytest.raises(ValueError, match=r"must end in \.png"):
        st.assess(simulate_scan(), GRID, make_truth()).plot(tmp_path / "map.doc")


def test_plots_draw_into_given_axes_with_given_limits():
    figure = Figure()
    panels = figure.subplots(1, 5)
    result = st.assess(simulate_scan(), GRID, (make_truth(), 0.01 * make_truth()))
    assert result.plot(ax=panels[0], vmin=0.5, vmax=2) is figure
    result.plot(ax=panels[1:3], vmax=1.1, conductivity_limits=(0, 1))
    st.plots.plot_maps({"a": make_truth()}, GRID, ax=panels[3], vmin=1.2)
    st.compare(simulate_scan(), [result]).plot(ax=panels[4], vmin=0, vmax=3)
    limits = [axes.images[0].get_clim() for axes in panels]
    assert limits == [(0.5, 2), (1, 1.1), (0, 1), (1.2, make_truth().max()), (0, 3)]
    np.testing.assert_array_equal(panels[2].images[0].get_array(), result.conductivity)
    for plot in (result.plot_fit, lambda ax: st.plot_layout(simulate_scan(), ax=ax)):
        panels = Figure().subplots(3)
        assert plot(ax=panels) is panels[0].figure
        assert all(axes.has_data() for axes in panels)


@pytest.mark.parametrize(
    ("options", "cause"),
    [({"ax": [1]}, "ax must be"), ({"vmin": 2, "vmax": 1}, "ascending"), ({"vmin": "a"}, "vmin")],
)
def test_invalid_plot_options_raise_value_error(tmp_path, options, cause):
    with pytest.raises(ValueError, match=cause):
        st.assess(simulate_scan(), GRID, make_truth()).plot(tmp_path / "map.png", **options)


def test_titles_and_tick_labels_do_not_overlap(tmp_path):
    grid = st.Grid.square(16, 0.015, center=(-0.0123, 0))
    maps = {f"a method with a long name, weight={index}.125": make_truth() for index in range(7)}
    figure = st.plots.plot_maps(maps, grid, tmp_path / "maps.png")
    figure.draw_without_rendering()
    labels = [axes.title for axes in figure.axes]
    for axes in figure.axes[:-1]:
        low, high = axes.get_xlim()
        labels += [x for x in axes.get_xticklabels() if low <= x.get_position()[0] <= high]
    boxes = [label.get_window_extent() for label in labels if label.get_text()]
    assert len(boxes) > 12
    assert not any(first.overlaps(second) for first, second in itertools.combinations(boxes, 2))


def test_control_characters_leave_an_svg_file_valid(tmp_path):
    text = "caf\udce9\x1b--$"
    st.plots.plot_maps({text: make_truth()}, GRID, tmp_path / "a.svg", label=text)
    st.assess(simulate_scan(), GRID, make_truth()).replace(method=text).plot(tmp_path / "b.svg")
    for name in ("a.svg", "b.svg"):
        assert r"caf\udce9\x1b" in minidom.parse(str(tmp_path / name)).toxml()
