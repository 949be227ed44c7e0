//! What each operation does to the ground, props, plants and paths.

use std::f64::consts::PI;

use openacre::mesh_core::{
    Attribute, Collider, Node, Scene, matrix, stored::lattice::height_in_triangle,
};
use openacre::navigation;
use openacre::navmesh::{PathOptions, Scratch};
use openacre::source::{Input, PlacedScene};

use super::*;
use crate::collision::solid;
use crate::samples::{cuboid, each_cell};

/// Every height at which the ground passes over a point, from the lowest.
fn heights(ground: &IndexedMesh, at: [f64; 2]) -> Vec<f64> {
    let corners = ground
        .triangles
        .iter()
        .map(|it| it.map(|it| ground.positions[it as usize]));
    let mut heights: Vec<_> = corners
        .filter_map(|[a, b, c]| {
            height_in_triangle([a, b, c], at).or(height_in_triangle([c, b, a], at))
        })
        .map(|it| (it * 100.0).round() / 100.0)
        .collect();
    heights.sort_by(f64::total_cmp);
    heights.dedup();
    heights
}

/// The volume under the ground, down to y = 0.
fn earth(world: &World) -> f64 {
    let ground = surface(world, true);
    let column = |corners: &[u32; 3]| {
        let [a, b, c] = corners.map(|it| glam::DVec3::from(ground.positions[it as usize]));
        (b - a).cross(c - a).y / 2.0 * (a.y + b.y + c.y) / 3.0
    };
    ground.triangles.iter().map(column).sum()
}

/// Each edge has an opposite, unless it lies on the field's rim.
pub(super) fn assert_no_cracks(world: &World, context: &str) {
    let (ground, mut balance) = (surface(world, true), BTreeMap::<_, i32>::new());
    for corners in &ground.triangles {
        let points =
            corners.map(|it| ground.positions[it as usize].map(|at| (at * 1e4).round() as i64));
        for (from, to) in (0..3).map(|it| (points[it], points[(it + 1) % 3])) {
            *balance.entry((from.min(to), from.max(to))).or_default() += from.cmp(&to) as i32;
        }
    }
    let is_rim = |a: [i64; 3], b: [i64; 3]| {
        [0, 2]
            .iter()
            .any(|&it| a[it] == b[it] && [0, 1_280_000].contains(&a[it]))
    };
    let open: Vec<_> = balance
        .into_iter()
        .filter(|&((a, b), count)| count != 0 && !is_rim(a, b))
        .collect();
    // Where one side has a vertex on the other's edge, the two still meet.
    let metres = |point: [i64; 3]| glam::DVec3::from(point.map(|it| it as f64 / 1e4));
    for (place, &((a, b), _)) in open.iter().enumerate() {
        let middle = metres(a).lerp(metres(b), 0.4321);
        let covers = |&(other, &((c, d), _)): &(usize, _)| {
            let (start, along) = (metres(c), metres(d) - metres(c));
            let share = ((middle - start).dot(along) / along.length_squared()).clamp(0.0, 1.0);
            other != place && middle.distance(start + along * share) < 1e-3
        };
        assert!(
            open.iter().enumerate().any(|it| covers(&it)),
            "{context}: a crack from {} to {}",
            metres(a),
            metres(b)
        );
    }
}

fn path_length(world: &World, [start, end]: [[f64; 3]; 2]) -> Option<f64> {
    let (mesh, options, mut scratch) = (
        navigation::navmesh(world, 0).unwrap(),
        PathOptions::default(),
        Scratch::new(),
    );
    let [start, end] = [start, end].map(|it| mesh.nearest(it, 2.0, &options.filter).unwrap());
    let path = mesh.find_path(start, end, &options, &mut scratch).unwrap();
    path.is_complete().then(|| path.length())
}

fn plants_near(world: &World, [x, z]: [f64; 2], radius: f64) -> Vec<[f64; 3]> {
    let all = export::to_points(world, &Default::default())
        .unwrap()
        .instances;
    all.iter()
        .map(|it| it.position)
        .filter(|it| (it[0] - x).hypot(it[2] - z) < radius)
        .collect()
}

