//! The records of a snapshot that hold what no operation can say.

use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use openacre_mesh_core::Matrix;
use serde::{Deserialize, Serialize};

use super::PlantChange;

const MAX_UNPACKED_BYTES: usize = 1 << 30;

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Part {
    Head(Head),
    /// The hashes of a run of the folded edits' ids, 8 bytes each, after the `skipped` first ones.
    Ids {
        skipped: u64,
        hashes: Packed,
    },
    Terrain(FoldedCell),
    Mesh(FoldedMesh),
    /// One pose for the prop, and one for each of its bodies.
    Poses {
        prop: String,
        poses: Vec<FoldedPose>,
    },
    Plants(Vec<PlantChange>),
}

/// The first record of a snapshot.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Head {
    /// How many edits it stands for.
    pub(crate) edits: u64,
    /// How many records it has, with this one.
    pub(crate) records: u32,
    /// The edit layers that it has applied edits of.
    pub(crate) layers: BTreeSet<String>,
}

/// The terrain of one cell.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FoldedCell {
    pub(crate) cell: [i32; 2],
    pub(crate) lattice: Lattice,
    /// The names of the terrain's paint layers.
    pub(crate) layers: Vec<String>,
    /// The heightmap's values there, as they were.
    pub(crate) original: Packed,
    pub(crate) state: Packed,
}

/// Where a cell's samples lie, and what their values mean.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Lattice {
    pub(crate) min: [f64; 2],
    pub(crate) max: [f64; 2],
    pub(crate) samples: [usize; 2],
    pub(crate) height_scale: f64,
    pub(crate) height_offset: f64,
}

/// What cuts have left of a prop or a body, and what tells that from the others.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct FoldedMesh {
    pub(crate) name: String,
    pub(crate) is_body: bool,
    /// The corners of its bounds before any edit.
    pub(crate) bounds: [[f64; 3]; 2],
    pub(crate) material_count: usize,
    pub(crate) mesh: Packed,
}

/// All that it takes to get a placement from a prop or a body as it first was.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct FoldedPose {
    /// The transform and the anchor that its last move gave.
    pub(crate) moved_to: Option<(Matrix, [f64; 3])>,
    /// The corners of the box round all the shapes that were added to it, in its own space.
    pub(crate) added: Option<[[f64; 3]; 2]>,
    /// The text of a JSON object, or nothing.
    pub(crate) properties: String,
}

/// Bytes in zlib's format, as base64.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Packed(String);

impl Packed {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(BASE64_STANDARD.encode(miniz_oxide::deflate::compress_to_vec_zlib(bytes, 6)))
    }

    /// `None` if it is not well formed.
    pub(crate) fn bytes(&self) -> Option<Vec<u8>> {
        let packed = BASE64_STANDARD.decode(&self.0).ok()?;
        miniz_oxide::inflate::decompress_to_vec_zlib_with_limit(&packed, MAX_UNPACKED_BYTES).ok()
    }
}
