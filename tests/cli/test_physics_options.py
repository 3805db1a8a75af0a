"""TE, walls and volumes on the command line."""

import nibabel
import numpy as np
import pytest

import sparsetomo as st

SMALL = "--transmitters 6 --receivers 8 --antenna-radius 1 --side 0.8 --pixels 10 --noise 0.02"


def test_tm_and_te_scans_are_imaged_together(run_command):
    run_command(
        f"simulate shapes -o tm.npz {SMALL} --metal-wall 1.2 --background-conductivity 0.002"
    )
    run_command(
        f"simulate shapes -o te.npz {SMALL} --background-conductivity 0.002 --polarization te"
    )
    assert "MetalWall(radius=1.2)" in run_command("info tm.npz --plot tm.png").out
    assert "TE" in run_command("info te.npz --plot te.png").out
    run_command("reconstruct tm.npz te.npz --joint --method tikhonov -o both.npz")
    expected = st.reconstruct([st.load("tm.npz"), st.load("te.npz")], method="tikhonov")
    np.testing.assert_allclose(st.load("both.npz").permittivity, expected.permittivity, rtol=1e-5)
    assert "one image" in run_command("reconstruct tm.npz te.npz --joint -o out/", 2).err


def test_a_volume_from_simulation_to_export(run_command):
    run_command(
        f"simulate -o v.npz --truth v.npy {SMALL} --height -0.5 --height 0.5 --center-z 0.1"
    )
    data = st.load("v.npz")
    assert (data.grid, data.setup.shape) == (st.Grid.cube(10, 0.8, (0, 0, 0.1)), (1, 16, 12))
    assert "12 dipoles" in run_command("info v.npz --plot layout.png").out
    run_command("reconstruct v.npz --method born --pixels 8 -o v.nii.gz --plot v.png")
    assert nibabel.load("v.nii.gz").shape == (8, 8, 8, 2)
    run_command("reconstruct v.npz --method bp -o out/ --format vti --format nii.gz")
    table = run_command("compare v.npz --truth v.npy -m bp -m born --plot all.png").out
    assert "born" in table
    assert "is 2-D" in run_command("reconstruct a.npz --center-z 1 -o x.npz", 2).err


@pytest.mark.parametrize("line", ["train unet v.npz -o u.npz", "reconstruct v.npz --method unet"])
def test_unet_refuses_a_volume(run_command, line):
    run_command(f"simulate -o v.npz {SMALL} --height 0")
    assert "is for 2-D scans" in run_command(line, 2).err


def test_metal_from_simulation_to_plot(run_command):
    metal = np.pad(np.ones((2, 4), bool), ((4, 4), (3, 3)))
    np.save("metal.npy", metal)
    np.save("air.npy", np.ones((10, 10)))
    run_command(f"simulate air.npy --metal metal.npy -o m.npz --plot m.png {SMALL}")
    data = st.load("m.npz")
    expected = st.simulate(np.ones((10, 10)), data.grid, data.setup, metal=metal, noise=0.02)
    np.testing.assert_allclose(data.scattered, expected.scattered, rtol=1e-5)
