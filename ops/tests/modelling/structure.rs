//! Nodes, instances, skins and animations through the operators.
//!
//! `cart.gltf` has a body, four wheels of one mesh (scaled, mirrored and scaled to nothing), a socket,
//! and an arm 2 m long. That is saved bent, and its elbow's weight is half its height before bending.
//! Its morph target doubles its width.

use glam::{DMat4, DVec3};
use openacre_mesh_core::{
    AnimatedProperty, AnimationChannel, IndexedMesh, Interpolation, Node, Scene, formats, matrix,
};
use openacre_ops::*;
use serde_json::{Value, json};

use crate::oracles::*;

fn cart() -> Scene {
    let scene = formats::read(concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/modelling/cart.gltf"
    ))
    .unwrap();
    assert_eq!(scene.warnings, [""; 0]);
    scene
}

/// The result as it is read back from a GLB file, with the warnings of making it.
fn after(steps: Value) -> Scene {
    let mut model = Model::from_scene(&cart()).unwrap();
    let other = model.clone();
    run_steps(&mut model, steps, &[("other", &other)]).unwrap();
    let scene = model.to_scene().unwrap();
    let bytes = formats::encode(&scene, "a.glb").unwrap().bytes;
    let mut read = formats::read_bytes("a.glb", &bytes, |_| unreachable!()).unwrap();
    let flat = read.flatten().unwrap();
    assert!(
        (flat.area() - model.mesh.area()).abs() < 1e-4
            && (flat.volume() - model.mesh.volume()).abs() < 1e-4
    );
    read.warnings.extend(scene.warnings);
    read
}

fn node<'a>(scene: &'a Scene, name: &str) -> &'a Node {
    scene.nodes.iter().find(|it| it.name == name).unwrap()
}

fn mesh<'a>(scene: &'a Scene, name: &str) -> &'a IndexedMesh {
    &scene.meshes[node(scene, name).mesh.unwrap()]
}

#[track_caller]
fn assert_same_nodes(scene: &Scene) {
    let (before, outline) = (cart(), |it: &Node| {
        (
            it.name.clone(),
            it.parent,
            it.rest.map(|it| (it.0, it.2)),
            it.skin,
        )
    });
    assert_eq!(
        Vec::from_iter(scene.nodes.iter().map(outline)),
        Vec::from_iter(before.nodes.iter().map(outline))
    );
    assert_eq!(
        (&scene.skins, &scene.animations),
        (&before.skins, &before.animations)
    );
    assert_eq!(node(scene, "seat").extras, node(&before, "seat").extras);
    assert!(
        mesh(scene, "wheel_a")
            .extras
            .as_ref()
            .unwrap()
            .contains("grip")
    );
    assert_eq!(scene.warnings, [""; 0]);
}

fn shares_wheels(scene: &Scene) -> [bool; 2] {
    ["wheel_b", "wheel_c"].map(|it| node(scene, it).mesh == node(scene, "wheel_a").mesh)
}

/// Each vertex of the arm as a glTF file holds it: position, the elbow's weight, and morph shift.
fn arm_in_file(scene: &Scene) -> Vec<(DVec3, f64, DVec3)> {
    let encoded = formats::encode(scene, "a.glb").unwrap().bytes;
    let length = u32::from_le_bytes(encoded[12..16].try_into().unwrap()) as usize;
    let file: Value = serde_json::from_slice(&encoded[20..][..length]).unwrap();
    let numbers = |accessor: &Value| {
        let accessor = &file["accessors"][accessor.as_u64().unwrap() as usize];
        let view = &file["bufferViews"][accessor["bufferView"].as_u64().unwrap() as usize];
        let [start, size] =
            ["byteOffset", "byteLength"].map(|it| view[it].as_u64().unwrap() as usize);
        let bytes = &encoded[28 + length + start..][..size];
        match accessor["componentType"].as_u64() {
            Some(5123) => Vec::from_iter(
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&it| f64::from(u16::from_le_bytes(it))),
            ),
            _ => Vec::from_iter(
                bytes
                    .as_chunks()
                    .0
                    .iter()
                    .map(|&it| f64::from(f32::from_le_bytes(it))),
            ),
        }
    };
    let arm = file["meshes"]
        .as_array()
        .unwrap()
        .iter()
        .find(|it| it["name"] == "arm")
        .unwrap();
    let [positions, joints, weights] = ["POSITION", "JOINTS_0", "WEIGHTS_0"]
        .map(|it| numbers(&arm["primitives"][0]["attributes"][it]));
    let shifts = numbers(&arm["primitives"][0]["targets"][0]["POSITION"]);
    let vertex = |at: usize| {
        let elbow = (4 * at..4 * at + 4)
            .map(|it| joints[it] * weights[it])
            .sum();
        (
            DVec3::from_slice(&positions[3 * at..]),
            elbow,
            DVec3::from_slice(&shifts[3 * at..]),
        )
    };
    (0..positions.len() / 3).map(vertex).collect()
}