#[test]
fn each_shape_takes_or_adds_its_volume_across_a_corner_of_four_cells() {
    let mut block = cuboid([6.0, 4.0, 6.0]);
    block
        .positions
        .iter_mut()
        .for_each(|it| *it = [it[0] + 29.5, it[1] + 8.0, it[2] + 93.3]);
    let shapes = [
        (
            json!({"box": {"min": [30, 8, 92], "max": [36, 12, 98]}}),
            72.0,
            0.001,
        ),
        (
            json!({"mesh": {"positions": block.positions, "triangles": block.triangles}}),
            72.0,
            0.001,
        ),
        (
            json!({"sphere": {"center": [32.2, 10, 95.9], "radius": 5}}),
            PI * 250.0 / 3.0,
            0.06,
        ),
        (
            json!({"cylinder": {"start": [32, 6, 96], "end": [32, 14, 96], "radius": 3}}),
            PI * 36.0,
            0.03,
        ),
    ];
    for (shape, half, tolerance) in shapes {
        for (op, sign) in [("subtract", -1.0), ("add", 1.0)] {
            let session = Session::start(field());
            let before = session.world();
            session.apply("e", json!({"op": op, "shape": shape}));
            let after = session.checked();
            let change = earth(&after) - earth(&before);
            assert!(
                (change / (sign * half) - 1.0).abs() < tolerance,
                "{op} {shape}: {change}"
            );
            assert_no_cracks(&after, &format!("{op} {shape}"));
            let (old, new) = (hashes(&before), hashes(&after));
            assert_eq!(
                new.iter().filter(|(id, hash)| old[*id] != **hash).count(),
                4
            );
        }
    }
}

#[test]
fn shapes_that_end_on_a_border_or_cross_it_stay_closed_when_the_ground_is_sculpted() {
    let session = Session::start(field());
    let block = |min: [f64; 3], max: [f64; 3]| json!({"op": "add", "shape": {"box": {"min": min, "max": max}}});
    for (number, fields) in [
        block([32.0, 9.0, 40.0], [36.0, 13.0, 46.0]),
        block([28.0, 9.0, 50.0], [32.0, 13.0, 56.0]),
        cut([32.0, 7.0, 60.0], [36.0, 13.0, 64.0]),
        cut([28.0, 7.0, 70.0], [32.0, 13.0, 76.0]),
        block([27.3, 9.0, 80.1], [35.0, 14.0, 93.0]),
        crater([31.0, 14.0, 86.0], 2.0),
        json!({"op": "raise", "center": [33, 0, 84], "radius": 9, "height": 5, "softness": 1}),
    ]
    .into_iter()
    .enumerate()
    {
        session.apply(&number.to_string(), fields);
        assert_no_cracks(&session.world(), &format!("after edit {number}"));
    }
}

#[test]
fn a_tunnel_has_a_roof_and_agents_walk_both_through_it_and_through_a_doorway() {
    let mut source = wooded_field();
    source.foliage.clear();
    source.terrain = Some(ground([65, 65], 2.0, |x, _| {
        if (12..20).contains(&x) { 25 } else { 10 }
    }));
    let session = Session::start(source);
    let [west, middle, east] = [10.0, 50.0, 100.0].map(|x| [x, 10.0, 64.0]);
    assert_eq!(
        [[west, middle], [middle, east]].map(|it| path_length(&session.world(), it)),
        [None; 2]
    );
    session.apply("tunnel", cut([20.0, 10.0, 62.0], [42.0, 14.0, 66.0]));
    session.apply("door", cut([60.0, 10.0, 62.0], [68.0, 13.0, 66.0]));
    let world = session.checked();
    assert_eq!(
        heights(&surface(&world, true), [31.3, 63.1]),
        [10.0, 14.0, 25.0]
    );
    assert!(path_length(&world, [west, east]).is_some_and(|it| it < 91.0));
    assert_no_cracks(&world, "tunnel");
}

