//! Navigation in a baked world, and as it streams.

use std::collections::BTreeSet;

use openacre::navmesh::build::{Geometry, Shape, Terrain, build};
use openacre::navmesh::{
    CoarseGraph, Filter, NavMesh, Obstacles, PathOptions, Planning, Scratch, TileSummary,
};
use openacre::source::{
    Agent, Area, Collision, Grid, Layer, Link, Navmesh, PaintLayer, Prop, Volume,
};
use openacre::worldpart::LayerState;
use openacre::{BakeSettings, MemoryStorage, WorldSource, navigation};
use openacre_client::{Client, Event, Navigation};

use crate::samples::*;

/// Level ground of 256 m in cells of 32 m, with a wall that is 120 m long and on a coarser grid.
fn walled_plain() -> WorldSource {
    let mut source = on_grid(32.0);
    source.grids[0].unload_delay = 0.0;
    source.grids[0].loading_range = 40.0;
    source.grids.push(Grid::new("far", 512.0, 512.0));
    source.terrain = Some(ground([129, 129], 2.0, |_, _| 10));
    source.props.push(Prop::new(
        "wall",
        model([2.0, 6.0, 120.0]),
        [127.0, 9.0, 68.0],
    ));
    source.navmesh = Some(Navmesh::default());
    source
}

/// Of the complete path between two places on the ground.
fn length(mesh: &NavMesh, ends: [[f64; 2]; 2], options: &PathOptions) -> Option<f64> {
    let [start, end] = ends.map(|[x, z]| mesh.nearest([x, 10.0, z], 0.5, &options.filter));
    let mut scratch = Scratch::new();
    let path = mesh.find_path(start?, end?, options, &mut scratch).unwrap();
    path.is_complete().then(|| path.length())
}

fn across(source: &WorldSource, agent: usize) -> Option<f64> {
    length(
        &navigation::navmesh(&bake(source), agent).unwrap(),
        [[48.0, 128.0], [208.0, 128.0]],
        &PathOptions::default(),
    )
}

#[test]
fn the_baked_tiles_are_those_of_one_whole_build() {
    let mut source = on_grid(25.0);
    let mut terrain = ground([70, 50], 1.7, |x, z| {
        (900.0 + 800.0 * (x as f64 / 4.0).sin() * (z as f64 / 5.0).cos()) as u16
    });
    (terrain.height_scale, terrain.origin) = (Some(0.01), [-51.0, 1000.0]);
    let field = contents(terrain.heightmap.as_ref().unwrap());
    (source.terrain, source.navmesh) = (Some(terrain), Some(Navmesh::default()));
    let (mut geometry, mut whole) = (
        Geometry::new(),
        Terrain::new(&field, [-51.0, 0.0, 1000.0], [1.7; 2]),
    );
    whole.height_scale = 0.01;
    geometry.add_terrain(whole).unwrap();
    let mut settings = Navmesh::default().settings;
    settings.tile_size = Some(25.0);
    let (baked, built) = (
        navigation::navmesh(&bake(&source), 0).unwrap(),
        build(&geometry, &settings).unwrap(),
    );
    assert!(built.tile_count() > 15 && baked.to_bytes() == built.to_bytes());
}

#[test]
fn a_region_keeps_only_the_tiles_that_it_touches_and_those_are_unchanged() {
    let mut source = walled_plain();
    let with_table = |source: &mut WorldSource, keys: &str| {
        let text = format!("[navmesh]\ntile_size = 32\n{keys}");
        source.navmesh = WorldSource::parse(&text, "w.toml").unwrap().navmesh;
        navigation::navmesh(&bake(source), 0).unwrap()
    };
    let whole = with_table(&mut source, "");
    let part = with_table(&mut source, "region = [140, 70, 100, 40]");
    let mut tiles: Vec<_> = part.tiles().map(|it| [it.id().x, it.id().z]).collect();
    tiles.sort_unstable();
    assert_eq!(tiles, [[3, 1], [3, 2], [4, 1], [4, 2]]);
    assert!((part.tiles()).all(|it| it.bytes() == whole.tile(it.id()).unwrap().bytes()));
    assert_eq!(
        with_table(&mut source, "region = [900, 900, 950, 950]").tile_count(),
        0
    );
}

