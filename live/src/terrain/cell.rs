//! The terrain of one cell as edits change it: its samples, its paint, and a solid for each chunk that is
//! cut. What happens to a chunk depends only on the strokes that reach it.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytemuck::{cast_slice, pod_collect_to_vec};
use openacre_baker::spill::{MeshColumns, Spill, SpillFile};
use openacre_foliage::Area;
use openacre_mesh_core::IndexedMesh;
use openacre_mesh_core::stored::Form;
use openacre_ops as ops;
use rayon::prelude::*;

use super::chunk::{Cutter, mend_walls};
use super::samples::{CellSamples, ChunkKey};
use super::stroke::{Paint, Stroke};
use crate::history::Content;
use crate::tool::Tool;

const FORM: Form = Form {
    name: "edited terrain",
    tag: *b"TILE",
    version: 2,
};

#[derive(Clone, Default)]
pub(super) struct CellState {
    /// Each sample's stored value. Empty until it is sculpted.
    pub(super) heights: Arc<Vec<f32>>,
    /// For each sample, the share of its original paint that is left, then the cover that each layer has
    /// gained. Empty until it is painted.
    pub(super) paint: Arc<Vec<f32>>,
    pub(super) solids: BTreeMap<ChunkKey, MeshColumns>,
}

impl Content for CellState {
    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let [heights, paint, chunks, positions, triangles, faces] = FORM.open(bytes).ok()?;
        let positions: Vec<[f64; 3]> = pod_collect_to_vec(positions);
        let triangles: Vec<[u32; 3]> = pod_collect_to_vec(triangles);
        let faces: Vec<u32> = pod_collect_to_vec(faces);
        let (mut positions, mut triangles, mut faces) =
            (&positions[..], &triangles[..], &faces[..]);
        let solid = |[key, vertex_count, count]: [u32; 3]| {
            let mut solid = IndexedMesh::new(
                positions.split_off(..vertex_count as usize)?.to_vec(),
                triangles.split_off(..count as usize)?.to_vec(),
            );
            solid.materials = faces
                .split_off(..count as usize)?
                .iter()
                .map(|&it| Some(it))
                .collect();
            solid.validate().is_ok().then(|| (key, solid.into()))
        };
        Some(Self {
            heights: Arc::new(pod_collect_to_vec(heights)),
            paint: Arc::new(pod_collect_to_vec(paint)),
            solids: (pod_collect_to_vec(chunks).into_iter().map(solid)).collect::<Option<_>>()?,
        })
    }

    fn to_bytes(&self) -> Option<Vec<u8>> {
        let (mut chunks, mut positions) = (Vec::new(), Vec::<[f64; 3]>::new());
        let (mut triangles, mut faces) = (Vec::<[u32; 3]>::new(), Vec::<u32>::new());
        for (&key, solid) in &self.solids {
            chunks.push([
                key,
                solid.positions.len() as u32,
                solid.triangles.len() as u32,
            ]);
            positions.extend(&*solid.positions);
            triangles.extend(&*solid.triangles);
            faces.extend(&*solid.materials);
        }
        let columns = [
            cast_slice(&self.heights),
            cast_slice(&self.paint),
            cast_slice(&chunks),
            cast_slice(&positions),
            cast_slice(&triangles),
            cast_slice(&faces),
        ];
        FORM.write(&columns).ok()
    }

    fn bytes_beside(&self, other: &Self) -> usize {
        let lists = [(&self.heights, &other.heights), (&self.paint, &other.paint)];
        let lists =
            (lists.into_iter().filter(|(a, b)| !Arc::ptr_eq(a, b))).map(|it| 4 * it.0.len());
        lists.sum::<usize>() + self.solid_bytes_beside(other)
    }
}

impl Spill for CellState {
    fn spilled(&self, file: &mut SpillFile) -> Self {
        Self {
            heights: self.heights.clone(),
            paint: self.paint.clone(),
            solids: (self.solids.iter().map(|(&key, it)| (key, it.spilled(file)))).collect(),
        }
    }
}

impl CellState {
    /// Those of the solids that it does not share with `other`.
    pub(super) fn solid_bytes_beside(&self, other: &Self) -> usize {
        let address = |it: &MeshColumns| it.positions.as_ptr();
        let own = (self.solids.iter())
            .filter(|(key, it)| other.solids.get(key).map(address) != Some(address(it)));
        (own.map(|(_, it)| 24 * it.positions.len() + 16 * it.triangles.len())).sum()
    }