#[test]
fn a_cut_prop_leaves_its_twin_alone_and_takes_its_cut_along() {
    let session = Session::start(field());
    let volume = || (surface(&session.checked(), false).volume() - 1960.0 + 1e-3).floor();
    assert_eq!(volume(), 16.0);
    session.apply("notch", cut([11.0, 11.0, 9.0], [13.0, 13.0, 13.0]));
    assert_eq!(volume(), 14.0);
    session.apply("move", json!({"op": "move", "prop": "crate", "position": [100, 10, 100], "rotation": [0, 1, 0, 0]}));
    let owner = |name: &str| {
        cells(&session.world())
            .into_iter()
            .find(|it| it.props.contains(&name.into()))
            .map(|it| it.id)
    };
    assert_eq!(
        (volume(), owner("crate").as_deref()),
        (14.0, Some("near.3.3"))
    );
    session.apply("place", json!({"op": "place", "prop": "big", "like": "crate", "position": [300, 10, 40], "scale": [2, 2, 2]}));
    assert_eq!(
        (volume(), owner("big").as_deref()),
        (78.0, Some("near.9.1"))
    );
    session.apply("grow", json!({"op": "add", "prop": "twin", "shape": {"box": {"min": [20, 11, 10], "max": [21, 15, 11]}}}));
    assert_eq!(volume(), 81.0);
    session.apply("remove", json!({"op": "remove", "prop": "big"}));
    assert_eq!((volume(), owner("big")), (17.0, None));

    let pieces = session
        .apply(
            "break",
            json!({"op": "fracture", "prop": "crate", "pieces": 7}),
        )
        .pieces;
    assert_eq!((volume(), pieces.len()), (11.0, 7));
    assert!((pieces.iter().map(|it| it.volume).sum::<f64>() - 6.0).abs() < 1e-4);
    assert!(
        pieces
            .iter()
            .all(|it| it.hull.len() >= 4 && (it.center[0] - 99.0).abs() < 1.0)
    );
}

#[test]
fn a_house_with_no_underside_gets_a_walled_tunnel_and_breaks_into_solid_pieces() {
    let (mut source, mut house) = (wooded_field(), cuboid([8.0, 6.0, 20.0]));
    let positions = house.positions.clone();
    (house.triangles).retain(|it| it.iter().any(|&at| positions[at as usize][1] > 0.0));
    source.foliage.clear();
    source.props = vec![Prop::new(
        "house",
        Input::memory(house.into()),
        [40.0, 10.0, 40.0],
    )];
    let (session, ends) = (
        Session::start(source),
        [30.0, 58.0].map(|x| [x, 10.0, 50.0]),
    );
    assert!(path_length(&session.world(), ends).is_some_and(|it| it > 32.0));
    let mut tunnel = cut([39.0, 9.0, 48.0], [49.0, 13.0, 52.0]);
    tunnel["only"] = "props".into();
    session.apply("tunnel", tunnel);
    let world = session.checked();
    assert!(path_length(&world, ends).is_some_and(|it| it < 28.5));
    let (outside, mouths, walls) = (160.0 + 240.0 + 96.0, 24.0, 80.0);
    assert!((surface(&world, false).area() - (outside - mouths + walls)).abs() < 0.1);

    let fracture = json!({"op": "fracture", "prop": "house", "pieces": 5});
    let pieces = session.apply("break", fracture).pieces;
    assert!((pieces.iter().map(|it| it.volume).sum::<f64>() - (960.0 - 96.0)).abs() < 0.1);
}

#[test]
fn an_edit_that_names_a_prop_reaches_the_colliders_that_were_authored_for_it() {
    let at = |position| matrix::compose(position, matrix::NO_ROTATION, [1.0; 3]);
    let with_meshes = |meshes: &[(&str, f64, f64)]| {
        let mut scene = Scene::default();
        for &(name, start, length) in meshes {
            let mut mesh = cuboid([2.0, 6.0, length]);
            mesh.transform(&at([0.0, 0.0, start]));
            mesh.name = name.into();
            scene.add_mesh(mesh);
        }
        scene
    };
    let wall = ("wall", 0.0, 20.0);
    let unreal = with_meshes(&[wall, ("UCX_wall_01", 0.0, 10.0), ("UBX_wall", 10.0, 10.0)]);
    let godot = with_meshes(&[wall, ("wall-convcolonly", 0.0, 20.0)]);
    let (mut physics, mut child) = (with_meshes(&[wall]), Node::default());
    (child.parent, child.local) = (Some(0), at([1.0, 3.0, 10.0]));
    child.collider = Some(Collider::Box([2.0, 6.0, 20.0]));
    physics.add_node(child);
    for (scene, is_level) in [
        (&unreal, false),
        (&unreal, true),
        (&godot, true),
        (&physics, true),
    ] {
        let (mut source, scene) = (field(), Input::memory(scene.clone()));
        (source.props, source.navmesh) = (Vec::new(), Some(Navmesh::default()));
        if is_level {
            source.scenes.push_mut(PlacedScene::new(scene)).position = [40.0, 10.0, 40.0];
        } else {
            (source.props).push(Prop::new("wall", scene, [40.0, 10.0, 40.0]));
        }
        let (session, ends) = (
            Session::start(source),
            [30.0, 52.0].map(|x| [x, 10.0, 50.0]),
        );
        let volume = || solid(&session.checked()).volume().round();
        assert!(path_length(&session.world(), ends).is_some_and(|it| it > 28.0));
        let mut door = cut([39.0, 9.0, 48.0], [43.0, 13.0, 52.0]);
        door["prop"] = "wall".into();
        session.apply("door", door);
        assert_eq!(volume(), 240.0 - 24.0);
        assert!(path_length(&session.world(), ends).is_some_and(|it| it < 22.5));
        let copy = json!({"op": "place", "prop": "copy", "like": "wall", "position": [90, 10, 9]});
        session.apply("copy", copy);
        session.apply("remove", json!({"op": "remove", "prop": "wall"}));
        assert_eq!(volume(), 240.0);
    }
}

