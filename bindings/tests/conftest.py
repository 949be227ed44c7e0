"""A baked world and a real daemon for every client's test, with the heightmap as the oracle."""

import contextlib
import json
import math
import os
import re
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(os.environ.get("OPENACRE_BIN", ROOT / "target/debug")).resolve()
DATA = os.environ.get("OPENACRE_DATA")
SAMPLES, SPACING, HEIGHT_SCALE, RANGE = 1201, 4, 0.05, 200


def pytest_report_header():
    return f"terrain: {DATA}/terrain/N44W072.hgt" if DATA else "terrain: generated; set OPENACRE_DATA for the real one"


def run(*command, timeout=300, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, timeout=timeout, **options)
    assert done.returncode == 0, f"{command} exited with {done.returncode}:\n{done.stdout}\n{done.stderr}"
    return done.stdout


@contextlib.contextmanager
def serving(*command):
    """Yields the address of a daemon on a free port."""
    with subprocess.Popen([*map(str, command), "--listen", "127.0.0.1:0"], stdout=subprocess.PIPE, text=True) as daemon:
        try:
            yield re.fullmatch(r"listening on (\S+)\n", daemon.stdout.readline())[1]
        finally:
            daemon.terminate()


def grey_png(side, level):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + bytes(level(x, y) for x in range(side)) for y in range(side))
    chunks = [b"IHDR" + struct.pack(">2I5B", side, side, 8, 0, 0, 0, 0), b"IDAT" + zlib.compress(rows), b"IEND"]
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


class World:
    def __init__(self, folder):
        self.folder, self.file, self.baked = folder, folder / "world.toml", folder / "baked"
        self.heightmap = folder / "N44W072.hgt"

    def create(self):
        run(BIN / "openacre", "init", self.folder)
        shutil.copy(Path(__file__).with_name("world.toml"), self.file)
        (self.folder / "grain.png").write_bytes(grey_png(512, lambda x, y: 130 + (x * 37 + y * y * 11) % 100))
        (self.folder / "patches.png").write_bytes(grey_png(120, lambda x, y: 255 * ((x * x + 3 * y) % 7 == 0)))
        house = self.folder / "cottage.glb"
        if DATA:
            shutil.copy(Path(DATA, "terrain", self.heightmap.name), self.heightmap)
            house = Path(DATA, "meshes/kaykit/building_home_A_blue.gltf")
        else:
            waves = [round(300 + 90 * math.sin(at / 17)) for at in range(SAMPLES)]
            rows = (struct.pack(f">{SAMPLES}h", *(wave + row // 2 for wave in waves)) for row in waves)
            self.heightmap.write_bytes(b"".join(rows))
        run(BIN / "openacre", "mesh", "convert", house, "-o", self.folder / "house.glb")
        (self.folder / "crate.toml").write_text('[[step]]\nop = "box"\nsize = [2, 2, 2]\n')
        run(BIN / "openacre", "mesh", "run", self.folder / "crate.toml", "-o", self.folder / "crate.obj")
        run(BIN / "openacre", "bake", self.file, "-o", self.baked)
        self.samples = self.heightmap.read_bytes()
        self.cells = json.loads(run(BIN / "openacre", "inspect", self.baked, "--json"))["cells"]
        return self

    def height(self, x, z):
        """Of the sample at this very point."""
        column, row = x / SPACING, z / SPACING
        assert abs(column - round(column)) < 1e-3 and abs(row - round(row)) < 1e-3, f"no sample lies at {x}, {z}"
        return struct.unpack_from(">h", self.samples, 2 * (round(row) * SAMPLES + round(column)))[0] * HEIGHT_SCALE

    def assert_right_cells(self, shown, x, z):
        """All full detail in range is shown, nothing far off is, and no proxy is shown over its cells."""

        def distance(cell):
            low, high = cell["bounds"]["min"], cell["bounds"]["max"]
            return math.hypot(max(low[0] - x, 0, x - high[0]), max(low[2] - z, 0, z - high[2]))

        shown = set(shown)
        cells = [cell for cell in self.cells if not re.search(r"\.l\w+", cell["id"])]
        assert shown <= {cell["id"] for cell in cells}
        for cell in cells:
            is_shown, children = cell["id"] in shown, shown & set(cell["replaces"])
            if is_shown:
                assert not children and distance(cell) < 2 * (RANGE + 128), cell["id"]
            elif cell["replaces"]:
                assert distance(cell) > 2 * RANGE or children == set(cell["replaces"]), cell["id"]
            else:
                assert distance(cell) > RANGE, cell["id"]


@pytest.fixture(scope="session")
def world(tmp_path_factory):
    return World(tmp_path_factory.mktemp("world")).create()


@pytest.fixture(scope="session")
def address(world):
    with serving(BIN / "streamd", world.baked) as address:
        yield address


@pytest.fixture
def copy(world, tmp_path):
    return World(shutil.copytree(world.folder, tmp_path / "world"))


@pytest.fixture
def editable(copy):
    """The address of a daemon that takes edits."""
    with serving(BIN / "openacre", "serve", copy.file, "-o", copy.baked, "--allow-edits") as address:
        yield address
