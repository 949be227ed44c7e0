//! LODs and impostors in a bake: made, authored, and kept by proxies.

use openacre::mesh_core::stored::{AlphaMode, MeshView, PIXEL_ANGLE, PropModel};
use openacre::mesh_core::{IndexedMesh, Node, Scene, formats, matrix};
use openacre::source::{Input, Material, PlacedScene, Prop, PropLod};
use openacre::{World, WorldSource, export, ops};
use serde_json::{Value, json};

use crate::samples::{bake, cuboid, each_cell, exported, model, on_grid, try_bake};

pub(crate) fn ball(radius: f64, segments: u32) -> IndexedMesh {
    let mut settings = ops::Sphere::default();
    (settings.radius, settings.segments, settings.rings) =
        (radius, segments as _, (segments / 2) as _);
    ops::sphere(&settings).unwrap().to_indexed()
}

/// For the one model of a world, from coarse to fine: triangles, error, and the distance within which it streams.
fn chain_of(world: &World) -> Vec<(usize, f32, f32)> {
    let block = world.block(world.blocks().unwrap()[0]).unwrap();
    let cell = block.cells().next().unwrap();
    let coarsest = cell.assets().filter(|it| it.kind() == MeshView::TAG);
    let finer = cell
        .finer_levels()
        .filter(|it| it.asset.kind() == MeshView::TAG);
    let mut all = Vec::from_iter(coarsest.map(|it| (*it, f32::INFINITY)));
    assert_eq!(all.len(), 1);
    all.extend(finer.map(|it| (it.asset, it.distance)));
    all.sort_by_key(|it| it.0.level());
    let describe = |(asset, distance)| {
        let bytes = world.read_asset(&asset).unwrap();
        let mesh = MeshView::open(&bytes).unwrap();
        (mesh.triangles().len(), mesh.error(), distance)
    };
    all.into_iter().map(describe).collect()
}

fn counts_of(world: &World) -> Vec<usize> {
    chain_of(world).iter().map(|it| it.0).collect()
}

fn with_prop(scene: impl Into<Scene>) -> WorldSource {
    let mut source = on_grid(64.0);
    (source.props).push(Prop::new("it", Input::memory(scene.into()), [30.0; 3]));
    source
}

fn triangles_at(world: &World, level: u16) -> IndexedMesh {
    let mut settings = export::Settings::default();
    settings.level = level;
    export::to_scene(world, &settings)
        .unwrap()
        .flatten()
        .unwrap()
}

#[test]
fn each_lod_streams_from_where_the_one_before_errs_by_a_pixel() {
    let mut source = with_prop(ball(1.0, 64));
    source.props[0].scale = [1.0, 3.0, 2.0];
    let (world, full) = (bake(&source), ball(1.0, 64).triangles.len());
    let chain = chain_of(&world);
    assert!(chain.len() > 3 && chain[0].0 < full / 20, "{chain:?}");
    assert_eq!(
        (chain.last().unwrap().0, chain.last().unwrap().1),
        (full, 0.0)
    );
    for pair in chain.windows(2) {
        let needed = pair[0].1 * 3.0 / PIXEL_ANGLE;
        assert!(
            pair[0].0 < pair[1].0 && (needed..needed.max(1.0) * 1.26).contains(&pair[1].2),
            "{pair:?}"
        );
    }
    assert_eq!(exported(&world).flatten().unwrap().triangles.len(), full);

    source.detail.lods = false;
    assert_eq!(counts_of(&bake(&source)), [full]);
}

/// Each node has a name, a parent and a ball of so many segments, or of 0 for none.
fn scene_of(nodes: &[(&str, Option<usize>, u32)]) -> Scene {
    let mut scene = Scene::default();
    for &(name, parent, segments) in nodes {
        let mut node = Node::default();
        (node.name, node.parent) = (name.into(), parent);
        if segments > 0 {
            node.mesh = Some(scene.meshes.len());
            scene.meshes.push(ball(2.0, segments));
        }
        scene.add_node(node);
    }
    scene
}

fn count(segments: u32) -> usize {
    ball(1.0, segments).triangles.len()
}