#[test]
fn brushes_shape_the_ground_and_trees_follow_it() {
    let session = Session::start(wooded_field());
    let stroke = |id: &str, op: &str, radius: f64, more: Value| {
        let mut fields = json!({"op": op, "center": [96, 12, 64], "radius": radius});
        fields
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().cloned().into_iter().flatten());
        session.apply(id, fields);
        heights(&surface(&session.world(), true), [96.0, 64.0])[0]
    };
    assert_eq!(stroke("up", "raise", 20.0, json!({"height": 5})), 15.0);
    let trees = plants_near(&session.world(), [96.0, 64.0], 7.0);
    assert!(
        !trees.is_empty() && trees.iter().all(|it| (it[1] - 15.0).abs() < 0.01),
        "{trees:?}"
    );
    assert_eq!(stroke("level", "flatten", 20.0, Value::Null), 12.0);
    assert_eq!(stroke("pit", "lower", 1.0, json!({"height": 4})), 8.0);
    assert!((9.0..12.0).contains(&stroke("smooth", "smooth", 8.0, Value::Null)));
    assert_eq!(
        heights(&surface(&session.world(), true), [96.0, 86.0]),
        [10.0]
    );
    assert_no_cracks(&session.checked(), "brushes");
}

#[test]
fn paint_covers_its_disk_and_a_road_levels_paints_and_clears_its_way() {
    let session = Session::start(wooded_field());
    let gravel = || {
        let mut samples = 0;
        each_cell(&session.checked(), |cell, drawing| {
            for layer in drawing
                .terrain
                .iter()
                .filter(|_| cell.key().level == 0)
                .flat_map(|it| it.layers())
            {
                samples += layer
                    .unwrap()
                    .weights
                    .iter()
                    .filter(|&&it| it == 255)
                    .count();
            }
        });
        samples
    };
    session.apply("patch", json!({"op": "paint", "paint": "gravel", "center": [16, 0, 48], "radius": 4.5, "softness": 0}));
    assert_eq!(gravel(), 21);
    let on_the_way = || {
        plants_near(&session.world(), [64.0; 2], 200.0)
            .iter()
            .filter(|it| (it[0] - 100.0).abs() < 3.0)
            .count()
    };
    assert!(on_the_way() > 5);
    session.apply("road", json!({"op": "road", "points": [[100, 12, -10], [100, 12, 140]], "width": 7, "paint": "gravel"}));
    assert_eq!((on_the_way(), gravel()), (0, 21 + 3 * 68));
    assert_eq!(
        heights(&surface(&session.world(), true), [101.0, 51.0]),
        [12.0]
    );
    let mut pit = crater([16.0, 10.0, 80.0], 3.0);
    pit["paint"] = "gravel".into();
    session.apply("pit", pit);
    assert!(
        gravel() > 21 + 3 * 68 + 50,
        "the pit's own vertices are painted"
    );
}

