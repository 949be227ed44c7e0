//! The terrain as plants see it, and its masks.

use std::ops::Range;

use openacre_foliage::{self as foliage, Area, HeightfieldSurface, Mask, Surface};

use crate::error::Fault;
use crate::fingerprint::Fingerprint;
use crate::source::{Reader, area_of};
use crate::terrain::{Terrain, paint, read_raster};

/// The terrain, if there is any, with its holes.
pub(super) struct TerrainSurface<'a>(Option<(&'a Terrain<'a>, HeightfieldSurface<'a>)>);

impl<'a> TerrainSurface<'a> {
    pub(super) fn new(terrain: Option<&'a Terrain<'a>>) -> Self {
        Self(terrain.map(|terrain| {
            let mut surface = HeightfieldSurface::new(
                &terrain.heights,
                terrain.axes.each_ref().map(|axis| axis.spacing),
            );
            surface.origin = terrain.axes.each_ref().map(|axis| axis.origin);
            (surface.height_scale, surface.height_offset) =
                (terrain.height_scale, terrain.height_offset);
            (terrain, surface)
        }))
    }

    fn surface_at(&self, at: [f64; 2]) -> Option<&HeightfieldSurface<'a>> {
        let (terrain, surface) = self.0.as_ref()?;
        let is_masked = terrain.mask.is_some()
            && surface
                .locate(at)
                .is_some_and(|([column, row], _)| paint::is_masked(terrain, column, row));
        (!is_masked).then_some(surface)
    }

    /// Adds the heights and holes that the terrain in `area` depends on, with its water. `masks` are the
    /// indices of those that are read.
    pub(super) fn fingerprint(&self, area: Area, masks: &[usize], print: &mut Fingerprint) {
        let Some(((terrain, _), area)) = self.0.as_ref().zip(area.overlap(&self.extent())) else {
            return;
        };
        // The extra square on each side covers the samples that normals read.
        let [across, down] =
            [0, 1].map(|axis| terrain.axes[axis].squares_round(area.min[axis], area.max[axis]));
        let mut holes = paint::holes(terrain, [&across, &down]);
        for cut in terrain.edits.carve(terrain, [&across, &down], &mut holes) {
            print.value(cut);
        }
        print
            .value(terrain.hash)
            .list::<u8>(bytemuck::cast_slice(&holes));
        terrain.fingerprint_heights([across.samples(), down.samples()], print);
        terrain
            .shaping
            .fingerprint(terrain, [&across, &down], print);
        if masks.iter().any(|&it| it < terrain.layers.len()) {
            (terrain.added_paint([&across, &down])).for_each(|it| _ = print.list(&it));
        }
    }
}

/// The surface that grass sees, which ends where the terrain was dug.
pub(super) struct GrassSurface<'a>(pub(super) &'a TerrainSurface<'a>);

impl Surface for GrassSurface<'_> {
    fn ground(&self, at: [f64; 2]) -> Option<foliage::Ground> {
        self.0.ground(at).filter(|_| self.0.dug(at).is_none())
    }

    fn height(&self, at: [f64; 2]) -> Option<f64> {
        self.0.height(at).filter(|_| self.0.dug(at).is_none())
    }

    fn repainted(&self, mask: &str, at: [f64; 2], level: f32) -> f32 {
        self.0.repainted(mask, at, level)
    }

    fn extent(&self) -> Area {
        self.0.extent()
    }
}

impl Surface for TerrainSurface<'_> {
    fn ground(&self, at: [f64; 2]) -> Option<foliage::Ground> {
        let (terrain, mut ground) = (self.0?.0, self.surface_at(at)?.ground(at)?);
        ground.water_level = terrain.shaping.water_level(terrain, at);
        Some(ground)
    }

    fn dug(&self, at: [f64; 2]) -> Option<foliage::Ground> {
        let terrain = self.0?.0;
        let mut ground = terrain.edits.dug(terrain, at)?;
        ground.water_level = terrain.shaping.water_level(terrain, at);
        Some(ground)
    }

    fn repainted(&self, mask: &str, at: [f64; 2], level: f32) -> f32 {
        let Some((terrain, _)) = self.0 else {
            return level;
        };
        let changes = [&terrain.shaping.cells, &terrain.edits];
        let has_any = changes.iter().any(|it| !it.0.is_empty());
        let layer = has_any.then(|| terrain.layers.iter().position(|it| it.name == mask));
        layer.flatten().map_or(level, |layer| {
            (changes.iter()).fold(level, |level, it| it.repainted(terrain, layer, at, level))
        })
    }

    fn height(&self, at: [f64; 2]) -> Option<f64> {
        self.surface_at(at)?.height(at)
    }

    fn extent(&self) -> Area {
        self.0
            .map_or(Area::new([0.0; 2], [0.0; 2]), |(_, surface)| {
                surface.extent()
            })
    }
}

/// The terrain's paint layers, and then the world's own masks.
pub(super) fn masks(reader: &Reader<'_>, surface: &TerrainSurface<'_>) -> Result<Vec<Mask>, Fault> {
    let paint = surface.0.iter().flat_map(|(terrain, _)| &terrain.layers);
    let mut masks: Vec<_> = paint
        .map(|layer| Mask::new(layer.name, layer.weights.clone(), surface.extent()))
        .collect();
    for (index, mask) in reader.source.masks.iter().enumerate() {
        let fault = |key, cause: String| Fault::new(format!("mask[{index}].{key}"), cause);
        if masks.iter().any(|it| it.name == mask.name) {
            return Err(fault(
                "name",
                format!("{:?} is also the name of a paint layer", mask.name),
            ));
        }
        let image = read_raster(&mask.image, mask.channel, reader)
            .map_err(|cause| fault("image", cause.to_string()))?;
        masks.push(Mask::new(
            &mask.name,
            image,
            mask.area
                .map_or(Ok(surface.extent()), |corners| area_of("area", corners))?,
        ));
    }
    Ok(masks)
}

/// Adds the pixels that a mask's values in `area` depend on.
pub(super) fn fingerprint_mask(mask: &Mask, area: Area, print: &mut Fingerprint) {
    let size = [mask.image.columns(), mask.image.rows()];
    let pixels = |axis: usize| -> Range<usize> {
        let pixel = |at: f64| {
            (((at - mask.area.min[axis]) / mask.area.size()[axis] * (size[axis] - 1) as f64)
                as usize)
                .min(size[axis] - 1)
        };
        pixel(area.min[axis])..(pixel(area.max[axis]) + 2).min(size[axis])
    };
    if area.overlap(&mask.area).is_some() {
        print.text(&mask.name).value([mask.area.min, mask.area.max]);
        print.window(mask.image.as_bytes(), size, [0, 1].map(pixels));
    }
}