#[test]
fn a_path_goes_round_a_prop_of_another_grid_unless_it_is_not_solid_or_has_a_link() {
    let mut source = walled_plain();
    let mut wide = Agent::default();
    wide.radius = Some(3.0);
    source.navmesh.as_mut().unwrap().agents.push(wide);
    let (slim, wide) = (across(&source, 0).unwrap(), across(&source, 1).unwrap());
    assert!(
        (200.0..206.0).contains(&slim) && wide > slim + 1.0,
        "{slim} {wide}"
    );
    source
        .navmesh
        .as_mut()
        .unwrap()
        .links
        .push(Link::new([125.0, 10.0, 128.0], [131.0, 10.0, 128.0]));
    assert!(across(&source, 0).unwrap() < 162.0);
    source.navmesh.as_mut().unwrap().links.clear();
    source.props[0].collision = Collision::None;
    assert!(across(&source, 0).unwrap() < 162.0);
}

#[test]
fn paint_layers_holes_and_volumes_shape_the_navmesh() {
    let mut source = walled_plain();
    let stripe = |_| {
        raster(
            [129, 129],
            |x, _| if (30..34).contains(&x) { 255 } else { 0 },
        )
    };
    source
        .terrain
        .as_mut()
        .unwrap()
        .paint
        .push(PaintLayer::new("river", stripe(())));
    let areas = &mut source.navmesh.as_mut().unwrap().areas;
    areas.extend([
        ("river".into(), Area::Type(5)),
        ("rivver".into(), Area::Unwalkable),
    ]);
    let baked =
        openacre::bake_in_memory(&source, &MemoryStorage::default(), &BakeSettings::default())
            .unwrap();
    assert!(
        matches!(&baked.warnings[..], [only] if only.contains("areas.rivver")),
        "{:?}",
        baked.warnings
    );
    let mesh = navigation::navmesh(&baked.world, 0).unwrap();
    let area = |x| {
        mesh.polygon(
            mesh.nearest([x, 10.0, 9.0], 1.0, &Filter::default())
                .unwrap()
                .polygon,
        )
        .unwrap()
        .area
    };
    assert_eq!([56.0, 63.0, 70.0].map(area), [0, 5, 0]);

    let mut holed = walled_plain();
    holed.terrain.as_mut().unwrap().holes = Some(stripe(()));
    let mut fenced = walled_plain();
    let fence = Shape::Box {
        center: [90.0, 10.0, 128.0],
        half_extents: [1.0, 5.0, 200.0],
        yaw: 10.0,
    };
    fenced
        .navmesh
        .as_mut()
        .unwrap()
        .volumes
        .push(Volume::new(fence, Area::Unwalkable));
    source
        .navmesh
        .as_mut()
        .unwrap()
        .areas
        .insert("river".into(), Area::Unwalkable);
    assert_eq!(
        [source, holed, fenced].each_ref().map(|it| across(it, 0)),
        [None; 3]
    );
}

#[test]
fn moving_a_prop_rebuilds_only_the_cells_near_it_and_equals_a_fresh_bake() {
    let (mut source, storage, mut random) = (
        walled_plain(),
        MemoryStorage::default(),
        fastrand::Rng::with_seed(1),
    );
    source
        .props
        .push(Prop::new("crate", model([2.0; 3]), [20.0, 10.0, 20.0]));
    for round in 0..6 {
        let baked = openacre::bake_in_memory(&source, &storage, &BakeSettings::default()).unwrap();
        assert!(
            round == 0 || (1..=8).contains(&baked.rebuilt),
            "{}",
            baked.rebuilt
        );
        assert_eq!(baked.world.hash(), bake(&source).hash(), "round {round}");
        // Beside a border, so that it reaches into a neighbour's margin.
        source.props[1].position = [
            32.0 * f64::from(random.u8(1..7)) + between(&mut random, -3.5, 1.5),
            10.0,
            between(&mut random, 5.0, 250.0),
        ];
    }
}