#[test]
fn trees_over_a_crater_go_and_the_brush_erases_paints_and_regenerates() {
    let session = Session::start(wooded_field());
    let near = |at, radius| plants_near(&session.checked(), at, radius);
    let (all, over, brushed) = (
        near([64.0; 2], 200.0).len(),
        near([96.0; 2], 9.5).len(),
        near([30.0, 70.0], 12.0),
    );
    assert!(over > 2 && brushed.len() > 4);
    session.apply("shell", crater([96.0, 10.0, 96.0], 10.0));
    assert_eq!(near([96.0; 2], 9.5).len(), 0);
    assert!((all - over - 2..=all - over).contains(&near([64.0; 2], 200.0).len()));

    let tend = |id: &str, op: &str, discard: bool| {
        session.apply(id, json!({"op": op, "center": [30, 0, 70], "radius": 12, "foliage": "pine", "discard_hand_work": discard}));
        near([30.0, 70.0], 12.0)
    };
    assert!(tend("erase", "erase_foliage", false).is_empty());
    assert!(tend("keep", "regenerate_foliage", false).is_empty());
    assert!(tend("paint", "paint_foliage", false).len() > 2);
    assert_eq!(tend("reset", "regenerate_foliage", true), brushed);
}

#[test]
fn a_tree_sunk_by_hand_stays_sunk_through_a_raise_and_its_undo_and_the_brush_finds_it() {
    use openacre::foliage::{Id, Instance};

    let (mut source, at) = (wooded_field(), [30.0, 70.0]);
    source.navmesh = None;
    crate::foliage::by_hand(&mut source, |site, editor| {
        let sunk = Instance::new(Id(0), 0, [at[0], 9.7, at[1]]);
        editor.add(site, &sunk).unwrap();
    });
    let session = Session::start(source);
    let raise =
        json!({"op": "raise", "center": [30, 0, 70], "radius": 9, "height": 5, "softness": 0});
    for (id, fields, ground) in [
        ("up", raise.clone(), 15.0),
        ("down", json!({"op": "undo", "edit": "up"}), 10.0),
        ("again", raise, 15.0),
    ] {
        session.apply(id, fields);
        let found = plants_near(&session.world(), at, 0.01);
        assert!(
            found.len() == 1 && (found[0][1] + 0.3 - ground).abs() < 0.01,
            "{id}: {found:?}"
        );
    }
    session.apply(
        "axe",
        json!({"op": "erase_foliage", "center": [30, 0, 70], "radius": 1}),
    );
    assert!(plants_near(&session.checked(), at, 0.01).is_empty());
}

#[test]
fn a_tree_moved_by_hand_comes_back_far_from_the_edit_that_is_undone() {
    let (mut source, mut home, away) = (wooded_field(), [0.0; 3], [110.0, 10.0, 110.0]);
    crate::foliage::by_hand(&mut source, |site, editor| {
        let corner = openacre::foliage::Area::new([8.0, 40.0], [24.0, 56.0]);
        let mut tree = editor.layers().plants(site, corner).unwrap().remove(0);
        home = std::mem::replace(&mut tree.position, away);
        editor.place(site, &[tree]).unwrap();
    });
    let session = Session::start(source);
    let reset =
        json!({"op": "regenerate_foliage", "center": home, "radius": 1, "discard_hand_work": true});
    for (id, fields, at_home_and_away) in [
        (
            "axe",
            json!({"op": "erase_foliage", "center": away, "radius": 1}),
            [0, 0],
        ),
        ("reset", reset, [1, 0]),
        ("no axe", json!({"op": "undo", "edit": "axe"}), [1, 0]),
        ("no reset", json!({"op": "undo", "edit": "reset"}), [0, 1]),
    ] {
        session.apply(id, fields);
        let world = session.checked();
        let found = [home, away].map(|[x, _, z]| plants_near(&world, [x, z], 0.01).len());
        assert_eq!(found, at_home_and_away, "{id}");
    }
}

