import sparsetomo as st
from small_scan import make_scan_with_options, simulate_scan


def test_a_measurement_and_its_layout(tmp_path, run_command):
    make_scan_with_options().save(tmp_path / "scan.npz")
    text = run_command(["info", tmp_path / "scan.npz", "--plot", tmp_path / "layout.png"]).out
    for expected in (
        "800 MHz to 1 GHz",
        "3 plane waves",
        "24 of 30 in use",
        "12 x 12",
        "reference",
    ):
        assert expected in text
    assert (tmp_path / "layout.png").read_bytes().startswith(b"\x89PNG")


def test_a_result(tmp_path, run_command):
    result = st.reconstruct(simulate_scan(), method="bp").replace(warnings=("clear\x1b[2J",))
    result.save(tmp_path / "result.npz")
    text = run_command(["info", tmp_path / "result.npz"]).out
    assert "8 line sources" in text
    assert f"{100 * result.misfit:.3g} %" in text
    assert "\x1b" not in text


def test_readings_alone_require_a_scan_file(tmp_path, run_command):
    (tmp_path / "raw.s4p").write_text("# Hz S RI R 50\n")
    text = run_command(["info", tmp_path / "raw.s4p"], 2).err
    assert text.count("\n") == 1
    assert "scan file" in text
