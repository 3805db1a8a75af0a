import pytest

from sparsetomo.sparse import _operators


@pytest.fixture
def matrix_free(monkeypatch):
    """Stops small operators from being written out as matrices."""
    monkeypatch.setattr(_operators, "MAX_MATRIX_ENTRIES", 0)