#[test]
fn tiles_stream_with_their_cells_and_the_overview_names_the_cells_that_a_route_needs() {
    let world = bake(&walled_plain());
    let overview = navigation::Overview::read(&world, 0).unwrap();
    let (mut client, mut navigation) = (
        Client::in_process(world, &Default::default()).unwrap(),
        Navigation::new(0),
    );
    let mut stand = |navigation: &mut Navigation, places: &[[f64; 3]]| {
        (0..12).for_each(|it| {
            client
                .set_observer(&it.to_string(), places[it.min(places.len() - 1)])
                .unwrap()
        });
        while !(client.is_ready()
            && client.active_cells().all(|cell| {
                cell.view().bounds().horizontal_distance(places[0]) < 75.0
                    || places.len() > 1
                    || cell.id().starts_with("far")
            }))
        {
            client.wait(std::time::Duration::from_millis(100));
            client
                .poll()
                .iter()
                .for_each(|event: &Event| navigation.follow(event).unwrap());
        }
        let lies_in_a_cell = |bytes: &[u8]| {
            client
                .active_cells()
                .any(|cell| cell.data().as_ptr_range().contains(&bytes.as_ptr()))
        };
        assert!(
            navigation
                .mesh()
                .tiles()
                .all(|tile| lies_in_a_cell(tile.bytes()))
        );
    };
    let (start, end, ends) = (
        [48.0, 10.0, 128.0],
        [208.0, 10.0, 128.0],
        [[48.0, 128.0], [208.0, 128.0]],
    );
    stand(&mut navigation, &[start]);
    assert_eq!(
        length(navigation.mesh(), ends, &PathOptions::default()),
        None
    );

    let mut scratch = Scratch::new();
    let route = overview
        .graph()
        .route(start, end, 2.0, navigation.mesh(), &mut scratch)
        .unwrap()
        .unwrap();
    let needed = overview.cells(route.missing(navigation.mesh()));
    assert!(
        needed.contains(&"near.6.3") || needed.contains(&"near.6.4"),
        "{needed:?}"
    );
    assert!(!needed.contains(&"near.1.4") && route.points().len() <= 12);
    stand(&mut navigation, route.points());
    assert!(length(navigation.mesh(), ends, &PathOptions::default()).unwrap() < 206.0);
    stand(&mut navigation, &[end]);
    assert!(
        navigation
            .mesh()
            .nearest(start, 9.0, &Filter::default())
            .is_none()
    );
}

/// Level ground of 128 m that a chasm splits at x = 64. Each of the layers is a prop of its name.
fn layered_banks() -> WorldSource {
    let mut source = on_grid(32.0);
    source.grids[0].unload_delay = 0.0;
    let terrain = source.terrain.insert(ground([65, 65], 2.0, |_, _| 10));
    terrain.holes = Some(raster([65, 65], |x, _| {
        if (31..34).contains(&x) { 255 } else { 0 }
    }));
    for (name, size, corner) in [
        ("bridge", [16.0, 0.4, 4.0], [56.0, 9.8, 62.0]),
        ("gate", [0.5, 3.0, 6.0], [64.0, 10.0, 61.0]),
        ("wall", [1.0, 4.0, 40.0], [45.0, 9.0, 44.0]),
    ] {
        source
            .props
            .push_mut(Prop::new(name, model(size), corner))
            .layer = Some(name.into());
        source.layers.push(Layer::new(name));
    }
    source.navmesh = Some(Navmesh::default());
    source
}