#[test]
fn a_model_that_nothing_changed_is_written_as_it_was_read() {
    let (before, scene) = (cart(), after(json!([{"op": "select"}])));
    assert_same_nodes(&scene);
    assert_eq!(shares_wheels(&scene), [true; 2]);
    let corners = |it: &IndexedMesh| {
        Vec::from_iter(
            it.triangles
                .as_flattened()
                .iter()
                .map(|&at| it.positions[at as usize]),
        )
    };
    for name in ["cart", "wheel_c", "spare"] {
        assert_eq!(
            corners(mesh(&scene, name)),
            corners(mesh(&before, name)),
            "{name}"
        );
    }
    for (position, elbow, shift) in arm_in_file(&scene) {
        assert!(
            (position.with_y(0.0).length() - 0.25).abs() < 1e-5
                && (elbow - position.y / 2.0).abs() < 1e-5
        );
        assert!(shift.distance(position.with_y(0.0)) < 1e-5);
    }
}

#[test]
fn surface_operators_keep_the_nodes_and_the_shared_meshes() {
    for step in [
        json!({"op": "simplify", "ratio": 0.6}),
        json!({"op": "remesh", "edge_length": 0.3}),
        json!({"op": "subdivide"}),
        json!({"op": "smooth"}),
        json!({"op": "bevel", "width": 0.02}),
        json!({"op": "unwrap"}),
        json!({"op": "shell"}),
        json!({"op": "normals"}),
        json!({"op": "material", "material": "paint"}),
        json!({"op": "weld"}),
    ] {
        let scene = after(json!([step]));
        assert_same_nodes(&scene);
        assert_eq!(shares_wheels(&scene), [true; 2], "{step}");
    }
}

#[test]
fn simplifying_counts_a_shared_mesh_once_for_each_node() {
    for triangles in (60..170).step_by(7) {
        let mut model = Model::from_scene(&cart()).unwrap();
        run_steps(
            &mut model,
            json!([{"op": "simplify", "triangles": triangles}]),
            &[],
        )
        .unwrap();
        assert!(
            (triangles * 3 / 4..=triangles).contains(&model.mesh.triangle_count()),
            "{triangles}"
        );
    }
}

#[test]
fn new_vertices_get_the_skin_weights_and_morph_shifts_of_their_places() {
    let shoulder = matrix::apply(&node(&cart(), "shoulder").world, [0.0, 0.7, 0.3]);
    let bite = json!([{"op": "sphere", "center": shoulder, "radius": 0.15, "name": "bite"}, {"op": "boolean", "from": "input", "with": "bite"}]);
    for (steps, slack) in [(json!([{"op": "refine", "levels": 2}]), 0.01), (bite, 0.08)] {
        let scene = after(steps);
        assert_same_nodes(&scene);
        let arm = arm_in_file(&scene);
        assert!(arm.len() > 100);
        for (position, elbow, shift) in arm {
            assert!(
                (elbow - position.y / 2.0).abs() < slack,
                "{position}: {elbow}"
            );
            assert!(
                shift.distance(position.with_y(0.0)) < 2.0 * slack,
                "{position}: {shift}"
            );
        }
    }
}

#[test]
fn a_cut_gives_its_walls_to_the_nodes_that_it_reaches_and_only_those_stop_sharing() {
    let hub = matrix::apply(&node(&cart(), "wheel_b").world, [0.0, 0.0, 0.25]);
    let steps = json!([{"op": "box", "center": hub, "size": [0.2, 0.2, 0.2], "name": "tool"}, {"op": "boolean", "from": "input", "with": "tool"}]);
    let scene = after(steps);
    assert_same_nodes(&scene);
    assert_eq!(shares_wheels(&scene), [false, true]);
    let (cut, whole) = (mesh(&scene, "wheel_b"), mesh(&scene, "wheel_a"));
    assert!(((whole.volume() - cut.volume()) * 3.375 - 0.004).abs() < 1e-6);
    assert!(
        Model::from_scene(&cut.clone().into())
            .unwrap()
            .mesh
            .is_closed()
    );
}