fn collision_triangles(world: &World) -> usize {
    let mut settings = export::Settings::default();
    (settings.props, settings.collision) = (false, true);
    let scene = export::to_scene(world, &settings).unwrap();
    scene.flatten().unwrap().triangles.len()
}

#[test]
fn nodes_named_as_lods_become_the_levels_and_only_the_finest_collides() {
    let namings: [&[_]; 6] = [
        &[("a_LOD0", None, 16), ("a_LOD1", None, 8)],
        &[("a_lod2", None, 8), ("a_Lod1", None, 16)],
        &[("a", None, 16), ("a_LOD1", None, 8)],
        &[("a_LOD0.001", None, 16), ("a_LOD1.001", None, 8)],
        &[
            ("LOD_0", None, 0),
            ("x", Some(0), 16),
            ("LOD_1", None, 0),
            ("x", Some(2), 8),
        ],
        &[
            ("high", None, 0),
            ("a_LOD0", Some(0), 16),
            ("low", None, 0),
            ("a_LOD1", Some(2), 8),
        ],
    ];
    for nodes in namings {
        let mut as_scene = on_grid(64.0);
        let placed = as_scene
            .scenes
            .push_mut(PlacedScene::new(Input::memory(scene_of(nodes))));
        placed.position = [30.0; 3];
        for source in [with_prop(scene_of(nodes)), as_scene] {
            let world = bake(&source);
            assert_eq!(counts_of(&world), [count(8), count(16)], "{nodes:?}");
            assert_eq!(collision_triangles(&world), count(16), "{nodes:?}");
        }
    }
}

#[test]
fn a_part_with_fewer_lods_keeps_its_last_and_other_names_are_no_lods() {
    let nodes = [
        ("trunk_LOD0", None, 16),
        ("trunk_LOD1", None, 12),
        ("trunk_LOD2", None, 6),
        ("crown_LOD0", None, 20),
        ("crown_LOD1", None, 8),
        ("melody1", None, 4),
        ("old_lodge2", None, 4),
    ];
    let expected = [[6, 8], [12, 8], [16, 20]].map(|[a, b]| count(a) + count(b) + 2 * count(4));
    assert_eq!(counts_of(&bake(&with_prop(scene_of(&nodes)))), expected);
}

#[test]
fn msft_lod_gives_the_levels() {
    let nodes = [("rock", None, 16), ("", None, 8), ("far", None, 4)];
    let written = formats::encode(&scene_of(&nodes), "rock.gltf").unwrap();
    let mut file: Value = serde_json::from_slice(&written.bytes).unwrap();
    file["scenes"][0]["nodes"] = json!([0]);
    file["nodes"][0]["extensions"] = json!({ "MSFT_lod": { "ids": [1, 2] } });
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in &written.side_files {
        std::fs::write(folder.path().join(name), bytes).unwrap();
    }
    std::fs::write(folder.path().join("rock.gltf"), file.to_string()).unwrap();
    let scene = formats::read(folder.path().join("rock.gltf")).unwrap();
    assert_eq!(scene.flatten().unwrap().triangles.len(), count(16));
    assert_eq!(counts_of(&bake(&with_prop(scene))), [4, 8, 16].map(count));
}

#[test]
fn a_props_own_lods_show_from_their_distances_at_any_scale() {
    let mut source = with_prop(ball(2.0, 32));
    source.props[0].scale = [4.0; 3];
    source.props[0].lods = [16, 8]
        .map(|it| PropLod::new(Input::memory(ball(2.0, it).into())))
        .into();
    source.props[0].lods[0].distance = Some(50.0);
    let chain = chain_of(&bake(&source));
    assert_eq!(
        Vec::from_iter(chain.iter().map(|it| it.0)),
        [8, 16, 32].map(count)
    );
    assert!((chain[1].1 * 4.0 / PIXEL_ANGLE - 50.0).abs() < 0.01);
    // An octagon's sides are 8% of the radius inside its circle.
    assert!((0.1..0.4).contains(&chain[0].1), "{chain:?}");

    source.props[0].lods[1].distance = Some(40.0);
    assert!(
        try_bake(&source)
            .unwrap_err()
            .contains("prop[0].lods[1].distance")
    );
    source.props[0].lods[1] = PropLod::new(Input::File("missing.glb".into()));
    let error = try_bake(&source).unwrap_err();
    assert!(
        error.contains("prop[0].lods[1].mesh") && error.contains("missing.glb"),
        "{error}"
    );
}