#[test]
fn each_client_has_the_navmesh_of_a_world_with_only_its_own_layers() {
    let source = layered_banks();
    let world = bake(&source);
    let mut clients = [0; 2].map(|_| {
        let mut client = Client::in_process(world.clone(), &Default::default()).unwrap();
        client.set_observer("player", [64.0, 10.0, 64.0]).unwrap();
        (client, Navigation::new(0))
    });
    for (step, bits) in [0, 1, 5, 7, 4, 3, 2, 1].into_iter().enumerate() {
        let is_on = |name: &str| {
            (source.layers.iter().zip(0..)).any(|(it, at)| it.name == name && bits >> at & 1 != 0)
        };
        let (client, navigation) = &mut clients[step % 2];
        for Layer { name, .. } in &source.layers {
            let off = [LayerState::Loaded, LayerState::Unloaded][step / 2 % 2];
            client.set_layer(name, if is_on(name) { LayerState::Active } else { off });
        }
        let mut plain = source.clone();
        plain
            .props
            .retain_mut(|it| is_on(&it.layer.take().unwrap()));
        let expected = navigation::navmesh(&bake(&plain), 0).unwrap().to_bytes();
        let read = navigation::navmesh_with_layers(&world, 0, |it| is_on(&it.name)).unwrap();
        assert!(read.to_bytes() == expected, "layers {bits:03b}");
        let start = std::time::Instant::now();
        while navigation.mesh().to_bytes() != expected {
            assert!(start.elapsed().as_secs() < 60, "layers {bits:03b}");
            client.wait(std::time::Duration::from_millis(20));
            client
                .poll()
                .iter()
                .for_each(|event| navigation.follow(event).unwrap());
        }
        let ends = [[30.0, 64.0], [100.0, 64.0]];
        let across = length(navigation.mesh(), ends, &PathOptions::default());
        let is_open = is_on("bridge") && !is_on("gate");
        assert_eq!(across.map(|it| it > 80.0), is_open.then_some(is_on("wall")));
    }
    let (mesh, mut obstacles) = (clients[1].1.mesh_mut(), Obstacles::default());
    let cart = Shape::Cylinder {
        base: [64.0, 10.2, 64.0],
        radius: 1.5,
        height: 1.0,
    };
    obstacles.add(&cart).unwrap();
    obstacles.update(mesh, usize::MAX).unwrap();
    assert_eq!(
        length(mesh, [[30.0, 64.0], [100.0, 64.0]], &PathOptions::default()),
        None
    );
}

/// The oracle is the shortest way round the wall's corners and over the bridge.
#[test]
fn the_overview_and_paths_in_two_levels_follow_layers_as_they_are_switched() {
    let mut source = layered_banks();
    source.layers[0].state = LayerState::Active;
    let world = bake(&source);
    let mut overview = navigation::Overview::read(&world, 0).unwrap();
    let (mut random, mut scratch) = (fastrand::Rng::with_seed(1), Scratch::new());
    let (mut options, mut active) = (PathOptions::default(), BTreeSet::from(["bridge"]));
    options.planning = Planning::TwoLevels;
    let mut seen = BTreeSet::new();
    while seen.len() < 8 {
        let (from, to) = ([30.0, 10.0, 64.0], [100.0, 10.0, 64.0]);
        let route = (overview.graph()).route(from, to, 2.0, &NavMesh::new(), &mut scratch);
        let is_open = active.contains("bridge") && !active.contains("gate");
        assert_eq!(route.unwrap().is_some(), is_open, "{active:?}");

        let is_active = |it: &openacre::worldpart::Layer| active.contains(&*it.name);
        let mesh = navigation::navmesh_with_layers(&world, 0, is_active).unwrap();
        let whole = CoarseGraph::new(mesh.tiles().map(TileSummary::of)).unwrap();
        assert!(overview.graph().summaries() == whole.summaries());
        let found = length(&mesh, [[30.0, 64.0], [100.0, 64.0]], &options);
        let round_the_wall = 15f64.hypot(20.0) + 1.0 + 15f64.hypot(18.0) + 39f64.hypot(2.0);
        let least = [70.0, round_the_wall][usize::from(active.contains("wall"))];
        let is_fair = |it| (0.99 * least..1.05 * least).contains(&it);
        assert_eq!(found.map(is_fair), is_open.then_some(true), "{found:?}");

        seen.insert(active.clone());
        let layer = random.choice(world.layers()).unwrap();
        let is_active = !active.remove(&*layer.name) && active.insert(&layer.name);
        overview.set_layer(layer, is_active);
        overview.refresh(&world).unwrap();
    }
}

#[test]
fn a_change_to_one_layer_rebuilds_what_the_others_hold_of_it() {
    let (mut source, storage) = (layered_banks(), MemoryStorage::default());
    let changes: [fn(&mut WorldSource); 4] = [
        |_| {},
        |it| it.props[0].position[2] += 1.0,
        |it| it.layers.reverse(),
        |it| it.props[1].layer = Some("wall".into()),
    ];
    for (round, change) in changes.into_iter().enumerate() {
        change(&mut source);
        let baked = openacre::bake_in_memory(&source, &storage, &BakeSettings::default()).unwrap();
        assert_eq!(baked.world.hash(), bake(&source).hash(), "round {round}");
    }
}

