"""Rich display, in a real Jupyter kernel."""

import base64

import pytest

SETUP_CELL = """
import sparsetomo as st

grid = st.Grid.square(16, side=1.0)
setup = st.Setup(400e6, st.LineSources(st.ring(8, 2.0)), st.ring(12, 2.1))
truth = st.phantoms.cylinders(grid, [(0.1, 0, 0.2, 1.3)])
data = st.simulate(truth, grid, setup, noise=0.02)
result = st.assess(data, grid, truth).replace(method="<script>", warnings=("<script>",))
"""


def test_results_and_comparisons_are_displayed_once_with_escaped_text(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    pytest.importorskip("ipykernel")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
        monkeypatch.setenv(name, str(tmp_path))
    sources = [SETUP_CELL, "result", "st.compare(data, [result], truth=truth)"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, sources)))
    nbclient.execute(notebook, cwd=tmp_path, timeout=120)
    for cell, expected in zip(notebook.cells[1:], ("misfit 2", "contrast error %"), strict=True):
        (output,) = cell.outputs
        html = output.data["text/html"]
        assert expected in html
        assert "&lt;script&gt;" in html
        assert "<script>" not in html
        assert base64.b64decode(output.data["image/png"]).startswith(b"\x89PNG")