    pub(super) fn heights(&self, samples: &CellSamples<'_>) -> Arc<Vec<f32>> {
        if self.heights.is_empty() {
            Arc::new(samples.original_heights())
        } else {
            self.heights.clone()
        }
    }

    /// One step of a cell's history. Only the chunks that touch `wanted` are brought up to date.
    pub(super) fn apply(
        &mut self,
        stroke: &Stroke,
        samples: &CellSamples<'_>,
        wanted: Area,
    ) -> Result<(), String> {
        match stroke {
            Stroke::Cut(tool, paint) => {
                let mut chunks = Vec::from_iter(samples.chunks_touching(stroke.areas()[0]));
                chunks.retain(|&it| samples.chunk_area(it).overlap(&wanted).is_some());
                self.cut(tool, *paint, samples, &chunks).map_err(|cause| {
                    format!(
                        "the terrain near {:?} was not all cut: {cause}",
                        tool.bounds.center()
                    )
                })
            }
            _ => {
                self.sculpt_and_paint(stroke, samples, wanted);
                Ok(())
            }
        }
    }

    fn sculpt_and_paint(&mut self, stroke: &Stroke, samples: &CellSamples<'_>, wanted: Area) {
        let (terrain, effect) = (samples.terrain, stroke.effect_in(samples.area()));
        let (mut heights, width) = (self.heights(samples).to_vec(), 1 + terrain.layers.len());
        let mut paint = stroke
            .paint()
            .map(|layer| (layer, Arc::make_mut(&mut self.paint)));
        if let Some((_, paint)) = paint.as_mut().filter(|it| it.1.is_empty()) {
            paint.extend((0..heights.len() * width).map(|it| f32::from(it % width == 0)));
        }
        for (sample, (at, value)) in samples.points().zip(&mut heights).enumerate() {
            let before = terrain.height_of(*value);
            let (after, share) = effect(at, before);
            if after != before {
                *value = ((after - terrain.height_offset) / terrain.height_scale) as f32;
            }
            if let Some((layer, paint)) = &mut paint {
                let paint = &mut paint[sample * width..][..width];
                paint.iter_mut().for_each(|it| *it *= 1.0 - share as f32);
                (layer.iter()).for_each(|layer| paint[1 + layer] += share as f32);
            }
        }
        self.set_heights(heights, samples, wanted);
    }

    /// Craters and tunnels move with the terrain that they are in.
    pub(super) fn set_heights(
        &mut self,
        heights: Vec<f32>,
        samples: &CellSamples<'_>,
        wanted: Area,
    ) {
        let (old, terrain, [x0, z0]) = (self.heights(samples), samples.terrain, samples.area().min);
        let shift = |(new, old): (&f32, &f32)| terrain.height_of(*new) - terrain.height_of(*old);
        let shifts = Vec::from_iter(heights.iter().zip(old.iter()).map(shift));
        for (&key, solid) in &mut self.solids {
            if samples.chunk_area(key).overlap(&wanted).is_none() {
                continue;
            }
            let chunk = samples.chunk(key);
            let shifts = samples.window(&chunk, &shifts, 1);
            if shifts.iter().any(|&it| it != 0.0) {
                let mut moved = solid.to_indexed();
                for [x, y, z] in &mut moved.positions {
                    let blend = chunk.blend([*x + x0, *z + z0]);
                    *y +=
                        (blend.iter().map(|&(sample, share)| shifts[sample] * share)).sum::<f64>();
                }
                mend_walls(&mut moved);
                *solid = moved.into();
            }
        }
        self.heights = Arc::new(heights);
    }

    /// A chunk that cannot be cut stays as it was, and the others do not depend on that.
    fn cut(
        &mut self,
        tool: &Tool,
        paint: Option<Paint>,
        samples: &CellSamples<'_>,
        chunks: &[ChunkKey],
    ) -> Result<(), ops::Error> {
        if chunks.is_empty() {
            return Ok(());
        }
        let (cutter, heights) = (Cutter::new(tool, paint, samples)?, self.heights(samples));
        let cut = |key: &ChunkKey| {
            let chunk = samples.chunk(*key);
            let solid = self.solids.get(key).map(MeshColumns::to_indexed);
            cutter.cut(solid, &chunk, &samples.window(&chunk, &heights, 1))
        };
        let results: Vec<_> = chunks.par_iter().map(cut).collect();
        let mut outcome = Ok(());
        for (&key, result) in chunks.iter().zip(results) {
            match result {
                Ok(solid) => self.solids.extend(solid.map(|it| (key, it.into()))),
                Err(cause) => outcome = Err(cause),
            }
        }
        outcome
    }
}
