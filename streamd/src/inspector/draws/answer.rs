//! A draw list as the page reads it: the length of a head as a `u32`, the head in JSON, and then arrays.
//!
//! Those are each draw's instances, the triangles of each new ground, and the corners of each new tile.

use std::fmt::Display;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytemuck::cast_slice;
use openacre_client::{
    drawing::{Draw, DrawList, Kind, Shape},
    navmesh::Tile,
};
use openacre_sections::write_materials;
use openacre_worldpart::ContentHash;
use rustc_hash::FxHashSet;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Outcome, navmesh::corners_of};

const MOST_INSTANCES: usize = 500_000;

pub(super) struct Answer<'a> {
    /// What the page has been told of before.
    known: &'a FxHashSet<ContentHash>,
    head: Head,
    arrays: Vec<u8>,
}

#[derive(Default, Serialize)]
struct Head {
    draws: Vec<Value>,
    ground: Vec<Value>,
    tiles: Vec<Value>,
    /// Cells that were replaced before they could be read. The page draws their ground whole meanwhile.
    unread: Vec<ContentHash>,
    /// Whether the same request would now get another answer, since something fades or grows.
    changing: bool,
    problem: Option<String>,
}

impl<'a> Answer<'a> {
    pub(super) fn new(known: &'a FxHashSet<ContentHash>) -> Self {
        Self {
            known,
            head: Head::default(),
            arrays: Vec::new(),
        }
    }

    /// The page shows the first error, beside all that could be listed.
    pub(super) fn report(&mut self, outcome: Result<(), impl Display>) {
        if let Err(error) = outcome {
            self.head.problem.get_or_insert(error.to_string());
        }
    }

    pub(super) fn add_list(&mut self, list: &DrawList) -> Outcome<()> {
        let total: usize = list.draws().map(|it| it.instances.len()).sum();
        let share = (MOST_INSTANCES as f64 / total as f64).min(1.0);
        self.head.changing = list.is_growing();
        for draw in list.draws() {
            // Each draw has its nearest first.
            let count = (draw.instances.len() as f64 * share).ceil() as usize;
            let instances = &draw.instances[..count];
            self.head.changing |= instances.iter().any(|it| it.weight != 1.0);
            let model = (!self.known.contains(&draw.id)).then(|| describe(&draw));
            let entry = json!({ "id": draw.id, "count": count, "model": model.transpose()? });
            self.head.draws.push(entry);
            self.arrays.extend_from_slice(cast_slice(instances));
        }
        for ground in list.ground() {
            let mut entry = json!({ "id": ground.id, "cell": ground.cell.hash() });
            if !self.known.contains(&ground.id) {
                entry["triangles"] = ground.triangles.len().into();
                self.arrays.extend_from_slice(cast_slice(ground.triangles));
            }
            self.head.ground.push(entry);
        }
        Ok(())
    }

    pub(super) fn add_tile(&mut self, tile: &Tile) {
        let id = ContentHash::of(tile.bytes());
        let mut entry = json!({ "id": id });
        if !self.known.contains(&id) {
            let [faces, lines] = corners_of(tile);
            entry["origin"] = json!(tile.view().origin());
            entry["corners"] = json!([faces.len(), lines.len()]);
            self.arrays.extend_from_slice(cast_slice(&faces));
            self.arrays.extend_from_slice(cast_slice(&lines));
        }
        self.head.tiles.push(entry);
    }

    pub(super) fn finish(mut self, unread: &[ContentHash]) -> Outcome<Vec<u8>> {
        self.head.unread = unread.to_vec();
        let mut head = serde_json::to_vec(&self.head)?;
        // The page reads the arrays in place.
        head.resize(head.len().next_multiple_of(4), b' ');
        let length = u32::try_from(head.len())?.to_le_bytes();
        Ok([&length[..], &head, &self.arrays].concat())
    }
}

/// All but its instances. With neither a mesh nor an impostor, it is an engine's asset.
fn describe(draw: &Draw<'_>) -> Outcome<Value> {
    let materials = (0..draw.materials.len() as u32).map(|it| draw.materials.get(it));
    let table = write_materials(&materials.collect::<Result<Vec<_>, _>>()?)?;
    let mut model = json!({
        "kind": match draw.kind {
            Kind::Plant => "plant",
            Kind::Grass => "grass",
            _ => "prop",
        },
        "name": draw.name,
        "materials": BASE64_STANDARD.encode(table),
        "mirrored": draw.is_mirrored,
        "root": draw.root,
        "height": draw.height,
    });
    match draw.shape {
        Shape::Mesh(asset) => model["mesh"] = json!(asset.hash()),
        Shape::Impostor(it) => {
            let [x, y, z] = it.center;
            let sphere = [x, y, z, it.radius];
            model["impostor"] =
                json!({ "sphere": sphere, "frames": it.frames, "hemisphere": it.is_hemisphere });
        }
        Shape::Engine(_) => {}
    }
    Ok(model)
}
