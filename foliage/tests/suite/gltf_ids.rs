//! Plants keep their ids in a glTF file that an editor has changed.

use openacre_foliage::formats::{self, Points, Settings};
use openacre_foliage::{Id, Instance};
use openacre_mesh_core::{IndexedMesh, Scene, formats as models};
use serde_json::Value;

/// A node with five children, whose ids are 0 to 4.
fn scene() -> Scene {
    let plant = |at: u8| Instance::new(Id(at.into()), 0, [f64::from(at) * 7.005, 0.0, 900.0]);
    let mut scene = Scene::default();
    let corners = vec![[0.0; 3], [1.0, 0.0, 0.0], [0.0, 1.0, 0.0]];
    scene
        .meshes
        .push(IndexedMesh::new(corners, vec![[0, 1, 2]]));
    Points::new(vec!["pine".into()], (0..5).map(plant).collect()).add_to(&mut scene, &[Some(0)]);
    scene
}

/// As if a version that stored only the ids had written it.
fn without_places(mut scene: Scene) -> Scene {
    let mut extras: Value = serde_json::from_str(scene.nodes[0].extras.as_ref().unwrap()).unwrap();
    extras.as_object_mut().unwrap().remove("places").unwrap();
    scene.nodes[0].extras = Some(extras.to_string());
    scene
}

fn read(scene: &Scene) -> Points {
    let glb = models::encode(scene, "p.glb").unwrap();
    formats::read_bytes("p.glb", &glb.bytes, &Settings::default()).unwrap()
}

fn ids(scene: &Scene) -> Vec<u64> {
    read(scene).instances.iter().map(|it| it.id.0).collect()
}

#[test]
fn deleting_or_reordering_nodes_changes_no_other_plants_id() {
    let mut scene = scene();
    scene.nodes.swap(1, 5);
    assert_eq!(ids(&scene), [4, 1, 2, 3, 0]);
    scene.nodes.remove(2);
    assert_eq!(ids(&scene), [4, 2, 3, 0]);
}

#[test]
fn a_moved_plant_is_known_by_its_order_or_its_name() {
    for mut scene in [scene(), without_places(scene())] {
        scene.nodes[4].local[3][0] = 500.0;
        assert_eq!(ids(&scene), [0, 1, 2, 3, 4]);
        for (at, node) in scene.nodes[1..].iter_mut().enumerate() {
            node.name = format!("pine.{at}");
        }
        scene.nodes.remove(2);
        assert_eq!(ids(&scene), [0, 2, 3, 4]);
    }
}

#[test]
fn a_plant_that_cannot_be_told_never_takes_anothers_id() {
    let mut scene = without_places(scene());
    scene.nodes.remove(2);
    assert!(ids(&scene).iter().all(|&id| id > 4));
    assert!(read(&scene).warnings[0].contains("4 plants under the node \"pine\""));
}

#[test]
fn an_added_node_gets_a_new_id_and_the_others_keep_theirs() {
    for mut scene in [scene(), without_places(scene())] {
        let mut copy = scene.nodes[1].clone();
        copy.local[3][2] = 3.0;
        scene.add_node(copy);
        let ids = ids(&scene);
        assert!(ids[..5] == [0, 1, 2, 3, 4] && ids[5] > 4, "{ids:?}");
    }
}
