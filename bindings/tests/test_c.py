"""The C library, from C and C++ programs that CMake builds under the address sanitiser."""

import re

import pytest
from conftest import BIN, ROOT, run, serving


@pytest.fixture(scope="module")
def programs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cmake")
    run("cmake", "-S", ROOT / "bindings/c", "-B", folder, f"-DOPENACRE_LIBRARY_DIR={BIN}", "-DOPENACRE_SANITIZE=ON")
    run("cmake", "--build", folder, "--parallel", 2)
    return folder


def test_the_library_exports_what_the_header_declares():
    declared = set(re.findall(r"(openacre_\w+)\(", (ROOT / "bindings/c/include/openacre.h").read_text()))
    assert set(re.findall(r" T (\w+)", run("nm", "-D", BIN / "libopenacre_c.so"))) == declared


def test_the_c_example_shows_the_right_cells(programs, world, address):
    shown = {}
    for line in run(programs / "stream", address, 2000, 700).splitlines():
        verb, cell, *rest = line.replace(":", "").split()
        if verb == "show":
            shown[cell] = [float(number) for number in rest[-3:]]
        else:
            del shown[cell]
    world.assert_right_cells(shown, 2000, 700)
    for x, y, z in shown.values():
        assert y == pytest.approx(world.height(x, z), abs=0.002)


def test_the_cpp_example_walks_a_crowd_through_a_doorway(programs):
    length, arrived = run(programs / "doorway").splitlines()
    assert 23.5 < float(length.split()[-2]) < 25.5 and arrived == "8 of 8 arrived."


@pytest.mark.parametrize("source", ["daemon", "folder", "storage"])
def test_what_is_streamed_is_the_heightmap(programs, world, address, source):
    run(programs / "test_streaming", source, address if source == "daemon" else world.baked, world.heightmap)


def test_meshes_navmeshes_and_bad_arguments(programs, tmp_path):
    run(programs / "test_geometry", tmp_path)


def test_a_later_bake_swaps_in(programs, world, copy):
    copy.file.write_text(copy.file.read_text().replace("[1000, 0, 1000]", "[1000, 3, 1000]"))
    run(BIN / "openacre", "bake", copy.file, "-o", copy.baked)
    run(programs / "test_streaming", "reopen", world.baked, world.heightmap, cwd=copy.folder)


def test_edits_through_a_daemon(programs, world, editable):
    run(programs / "test_streaming", "edits", editable, world.heightmap)


def test_edits_in_process(programs, copy):
    run(programs / "test_streaming", "live", copy.baked, copy.heightmap, cwd=copy.folder)


def test_tickets_pins_and_verdicts(programs, copy, monkeypatch):
    monkeypatch.setenv("OPENACRE_TICKET_KEY", "0123456789abcdef" * 2)
    monkeypatch.setenv("OPENACRE_OPERATOR_TOKEN", "ours")
    monkeypatch.setenv("OPERATOR_TOKEN", "ours")
    monkeypatch.setenv("FIRST_TICKET", run(BIN / "openacre", "ticket", "p1").strip())
    monkeypatch.setenv("SECOND_TICKET", run(BIN / "openacre", "ticket", "p1", "--ops", "subtract", "--approve").strip())
    with serving(BIN / "openacre", "serve", copy.file, "-o", copy.baked, "--allow-edits") as address:
        run(programs / "test_streaming", "players", address, copy.heightmap)
