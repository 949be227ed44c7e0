//! Baked collision, and props that pipelines make.

use fastrand::Rng;
use openacre::mesh_core::stored::{CollisionView, ShapeKind, ShapesView};
use openacre::mesh_core::{Bounds, Collider, IndexedMesh, Node, Scene, matrix};
use openacre::ops::pipeline::Pipeline;
use openacre::source::{Collision, EngineAsset, Input, PlacedScene, Prop};
use openacre::{World, export};

use crate::samples::*;

pub(crate) fn solid(world: &World) -> IndexedMesh {
    let mut settings = export::Settings::default();
    (settings.terrain, settings.props, settings.collision) = (false, false, true);
    export::to_scene(world, &settings)
        .unwrap()
        .flatten()
        .unwrap()
}

fn drawn(world: &World) -> IndexedMesh {
    exported(world).flatten().unwrap()
}

/// Also checks what a physics engine relies on.
fn kinds(world: &World) -> Vec<ShapeKind> {
    let mut kinds = Vec::new();
    each_cell(world, |cell, _| {
        let section = cell
            .section(CollisionView::TAG)
            .map(|it| CollisionView::open(it.bytes).unwrap());
        for body in section.unwrap_or_default().bodies().map(Result::unwrap) {
            let asset = cell
                .assets()
                .iter()
                .find(|it| it.hash() == body.shapes)
                .unwrap();
            let bytes = world.read(asset.extent()).unwrap();
            assert!(body.scale.iter().all(|&it| it > 0.0));
            for shape in ShapesView::open(&bytes).unwrap().iter().map(Result::unwrap) {
                assert!(
                    matches!(shape.kind, ShapeKind::Mesh | ShapeKind::Hull)
                        || body.scale == [body.scale[0]; 3]
                );
                kinds.push(shape.kind);
            }
        }
    });
    kinds
}

#[track_caller]
fn assert_alike(a: &IndexedMesh, b: &IndexedMesh) {
    let corners = |mesh: &IndexedMesh| {
        let used = mesh
            .triangles
            .as_flattened()
            .iter()
            .map(|&it| mesh.positions[it as usize]);
        Bounds::of_points(used)
            .map(|it| [it.min, it.max].concat())
            .unwrap()
    };
    assert!(
        corners(a)
            .iter()
            .zip(corners(b))
            .all(|(a, b)| (a - b).abs() < 2e-3),
        "{:?} {:?}",
        a.bounds(),
        b.bounds()
    );
    assert!(
        (a.area() / b.area() - 1.0).abs() < 1e-4,
        "{} {}",
        a.area(),
        b.area()
    );
}

#[test]
fn the_heightfield_is_the_ground_that_is_drawn() {
    for seed in 0..20 {
        let mut random = Rng::with_seed(seed);
        let mut source = rough_world(&mut random);
        source.terrain.as_mut().unwrap().holes =
            Some(raster(
                [5, 5],
                |x, z| if (x, z) == (0, 1) { 255 } else { 0 },
            ));
        let world = bake(&source);
        assert_eq!(
            solid(&world).triangles.len(),
            drawn(&world).triangles.len(),
            "seed {seed}"
        );
        assert_alike(&solid(&world), &drawn(&world));
        source.terrain.as_mut().unwrap().collision = Some(false);
        assert!(solid(&bake(&source)).triangles.is_empty());
    }
}

#[test]
fn a_box_collides_where_it_is_drawn_however_it_is_turned_mirrored_or_sheared() {
    for seed in 0..60 {
        let mut random = Rng::with_seed(seed);
        let mut scene = Scene::from(cuboid([1.0, 2.0, 3.0]));
        let turn = [(); 4].map(|()| between(&mut random, -1.0, 1.0));
        scene.nodes[0].local = matrix::compose([4.0; 3], turn, [1.0; 3]);
        scene.nodes[0].world = scene.nodes[0].local;
        let mut placed = PlacedScene::new(Input::memory(scene));
        placed.scale = [[1.0; 3], [-2.0, 2.0, 2.0], [1.0, -3.0, 0.5]][random.usize(..3)];
        placed.collision = [
            Collision::Auto,
            Collision::Hull,
            Collision::Hulls,
            Collision::Box,
        ][random.usize(..4)];
        let mut prop = Prop::new("crate", placed.file.clone(), [4000.0, 7.0, -90.0]);
        (prop.scale, prop.collision, prop.euler) =
            (placed.scale, placed.collision, Some([10.0, 20.0, 30.0]));
        let mut source = on_grid(64.0);
        if random.bool() {
            source.props.push(prop)
        } else {
            source.scenes.push(placed)
        }
        let world = bake(&source);
        assert_eq!(kinds(&world).len(), 1, "seed {seed}");
        assert_alike(&solid(&world), &drawn(&world));
        assert!(
            (solid(&world).volume() / drawn(&world).volume() - 1.0).abs() < 1e-4,
            "seed {seed}"
        );
    }
}

#[test]
fn each_kind_gives_its_shape_and_a_stretched_sphere_becomes_a_hull() {
    let mut source = on_grid(64.0);
    for (collision, stretch) in [
        (Collision::None, 1.0),
        (Collision::Sphere, 1.0),
        (Collision::Sphere, 2.0),
        (Collision::Capsule, 1.0),
        (Collision::Box, 1.0),
    ] {
        let mut prop = Prop::new("", model([1.0, 9.0, 1.0]), [9.0; 3]);
        (prop.collision, prop.scale[0]) = (collision, stretch);
        source.props.push(prop);
    }
    let mut asset = EngineAsset::new("tower", [0.0; 3], [2.0; 3], 1);
    asset.stand_in = Some(model([2.0; 3]));
    source.assets.push(asset);
    source.props.push(Prop::default());
    source.props[5].asset = Some("tower".into());
    use ShapeKind::*;
    assert_eq!(kinds(&bake(&source)), [Sphere, Hull, Capsule, Box, Mesh]);
}

