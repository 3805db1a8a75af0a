"""Training, loading and input checks of a small U-Net."""

import subprocess
import sys

import numpy as np
import pytest

import sparsetomo as st
from small_scan import GRID, SETUP, make_truth, simulate_scan

SMALL_TRAINING = {"scenes": 16, "epochs": 2, "width": 4}
pytestmark = pytest.mark.filterwarnings("ignore::sparsetomo.ReconstructionWarning")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    pytest.importorskip("torch")
    path = tmp_path_factory.mktemp("unet") / "model.npz"
    st.train_unet(path, simulate_scan(), scenes=160, epochs=3, width=8, threads=1)
    return path


def test_improves_on_back_propagation(model):
    results = (
        st.reconstruct(simulate_scan(), method="unet", model=model),
        st.reconstruct(simulate_scan(), method="bp"),
    )
    network, back_propagation = (
        np.linalg.norm(result.permittivity - make_truth()) for result in results
    )
    assert network < 0.7 * back_propagation
    assert results[0].method == "unet"
    assert [path.name for path in model.parent.iterdir()] == ["model.npz"]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"setup": SETUP.replace(frequencies=410e6)}, "frequencies"),
        ({"setup": SETUP.replace(receivers=st.ring(12, 2.2))}, "receivers"),
        ({"setup": SETUP.replace(background=1.1)}, "background"),
        ({"setup": SETUP.replace(polarization="TE")}, "polarization"),
        ({"grid": st.Grid.square(16, 1.1)}, "grid"),
        ({"mask": ~np.eye(12, 8, dtype=bool)}, "mask"),
    ],
)
def test_refuses_another_scan(model, change, cause):
    with pytest.raises(ValueError, match=cause):
        st.reconstruct(simulate_scan().replace(**change), method="unet", model=model)


def test_refuses_a_file_that_is_an_incomplete_model(model, tmp_path):
    simulate_scan().save(tmp_path / "scan.npz")
    arrays = dict(np.load(model, allow_pickle=False))
    del arrays["network.bottom.0.weight"]
    np.savez(tmp_path / "part.npz", **arrays)
    for name in ("scan.npz", "part.npz"):
        with pytest.raises(ValueError, match="U-Net model"):
            st.reconstruct(simulate_scan(), method="unet", model=tmp_path / name)


def test_an_interrupted_training_continues_from_its_checkpoint(tmp_path):
    pytest.importorskip("torch")
    path, steps = tmp_path / "model.npz", []

    def raise_interrupt(stage, done, _):
        if stage == "training" and done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        st.train_unet(path, simulate_scan(), progress=raise_interrupt, **SMALL_TRAINING)
    assert not path.exists()
    with pytest.raises(ValueError, match="another training"):
        st.train_unet(path, simulate_scan(), seed=1, **SMALL_TRAINING)
    st.train_unet(
        path, simulate_scan(), progress=lambda *report: steps.append(report), **SMALL_TRAINING
    )
    assert [done for stage, done, _ in steps if stage == "training"] == [3, 4]


def test_trains_on_given_lossy_maps_of_an_odd_grid(tmp_path):
    pytest.importorskip("torch")
    grid = st.Grid((9, 14), 0.06)
    maps = st.phantoms.discs(grid, count=16, permittivity=(1.2 + 0.1j, 1.5 + 0.3j))
    st.train_unet(
        tmp_path / "model.npz", simulate_scan(), grid, **{**SMALL_TRAINING, "scenes": maps}
    )
    data = st.simulate(maps[0], grid, SETUP)
    assert st.reconstruct(data, method="unet", model=tmp_path / "model.npz").conductivity.max() > 0


@pytest.mark.parametrize(("transmitters", "count"), [(8, 8), (6, 4), (5, 2)])
def test_only_true_symmetries_augment_the_scenes(transmitters, count):
    pytest.importorskip("torch")
    from sparsetomo.unet.symmetry import find_symmetries

    setup = SETUP.replace(transmitters=st.LineSources(st.ring(transmitters, 2.0)))

    def back_propagate(image):
        return st.reconstruct(st.simulate(image, GRID, setup), method="bp").permittivity

    symmetries = find_symmetries(st.simulate(make_truth(), GRID, setup), GRID)
    assert len(symmetries) == count
    for swap, axes in symmetries:
        before, after = (
            np.flip(x.T if swap else x, axes) for x in (make_truth(), back_propagate(make_truth()))
        )
        np.testing.assert_allclose(back_propagate(before), after, atol=1e-3)


def test_without_a_model_the_error_says_what_to_run():
    with pytest.raises(ValueError, match="sparsetomo train unet"):
        st.reconstruct(simulate_scan(), method="unet")


def test_without_pytorch_the_error_says_what_to_run(tmp_path):
    program = "import sys; sys.modules['torch'] = None; from sparsetomo.cli import main; main()"
    arguments = ["train", "unet", "-o", tmp_path / "model.npz"]
    run = subprocess.run(
        [sys.executable, "-c", program, *arguments], capture_output=True, text=True
    )
    assert run.returncode == 2
    assert 'pip install ".[unet]"' in run.stderr
