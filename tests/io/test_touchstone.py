import pickle

import numpy as np
import pytest
from hypothesis import given, strategies

from lab_files import format_touchstone, get_data_file, make_random_complex, make_seeded_settings
from sparsetomo.io.touchstone import read_touchstone

HERTZ = [8e8, 9e8, 1e9]
TWO_PORT = "# GHz S RI R 50\n1 11 0 21 0 12 0 22 0\n2 1 1 2 2 3 3 4 4\n"


def read_contents(tmp_path, name, text):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return read_touchstone(tmp_path / name)


@make_seeded_settings(60)
@given(
    ports=strategies.integers(2, 7),
    form=strategies.sampled_from(["RI", "MA", "DB"]),
    order=strategies.permutations([0, 1, 2]),
    marks=strategies.sampled_from([" .", "\t.", " ,", ";,", ",."]),
    start=strategies.sampled_from(["", "\ufeff", "Tank 3, empty\n\n"]),
)
def test_delimiters_titles_and_line_endings_do_not_change_values(
    tmp_path, ports, form, order, marks, start
):
    matrices = make_random_complex((3, ports, ports))
    text = format_touchstone(np.take(HERTZ, order), matrices[order], form)
    text = start + text.replace(".", marks[1]).replace(" ", marks[0]).replace("\n", "\r\n")
    frequencies, found = read_contents(tmp_path, f"A.S{ports}P", text)
    np.testing.assert_allclose(frequencies, np.take(HERTZ, order))
    np.testing.assert_allclose(found, matrices[order], rtol=1e-9)


@pytest.mark.parametrize(
    ("keywords", "data", "expected"),
    [
        ("[Two-Port Data Order] 12_21", "11 0 12 0 21 0 22 0", [[11, 12], [21, 22]]),
        ("[Two-Port Data Order] 21_12", "11 0 21 0 12 0 22 0", [[11, 12], [21, 22]]),
        (
            "[Two-Port Data Order] 21_12\n[Reference]\n50\n50\n[Matrix Format] Lower",
            "11 0\n21 0 22 0",
            [[11, 21], [21, 22]],
        ),
    ],
)
def test_version_2(tmp_path, keywords, data, expected):
    text = f"[Version] 2.0\n# RI S MHz\n[Number of Ports] 2\n{keywords}\n"
    text += f"[Number of Frequencies] 1\n[Network Data]\n800 {data}\n[End]\n"
    frequencies, found = read_contents(tmp_path, "a.ts", text)
    assert (frequencies.tolist(), found.tolist()) == ([8e8], [expected])


def test_noise_parameters_are_skipped(tmp_path):
    frequencies, found = read_contents(tmp_path, "a.s2p", TWO_PORT + "1 0.7 0.6 69 0.4\n")
    assert (frequencies.tolist(), found[0].tolist()) == ([1e9, 2e9], [[11, 12], [21, 22]])


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.s2p", TWO_PORT + "3 1 1 2 2\n", "line 4: the file is truncated"),
        ("a.s2p", TWO_PORT.replace(" 12 0", ""), "line 3: the frequency on line 2 does not"),
        ("a.s2p", TWO_PORT.replace("12", "x"), "line 2: 'x' is not a number"),
        ("a.s2p", TWO_PORT.replace(" S ", " Y "), "line 1: .* S-parameters"),
        ("a.s2p", TWO_PORT.partition("\n")[2], "line 1: data comes before an option line"),
        ("a.s3p", TWO_PORT, "truncated"),
        ("a.s999999p", TWO_PORT, "number of ports"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(tmp_path, name, text, cause):
    with pytest.raises(ValueError, match=f"{name}.*{cause}"):
        read_contents(tmp_path, name, text)


@make_seeded_settings(100)
@given(strategies.integers(1, 2500))
def test_truncation_never_changes_a_value(tmp_path, length):
    matrices = make_random_complex((3, 5, 5))
    try:
        _, found = read_contents(tmp_path, "a.s5p", format_touchstone(HERTZ, matrices)[:-length])
    except ValueError as error:
        assert "a.s5p" in str(error)
    else:
        np.testing.assert_allclose(found, matrices[: len(found)], rtol=1e-9)


@pytest.mark.parametrize(("ports", "form"), [(2, "RI"), (3, "DB"), (5, "MA")])
def test_truncation_inside_the_last_number_is_refused(tmp_path, ports, form):
    text = format_touchstone(HERTZ, make_random_complex((3, ports, ports)), form).rstrip()
    assert len(read_contents(tmp_path, f"a.s{ports}p", text)[0]) == 3
    for length in range(1, len(text.split()[-1]) + 1):
        with pytest.raises(ValueError, match=r"truncated|not a number"):
            read_contents(tmp_path, f"a.s{ports}p", text[:-length])


def test_a_pickle_is_not_run(tmp_path):
    class FileCreator:
        def __reduce__(self):
            return open, (str(tmp_path / "ran"), "w")

    (tmp_path / "a.s2p").write_bytes(pickle.dumps(FileCreator(), protocol=0))
    with pytest.raises(ValueError, match=r"a\.s2p"):
        read_touchstone(tmp_path / "a.s2p")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize("name", ["Agilent_E5071B.s4p", "test_multiport.s16p"])
def test_instruments_files_read_as_scikit_rf_reads_them(name):
    from skrf.io.touchstone import Touchstone

    path = get_data_file(f"touchstone/{name}")
    np.testing.assert_equal(read_touchstone(path), Touchstone(path).get_sparameter_arrays())
