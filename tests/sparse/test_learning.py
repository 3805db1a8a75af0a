import numpy as np
import pytest

from sparse_problems import DTYPES, make_sparse_problem
from sparsetomo import learn_dictionary
from sparsetomo.sparse import lasso

SAMPLES = make_sparse_problem(12, 16, 2, 300)[2]


def compute_recovery_rate(dictionary, truth):
    """The fraction of true atoms that a learned one matches."""
    return np.mean(abs(dictionary.matrix.conj().T @ truth).max(axis=0) > 0.97)


@pytest.mark.parametrize("dtype", DTYPES)
def test_true_atoms_are_recovered(dtype):
    truth, _, samples = make_sparse_problem(20, 30, 3, 3000, dtype, noise=0.01)
    dictionary = learn_dictionary(samples, atoms=40, penalty=0.3, epochs=3)
    assert dictionary.matrix.shape == (20, 40)
    assert dictionary.dtype == dtype
    np.testing.assert_allclose(dictionary.atom_norms, 1, atol=10 * np.finfo(dtype).eps)
    assert compute_recovery_rate(dictionary, truth) >= 0.9


@pytest.mark.parametrize("dtype", [float, complex])
def test_true_atoms_are_recovered_with_a_third_missing(dtype):
    truth, _, samples = make_sparse_problem(24, 20, 2, 2000, dtype)
    known = np.random.default_rng(0).random(samples.shape) > 0.33
    incomplete = np.where(known, samples, np.nan)
    assert (
        compute_recovery_rate(learn_dictionary(incomplete, 26, 0.2, epochs=3, known=known), truth)
        >= 0.9
    )


def test_stream_result_is_independent_of_chunk_sizes():
    truth, _, samples = make_sparse_problem(20, 30, 3, 8000)
    unchunked = learn_dictionary(iter([samples]), 40, 0.3)
    chunked = learn_dictionary(iter(np.split(samples, [1, 1, 33, 500, 7999])), 40, 0.3)
    np.testing.assert_array_equal(chunked.matrix, unchunked.matrix)
    assert compute_recovery_rate(unchunked, truth) >= 0.9


def test_more_epochs_lower_the_objective():
    def compute_objective(epochs):
        dictionary = learn_dictionary(SAMPLES, 16, 0.15, epochs, batch=100)
        codes = lasso(dictionary, SAMPLES, 0.15)
        return 0.5 * np.sum((SAMPLES - dictionary.synthesize(codes)) ** 2) + 0.15 * abs(codes).sum()

    assert compute_objective(20) < compute_objective(3) < compute_objective(1)


def test_result_depends_only_on_the_seed():
    samples = make_sparse_problem(300, 20, 3, 400)[2]
    first, repeated, other = (
        learn_dictionary(samples, 270, seed=seed, batch=200, threads=threads).matrix
        for seed, threads in [(1, 1), (1, 3), (2, 1)]
    )
    np.testing.assert_array_equal(first, repeated)
    assert not np.allclose(first, other)


def test_the_default_penalty_follows_the_units_of_the_samples():
    small, large = (learn_dictionary(scale * SAMPLES, 16).matrix for scale in (2.0**-20, 2.0**20))
    np.testing.assert_array_equal(small, large)


def test_few_samples_most_of_them_zero():
    samples = np.r_[SAMPLES[:3], np.zeros((5, 12))].reshape(8, 3, 4)
    dictionary = learn_dictionary(samples, 20)
    assert dictionary.signal_shape == (3, 4)
    np.testing.assert_allclose(dictionary.atom_norms, 1)
    assert (
        compute_recovery_rate(dictionary, (SAMPLES[:3].T / np.linalg.norm(SAMPLES[:3], axis=1)))
        == 1
    )


def test_nonnegative_codes_fix_the_signs_of_the_atoms():
    truth, codes, _ = make_sparse_problem(20, 10, 2, 2000)
    dictionary = learn_dictionary(abs(codes) @ truth.T, 14, 0.3, epochs=3, nonnegative=True)
    assert np.all((dictionary.matrix.T @ truth).max(axis=0) > 0.95)


def test_progress_counts_samples():
    reports = []
    learn_dictionary(iter([SAMPLES]), 8, count=300, progress=lambda *report: reports.append(report))
    assert len(reports) > 3
    assert reports[-1] == ("learning", 300, 300)


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (SAMPLES[0], {}, "one sample a row"),
        (SAMPLES[:0], {}, "empty"),
        (iter([]), {}, "empty"),
        (np.r_[SAMPLES, np.full((1, 12), np.nan)], {}, "finite"),
        (0 * SAMPLES, {}, "nothing was learned"),
        (SAMPLES, {"penalty": 100}, "nothing was learned"),
        (SAMPLES, {"penalty": 0}, "penalty"),
        (SAMPLES, {"atoms": 10**6}, "atoms"),
        (SAMPLES, {"known": np.zeros(12, bool)}, "false everywhere"),
        (SAMPLES, {"known": np.ones(5, bool)}, "known has shape"),
        (iter([SAMPLES]), {"epochs": 2}, "read once"),
        (iter([SAMPLES, SAMPLES[:, 1:]]), {}, "one shape"),
        (iter([SAMPLES, 1j * SAMPLES]), {}, "complex"),
    ],
)
def test_invalid_input_raises_value_error(samples, options, message):
    with pytest.raises(ValueError, match=message):
        learn_dictionary(samples, **options)
