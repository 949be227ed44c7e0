"""The Bevy plugin. Building Bevy takes long, so `.ci/bevy` runs this and `.ci/run` does not."""

import os
import shutil

from conftest import ROOT, run

CARGO = ["--locked", "--features", "window", "--manifest-path", ROOT / "bindings/bevy/Cargo.toml"]


def test_the_plugin_with_no_renderer(world, address, editable):
    variables = {**os.environ, "OPENACRE_ADDRESS": address, "OPENACRE_HEIGHTMAP": str(world.heightmap)}
    variables["OPENACRE_EDITABLE_ADDRESS"] = editable
    skipped = [] if "OPENACRE_OWN_ADDRESS" in variables else ["--skip", "your_own_world"]
    printed = run("cargo", "test", *CARGO, "--", "--include-ignored", *skipped, env=variables, timeout=3600)
    assert "test the_ground_follows_the_camera_and_the_origin_floats ... ok" in printed


def test_the_example_draws_the_world_in_a_window(world, address, tmp_path):
    start, picture = f"1010,{world.height(1008, 1040) + 22},1040", tmp_path / "fly.png"
    example = ["cargo", "run", *CARGO, "--example", "fly", "--", address, start, picture]
    # Bevy only logs a shader that does not compile, and draws all else.
    assert "ERROR" not in run("sh", "-c", 'xvfb-run -a "$@" 2>&1', "sh", *example, timeout=3600)
    # An empty sky packs into a fraction of this.
    assert picture.stat().st_size > 200_000
    shutil.copy(picture, ROOT / "bindings/bevy/target")
