import numpy as np
import pytest
from scipy.io import loadmat

import sparsetomo as st
from small_scan import make_truth

LABELS = 7 * (make_truth() > 1.25)


def test_uncertainty_and_region_means_reach_every_output(run_command):
    np.save("labels.npy", np.kron(LABELS, np.ones((2, 2))))
    flags = "--method born --uncertainty --region-means labels.npy"
    printed = run_command(f"reconstruct a.npz {flags} -o r.npz --plot r.png").out
    run_command(f"reconstruct a.npz {flags} -o out/ --format mat")
    result = st.load("r.npz")
    mean, deviations = st.estimate_region_mean(result, LABELS == 7), st.estimate_uncertainty(result)
    assert f"{mean.permittivity:.4g} ± {mean.permittivity_std:.2g}" in printed
    for arrays in (dict(np.load("r.npz")), loadmat("out/a.mat")):
        np.testing.assert_allclose(arrays["permittivity_std"], deviations.permittivity, rtol=1e-3)
        assert arrays["region_label"].item() == 7
        assert arrays["region_permittivity_std"].item() == pytest.approx(
            mean.permittivity_std, 1e-3
        )
    means = st.estimate_region_means(result, LABELS)
    text = result.plot("again.png", region_means=means).axes[0].texts[0].get_text()
    assert text == means.format_mean(7, "permittivity")


def test_regions_and_bounds_have_flags(run_command):
    np.save("labels.npy", LABELS)
    run_command("reconstruct a.npz --regions labels.npy --max-permittivity 1.28 -o r.npz")
    expected = st.reconstruct(st.load("a.npz"), regions=LABELS, max_permittivity=1.28)
    np.testing.assert_allclose(st.load("r.npz").permittivity, expected.permittivity, rtol=1e-4)


def test_labels_of_another_shape_are_refused(run_command):
    np.save("labels.npy", LABELS[1:])
    assert "labels has shape" in run_command("reconstruct a.npz --region-means labels.npy", 2).err