fn named_boxes(nodes: &[(&str, f64)]) -> Scene {
    let mut scene = Scene::default();
    for &(name, side) in nodes {
        let mut mesh = cuboid([side; 3]);
        mesh.name = name.into();
        scene.add_mesh(mesh);
    }
    scene
}

#[test]
fn authored_shapes_replace_the_triangles_and_are_not_drawn() {
    let mut with_physics = named_boxes(&[("hut", 1.0)]);
    let mut node = Node::default();
    node.collider = Some(Collider::Box([3.0; 3]));
    with_physics.add_node(node);
    use ShapeKind::*;
    for (scene, shapes, volumes) in [
        (
            named_boxes(&[
                ("hut", 1.0),
                ("UCX_hut_01", 2.0),
                ("UBX_hut", 3.0),
                ("shed", 4.0),
            ]),
            vec![Hull, Box, Mesh],
            [65.0, 99.0],
        ),
        (
            named_boxes(&[("hut", 1.0), ("a-colonly.001", 2.0), ("b-convcol", 3.0)]),
            vec![Mesh, Hull],
            [28.0, 35.0],
        ),
        (with_physics, vec![Box], [1.0, 27.0]),
    ] {
        let (scene, mut as_prop, mut as_scene) =
            (Input::memory(scene), on_grid(64.0), on_grid(64.0));
        as_prop.props.push(Prop::new("", scene.clone(), [0.0; 3]));
        as_scene.scenes.push(PlacedScene::new(scene));
        for world in [as_prop, as_scene].iter().map(bake) {
            assert_eq!(kinds(&world), shapes);
            assert_eq!(
                [drawn(&world), solid(&world)].map(|it| it.volume().round()),
                volumes
            );
        }
    }
}

#[test]
fn helpers_are_known_in_all_their_spellings() {
    // The volumes that are drawn and that are solid, with a hut of 1 and a helper of 8.
    let (only_solid, both, neither, ordinary) = ([1.0, 8.0], [9.0, 8.0], [1.0, 1.0], [9.0, 9.0]);
    let mut cases: Vec<_> = [
        ("a_colonly", only_solid),
        ("A-ColOnly", only_solid),
        ("a$convcolonly of the hut", only_solid),
        ("a-colonly_002 ", only_solid),
        ("a-colonly3", only_solid),
        ("ucx_hut", only_solid),
        ("a_COL", both),
        ("a-rigid", both),
        ("a-navmesh", neither),
        ("a_occonly", neither),
        ("a-noimp", neither),
        ("a-occ", ordinary),
        ("protocol", ordinary),
        ("a-column", ordinary),
    ]
    .map(|(name, volumes)| (name, named_boxes(&[("hut", 1.0), (name, 2.0)]), volumes))
    .into();
    let mut guides = named_boxes(&[("hut", 1.0), ("guides-noimp", 3.0), ("below", 2.0)]);
    guides.nodes[2].parent = Some(1);
    cases.push(("below -noimp", guides, neither));
    for (name, volumes) in [("a-col", only_solid), ("a", neither)] {
        let mut scene = named_boxes(&[("hut", 1.0), (name, 2.0)]);
        let node = &mut scene.nodes[1];
        (node.hidden, node.hidden_mesh) = (true, node.mesh.take());
        cases.push(("hidden", scene, volumes));
    }
    for (name, scene, volumes) in cases {
        let (scene, mut as_prop, mut as_scene) =
            (Input::memory(scene), on_grid(64.0), on_grid(64.0));
        as_prop.props.push(Prop::new("", scene.clone(), [0.0; 3]));
        as_scene.scenes.push(PlacedScene::new(scene));
        for world in [as_prop, as_scene].iter().map(bake) {
            let found = [drawn(&world), solid(&world)].map(|it| it.volume().round());
            assert_eq!(found, volumes, "{name}");
        }
    }
}

#[test]
fn a_pipeline_makes_or_changes_a_prop_and_its_slips_name_both_files() {
    let pipeline = |text| Some(Input::memory(Pipeline::parse(text, "p.toml").unwrap()));
    let mut source = on_grid(64.0);
    source.props = vec![
        Prop::new("half", model([2.0; 3]), [0.0; 3]),
        Prop::default(),
    ];
    source.props[0].pipeline = pipeline("step = [{op = 'cut', point = [0, 1, 0]}]");
    source.props[1].pipeline =
        pipeline("variables = {side = 1}\nstep = [{op = 'box', size = [1, 1, '= side']}]");
    source.props[1].variables.insert("side".into(), 30.into());
    source.props[1].collision_mesh = Some(model([1.0; 3]));
    let world = bake(&source);
    assert_eq!(
        [drawn(&world), solid(&world)].map(|it| it.volume().round()),
        [34.0, 5.0]
    );
    source.props[1].variables.insert("side".into(), 0.into());
    let error = try_bake(&source).unwrap_err();
    assert!(
        error.contains("prop[1].pipeline: p.toml:2: step 1 (box): `size` is"),
        "{error}"
    );
}
