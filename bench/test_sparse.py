"""The sparse solvers against SPAMS and skglm. Each row records the objective that it reached.

Both sides get float64 in the same memory order, and the same number of threads.
"""

import functools
import time

import numpy as np
import pytest

import sparsetomo as st

THREADS = st.default_threads()
PATCH_PENALTY = 0.15
DISC_PENALTY = 0.05


def compute_objective(matrix, signals, codes, penalty):
    """The mean of 0.5 |y - A s|^2 + penalty |s|_1."""
    total = 0.5 * np.sum((signals - codes @ matrix.T) ** 2) + penalty * abs(codes).sum()
    return float(total / len(np.atleast_2d(signals)))


def time_call(benchmark, group, work, rounds):
    benchmark.group = group
    time.sleep(0.5)  # The threads of the call before spin for a while, and would take a core.
    return benchmark.pedantic(work, rounds=rounds, warmup_rounds=int(rounds > 1))


def normalize_rows(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@functools.cache
def make_large_problem():
    """1024 x 4096 Gaussian atoms, a noisy signal, and a penalty that leaves about 60 non-zeros."""
    rng = np.random.default_rng(0)
    matrix = normalize_rows(rng.normal(size=(4096, 1024))).T
    signal = matrix[:, rng.choice(4096, 60, replace=False)] @ rng.normal(size=60)
    return matrix, signal + 0.01 * rng.normal(size=1024), 0.05


@functools.cache
def sample_patches():
    """55,000 unit 8 x 8 patches of photographs, less their means. The last 5,000 are held out."""
    data = pytest.importorskip("skimage.data")
    rng = np.random.default_rng(0)
    windows_by_image = []
    for image in data.chelsea(), data.coffee(), data.rocket():
        windows = np.lib.stride_tricks.sliding_window_view(image.mean(axis=2), (8, 8))
        windows_by_image.append(
            windows[tuple(rng.integers(n, size=25_000) for n in windows.shape[:2])]
        )
    rows = rng.permutation(np.concatenate(windows_by_image)).reshape(-1, 64)
    rows -= rows.mean(axis=1, keepdims=True)
    rows = normalize_rows(rows[np.linalg.norm(rows, axis=1) > 1])
    return rows[:50_000], rows[50_000:55_000]


@functools.cache
def learn_patch_atoms():
    return np.asfortranarray(st.learn_dictionary(sample_patches()[0]).matrix)


@functools.cache
def sample_discs():
    """Unit disc images of 32 x 32: 8,192 to learn from, and 300 held out."""
    images = st.phantoms.discs(st.Grid.square(32, side=2.0), count=8492) - 1
    rows = normalize_rows(images.reshape(-1, 1024))
    return rows[:8192], rows[8192:]


def find_fastest_setting(solve, settings):
    """The first of a peer's settings that comes within 1e-6 of the least objective."""
    matrix, signal, penalty = make_large_problem()
    minimum = compute_objective(matrix, signal, st.sparse.lasso(matrix, signal, penalty), penalty)
    for setting in settings:
        if compute_objective(matrix, signal, solve(setting), penalty) <= minimum * (1 + 1e-6):
            return functools.partial(solve, setting)
    pytest.fail("the peer did not reach the objective")


def prepare_spams_fista(matrix, signal, penalty):
    spams = pytest.importorskip("spams")
    column, start = np.asfortranarray(signal[:, None]), np.zeros((matrix.shape[1], 1), order="F")
    options = {"loss": "square", "regul": "l1", "lambda1": penalty, "numThreads": THREADS}

    def solve(steps):
        # it0 spaces the tests of the duality gap, so none is paid for.
        return spams.fistaFlat(column, matrix, start, max_it=steps, it0=steps + 1, **options)[:, 0]

    return find_fastest_setting(solve, range(50, 500, 10))


def prepare_skglm_lasso(matrix, signal, penalty):
    skglm = pytest.importorskip("skglm")

    def solve(tolerance):
        model = skglm.Lasso(alpha=penalty / len(signal), tol=tolerance, fit_intercept=False)
        return model.fit(matrix, signal).coef_

    return find_fastest_setting(solve, np.logspace(-4, -10, 7))


@pytest.mark.parametrize(
    ("solver", "order", "side"),
    [("fista", "F", "sparsetomo"), ("fista", "F", "SPAMS")]
    + [("lasso", order, side) for order in "FC" for side in ("sparsetomo", "skglm")],
)
def test_one_large_signal(benchmark, solver, order, side):
    matrix, signal, penalty = make_large_problem()
    matrix = np.asarray(matrix, order=order)
    if side == "sparsetomo":
        work = functools.partial(getattr(st.sparse, solver), matrix, signal, penalty)
    else:
        work = {"SPAMS": prepare_spams_fista, "skglm": prepare_skglm_lasso}[side](
            matrix, signal, penalty
        )
    code = time_call(benchmark, f"{solver}, 1024 x 4096, {order} order", work, rounds=10)
    benchmark.extra_info["objective"] = compute_objective(matrix, signal, code, penalty)


@pytest.mark.parametrize("side", ["sparsetomo", "SPAMS"])
def test_batch_omp(benchmark, side):
    """SPAMS's `omp` is the order-recursive kind, so that is the one with the same objective."""
    matrix, signals = learn_patch_atoms(), sample_patches()[0]
    spams = side == "SPAMS" and pytest.importorskip("spams")

    def work():
        if spams:
            return spams.omp(signals.T, matrix, L=8, numThreads=THREADS).T
        return st.sparse.omp(matrix, signals, 8, order_recursive=True, sparse=True)

    codes = time_call(benchmark, "omp, 50,000 signals, 64 x 256, 8 atoms", work, rounds=5)
    benchmark.extra_info["objective"] = compute_objective(matrix, signals, codes, 0)


@pytest.mark.parametrize("side", ["sparsetomo", "ten times the atoms"])
@pytest.mark.parametrize(
    ("length", "atom_count", "signal_count", "nonzeros"),
    [(64, 256, 10_000, 8), (64, 1000, 1000, 8), (128, 512, 1000, 10), (256, 1000, 1, 20)],
)
def test_omp_scaling(benchmark, length, atom_count, signal_count, nonzeros, side):
    group = f"omp, {signal_count:,} signals, {length} x {atom_count}, {nonzeros} atoms"
    rng = np.random.default_rng(0)
    atom_count *= 1 if side == "sparsetomo" else 10
    matrix = normalize_rows(rng.normal(size=(atom_count, length))).T
    signals = rng.normal(size=(signal_count, length))
    work = functools.partial(st.sparse.omp, matrix, signals, nonzeros, sparse=True)
    time_call(benchmark, group, work, rounds=7)


@pytest.mark.parametrize("side", ["sparsetomo", "SPAMS"])
def test_batch_lasso(benchmark, side):
    matrix, signals = learn_patch_atoms(), sample_patches()[0]
    spams = side == "SPAMS" and pytest.importorskip("spams")

    def work():
        if spams:
            return spams.lasso(signals.T, matrix, lambda1=PATCH_PENALTY, numThreads=THREADS).T
        return st.sparse.lasso(matrix, signals, PATCH_PENALTY, sparse=True)

    codes = time_call(benchmark, "lasso, 50,000 signals, 64 x 256", work, rounds=3)
    benchmark.extra_info["objective"] = compute_objective(matrix, signals, codes, PATCH_PENALTY)


@pytest.mark.parametrize("side", ["sparsetomo", "SPAMS"])
@pytest.mark.parametrize(
    ("data", "atoms", "penalty", "rounds"),
    [(sample_patches, 256, PATCH_PENALTY, 3), (sample_discs, 4096, DISC_PENALTY, 1)],
    ids=["patches", "discs"],
)
def test_learning(benchmark, data, atoms, penalty, rounds, side):
    """One pass over the same samples; the objective is that of held-out samples."""
    samples, held_out = data()
    spams = side == "SPAMS" and pytest.importorskip("spams")

    def work():
        if not spams:
            return st.learn_dictionary(samples, atoms, penalty).matrix
        options = {"batchsize": 512, "numThreads": THREADS, "verbose": False}
        return spams.trainDL(
            samples.T, K=atoms, lambda1=penalty, iter=len(samples) // 512, **options
        )

    matrix = time_call(benchmark, f"learn_dictionary, {samples.shape[1]} x {atoms}", work, rounds)
    codes = st.sparse.lasso(matrix, held_out, penalty)
    benchmark.extra_info["objective"] = compute_objective(matrix, held_out, codes, penalty)
