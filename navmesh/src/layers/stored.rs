//! The section of a data layer's cell: a list of the variants' layers, one of the blocked boxes, and
//! then the variants' tiles.

use std::sync::Arc;

use bytemuck::{Pod, Zeroable, cast_slice};
use openacre_sections::{Bounds, Form};

use super::{CellTiles, Variant};
use crate::mesh::Excerpt;
use crate::shape::is_in_world;
use crate::{NavMesh, StoredError, Tile, TileId, shelf};

const FORM: Form = Form {
    name: "navmesh layer",
    tag: *b"NAVL",
    version: 1,
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
struct Blocked {
    face: u32,
    x: i32,
    z: i32,
    corners: [[f64; 3]; 2],
}

impl CellTiles {
    /// For each agent, the tag of the section in which a data layer's cell has these.
    pub const LAYER_SECTIONS: [[u8; 4]; 8] = [
        *b"NVL0", *b"NVL1", *b"NVL2", *b"NVL3", *b"NVL4", *b"NVL5", *b"NVL6", *b"NVL7",
    ];

    /// Reads what any baked cell has for an agent. `section` gives the bytes of the section with a
    /// tag, if the cell has one, and the tiles are read in place from those.
    ///
    /// # Errors
    /// If the bytes are damaged, misaligned, or from a later release.
    pub fn of_cell<T: AsRef<[u8]> + Send + Sync + 'static>(
        agent: usize,
        section: impl Fn([u8; 4]) -> Option<T>,
    ) -> Result<Self, StoredError> {
        let section = |tags: [[u8; 4]; 8]| section(*tags.get(agent)?);
        let Some(bytes) = section(NavMesh::CELL_SECTIONS) else {
            return section(Self::LAYER_SECTIONS).map_or(Ok(Self::default()), Self::from_bytes);
        };
        let plain = |tile| Variant {
            layers: [0; _],
            tile,
        };
        Ok(Self {
            variants: Tile::read_list(bytes)?.into_iter().map(plain).collect(),
            blocked: Vec::new(),
        })
    }

    fn from_bytes(owner: impl AsRef<[u8]> + Send + Sync + 'static) -> Result<Self, StoredError> {
        let owner = Arc::new(owner);
        let bytes = (*owner).as_ref();
        let [layers, blocked, tiles @ ..] = &shelf::open(&FORM, bytes)?[..] else {
            return Err(FORM.malformed("it lacks its two lists"));
        };
        let layers: &[[u32; Self::MOST_LAYERS]] = FORM.records(&bytes[layers.clone()])?;
        FORM.require(
            layers.len() == tiles.len(),
            "it lists more or fewer tiles than it has",
        )?;
        let variant = |(&layers, span): (&_, &std::ops::Range<usize>)| {
            let tile = Tile::new(Excerpt(owner.clone(), span.clone()))?;
            Ok(Variant { layers, tile })
        };
        let place = |&Blocked {
                         face,
                         x,
                         z,
                         corners: [min, max],
                     }: &Blocked| {
            let is_sound =
                is_in_world([min, max].as_flattened()) && (0..3).all(|at| min[at] <= max[at]);
            FORM.require(is_sound && face < 256, "a blocked box is out of range")?;
            Ok((
                TileId {
                    face: face as u8,
                    x,
                    z,
                },
                Bounds { min, max },
            ))
        };
        let blocked = FORM.records(&bytes[blocked.clone()])?.iter().map(place);
        Ok(Self {
            variants: (layers.iter().zip(tiles).map(variant))
                .collect::<Result<_, StoredError>>()?,
            blocked: blocked.collect::<Result<_, StoredError>>()?,
        })
    }

    /// The section for a data layer's cell.
    ///
    /// # Errors
    /// If it would pass 4 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>, StoredError> {
        let layers: Vec<_> = self.variants.iter().map(|it| it.layers).collect();
        let record = |&(TileId { face, x, z }, Bounds { min, max }): &_| Blocked {
            face: face.into(),
            x,
            z,
            corners: [min, max],
        };
        let blocked: Vec<_> = self.blocked.iter().map(record).collect();
        let lists: [&[u8]; 2] = [cast_slice(&layers), cast_slice(&blocked)];
        shelf::write(
            &FORM,
            lists.into_iter().chain(self.tiles().map(Tile::bytes)),
        )
    }
}
