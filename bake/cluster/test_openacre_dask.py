"""The driver on a real cluster. OPENACRE_BIN names the folder that holds `openacre`."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

HERE = Path(__file__).parent
OPENACRE = str(Path(os.environ.get("OPENACRE_BIN", HERE / "../../target/debug")).resolve() / "openacre")
WORLD = """
[[grid]]
name = "near"
cell_size = 16
loading_range = 64
hlod_levels = 1
[terrain]
heightmap = "heights.png"
spacing = [3, 3]
height_scale = 0.01
[navmesh]
"""


@pytest.fixture
def world(tmp_path):
    subprocess.run([OPENACRE, "init", tmp_path], check=True, capture_output=True)
    (tmp_path / "world.toml").write_text(WORLD)
    return tmp_path / "world.toml"


def drive(world):
    command = [sys.executable, HERE / "openacre_dask.py", world, "-o", world.parent / "out", "--openacre", OPENACRE]
    return psutil.Popen([*command, "--shards", "3"], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)


def suspend_in_mid_bake(process):
    """Returns whether it is a shard's bake, and now stands still between its start and its end."""
    line = process.cmdline()
    if "--shard" not in line:
        return False
    folder = Path(line[line.index("-o") + 1])
    if not (folder / "openacre.lock").exists() or (folder / "openacre.shard").exists():
        return False
    process.suspend()
    while (status := process.status()) not in (psutil.STATUS_STOPPED, psutil.STATUS_ZOMBIE):
        time.sleep(0.005)
    if status == psutil.STATUS_STOPPED and not (folder / "openacre.shard").exists():
        return True
    process.resume()
    return False


def driver_with_a_suspended_bake(world):
    """On a busy machine every shard may finish between two looks, so it starts again until one is caught."""
    for _ in range(10):
        driver = drive(world)
        while driver.poll() is None:
            with contextlib.suppress(psutil.Error):
                for child in driver.children(recursive=True):
                    with contextlib.suppress(psutil.Error):
                        if suspend_in_mid_bake(child):
                            return driver, child
            time.sleep(0.005)
        log = driver.communicate()[1]
        assert driver.returncode == 0, log
        for name in ["out", "out.shards"]:
            shutil.rmtree(world.parent / name, ignore_errors=True)
    raise AssertionError("no bake was caught before its end")


@pytest.mark.parametrize("takes_its_bake_along", [True, False])
def test_a_worker_killed_in_mid_bake_costs_no_cell(world, takes_its_bake_along):
    driver, baking = driver_with_a_suspended_bake(world)
    baking.parent().kill()
    if takes_its_bake_along:
        baking.kill()
    else:
        # The retry meets the orphan's lock.
        time.sleep(4)
        baking.resume()
    report, log = driver.communicate(timeout=300)
    assert driver.returncode == 0, log
    whole = subprocess.check_output([OPENACRE, "bake", world, "-o", world.parent / "whole", "--json"])
    assert json.loads(report)["hash"] == json.loads(whole)["hash"]


def test_as_many_workers_start_as_are_asked_for(world: Path) -> None:
    command = [sys.executable, HERE / "openacre_dask.py", world, "-o", world.parent / "out", "--openacre", OPENACRE]
    done = subprocess.run([*command, "--workers", "3"], capture_output=True, text=True, check=True, timeout=300)
    # By default each worker that is running gets two shards.
    assert "baked 6 of 6 shards" in done.stderr


def test_a_bad_world_file_is_named(world):
    world.write_text("sed = 1\n")
    driver = drive(world)
    log = driver.communicate(timeout=300)[1]
    assert driver.returncode == 1
    assert "world.toml:1" in log.splitlines()[-1]
    assert not (world.parent / "out").exists()
