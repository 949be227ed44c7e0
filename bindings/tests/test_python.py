"""The Python client, against a real daemon."""

import math
import select

import pytest
from conftest import BIN, run, serving
from openacre_client import Client, StreamError

HOME = (1000, 0, 1000)


def area_from_above(geometry):
    corners = ([geometry.positions[at] for at in triangle] for triangle in geometry.triangles)
    return sum((b[2] - a[2]) * (c[0] - a[0]) - (b[0] - a[0]) * (c[2] - a[2]) for a, b, c in corners) / 2


@pytest.fixture
def plain(copy):
    """The address of a daemon whose world is not compressed."""
    copy.file.write_text(copy.file.read_text().replace("compress = true", "compress = false"))
    run(BIN / "openacre", "bake", copy.file, "-o", copy.baked)
    with serving(BIN / "streamd", copy.baked) as address:
        yield address


@pytest.mark.parametrize(("delivery", "daemon"), [("inline", "address"), ("mapped", "plain")])
def test_the_ground_that_arrives_is_the_heightmap(world, delivery, daemon, request):
    with Client(request.getfixturevalue(daemon), delivery=delivery) as client:
        for x, z in [(1000, 1000), (3300, 2100)]:
            client.set_observer("me", (x, 0, z))
            assert client.settle()["ready"]
            world.assert_right_cells(client.active, x, z)
            for cell in client.active.values():
                ground, is_proxy = cell.terrain(), cell.id.endswith(".h1")
                assert area_from_above(ground) == pytest.approx((256 if is_proxy else 128) ** 2)
                if not is_proxy:
                    assert max(abs(y - world.height(x, z)) for x, y, z in ground.positions) < 0.002
        client.remove_observer("me")
        client.settle()
        assert (client.loaded, client.assets, client.errors) == ({}, {}, [])


def test_a_mapped_compressed_world_says_how_to_read_it(address):
    with Client(address, delivery="mapped") as client:
        client.set_observer("me", HOME)
        client.settle()
        with pytest.raises(StreamError, match="inline delivery"):
            client.active["near.7.7"].terrain()


def test_a_prop_has_the_vertices_of_its_file(world, address, tmp_path):
    run(BIN / "openacre", "mesh", "convert", world.folder / "house.glb", "-o", tmp_path / "house.obj")
    lines = [line.split() for line in (tmp_path / "house.obj").read_text().splitlines() if line]
    sin, cos = math.sin(math.radians(30)), math.cos(math.radians(30))
    source = (map(float, line[1:4]) for line in lines if line[0] == "v")
    expected = [
        (1000 + x * cos + z * sin, world.height(1000, 1000) + y, 1000 + z * cos - x * sin) for x, y, z in source
    ]
    with Client(address) as client:
        client.set_observer("me", HOME)
        client.settle()
        [house] = [prop for cell in client.active.values() for prop in cell.props() if prop.name == "house"]
        mesh = client.mesh(house.mesh)
    assert len(mesh.triangles) == sum(line[0] == "f" for line in lines)
    for point in mesh.positions[::7]:
        placed = [
            house.position[i] + sum(axis[i] * at for axis, at in zip(house.axes, point, strict=True)) for i in range(3)
        ]
        assert min(math.dist(placed, other) for other in expected) < 0.003


def test_layers_entities_and_budgets_work(address):
    with Client(address) as client:
        assert client.find_entity("start")["properties"] == {"team": "blue"}
        assert client.find_entity("nobody") is None
        client.set_observer("me", HOME)
        client.set_layer("night", "active")
        needed = client.settle()["resident_bytes"]
        assert "/Game/Tower" in [prop.engine_asset for cell in client.active.values() for prop in cell.props()]
    # Most of that is finer levels, which give way before any cell is over budget.
    with Client(address, resident_bytes=needed // 8) as client:
        client.set_observer("me", HOME)
        status = client.settle()
        assert status["over_budget"] and 0 < status["resident_bytes"] <= needed // 8


def test_one_thread_drives_many_clients(address):
    clients = [Client(address, delivery="mapped") for _ in range(20)]
    for number, client in enumerate(clients):
        client.set_observer("me", (200 * number, 0, 900), notify=True)
    waiting = set(clients)
    while waiting:
        awake = select.select(waiting, [], [], 120)[0]
        assert awake, "the daemon fell silent"
        for client in awake:
            if any([event.type == "observer_state" and event.message["ready"] for event in client.poll()]):
                waiting.remove(client)
    for client in clients:
        assert client.active
        client.close()


def test_refusals_say_why(world, address, tmp_path):
    (tmp_path / "token").write_text("a long and secret token")
    with pytest.raises(ValueError, match="HOST:PORT"):
        Client("nowhere")
    with Client(address) as client:
        client.set_layer("day", "active")
        with pytest.raises(StreamError, match="edit"):
            client.edit("subtract", shape={"sphere": {"center": HOME, "radius": 2}})
        assert "day" in client.errors[0]["message"]
    with serving(BIN / "streamd", world.baked, "--token-file", tmp_path / "token") as guarded:
        with pytest.raises(StreamError, match="token"):
            Client(guarded)
        client = Client(guarded, token="a long and secret token")
    with client, pytest.raises(StreamError):
        client.settle()


def test_an_edit_comes_back_as_a_crater(world, editable):
    center = (1060, world.height(1060, 1060), 1060)
    with Client(editable) as client:
        client.set_observer("me", HOME)
        client.settle()
        client.edit("subtract", shape={"sphere": {"center": center, "radius": 6}})
        client.settle()
        ground = client.active["near.8.8"].terrain()
    used = [ground.positions[at] for triangle in ground.triangles for at in triangle]
    assert min(math.dist(point, center) for point in used) > 5.7
    assert min(y for x, y, z in used if math.hypot(x - 1060, z - 1060) < 3) < center[1] - 5
