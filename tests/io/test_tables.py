import numpy as np
import pytest
from hypothesis import given, strategies

from lab_files import format_matrix, get_data_file, make_random_complex, make_seeded_settings
from sparsetomo.io import read_array

PLAIN = [[1.5, -2, 3], [4, 5e-3, 6]]


def read_contents(tmp_path, text):
    (tmp_path / "table.CSV").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_array(tmp_path / "table.CSV")


@make_seeded_settings(150)
@given(
    shape=strategies.tuples(strategies.integers(2, 12), strategies.integers(2, 5)),
    is_complex=strategies.booleans(),
    marks=strategies.sampled_from([",.", ";.", ";,", "\t.", "\t,", " .", " ,"]),
    title=strategies.sampled_from(
        ["", "Scan 3 of the tank, empty\n", "# 2024-01-04\n\n", "% 1 2 3\n"]
    ),
    names=strategies.booleans(),
    start=strategies.sampled_from(["", "\ufeff"]),
    newline=strategies.sampled_from(["\n", "\r\n", "\r", "\n\n"]),
    final_newline=strategies.booleans(),
)
def test_delimiters_titles_and_line_endings_do_not_change_values(
    tmp_path, shape, is_complex, marks, title, names, start, newline, final_newline
):
    values = make_random_complex(shape) if is_complex else make_random_complex(shape).real
    text = format_matrix(values, "|").replace("+0i", "")
    if names:
        text = "|".join(f"Tx{n + 1}" for n in range(shape[1])) + "\n" + text
    text = title + text.replace(".", marks[1]).replace("|", marks[0])
    text = (text if final_newline else text.rstrip()).replace("\n", newline)
    np.testing.assert_array_equal(read_contents(tmp_path, start + text), values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("(1+2j),3 - 4i\n5i,1e3+-2E-1*I\n", [[1 + 2j, 3 - 4j], [5j, 1000 - 0.2j]]),
        ("1 + 2i   3 - 4i\n5 + 0i  -6 - 1i\n", [[1 + 2j, 3 - 4j], [5, -6 - 1j]]),
        ('"1,5","-2","3"\n"4","5e-3","6"\n', PLAIN),
        ("1.5,-2,3,\n,,,\n4,5D-3,6,\n", PLAIN),
        ("Date,#REF!\na,b,c\n1.5,-2,3\n4,5e-3,6\n", PLAIN),
        ("1.5,-2,3,good\n4,5e-3,6,redo\n", PLAIN),
        (",0,1,2\n0,1.5,-2,3\n1,4,5e-3,6\n", PLAIN),
        ("rx,tx2,tx1,tx3\nRx 2,5e-3,4,6\nRx 1,-2,1.5,3\n", PLAIN),
        ("tx2 tx1 tx3\nrx1 -2 1.5 3\nrx2 5e-3 4 6\n", PLAIN),
        ("rx,2,1,3\n2,5e-3,4,6\n1,-2,1.5,3\n", PLAIN),
        ("r2,2,0\nr1,1,0\nr2,4,0\nr1,3,0\n", [[1, 0], [2, 0], [3, 0], [4, 0]]),
        ("1.5 +2.0 i\t3.0 -4.0 i\n", [[1.5 + 2j, 3 - 4j]]),
        ("1.5 +2.0 i  3.0 -4.0 i\n", [[1.5 + 2j, 3 - 4j]]),
        ("1.5\t-2\t3\r\n4\t5e-3\t6\r\n".encode("utf-16"), PLAIN),
        ("1.5,-2,3\n4,5e-3,6\nExported by the analyser\nEOF\n", PLAIN),
        ("0,1,2\n1j,2j,3j\n", [[1j, 2j, 3j]]),
        ("1,2,3\n4,5,6\n", [[1, 2, 3], [4, 5, 6]]),
        ("800.000.000;1,5\n900.000.000;2,5\n", [[8e8, 1.5], [9e8, 2.5]]),
        ("A1,,2\nA2,3,4\n", [[np.nan, 2], [3, 4]]),
        ("nan,nan\n,2\n", [[np.nan, np.nan], [np.nan, 2]]),
        (b"Messung bei 20 \xb0C im Tank\n1.5,-2,3\n4,5e-3,6\n", PLAIN),
    ],
)
def test_number_and_label_formats(tmp_path, text, expected):
    np.testing.assert_array_equal(read_contents(tmp_path, text), expected)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("1,2,3\n\n4,5,6\n7,8", "line 4: 2 values where 3.*truncated"),
        ("1 2 3\n4 5 6\n7 8\n", "line 3: 2 values where 3.*truncated"),
        ("1.250e-03 2.500e-03\n" * 9 + "1.250e-03 2.7", "line 10: the file seems truncated"),
        (
            "Tx 1,Tx 2\n" + "1.25e-03,2.50e-03\n" * 9 + "1.25e-03,2",
            "line 11: the file seems truncated",
        ),
        ("1.5+2i,2.25+1i\n" * 9 + "1.5+2i,7.12", "line 10: the file seems truncated"),
        ("a,b\n1,oops\n3,4\n5,6\n", "line 2: 'oops' is not a number"),
        ("1,2\n#DIV/0!,4\n5,6\n", "line 2: '#DIV/0!' is not a number"),
        ("a,b\n#REF!,#REF!\n3,4\n5,6\n", "line 2: '#REF!' is not a number"),
        ("f\n#VALUE!\n3\n5\n", "line 2: '#VALUE!' is not a number"),
        ("1,2\n(3.5),4\n5,6\n", r"line 2: '\(3.5\)' is not a number"),
        ("1,234;2\n3.5;4\n", "line 2: .*decimal mark is ambiguous"),
        ("1,2\n2*3,4\n5,6\n", r"line 2: '2\*3' is not a number"),
        ("only,words\n", "holds no table of numbers"),
        ("", "holds no table of numbers"),
        ("1,2\n".encode("utf-16-le"), "without a byte-order mark"),
        (b"\n" * 4_000_001, "limit of 4,000,000 lines"),
    ],
    ids=range(16),
)
def test_errors_name_the_file_the_line_and_the_cause(tmp_path, text, cause):
    with pytest.raises(ValueError, match=f"table.CSV.*{cause}"):
        read_contents(tmp_path, text)


def test_a_file_past_the_limit_is_not_read(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(2**28 + 1)
    with pytest.raises(ValueError, match="limit for text"):
        read_array(tmp_path / "huge.csv")


@make_seeded_settings(250)
@given(strategies.text('0123456789.,;+-eij"()#% \t\n\nxn\xa0\x0c', max_size=40))
def test_any_text_gives_numbers_or_names_the_file(tmp_path, text):
    try:
        assert read_contents(tmp_path, text).ndim == 2
    except ValueError as error:
        assert "table.CSV" in str(error)


def test_a_matrix_as_matlab_writes_it():
    values = read_array(get_data_file("matlab_csv/electric_field_image_1_matlab.csv"))
    assert values.shape == (32, 16)
    assert values[0, 0] == 2.7666598324474 + 1.71281291006252j