#[test]
fn a_link_with_no_floor_at_an_end_and_a_fifth_layer_in_a_tile_are_warned_of() {
    let mut source = layered_banks();
    for name in ["flags", "stalls", "snow"] {
        source
            .props
            .push_mut(Prop::new(name, model([2.0; 3]), [54.0, 10.0, 70.0]))
            .layer = Some(name.into());
        source.layers.push(Layer::new(name));
    }
    let ends = [
        [90.0, 10.0, 9.0],
        [64.0, 10.2, 64.0],
        [90.0, 14.0, 9.0],
        [64.0, 10.0, 9.0],
    ];
    source.navmesh.as_mut().unwrap().links =
        ends.map(|end| Link::new([9.0, 10.0, 9.0], end)).into();
    let baked =
        openacre::bake_in_memory(&source, &MemoryStorage::default(), &BakeSettings::default())
            .unwrap();
    let expected = [
        "come before \"snow\"",
        "come before \"stalls\"",
        "navmesh.link[2].end: no floor",
        "navmesh.link[3].end: no floor",
    ];
    let is_expected = baked
        .warnings
        .iter()
        .zip(expected)
        .all(|(it, part)| it.contains(part));
    assert!(
        is_expected && baked.warnings.len() == 4,
        "{:?}",
        baked.warnings
    );
    for (layer, is_blocked) in [("snow", true), ("gate", false)] {
        let mesh = navigation::navmesh_with_layers(&baked.world, 0, |it| it.name == layer).unwrap();
        assert_eq!(
            mesh.nearest([55.0, 10.0, 71.0], 1.2, &Filter::default())
                .is_none(),
            is_blocked
        );
    }
}

#[cfg(feature = "cli")]
#[test]
fn the_commands_heed_authored_collision_and_the_layers_that_are_named() {
    use crate::commands::{json, run};

    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: String| std::fs::write(folder.path().join(name), text).unwrap();
    let block = |name: &str, min, max| {
        let mesh = openacre::mesh_core::Bounds { min, max }.to_mesh();
        let points = mesh
            .positions
            .iter()
            .map(|[x, y, z]| format!("v {x} {y} {z}\n"));
        let faces = mesh
            .triangles
            .iter()
            .map(|it| it.map(|at| i64::from(at) - 8));
        let faces = faces.map(|[a, b, c]| format!("f {a} {b} {c}\n"));
        format!("o {name}\n") + &String::from_iter(points.chain(faces))
    };
    let floor = block("floor", [-10.0, -1.0, -10.0], [10.0, 0.0, 10.0]);
    let hedge = block("hedge", [-0.1, 0.0, -10.0], [0.1, 3.0, 10.0]);
    let stump = block("UCX_hedge", [-0.1, 0.0, -10.0], [0.1, 3.0, 2.0]);
    let length = |line: &str| {
        let path = &json(
            &folder,
            &format!("nav path {line} --from=-4,0,0 --to 4,0,0"),
        )["paths"][0];
        path["length"]
            .as_f64()
            .filter(|_| path["complete"] == true)
            .map(f64::round)
    };
    for (parts, expected) in [
        (floor.clone() + &hedge, None),
        (floor.clone() + &hedge + &stump, Some(10.0)),
    ] {
        write("level.obj", parts);
        run(&folder, "nav build level.obj -o a.nav", 0);
        assert_eq!(length("a.nav"), expected);
    }
    write("floor.obj", floor);
    write("hedge.obj", hedge);
    let world = "[navmesh]\n[[layer]]\nname = 'maze'\nstate = 'active'\n[[prop]]\nmesh = 'floor.obj'\n\
        [[prop]]\nmesh = 'hedge.obj'\nlayer = 'maze'";
    write("w.toml", world.into());
    run(&folder, "bake w.toml -o out", 0);
    assert_eq!(
        ["out", "out --layers maze", "out --layers="].map(length),
        [None, None, Some(8.0)]
    );
    for (line, cause) in [
        ("out --layers maize", "no data layer \"maize\""),
        ("a.nav --layers maze", "has no data layers"),
    ] {
        assert!(
            run(
                &folder,
                &format!("nav path {line} --from 0,0,0 --to 1,0,0"),
                1
            )
            .contains(cause)
        );
    }
}

