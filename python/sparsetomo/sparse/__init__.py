"""Sparse coding: solvers, dictionaries, dictionary learning and uniqueness.

A dictionary has one atom a column. Signals, samples and codes are one a row.
"""

from sparsetomo.sparse.dictionary import Dictionary
from sparsetomo.sparse.learning import learn_dictionary
from sparsetomo.sparse.solvers import ConvergenceWarning, basis_pursuit, cosamp, fista, lasso, omp
from sparsetomo.sparse.structured import Kronecker, Wavelet, dct
from sparsetomo.sparse.uniqueness import coherence, guaranteed_sparsity, is_unique

__all__ = [
    "ConvergenceWarning",
    "Dictionary",
    "Kronecker",
    "Wavelet",
    "basis_pursuit",
    "coherence",
    "cosamp",
    "dct",
    "fista",
    "guaranteed_sparsity",
    "is_unique",
    "lasso",
    "learn_dictionary",
    "omp",
]
