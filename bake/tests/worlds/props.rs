//! Props and entities land where they were put, in the right cell, with what they need.

use fastrand::Rng;
use openacre::inspect;
use openacre::mesh_core::stored::{PropModel, TextureRole};
use openacre::mesh_core::{self, Image, Node, Scene, heightmap, matrix};
use openacre::source::{
    EngineAsset, Entity, Grid, Input, Material, NodeEntities, PlacedScene, Placements, Prop,
};

use crate::samples::*;

/// A right-handed turn about one axis.
fn turned(point: [f64; 3], axis: usize, degrees: f64) -> [f64; 3] {
    let ((sin, cos), a, b) = (
        degrees.to_radians().sin_cos(),
        (axis + 1) % 3,
        (axis + 2) % 3,
    );
    let mut result = point;
    (result[a], result[b]) = (
        cos * point[a] - sin * point[b],
        sin * point[a] + cos * point[b],
    );
    result
}

fn is_near<const N: usize>(a: [f64; N], b: [f64; N], tolerance: f64) -> bool {
    a.iter().zip(b).all(|(a, b)| (a - b).abs() <= tolerance)
}

#[test]
fn a_prop_keeps_its_place_in_the_cell_under_its_centre_with_tight_bounds() {
    for seed in 0..200 {
        let random = &mut Rng::with_seed(seed);
        // A model far from its own origin, with a corner missing so that its box is not its shape.
        let mut mesh = cuboid([(); 3].map(|()| between(random, 0.1, 30.0)));
        mesh.positions[7] = mesh.positions[3].map(|at| at / 2.0);
        let offset = [0.0, 5e4][random.usize(..2)];
        mesh.positions
            .iter_mut()
            .for_each(|point| point[0] += offset);
        let reach = [100.0, 3e6][random.usize(..2)];
        let mut prop = Prop::new(
            "beam",
            Input::memory(mesh.clone().into()),
            [(); 3].map(|()| between(random, -reach, reach)),
        );
        let euler = [(); 3].map(|()| between(random, -360.0, 360.0));
        prop.euler = Some(euler);
        prop.scale = [(); 3].map(|()| between(random, 0.2, 3.0) * [1.0, -1.0][random.usize(..2)]);
        let expected: Vec<_> = (mesh.positions.iter())
            .map(|point| {
                let scaled = [0, 1, 2].map(|axis| point[axis] * prop.scale[axis]);
                let rotated = [2, 0, 1]
                    .into_iter()
                    .fold(scaled, |point, axis| turned(point, axis, euler[axis]));
                [0, 1, 2].map(|axis| rotated[axis] + prop.position[axis])
            })
            .collect();
        let mut source = on_grid(64.0);
        source.props.push(prop);

        let world = bake(&source);
        let (found, bounds) = (
            exported(&world).flatten().unwrap().positions,
            world.bounds().unwrap(),
        );
        for &point in &expected {
            assert!(
                found.iter().any(|&other| is_near(point, other, 0.001)),
                "seed {seed}"
            );
        }
        for point in found {
            assert!(
                (0..3).all(|axis| (bounds.min[axis]..=bounds.max[axis]).contains(&point[axis])),
                "seed {seed}"
            );
        }
        let tight = mesh_core::Bounds::of_points(expected).unwrap();
        assert!(
            is_near(bounds.min, tight.min, 0.002) && is_near(bounds.max, tight.max, 0.002),
            "seed {seed}"
        );
        let [x, _, z] = tight.center().map(|at| (at / 64.0).floor() as i32);
        assert_eq!(cells(&world)[0].id, format!("near.{x}.{z}"), "seed {seed}");
    }
}

