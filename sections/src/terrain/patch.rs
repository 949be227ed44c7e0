//! Checks a terrain patch, and writes its stored form.

use bytemuck::{bytes_of, cast_slice};

use super::{FORM, FreeTriangles, LayerRecord, PaintLayer, Surface, TerrainView};
use crate::frame::{Span, StoredError, pack_bits};

/// A terrain patch to write. Lists with one entry a sample run row by row.
#[derive(Clone, Copy, Debug, Default)]
pub struct TerrainPatch<'a> {
    /// Each column's x, rising; at least two.
    pub xs: &'a [f32],
    /// Each row's z, rising; at least two.
    pub zs: &'a [f32],
    /// Each column's u, from 0 to 1 across the whole terrain.
    pub us: &'a [f32],
    /// Each row's v, from 0 to 1 across the whole terrain.
    pub vs: &'a [f32],
    /// Each sample's y.
    pub heights: &'a [f32],
    /// Each sample's normal, from [`TerrainPatch::pack_normal`].
    pub normals: &'a [[i16; 2]],
    /// Whether each square between four samples is a hole; or empty, for none.
    pub holes: &'a [bool],
    /// What shows where no layer is painted.
    pub base: Surface,
    /// The paint layers that show in this patch.
    pub layers: &'a [PaintLayer<'a>],
    /// The rim of a proxy, or ground that was cut.
    pub free: FreeTriangles<'a>,
}

impl TerrainPatch<'_> {
    /// Keeps the x and z of a unit normal that points up, as signed 16-bit fractions.
    #[inline]
    pub fn pack_normal([x, _, z]: [f32; 3]) -> [i16; 2] {
        // Adding this leaves the rounded value in the low bits. Unlike a cast, it vectorises.
        const ROUNDER: f32 = 1.5 * (1 << 23) as f32;
        [x, z].map(|part| (part * 32767.0 + ROUNDER).to_bits() as i16)
    }

    /// The stored form, which [`TerrainView`] reads.
    ///
    /// # Errors
    /// If its lines do not rise, its lengths or indices disagree, or it would pass 4 GiB.
    pub fn to_bytes(&self) -> Result<Vec<u8>, StoredError> {
        let rising = |line: &[f32]| line.len() >= 2 && line.is_sorted_by(|a, b| a < b);
        FORM.require(
            rising(self.xs) && rising(self.zs),
            "it needs two or more rising columns and rows",
        )?;
        let squares = (self.xs.len() - 1) * (self.zs.len() - 1);
        FORM.require(
            self.holes.is_empty() || self.holes.len() == squares,
            "its holes do not match its squares",
        )?;
        let holes = pack_bits(self.holes);
        let vertices = self.heights.len() + self.free.positions.len();
        let corners = self.free.triangles.as_flattened();
        FORM.require(
            corners.iter().all(|&it| (it as usize) < vertices),
            "a free triangle uses a vertex that it does not have",
        )?;
        let mut weights = Vec::with_capacity(self.layers.len() * vertices);
        let (mut layers, mut text) = (Vec::new(), Vec::new());
        for layer in self.layers {
            FORM.require(
                layer.weights.len() == vertices,
                "a layer's weights do not match its vertices",
            )?;
            weights.extend_from_slice(layer.weights);
            layers.push(LayerRecord {
                name: Span::append(&mut text, layer.name.as_bytes()),
                index: layer.index,
                surface: layer.surface,
                reserved: 0,
            });
        }
        let view = TerrainView {
            base: self.base,
            xs: self.xs,
            zs: self.zs,
            us: self.us,
            vs: self.vs,
            heights: self.heights,
            normals: self.normals,
            holes: &holes,
            layers: &layers,
            weights: &weights,
            text: &text,
            free: self.free,
        };
        view.check_lengths()?;
        FORM.write(&[
            bytes_of(&self.base),
            cast_slice(self.xs),
            cast_slice(self.zs),
            cast_slice(self.us),
            cast_slice(self.vs),
            cast_slice(self.heights),
            cast_slice(self.normals),
            &holes,
            cast_slice(&layers),
            &weights,
            &text,
            cast_slice(self.free.positions),
            cast_slice(self.free.normals),
            cast_slice(self.free.triangles),
        ])
    }
}
