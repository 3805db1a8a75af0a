"""Self-calibration through a scan file and the command line."""

from pathlib import Path

import numpy as np

import sparsetomo as st
from scanners import SCANNERS, simulate_scene

SCAN_FILE = """
frequencies = [0.65e9, 0.95e9]
[background]
permittivity = 24
conductivity = 0.2
[antennas]
ring = { count = 16, radius = 0.11 }
[fields]
total = "total.npy"
incident = "incident.npy"
time_convention = "exp(-iwt)"
[tolerances]
position = 0
drift = 0.02
[grid]
radius = 0.08
pixels = 24
"""


def test_the_calibration_is_printed_plotted_and_saved(run_command):
    scene = simulate_scene(SCANNERS["medium"], seed=0)
    np.save("total.npy", scene.total)
    np.save("incident.npy", scene.incident)
    Path("scan.toml").write_text(SCAN_FILE)
    output = run_command("reconstruct scan.toml -o image.npz --plot-calibration record.png").out
    expected = f"{scene.true_setup.medium.permittivity:.3g}"
    assert f"permittivity: {expected}" in output and Path("record.png").exists()
    assert st.load("image.npz").calibration.drift_tolerance == 0.02
    assert "stated as 24" in run_command("info image.npz").out


def test_a_scan_without_a_record_has_no_calibration_plot(run_command):
    output = run_command("reconstruct a.npz --plot-calibration record.png", expected_status=2)
    assert "needs total and incident" in output.err