#[test]
fn a_mirrored_cube_keeps_its_volume_and_its_normals_point_outward() {
    for (scale, mirrored) in [([-1.0, 1.0, 1.0], true), ([-1.0, -1.0, 1.0], false)] {
        let mut source = on_grid(64.0);
        source
            .props
            .push(Prop::new("cube", model([1.0; 3]), [5.0; 3]));
        source.props[0].scale = scale;
        let world = bake(&source);
        each_cell(&world, |_, drawing| {
            assert_eq!(drawing.props.get(0).unwrap().mirrored, mirrored)
        });
        let cube = exported(&world).flatten().unwrap();
        assert!((cube.volume() - 1.0).abs() < 1e-6);
        let (centre, normals) = (
            cube.bounds().unwrap().center(),
            cube.normals.as_ref().unwrap(),
        );
        for (triangle, corners) in cube.triangles.iter().enumerate() {
            for (&vertex, normal) in corners.iter().zip(normals.at(&cube.triangles, triangle)) {
                let outward = |axis: usize| {
                    (cube.positions[vertex as usize][axis] - centre[axis]) * f64::from(normal[axis])
                };
                assert!((0..3).map(outward).sum::<f64>() > 0.49);
            }
        }
    }
}

#[test]
fn only_size_moves_a_prop_to_a_coarser_grid() {
    let mut source = on_grid(64.0);
    source.grids.insert(0, Grid::new("far", 512.0, 2000.0));
    for (name, size) in [
        ("across a corner", [2.0; 3]),
        ("tall", [2.0, 900.0, 2.0]),
        ("long", [2.0, 2.0, 65.0]),
        ("vast", [9e3; 3]),
    ] {
        source.props.push(Prop::new(name, model(size), [-0.5; 3]));
    }
    (source.props[0].priority, source.props[1].priority) = (-7, -2);
    let mut homes: Vec<_> = cells(&bake(&source))
        .into_iter()
        .map(|cell| (cell.id, cell.props.join(", "), cell.priority))
        .collect();
    homes.sort();
    let expected = [
        ("far.0.0", "long", 0),
        ("far.8.8", "vast", 0),
        ("near.0.0", "across a corner, tall", -2),
    ];
    assert_eq!(
        homes,
        expected.map(|(id, props, priority)| (id.to_owned(), props.to_owned(), priority))
    );
}

#[test]
fn what_stands_on_the_ground_meets_the_baked_triangles() {
    let random = &mut Rng::with_seed(3);
    let mut source = on_grid(16.0);
    source.terrain = Some(ground([17, 17], 3.0, |_, _| random.u16(..40)));
    let rows = (0..100).map(|_| {
        format!(
            "{},{}\n",
            between(random, 0.0, 48.0),
            between(random, 0.0, 48.0)
        )
    });
    let mut table = Placements::new(Input::memory(format!("x,z\n{}", rows.collect::<String>())));
    (table.mesh, table.on_ground) = (Some(model([1e-3; 3])), true);
    source.placements.push(table);
    let mut checked = 0;
    each_cell(&bake(&source), |_, drawing| {
        for prop in drawing.props.iter() {
            let [x, y, z] = prop.unwrap().transform_point([-5e-4; 3]);
            if let Some(height) = drawing.terrain.unwrap().height_at(x as f32, z as f32) {
                assert!((y - f64::from(height)).abs() < 0.001);
                checked += 1;
            }
        }
    });
    assert!(checked > 80);

    source.placements[0].file = Input::memory("x,z\n1,1\n49,1".into());
    assert!(
        try_bake(&source)
            .unwrap_err()
            .contains(":3: on_ground: there is no terrain at x = 49")
    );
}

