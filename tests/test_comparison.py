"""`compare` and its metrics."""

import functools

import numpy as np
import pytest

import sparsetomo as st
from small_scan import GRID, make_scan_with_options, make_truth, simulate_scan
from sparsetomo.metrics import compute_ssim


def test_scores_and_ranks_the_methods():
    scans, truths = [simulate_scan(0), simulate_scan(1)], [make_truth(0), make_truth(1)]
    comparison = st.compare(scans, {"bp": {}, "tv": {"iterations": 4}}, truth=truths)
    assert [score.method for score in comparison.scores] == ["tv", "bp"]
    images = [st.reconstruct(data, method="tv", iterations=4).permittivity for data in scans]
    errors = np.linalg.norm(np.subtract(images, truths), axis=(1, 2))
    expected = 100 * np.mean(errors / np.linalg.norm(truths, axis=(1, 2)))
    assert comparison.scores[0].error_percent == pytest.approx(expected)
    assert comparison.scores[0].ssim > comparison.scores[1].ssim


def test_the_maps_share_one_colour_scale(tmp_path):
    figure = st.compare(simulate_scan(), ["bp", "csi"], truth=make_truth()).plot(
        tmp_path / "maps.png"
    )
    scales = [image.get_clim() for axes in figure.axes for image in axes.images]
    assert scales == 3 * scales[:1]


def test_ssim_agrees_with_scikit_image():
    metrics = pytest.importorskip("skimage.metrics")
    image = make_truth() + 0.05 * np.random.default_rng(0).normal(size=make_truth().shape)
    expected = metrics.structural_similarity(image, make_truth(), data_range=0.3)
    assert compute_ssim(image, make_truth(), 0.3) == pytest.approx(expected)


def test_refuses_a_truth_of_another_shape():
    with pytest.raises(ValueError, match="truth"):
        st.compare(simulate_scan(), ["bp"], truth=np.ones((3, 3)))


def test_an_empty_image_has_a_contrast_error_of_100_in_a_lossy_medium():
    data = make_scan_with_options().replace(reference=None)
    background = st.assess(data, data.grid, (np.full(data.grid.shape, 20.0), 0.2))
    scene = st.phantoms.cylinders(data.grid, [(0, 0, 0.02, 18)], background=20)
    methods = {"empty": background, "half": lambda data: (scene + 20) / 2}
    comparison = st.compare(data, methods, truth=scene)
    errors = {score.method: score.contrast_error_percent for score in comparison.scores}
    assert errors == pytest.approx({"half": 50, "empty": 100})
    assert "|estimate - truth| / |truth - background|" in repr(comparison)


def test_contrast_error_is_undefined_for_an_empty_truth():
    (score,) = st.compare(simulate_scan(), "bp", truth=np.ones(GRID.shape)).scores
    assert score.contrast_error_percent is None
    assert score.error_percent > 0


def test_functions_results_and_settings_are_scored_like_built_in_methods():
    finished = st.reconstruct(simulate_scan(), method="csi", iterations=30)
    methods = {
        "csi": [{"iterations": 2, "lossy": None}, {"iterations": 30, "lossy": None}],
        "renamed": {"method": "csi", "iterations": 30},
        "finished": finished,
        "maps": lambda data, region: finished.permittivity.reshape(region.shape),
        "partial": functools.partial(st.reconstruct, method="csi", iterations=30),
    }
    scores = {
        score.method: score
        for score in st.compare(simulate_scan(), methods, truth=make_truth()).scores
    }
    expected = (
        100
        * np.linalg.norm(finished.permittivity - make_truth())
        / np.linalg.norm(make_truth() - 1)
    )
    assert scores.pop("csi iterations=2").contrast_error_percent > expected
    assert scores.keys() == {"csi iterations=30", "renamed", "finished", "maps", "partial"}
    for score in scores.values():
        assert score.contrast_error_percent == pytest.approx(expected, rel=1e-3)
        assert (score.seconds is None) == (score.method == "finished")


def test_a_list_gets_unique_labels():
    def return_truth(data):
        return make_truth()

    finished = st.reconstruct(simulate_scan(), method="bp")
    comparison = st.compare(
        simulate_scan(), ["bp", finished, return_truth, {"method": "bp", "lossy": True}]
    )
    assert list(comparison.results) == ["bp", "bp (2)", "return_truth", "bp lossy=True"]


def test_a_method_that_raises_does_not_discard_the_others():
    methods = {"broken": lambda data: 1 / 0, "bp": {}}
    with pytest.warns(st.ReconstructionWarning, match="'broken' failed: division by zero"):
        comparison = st.compare(simulate_scan(), methods)
    assert [score.method for score in comparison.scores] == ["bp"]
    assert "broken failed" in repr(comparison)
    with pytest.raises(ZeroDivisionError):
        st.compare(simulate_scan(), [methods["broken"]])


def test_an_unconverged_method_does_not_set_the_colour_scale(tmp_path):
    methods = {"exact": lambda data: make_truth(), "diverged": lambda data: 3 * make_truth()}
    comparison = st.compare(simulate_scan(), methods)
    figure = comparison.plot(tmp_path / "maps.png")
    for axes in figure.axes[:2]:
        assert axes.images[0].get_clim() == pytest.approx((1, 1.3))
    assert "not converged" in figure.axes[1].get_title()


@pytest.mark.parametrize(
    ("make_methods", "cause"),
    [
        (lambda: [], "empty"),
        (lambda: {"tv": 3}, "type int"),
        (lambda: [st.assess(simulate_scan(1), GRID, make_truth())], "another measurement"),
        (lambda: {"a": [st.assess(simulate_scan(), GRID, make_truth())] * 2}, "2 results, for 1"),
    ],
)
def test_invalid_methods_raise_value_error(make_methods, cause):
    with pytest.raises(ValueError, match=cause):
        st.compare(simulate_scan(), make_methods())


def test_metal_in_the_truth_is_left_out_of_the_scores(tmp_path):
    values = make_truth()
    metal = np.pad(np.ones((2, 2), bool), ((12, 2), (2, 12)))
    truth = st.Maps(np.where(metal, 50, values), metal=metal)
    comparison = st.compare(simulate_scan(), {"exact": lambda _: values}, truth=truth)
    assert comparison.scores[0].contrast_error_percent == pytest.approx(0, abs=1e-3)
    assert comparison.scores[0].ssim == pytest.approx(1)
    assert comparison.plot(tmp_path / "a.png").axes[0].get_legend() is not None
