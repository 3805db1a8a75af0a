import numpy as np
import pytest

import sparsetomo as st
from small_scan import simulate_scan
from sparsetomo.cli import main


def test_a_dictionary_from_the_users_maps_reaches_the_default_method(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.save("maps.npy", st.phantoms.discs(st.Grid.square(24, 1.0), count=6))
    simulate_scan().save("scan.npz")
    # A scene that is fitted as simple shapes owes nothing to the dictionary.
    for line in (
        "train patches maps.npy -o patches.npz",
        "reconstruct scan.npz -o result.npz --dictionary patches.npz --no-shapes",
    ):
        with pytest.raises(SystemExit, match=r"^0$"):
            main(line.split())
    found = st.load("result.npz").permittivity
    expected = st.reconstruct(
        simulate_scan(), dictionary=st.load("patches.npz"), shapes=False
    ).permittivity
    np.testing.assert_allclose(found, expected, atol=1e-5)
    assert not np.allclose(
        found, st.reconstruct(simulate_scan(), shapes=False).permittivity, atol=1e-5
    )