#[test]
fn equal_meshes_and_images_are_stored_once_and_materials_can_be_replaced() {
    let mut source = on_grid(64.0);
    let mut brick = Material::new("brick");
    let png = heightmap::encode_png8(1, 1, &[9]).unwrap();
    (brick.color_texture, brick.roughness) = (Some(Input::memory(Image::new("a", png))), 0.25);
    source.materials.push(brick);
    for x in [0.0, 70.0, 140.0] {
        source
            .props
            .push(Prop::new("wall", model([1.0; 3]), [x, 0.0, 0.0]));
    }
    source.props[1].material = Some("brick".into());
    (source.props[2].material, source.props[2].engine_material) =
        (Some("brick".into()), Some("M_Brick".into()));
    let world = bake(&source);
    assert_eq!(inspect::summary(&world).unwrap().assets.len(), 3);
    each_cell(&world, |cell, drawing| {
        let material = drawing
            .materials
            .get(drawing.props.get(0).unwrap().materials[0])
            .unwrap();
        let expected = [
            ("", None, 1.0, 2),
            ("brick", None, 0.25, 3),
            ("brick", Some("M_Brick"), 0.25, 3),
        ];
        assert_eq!(
            (
                material.name,
                material.engine,
                material.roughness,
                cell.assets().len()
            ),
            expected[cell.key().x as usize]
        );
        if let Some(texture) = material.texture(TextureRole::BaseColor) {
            let asset = cell
                .assets()
                .iter()
                .find(|asset| asset.hash() == texture.image)
                .unwrap();
            let stored = openacre_textures::decode(&world.read(asset.extent()).unwrap());
            assert_eq!(stored.unwrap().texels(), [[9, 9, 9, 255]]);
        }
    });
}

#[test]
fn an_engine_asset_costs_what_it_declares_once_and_exports_as_its_stand_in() {
    let mut source = on_grid(64.0);
    source.assets.push(EngineAsset::new(
        "/Game/Tower",
        [-2.0, 0.0, -2.0],
        [4.0, 30.0, 4.0],
        5_000_000,
    ));
    for x in [10.0, 110.0] {
        let mut prop = Prop::default();
        (prop.asset, prop.position) = (Some("/Game/Tower".into()), [x, 1.0, 10.0]);
        source.props.push(prop);
    }
    assert!((exported(&bake(&source)).flatten().unwrap().volume() - 2.0 * 36.0 * 30.0).abs() < 0.1);

    source.assets[0].stand_in = Some(model([3.0, 20.0, 3.0]));
    let world = bake(&source);
    let assets = inspect::summary(&world).unwrap().assets;
    assert!(
        assets
            .iter()
            .filter(|asset| asset.kind == "ENGN")
            .map(|asset| asset.bytes)
            .eq([5_000_000])
    );
    assert!(is_near(
        world.bounds().unwrap().max,
        [114.0, 31.0, 14.0],
        0.001
    ));
    let shown = exported(&world).bounds().unwrap();
    assert_eq!(
        (shown.min, shown.max),
        ([10.0, 1.0, 10.0], [113.0, 21.0, 13.0])
    );
    each_cell(&world, |_, drawing| {
        let model = drawing.props.get(0).unwrap().model;
        assert!(matches!(
            model,
            PropModel::Engine {
                asset: "/Game/Tower",
                stand_in: Some(_),
                ..
            }
        ));
    });
}

