//! Reads the terrain's heightmap, weight maps and hole mask.

use std::sync::Arc;

use openacre_mesh_core::{Heightfield, Raster, Samples, heightmap};
use rayon::prelude::*;

use super::decoded::{Heights, decode_cached};
use crate::error::Fault;
use crate::parallel::in_order;
use crate::source::{self, Channel, Input, Reader, rules};

/// The contents of the terrain's files.
pub(crate) struct TerrainFiles<'a> {
    pub(super) terrain: &'a source::Terrain,
    pub(super) field: Arc<Heightfield>,
    pub(super) assumes_metres: bool,
    pub(crate) spacing: [f64; 2],
    pub(super) weights: Vec<Arc<Raster>>,
    pub(super) mask: Option<Arc<Raster>>,
}

impl<'a> TerrainFiles<'a> {
    pub(crate) fn read(reader: &Reader<'a>) -> Result<Option<Self>, Fault> {
        let files = reader
            .source
            .terrain
            .as_ref()
            .map(|terrain| Self::of(terrain, reader));
        files.transpose().map_err(|fault| fault.within("terrain"))
    }

    fn of(terrain: &'a source::Terrain, reader: &Reader<'_>) -> Result<Self, Fault> {
        let _span = tracing::info_span!("read_terrain").entered();
        let weights = terrain.paint.par_iter().enumerate().map(|(index, layer)| {
            read_raster(&layer.weights, layer.channel, reader)
                .map_err(|cause| Fault::new(format!("paint[{index}].weights"), cause))
        });
        let mask = || {
            terrain
                .holes
                .as_ref()
                .map(|mask| read_raster(mask, Channel::Grey, reader))
        };
        let (field, (weights, mask)) = rayon::join(
            || read_heights(terrain, reader),
            || rayon::join(|| in_order(weights), mask),
        );
        let Heights {
            field,
            assumes_metres,
            ..
        } = field?;
        let spacing = terrain.spacing_of(&field).ok_or_else(|| {
            Fault::new("", "the heightmap does not say how far apart its samples are; add `spacing`, in metres")
        })?;
        rules::within("spacing", &spacing, rules::SPACING)?;
        let mask = mask
            .transpose()
            .map_err(|cause| Fault::new("holes", cause))?;
        Ok(Self {
            terrain,
            field,
            assumes_metres,
            spacing,
            weights: weights?,
            mask,
        })
    }
}

fn read_heights(terrain: &source::Terrain, reader: &Reader<'_>) -> Result<Heights, Fault> {
    let (files, settings) = terrain.height_inputs(&reader.source.folder)?;
    decode_cached(&files, &settings, reader, |reader| {
        let mut field = terrain.read_heights(reader)?;
        let assumes_metres = terrain.assumes_metres(&field);
        // The cache keeps the scale, and not the unit that it follows from.
        let scale = (terrain.height_scale.is_none()).then(|| field.default_height_scale());
        if let (Some(Ok(scale)), Some(field)) = (&scale, Arc::get_mut(&mut field)) {
            field.height_scale = Some(*scale);
        }
        Ok(Heights {
            field,
            assumes_metres,
            lacks_scale: matches!(scale, Some(Err(_))),
        })
    })
}

/// Whether a RAW file's terrain would be far smoother with the two bytes of each sample swapped.
pub(crate) fn seems_swapped(terrain: &source::Terrain, field: &Heightfield) -> bool {
    let (Some(Input::File(path)), Samples::U16(values)) = (&terrain.heightmap, field.samples())
    else {
        return false;
    };
    let row = &values[field.rows() / 2 * field.columns()..][..field.columns()];
    let roughness = |read: fn(u16) -> u16| -> u64 {
        let steps = row.windows(2).map(|it| read(it[0]).abs_diff(read(it[1])));
        steps.map(u64::from).sum()
    };
    // Heights that were widened from 8 bits are smoother swapped too.
    row.iter().any(|value| value % 256 != 0)
        && roughness(u16::swap_bytes) * 8 < roughness(|value| value)
        && heightmap::Format::of(path) == Some(heightmap::Format::Raw)
}

pub(crate) fn read_raster(
    input: &Input<Raster>,
    channel: Channel,
    reader: &Reader<'_>,
) -> Result<Arc<Raster>, openacre_mesh_core::Error> {
    let files = match input {
        Input::File(path) => vec![reader.source.folder.join(path)],
        Input::Memory(_) => Vec::new(),
    };
    decode_cached(&files, &format!("{channel:?}"), reader, |reader| {
        reader.load(input, |path| heightmap::read_raster(path, channel))
    })
}
