"""Runs the manual's Python samples: page by page, in one namespace, in an empty directory."""

import re
import textwrap
from pathlib import Path

import matplotlib
import pytest
from matplotlib import pyplot

import sparsetomo as st
from sparsetomo._extras import MissingExtraError

ROOT = Path(__file__).parents[1]
SAMPLE = re.compile(r"^( *<!-- not run -->\n)?( *)```python\n(.*?)^\2```", re.MULTILINE | re.DOTALL)
OPTIONAL = {"astropy.io.fits", "dask", "distributed", "finufft", "pywt", "skimage", "torch"}


def list_samples(page):
    """Each runnable sample, padded so that a traceback gives its line in the page."""
    text = page.read_text(encoding="utf-8")
    return [
        "\n" * text.count("\n", 0, match.start(3)) + textwrap.dedent(match[3])
        for match in SAMPLE.finditer(text)
        if not match[1]
    ]


PAGES = [
    page for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))) if list_samples(page)
]


def test_the_manual_has_samples():
    assert ROOT / "docs" / "first-steps.md" in PAGES


def test_the_reference_lists_every_public_name_once():
    text = (ROOT / "docs" / "api-reference.md").read_text(encoding="utf-8")
    listed = re.findall(r"^::: sparsetomo\.(\S+)", text, re.MULTILINE)
    assert len(listed) == len(set(listed))
    # Dictionary stands under sparse, and the names in io one by one.
    assert set(st.__all__) - set(listed) == {"Dictionary", "__version__", "io"}


@pytest.mark.filterwarnings("ignore:.*non-interactive")
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_samples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    namespace = {"__name__": "__main__"}
    try:
        for sample in list_samples(page):
            exec(compile(sample, page, "exec"), namespace)
    except (MissingExtraError, ModuleNotFoundError) as error:
        if error.name not in OPTIONAL:
            raise
        pytest.skip(f"needs {error.name}")
    finally:
        pyplot.close("all")
