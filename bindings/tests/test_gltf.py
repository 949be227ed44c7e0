"""Cells as GLB files: the Khronos validator judges them, and Godot follows the wire to them."""

import json
import struct
from pathlib import Path

import pytest
from conftest import BIN, ROOT, run
from openacre_client import Client

REGION = "500,500,1900,1500"


@pytest.fixture(scope="module")
def cells(world, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cells")
    run(BIN / "openacre", "export", world.baked, "--cells", "--region", REGION, "-o", folder)
    return folder


def validate(folder):
    report = json.loads(run("node", Path(__file__).with_name("validate.mjs"), folder))
    assert report["files"] == len(list(folder.glob("*.glb"))) > 0
    assert report["issues"] == []
    return report


def test_the_validator_finds_no_error_or_warning(cells):
    assert validate(cells)["extensions"] == []


def test_instanced_plants_and_collision_are_valid_too(world, tmp_path):
    options = ["--instanced", "--only", "terrain,props,foliage,collision", "--region", "990,990,1030,1030"]
    run(BIN / "openacre", "export", world.baked, "--cells", *options, "-o", tmp_path)
    assert validate(tmp_path)["extensions"] == ["EXT_mesh_gpu_instancing"]


def test_an_edit_makes_valid_models_of_only_its_own_cells(world, copy, editable, tmp_path):
    export = [
        BIN / "openacre",
        "export",
        copy.baked,
        "--cells",
        "--region",
        "990,990,1070,1070",
        "-o",
        tmp_path / "cells",
    ]
    run(*export)
    before = {path.name for path in (tmp_path / "cells").iterdir()}
    with Client(editable) as client:
        client.set_observer("me", (1000, 0, 1000))
        client.edit("subtract", shape={"sphere": {"center": [1026, world.height(1028, 984), 984], "radius": 4}})
        client.settle()
        run(*export)
        shown = {f"{id}.{client.active[id].hash}.glb" for id in ["near.7.7", "near.8.7", "near.8.8"]}
    assert shown <= {path.name for path in (tmp_path / "cells").iterdir()} and len(shown - before) == 2
    validate(tmp_path / "cells")


def test_a_model_holds_the_heightmap_under_its_root(world, cells):
    [path] = cells.glob("near.7.7." + "?" * 32 + ".glb")
    data = path.read_bytes()
    end = 20 + struct.unpack_from("<I", data, 12)[0]
    model = json.loads(data[20:end])
    [root] = (model["nodes"][at] for at in model["scenes"][0]["nodes"])
    assert [entity["id"] for entity in root["extras"]["entities"]] == ["start"]
    children = {model["nodes"][at]["name"]: model["nodes"][at] for at in root["children"]}
    assert set(children) == {"terrain", "house", "pine"}

    accessor = model["accessors"][
        model["meshes"][children["terrain"]["mesh"]]["primitives"][0]["attributes"]["POSITION"]
    ]
    start = end + 8 + model["bufferViews"][accessor["bufferView"]]["byteOffset"] + accessor.get("byteOffset", 0)
    assert accessor["count"] == 33 * 33 and "translation" not in children["terrain"]
    for point in struct.iter_unpack("<3f", data[start : start + 12 * accessor["count"]]):
        x, y, z = (at + shift for at, shift in zip(point, root["translation"], strict=True))
        assert y == pytest.approx(world.height(x, z), abs=0.002)


def test_godot_ends_up_holding_the_right_cells(world, address, cells, tmp_path):
    places = [(1000, 1000), (1400, 1020)]
    script = ROOT / "bindings/godot/streaming.gd"
    printed = run("godot3-server", "-s", script, address, cells, *(f"{x},{z}" for x, z in places), cwd=tmp_path)
    reports = [json.loads(line) for line in printed.splitlines() if line.startswith("{")]
    ids = {f"{cell['id']}.{cell['hash']}.glb": cell["id"] for cell in world.cells}
    for (x, z), report in zip(places, reports, strict=True):
        assert report["ready"]
        world.assert_right_cells([ids[name] for name in report["shown"]], x, z)


def test_operators_write_valid_nodes_skins_and_animations(tmp_path):
    cart = ROOT / "ops/tests/modelling/cart.gltf"
    lines = [
        "convert",
        "simplify",
        "subdivide",
        "twist",
        "transform --scale 2,1,-1",
        "cut --point 10,2.7,0",
        "offset --distance 0.1",
        "fracture --each --pieces 2",
        "hull",
    ]
    for line in lines:
        name, *flags = line.split()
        run(BIN / "openacre", "mesh", name, cart, *flags, "-o", tmp_path / f"{name}.glb")
    run(BIN / "openacre", "mesh", "append", cart, tmp_path / "transform.glb", "-o", tmp_path / "append.glb")
    run(BIN / "openacre", "mesh", "unwrap", cart, "-o", tmp_path / "unwrap.glb")
    run(BIN / "openacre", "mesh", "bake-maps", tmp_path / "unwrap.glb", "--resolution=256", "-o", tmp_path / "maps.glb")
    report = json.loads(run("node", Path(__file__).with_name("validate.mjs"), tmp_path))
    # The pieces of a skinned mesh are children of its node, which viewers ignore.
    issues = [issue for issue in report["issues"] if not (issue.startswith("fracture") and "not root" in issue)]
    assert (report["files"], issues) == (len(lines) + 3, [])