#[test]
fn a_transform_moves_pivots_and_animations_with_the_model() {
    let steps = json!([{"op": "transform", "scale": [2, 1, 1], "translate": [0, 5, 0]}, {"op": "mirror", "keep_original": false}]);
    let (before, scene) = (cart(), after(steps));
    assert_eq!(shares_wheels(&scene), [true; 2]);
    for name in ["wheel_a", "seat", "elbow"] {
        let ([x, y, z, _], moved) = (node(&before, name).world[3], node(&scene, name).world[3]);
        assert!(
            DVec3::from_slice(&moved).distance(DVec3::new(-2.0 * x, y + 5.0, z)) < 1e-9,
            "{name}"
        );
    }
    // The cart's own translation is animated, so a new root takes the transform.
    assert_eq!(node(&scene, "cart").rest.unwrap().0, [10.0, 1.0, 0.0]);
    assert_eq!(
        scene.nodes[scene.animations[0].channels[0].node].name,
        "wheel_a"
    );
    assert!(
        arm_in_file(&scene)
            .iter()
            .all(|it| (it.1 - it.0.y / 2.0).abs() < 1e-5)
    );

    let mut plain = Model::from_scene(&block([0.0; 3], [1.0; 3]).to_indexed().into()).unwrap();
    plain
        .transform(with!(Transform { scale: [2.0; 3] }))
        .unwrap();
    assert_eq!(plain.to_scene().unwrap().meshes[0].volume(), 8.0);
}

#[test]
fn a_warp_moves_pivots_and_joints_and_their_animations_with_the_mesh() {
    let bend = json!({"op": "bend", "axis": [1, 0, 0], "origin": [0, 0, 0], "range": [0, 20], "angle": 90});
    let (before, scene) = (cart(), after(json!([bend])));
    let radius = 40.0 / std::f64::consts::PI;
    for name in ["cart", "wheel_a", "wheel_b", "wheel_c", "seat", "elbow"] {
        let [old, new] =
            [&before, &scene].map(|it| DMat4::from_cols_array_2d(&node(it, name).world));
        // The x axis is wound onto a circle round this point.
        let center = DMat4::from_translation(DVec3::Y * radius);
        let back = DMat4::from_translation(DVec3::new(-old.w_axis.x, -radius, 0.0));
        let expected = center * DMat4::from_rotation_z(old.w_axis.x / radius) * back * old;
        assert!(new.abs_diff_eq(expected, 1e-5), "{name}");
    }
    // A key frame stands to its node's rest pose as it did.
    let channels = |it: &Scene| it.animations[0].channels.clone();
    for (old, new) in channels(&before).iter().zip(&channels(&scene)) {
        let first_pose = |scene: &Scene, channel: &AnimationChannel| {
            let (mut rest, local) = (
                scene.nodes[channel.node].rest?,
                scene.nodes[channel.node].local,
            );
            let skipped = usize::from(channel.interpolation == Interpolation::CubicSpline);
            let value =
                |at: usize| f64::from(channel.values[skipped * channel.width().unwrap() + at]);
            match channel.property {
                AnimatedProperty::Translation => rest.0 = std::array::from_fn(value),
                AnimatedProperty::Rotation => rest.1 = std::array::from_fn(value),
                _ => return None,
            }
            let pose = matrix::compose(rest.0, rest.1, rest.2);
            let relative = matrix::multiply(&matrix::inverse(&local)?, &pose);
            Some(DMat4::from_cols_array_2d(&relative))
        };
        let [old, new] = [first_pose(&before, old), first_pose(&scene, new)];
        assert!(old.is_none_or(|it| it.abs_diff_eq(new.unwrap(), 1e-4)));
    }
}

#[test]
fn appending_keeps_both_models_nodes_skins_and_animations() {
    let moved =
        json!({"op": "transform", "from": "other", "translate": [0, 0, 30], "name": "moved"});
    let scene = after(json!([moved, {"op": "append", "from": "input", "with": "moved"}]));
    assert_eq!(
        [scene.nodes.len(), scene.skins.len(), scene.animations.len()],
        [19, 2, 2]
    );
    let arms: Vec<_> = scene.instances().filter(|it| it.0.name == "arm").collect();
    assert_eq!(arms[0].1.joint_weights, arms[1].1.joint_weights);
    let elbow = scene.skins[arms[1].0.skin.unwrap()].joints[1].0;
    assert!(scene.nodes[elbow].name == "elbow" && scene.nodes[elbow].world[3][2] > 29.0);
}