#[test]
fn a_refused_edit_names_its_cause_and_changes_nothing() {
    let session = Session::start(field());
    let open = json!({"positions": [[0, 0, 0], [9, 0, 0], [0, 19, 0], [0, 0, 9]], "triangles": [[0, 1, 2], [0, 1, 2], [0, 2, 3], [0, 1, 9]]});
    for (fields, cause) in [
        (crater([0.0; 3], 1e9), "sphere.radius"),
        (crater([1e300, 0.0, 0.0], 1.0), "sphere.center"),
        (cut([5.0; 3], [5.0, 9.0, 9.0]), "box"),
        (json!({"op": "subtract", "shape": {"mesh": open}}), "9"),
        (
            json!({"op": "remove", "prop": "ghost"}),
            "no prop is called \"ghost\"",
        ),
        (
            json!({"op": "place", "prop": "x", "like": "../wall.obj", "position": [0, 0, 0]}),
            "no prop or asset",
        ),
        (
            json!({"op": "place", "prop": "twin", "like": "crate", "position": [0, 0, 0]}),
            "already",
        ),
        (
            json!({"op": "paint", "paint": "lava", "center": [0, 0, 0], "radius": 3}),
            "gravel",
        ),
        (
            json!({"op": "erase_foliage", "center": [0, 0, 0], "radius": 3}),
            "no [[foliage]]",
        ),
        (json!({"op": "undo", "edit": "never"}), "no edit has the id"),
        (
            json!({"op": "batch", "edits": [crater([9.0; 3], 4.0), {"op": "remove", "prop": "crate"}, {"op": "remove", "prop": "crate"}]}),
            "edits[2]",
        ),
    ] {
        let reason = session.refusal(fields);
        assert!(reason.contains(cause), "{reason}");
    }
    session.apply("later", crater([100.0, 10.0, 100.0], 2.0));
    assert!(
        cells(&session.checked())
            .iter()
            .any(|it| it.props.contains(&"crate".into()))
    );
}

#[test]
fn an_edit_that_no_bake_could_build_is_refused_and_those_sent_with_it_stand() {
    let session = Session::start(wooded_field());
    let far = json!({"box": {"min": [1e6, 0, 0], "max": [1_000_001, 1, 1]}});
    assert!(
        session
            .refusal(json!({"op": "add", "prop": "crate", "shape": far}))
            .contains("2048 m")
    );
    let (tell, told) = std::sync::mpsc::channel();
    for number in 0..6 {
        let at = [
            10.0 + 5.0 * f64::from(number),
            if number == 3 { 9e6 } else { 10.0 },
            20.0,
        ];
        let (tell, name) = (tell.clone(), number.to_string());
        let place = edit(
            &name,
            json!({"op": "place", "prop": name, "like": "crate", "position": at}),
        );
        session
            .live
            .submit(place, Box::new(move |answer| tell.send(answer).unwrap()));
    }
    let answers: Vec<_> = told
        .iter()
        .take(6)
        .map(|it| it.map(|it| it.number).ok())
        .collect();
    assert_eq!(answers, [Some(1), Some(2), Some(3), None, Some(4), Some(5)]);
    session.checked();
}

#[test]
fn an_edit_that_changes_nothing_says_so_and_digging_in_a_hole_makes_no_ground() {
    let mut source = field();
    let mask = raster([64, 64], |x, z| {
        if (40..56).contains(&x) && (8..24).contains(&z) {
            255
        } else {
            0
        }
    });
    source.terrain.as_mut().unwrap().holes = Some(mask);
    let session = Session::start(source);
    let before = surface(&session.world(), true).area();
    assert_eq!(before, 128.0 * 128.0 - 32.0 * 32.0);
    let warnings = |id, at| session.apply(id, crater(at, 5.0)).warnings.len();
    assert_eq!(
        [
            warnings("air", [20.0, 90.0, 90.0]),
            warnings("again", [20.0, 80.0, 90.0])
        ],
        [1, 1]
    );
    session.apply("hole", crater([96.0, 9.0, 30.0], 5.0));
    assert_eq!(surface(&session.checked(), true).area(), before);
    assert_eq!(warnings("ground", [20.0, 10.0, 90.0]), 0);
}

#[test]
fn a_cut_in_a_prop_with_an_atlas_keeps_to_the_part_of_it_that_was_there() {
    let (mut source, mut block) = (field(), cuboid([4.0; 3]));
    let patch = block
        .positions
        .iter()
        .map(|it| [0.5 + it[0] as f32 / 40.0, 0.2 + it[1] as f32 / 40.0]);
    block.uvs = vec![Attribute::per_vertex(patch.collect())];
    source.props = vec![Prop::new("hut", Input::memory(block.into()), [10.0; 3])];
    let session = Session::start(source);
    session.apply("shell", crater([14.0; 3], 3.0));
    let hut = surface(&session.checked(), false);
    let is_in_patch = |[u, v]: &[f32; 2]| (0.499..0.601).contains(u) && (0.199..0.301).contains(v);
    assert!(hut.volume() < 55.0 && hut.uvs[0].values.iter().all(is_in_patch));
}