fn street() -> Input<Scene> {
    let mut scene = Scene::default();
    scene.meshes.push(cuboid([1.0; 3]));
    for (name, parent, x, mesh, extras) in [
        ("street", None, 100.0, None, None),
        ("house", Some(0), 10.0, Some(0), None),
        ("house", Some(0), 200.0, Some(0), None),
        (
            "door",
            Some(2),
            1.0,
            None,
            Some(r#"{"id": "front", "class": "trigger", "locked": true}"#),
        ),
        ("lamp", Some(0), 2.0, None, Some(r#"{"type": "light"}"#)),
        ("lamp", Some(0), 3.0, None, Some("[1, 2]")),
        ("marker", Some(0), 4.0, None, None),
    ] {
        let mut node = Node::default();
        (node.name, node.parent, node.mesh, node.extras) =
            (name.into(), parent, mesh, extras.map(Into::into));
        node.local = matrix::compose([x, 0.0, 0.0], [0.0, 0.0, 0.0, 1.0], [1.0; 3]);
        scene.add_node(node);
    }
    Input::memory(scene)
}

#[test]
fn a_scene_is_split_into_props_and_entities_by_node() {
    let mut placed = PlacedScene::new(street());
    (placed.name, placed.position, placed.euler, placed.scale) = (
        "town".into(),
        [10.0, 5.0, 0.0],
        Some([0.0, -90.0, 0.0]),
        [2.0; 3],
    );
    let mut source = on_grid(64.0);
    source.scenes.push(placed);
    let world = bake(&source);
    let homes: Vec<_> = cells(&world)
        .into_iter()
        .filter(|cell| cell.props == ["town/house"])
        .map(|cell| cell.id)
        .collect();
    assert_eq!(homes, ["near.0.3", "near.0.9"]);

    let find = |world, id| inspect::entity(world, id).unwrap();
    let door = find(&world, "town/front").unwrap();
    assert!(
        is_near(door.position, [10.0, 5.0, 602.0], 1e-9) && is_near(door.scale, [2.0; 3], 1e-9)
    );
    assert!(is_near([door.rotation[1] / door.rotation[3]], [-1.0], 1e-9));
    assert_eq!(
        (
            door.class.as_str(),
            door.cell.as_str(),
            &door.properties["locked"]
        ),
        ("trigger", "near.0.9", &true.into())
    );
    assert_eq!(find(&world, "town/lamp").unwrap().class, "light");
    assert_eq!(
        find(&world, "town/lamp#2").unwrap().properties.to_string(),
        r#"{"value":[1,2]}"#
    );
    assert_eq!(find(&world, "town/marker"), None);

    source.scenes[0].entities = NodeEntities::Empties;
    assert!(find(&bake(&source), "town/marker").is_some());
}

#[test]
fn an_entity_id_used_twice_names_both_places() {
    let mut source = on_grid(64.0);
    source.entities.push(Entity::new("front", "", [0.0; 3]));
    source.scenes.push(PlacedScene::new(street()));
    assert!(
        try_bake(&source)
            .unwrap_err()
            .starts_with("scene[0].file: the entity id \"front\" is also used in entity[0]")
    );
}

#[test]
fn a_tables_rows_bake_as_the_same_props_listed_one_by_one() {
    use std::fmt::Write;

    use openacre::source::{Entity, Foliage, Material, Navmesh, Placements};

    let (mut random, mesh) = (fastrand::Rng::with_seed(1), model([1.0, 2.0, 3.0]));
    let mut listed = on_grid(16.0);
    listed.grids[0].split_bytes = Some(8000);
    listed.terrain = Some(ground([49, 49], 1.0, |x, z| ((x + z) / 9) as u16));
    listed.materials.push(Material::new("moss"));
    let pine = openacre::foliage::Species::new("pine", 3.0);
    listed.foliage.push(Foliage::new(pine, mesh.clone()));
    listed.navmesh = Some(Navmesh::default());
    let mut guard = Entity::new("guard", "npc", [1.0; 3]);
    guard.references.push("box7".into());
    listed.entities.push(guard);

    let (mut tabled, mut text) = (listed.clone(), String::new());
    for number in 0..200 {
        let [x, z, yaw] = [48.0, 30.0, 360.0].map(|most| between(&mut random, 0.0, most));
        let mut prop = Prop::new(format!("box{number}"), mesh.clone(), [x, 0.5, z]);
        (prop.euler, prop.on_ground) = (Some([0.0, yaw, 0.0]), true);
        (prop.scale[0], prop.priority) = ([1.0, -2.0][number % 2], number as i32 % 3);
        prop.material = (number % 5 == 0).then(|| "moss".into());
        let (material, sx) = (prop.material.as_deref().unwrap_or(""), prop.scale[0]);
        let (name, priority) = (&prop.name, prop.priority);
        writeln!(text, "{name},{x},0.5,{z},{yaw},{sx},{priority},{material}").unwrap();
        listed.props.push(prop);
        if number % 100 == 99 {
            let rows = std::mem::take(&mut text);
            let rows = format!("name,x,y,z,yaw,sx,priority,material\n{rows}");
            let table = tabled
                .placements
                .push_mut(Placements::new(Input::memory(rows)));
            (table.mesh, table.on_ground) = (Some(mesh.clone()), true);
        }
    }
    assert_eq!(bake(&tabled).hash(), bake(&listed).hash());
}
