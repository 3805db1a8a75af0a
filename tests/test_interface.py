"""The Python calls around the core: forms of arguments, warnings, hooks and imports."""

import inspect
import subprocess
import sys

import numpy as np
import pytest

import sparsetomo as st
from small_scan import GRID, SETUP, assert_same_result, make_truth, simulate_scan
from sparsetomo import _progress
from sparsetomo._extras import MissingExtraError, import_extra

SIEMENS_PER_UNIT_LOSS = 2 * np.pi * 400e6 * 8.8541878128e-12


def test_complex_map_equals_permittivity_with_conductivity():
    loss = make_truth() - 1
    as_complex = st.simulate(make_truth() + 1j * loss, GRID, SETUP)
    as_pair = st.simulate(make_truth(), GRID, SETUP, conductivity=loss * SIEMENS_PER_UNIT_LOSS)
    np.testing.assert_allclose(as_complex.scattered, as_pair.scattered, rtol=1e-5)


def test_masked_entries_are_never_read_as_values():
    mask = make_truth() > 1.2
    with pytest.raises(ValueError, match="permittivity has masked entries"):
        st.simulate(np.ma.array(make_truth(), mask=mask), GRID, SETUP)
    filled = st.imaging.inpaint(np.ma.array(make_truth(), mask=mask), np.ones(GRID.shape, bool))
    np.testing.assert_array_equal(filled, st.imaging.inpaint(make_truth(), ~mask))


def test_a_stack_equals_its_maps_one_by_one():
    stack = st.simulate([make_truth(0), make_truth(1)], GRID, SETUP, noise=0.02)
    for index, data in enumerate(stack):
        np.testing.assert_allclose(data.scattered, simulate_scan(index).scattered, atol=1e-7)


def test_every_form_of_start_gives_one_image():
    first = st.reconstruct(simulate_scan(), method="bp", lossy=True)
    expected = st.reconstruct(simulate_scan(), start=first).permittivity
    for start in (first.complex_permittivity(), (first.permittivity, first.conductivity)):
        np.testing.assert_allclose(
            st.reconstruct(simulate_scan(), start=start).permittivity, expected, atol=1e-3
        )


def test_reconstruct_is_a_solver_used_once():
    assert_same_result(
        st.reconstruct(simulate_scan()), st.Solver(SETUP, GRID).solve(simulate_scan())
    )


def test_numpy_scalars_and_none_serve_as_options():
    expected = st.reconstruct(simulate_scan(), noise=0.25, lossy=False)
    assert_same_result(
        st.reconstruct(simulate_scan(), noise=np.float32(0.25), lossy=np.False_), expected
    )
    assert_same_result(st.reconstruct(simulate_scan(), noise=None), st.reconstruct(simulate_scan()))


def test_assess_measures_the_noise_of_the_true_map():
    assert st.assess(simulate_scan(), GRID, make_truth()).misfit == pytest.approx(0.02, rel=0.05)


def test_unconverged_result_warns_at_the_callers_line():
    with pytest.warns(st.ReconstructionWarning) as recorded:
        result = st.reconstruct(simulate_scan().replace(scattered=simulate_scan().scattered.conj()))
    assert not result.converged
    assert tuple(str(warning.message) for warning in recorded) == result.warnings
    assert recorded[0].filename == __file__


def test_progress_callback_is_called_and_can_cancel():
    reports = []
    st.reconstruct(simulate_scan(), progress=lambda *report: reports.append(report))
    assert reports
    assert all(isinstance(stage, str) and 0 <= done <= total for stage, done, total in reports)
    with pytest.raises(ZeroDivisionError):
        st.reconstruct(simulate_scan(), progress=lambda *_: 1 / 0)


@pytest.mark.parametrize(
    ("progress", "delay_seconds", "is_shown"),
    [(True, 0, True), (True, 99, False), (None, 0, False)],
)
def test_progress_bar_needs_the_delay_and_a_terminal_or_request(
    monkeypatch, capsys, progress, delay_seconds, is_shown
):
    monkeypatch.setattr(_progress, "_DISPLAY_DELAY_SECONDS", delay_seconds)
    st.reconstruct(simulate_scan(), progress=progress)
    assert ("%|" in capsys.readouterr().err) == is_shown


def test_a_missing_extra_gives_the_install_command():
    with pytest.raises(MissingExtraError, match=r'pip install "\.\[unet\]"'):
        import_extra("a_module_that_is_not_installed", "unet")


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("import sparsetomo", "numpy"),
        ("from sparsetomo.cli import command; command(['-h'], standalone_mode=False)", "numpy"),
        ("import sparsetomo as st; st.methods(); st.reconstruct", "scipy matplotlib tqdm torch"),
    ],
)
def test_heavy_libraries_load_only_when_used(code, absent):
    listing = subprocess.check_output(
        [sys.executable, "-c", f"{code}; import sys; print(*sys.modules)"], text=True
    )
    assert not set(absent.split()) & set(listing.split())


@pytest.mark.parametrize("name", [name for name in st.__all__ if name != "__version__"])
def test_public_names_are_documented(name):
    assert len(getattr(st, name).__doc__) > 30


@pytest.mark.parametrize("module", [st, st.sparse, st.imaging])
def test_every_public_signature_can_be_inspected(module):
    named = [getattr(module, name) for name in module.__all__]
    for kind in list(filter(inspect.isclass, named)):
        named += [member for name, member in vars(kind).items() if not name.startswith("_")]
    functions = list(filter(inspect.isfunction, named))
    assert functions
    for function in functions:
        assert inspect.signature(function).return_annotation is not inspect.Signature.empty