/// Reading would make up for a section that is out of date, so this looks at the sections themselves.
fn assert_sections_fit(world: &openacre::worldpart::World) {
    use openacre_baker::cell::{BakedCell, blocks_at};
    for id in blocks_at(world, 0).unwrap() {
        for entry in world.block(id).unwrap().cells() {
            let cell = BakedCell::read(world, entry.key(), entry.extent()).unwrap();
            let tiles = Vec::from_iter(cell.tiles(0).unwrap().tiles().cloned());
            let fresh = CoarseGraph::write_cell_section(&tiles, None).unwrap();
            assert!(cell.coarse_graph(0) == (!tiles.is_empty()).then_some(&fresh[..]));
        }
    }
}

#[test]
fn the_bake_stores_the_coarse_graph_and_edits_keep_it_true() {
    use openacre::edit::{Carve, Edit, Op, Shape};
    let (mut source, folder) = (walled_plain(), tempfile::tempdir().unwrap());
    let mut without = source.clone();
    without.navmesh.as_mut().unwrap().coarse_graph = false;
    let (plain, empty) = (bake(&without), NavMesh::new());
    source.edits = Some(folder.path().join("world.edits"));
    let (live, baked) =
        openacre::live::Live::start(source, folder.path().join("baked"), &Default::default())
            .unwrap();
    let mut overview = navigation::Overview::read(&baked.world, 0).unwrap();
    let made = navigation::Overview::read(&plain, 0).unwrap();
    assert!(overview.graph().summaries() == made.graph().summaries());
    assert!(baked.world.cell_bytes() > plain.cell_bytes());
    assert_sections_fit(&baked.world);

    let has_route = |graph: &CoarseGraph| {
        let (start, end, mut scratch) = ([20.0, 10.0, 128.0], [208.0, 10.0, 128.0], Scratch::new());
        graph
            .route(start, end, 2.0, &empty, &mut scratch)
            .unwrap()
            .is_some()
    };
    let trench = Shape::Box {
        min: [44.0, 4.0, -1.0],
        max: [48.0, 12.0, 257.0],
    };
    let undo = Op::Undo {
        edit: "trench".into(),
    };
    for (id, op, is_open) in [
        ("trench", Op::Subtract(Carve::new(trench)), false),
        ("fill", undo, true),
    ] {
        live.edit(Edit::new(id, op)).unwrap();
        let world = live.caught_up().unwrap();
        assert!((8..32).contains(&overview.refresh(&world).unwrap()));
        assert_eq!(has_route(overview.graph()), is_open);
        let mesh = navigation::navmesh_with_layers(&world, 0, |_| false).unwrap();
        let made = Vec::from_iter(mesh.tiles().map(TileSummary::of));
        assert!(overview.graph().summaries() == made);
        assert_sections_fit(&world);
        assert_eq!(overview.refresh(&world).unwrap(), 0);
    }
}

#[test]
fn slips_in_the_table_are_named() {
    for (keys, expected) in [
        (
            "agent_radius = -1",
            "w.toml:2: navmesh.agent_radius: `agent_radius` is -1",
        ),
        (
            "agent_raduis = 1",
            "w.toml:2: navmesh: unknown key `agent_raduis`",
        ),
        (
            "gravity_center = [0, 0, 0]",
            "w.toml:2: navmesh.gravity_center",
        ),
        ("areas = { mud = 64 }", "64 is not from 0 to 63"),
        ("areas = { mud = 'deep' }", "unwalkable"),
        ("cell_size = nan", "navmesh.cell_size"),
        ("cell_size = 0.002\nagent_radius = 0.01", "past the limit"),
        (
            "[[navmesh.agent]]\nheight = 0.5",
            "navmesh.agent[0]: `agent_climb`",
        ),
        (
            "[[navmesh.volume]]\narea = 1\nshape.cylinder = { base = [0, 0, 0], radius = -1, height = 1 }",
            "navmesh.volume[0]",
        ),
    ] {
        let source = WorldSource::parse(&format!("[navmesh]\n{keys}"), "w.toml")
            .map_err(|it| it.to_string());
        let error = source.and_then(|it| try_bake(&it)).unwrap_err();
        assert!(error.contains(expected), "{error}");
    }
}