#[test]
fn a_proxy_keeps_a_prop_in_its_place_with_its_glass_and_its_light() {
    let mut source = with_prop(ball(3.0, 32));
    source.grids[0].hlod_levels = 2;
    let lamp = source.materials.push_mut(Material::new("lamp"));
    (lamp.alpha, lamp.emissive) = (AlphaMode::Blend, [2.0, 1.0, 0.0]);
    (source.props[0].material, source.props[0].position) =
        (Some("lamp".into()), [200.0, 9.0, 100.0]);
    let mut levels = Vec::new();
    each_cell(&bake(&source), |cell, drawing| {
        let prop = drawing.props.get(0).unwrap();
        let material = drawing.materials.get(prop.materials[0]).unwrap();
        assert_eq!(
            (material.alpha_mode, material.emissive),
            (AlphaMode::Blend, [2.0, 1.0, 0.0])
        );
        let at = [0, 1, 2].map(|axis| cell.origin()[axis] + f64::from(prop.transform[3][axis]));
        assert_eq!(at, [200.0, 9.0, 100.0]);
        let PropModel::Mesh(mesh) = prop.model else {
            panic!("a mesh")
        };
        levels.push((drawing.props.len(), mesh));
    });
    assert_eq!(levels, [levels[0]; 3]);
}

#[test]
fn bricks_too_small_to_see_still_make_a_wall_and_a_lone_one_goes() {
    let (mut source, brick) = (on_grid(64.0), model([0.1; 3]));
    source.grids[0].hlod_levels = 2;
    for place in 0..80 * 50 {
        let at = [
            10.03 + f64::from(place % 80) * 0.1,
            f64::from(place / 80) * 0.1,
            20.0,
        ];
        source.props.push(Prop::new("", brick.clone(), at));
    }
    source
        .props
        .push(Prop::new("lone", brick, [40.0, 0.0, 20.0]));
    let world = bake(&source);
    each_cell(&world, |cell, drawing| {
        for prop in drawing
            .props
            .iter()
            .map(Result::unwrap)
            .filter(|_| cell.key().level == 0)
        {
            assert_eq!(prop.cull_distance() > 5000.0, prop.name.is_empty());
        }
    });
    for level in [1, 2] {
        let wall = triangles_at(&world, level);
        assert!(wall.bounds().unwrap().max[0] < 20.0 && wall.triangles.len() < 1000);
        assert!(
            (25.0..50.0).contains(&wall.area()),
            "level {level}: {}",
            wall.area()
        );
    }
}

#[test]
fn a_proxy_merges_the_smallest_props_once_it_has_its_fill_of_instances() {
    let mut source = on_grid(64.0);
    (source.grids[0].hlod_levels, source.grids[0].hlod_triangles) = (1, 64);
    let mut hut = cuboid([2.0; 3]);
    hut.transform(&matrix::compose([-1.0; 3], [0.0, 0.0, 0.0, 1.0], [1.0; 3]));
    let hut = Input::memory(Scene::from(hut));
    for place in 0..66 {
        let at = [
            5.0 + f64::from(place % 10) * 6.0,
            0.0,
            5.0 + f64::from(place / 10) * 6.0,
        ];
        source.props.push_mut(Prop::new("", hut.clone(), at)).scale =
            [if place < 2 { 1.0 } else { 1.5 }; 3];
    }
    let world = bake(&source);
    each_cell(&world, |cell, drawing| {
        assert_eq!(drawing.props.len(), 66 - usize::from(cell.key().level))
    });
    assert!((triangles_at(&world, 1).volume() - (2.0 * 8.0 + 64.0 * 27.0)).abs() < 0.1);
}