#[test]
fn pieces_move_with_the_node_that_they_came_from() {
    let scene = after(
        json!([{"op": "split", "by": "node"}, {"op": "fracture", "pieces": 2, "each": true}]),
    );
    let parent = |it: (&Node, _)| scene.nodes[it.0.parent.unwrap()].name.as_str();
    let parents: Vec<_> = scene
        .instances()
        .filter(|it| it.0.name.starts_with("piece_"))
        .map(parent)
        .collect();
    assert_eq!(parents.len(), 10);
    for name in ["cart", "wheel_a", "wheel_b", "wheel_c", "arm"] {
        assert_eq!(
            parents.iter().filter(|&&it| it == name).count(),
            2,
            "{name}"
        );
    }
    assert_eq!(scene.nodes.iter().filter(|it| it.skin.is_some()).count(), 2);
    assert_eq!(scene.warnings, [""; 0]);
}

#[test]
fn what_cannot_be_kept_is_named() {
    let hull = after(json!([{"op": "hull"}]));
    assert!(
        hull.warnings[0].contains(r#"no separate mesh for nodes "cart", "wheel_a""#),
        "{:?}",
        hull.warnings
    );
    assert!(node(&hull, "seat").extras.is_some());
    let hulls = after(json!([{"op": "split", "by": "node"}, {"op": "hull", "each": true}]));
    assert_eq!(
        hulls.warnings,
        [r#"no skin weights are left for node "arm""#]
    );
    assert_eq!(hulls.instances().count(), 6);
    let warnings = formats::encode(&cart(), "a.obj").unwrap().warnings;
    assert!(warnings[0].contains("only glTF holds them"));
}

#[test]
fn a_closed_surface_or_a_welded_one_is_never_shared_out_among_nodes() {
    let halves = |make: &dyn Fn(f64) -> Mesh| {
        let mut scene = Scene::default();
        for x in [0.0, 1.0] {
            scene.add_mesh(make(x).to_indexed());
        }
        Model::from_scene(&scene).unwrap()
    };
    let mut tiles = halves(&|x| {
        plane(with!(Plane {
            center: [x, 0.0, 0.0]
        }))
        .unwrap()
    });
    run_steps(&mut tiles, json!([{"op": "weld"}]), &[]).unwrap();
    let mut blocks = halves(&|x| block([x, 0.0, 0.0], [0.5; 3]));
    boolean(
        &mut blocks.mesh,
        &block([0.5, 0.0, 0.0], [1.0, 0.2, 0.2]),
        with!(Boolean {
            operation: Operation::Union
        }),
    )
    .unwrap();
    for (model, open_edges) in [(tiles, 6), (blocks, 0)] {
        let scene = model.to_scene().unwrap();
        assert_eq!((scene.nodes.len(), scene.warnings.len()), (1, 1));
        assert_eq!(
            Model::from_scene(&scene).unwrap().mesh.border_edge_count(),
            open_edges
        );
    }
}

#[test]
fn a_failed_run_leaves_the_nodes_as_they_were() {
    let mut model = Model::from_scene(&cart()).unwrap();
    let before = model.clone();
    let steps = json!([{"op": "transform", "scale": [2, 2, 2]}, {"op": "subdivide"}, {"op": "bend", "angle": 3600}]);
    assert!(run_steps(&mut model, steps, &[]).is_err());
    assert_eq!(model, before);
}

#[test]
fn edges_that_lie_together_are_joined_unless_a_morph_target_parts_them() {
    for (opening, open_edges) in [(0.0, 6), (0.1, 8)] {
        let [mut lips, mut lower] = [0.0, 1.0].map(|z| {
            plane(with!(Plane {
                center: [0.0, 0.0, z]
            }))
            .unwrap()
            .to_indexed()
        });
        lower.morph_targets.push(Default::default());
        lower.morph_targets[0].shifts = vec![[0.0, 0.0, opening, 0.0, 0.0, 0.0]; 4];
        lips.append(&lower);
        assert_eq!(
            Model::from_scene(&lips.into())
                .unwrap()
                .mesh
                .border_edge_count(),
            open_edges
        );
    }
}
