//! What plants stand on and keep clear of: the terrain, its masks, and props.

use std::ops::Range;

use openacre_foliage::{
    self as foliage, Area, Footprint, HeightfieldSurface, Mask, Region, Surface,
};
use openacre_mesh_core::matrix;

use crate::baking::fingerprint::Fingerprint;
use crate::baking::ground::{Ground, read_raster};
use crate::baking::paint;
use crate::baking::population::PlacedProp;
use crate::error::Fault;
use crate::source::{WorldSource, area_of};

/// The terrain, if there is any, with its holes.
pub(super) struct Soil<'a>(Option<(&'a Ground<'a>, HeightfieldSurface<'a>)>);

impl<'a> Soil<'a> {
    pub(super) fn new(ground: Option<&'a Ground<'a>>) -> Self {
        Self(ground.map(|ground| {
            let mut surface = HeightfieldSurface::new(
                &ground.field,
                ground.axes.each_ref().map(|axis| axis.spacing),
            );
            surface.origin = ground.axes.each_ref().map(|axis| axis.origin);
            (surface.height_scale, surface.height_offset) =
                (ground.height_scale, ground.height_offset);
            (ground, surface)
        }))
    }

    fn surface_at(&self, at: [f64; 2]) -> Option<&HeightfieldSurface<'a>> {
        let (ground, surface) = self.0.as_ref()?;
        let is_masked = ground.mask.is_some()
            && surface
                .locate(at)
                .is_some_and(|([column, row], _)| paint::is_masked(ground, column, row));
        (!is_masked).then_some(surface)
    }

    /// Adds the heights and holes that the ground in `area` depends on.
    pub(super) fn fingerprint(&self, area: Area, print: &mut Fingerprint) {
        let Some(((ground, _), area)) = self.0.as_ref().zip(area.overlap(&self.extent())) else {
            return;
        };
        // The extra square on each side covers the samples that normals read.
        let [across, down] =
            [0, 1].map(|axis| ground.axes[axis].squares_round(area.min[axis], area.max[axis]));
        let mut holes = paint::holes(ground, [&across, &down]);
        for cut in ground.worked.carve(ground, [&across, &down], &mut holes) {
            print.value(cut);
        }
        print
            .value(ground.hash)
            .list::<u8>(bytemuck::cast_slice(&holes));
        ground.fingerprint_heights([across.samples(), down.samples()], print);
    }

    /// Whether an edit has dug away or buried the ground at a point.
    pub(super) fn is_bared(&self, at: [f64; 2]) -> bool {
        self.0
            .is_some_and(|(ground, _)| ground.worked.is_bared(ground, at))
    }
}

/// The soil that grass sees. Scatter sees it whole and then drops plants, so that a crater does not
/// free room for new trees round it.
pub(super) struct Unbared<'a>(pub(super) &'a Soil<'a>);

impl Surface for Unbared<'_> {
    fn ground(&self, at: [f64; 2]) -> Option<foliage::Ground> {
        self.0.ground(at).filter(|_| !self.0.is_bared(at))
    }

    fn height(&self, at: [f64; 2]) -> Option<f64> {
        self.0.height(at).filter(|_| !self.0.is_bared(at))
    }

    fn extent(&self) -> Area {
        self.0.extent()
    }
}

impl Surface for Soil<'_> {
    fn ground(&self, at: [f64; 2]) -> Option<foliage::Ground> {
        self.surface_at(at)?.ground(at)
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
pub(super) fn masks(source: &WorldSource, soil: &Soil<'_>) -> Result<Vec<Mask>, Fault> {
    let paint = soil.0.iter().flat_map(|(ground, _)| &ground.layers);
    let mut masks: Vec<_> = paint
        .map(|layer| Mask::new(layer.name, layer.weights.clone(), soil.extent()))
        .collect();
    for (index, mask) in source.masks.iter().enumerate() {
        let fault = |key, cause: String| Fault::new(format!("mask[{index}].{key}"), cause);
        if masks.iter().any(|it| it.name == mask.name) {
            return Err(fault(
                "name",
                format!("{:?} is also the name of a paint layer", mask.name),
            ));
        }
        let image = read_raster(&mask.image, mask.channel, &source.folder)
            .map_err(|cause| fault("image", cause.to_string()))?;
        masks.push(Mask::new(
            &mask.name,
            image,
            mask.area
                .map_or(Ok(soil.extent()), |corners| area_of("area", corners))?,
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

/// The box round a prop that is turned as the prop is.
pub(super) fn footprint(prop: &PlacedProp<'_>) -> Option<Footprint> {
    let level =
        |column: usize| glam::DVec2::new(prop.transform[column][0], prop.transform[column][2]);
    let longest = [0, 1, 2]
        .map(level)
        .into_iter()
        .max_by(|a, b| a.length_squared().total_cmp(&b.length_squared()))?;
    let [cos, sin] = longest.normalize_or(glam::DVec2::X).to_array();
    let unturn = [
        [cos, 0.0, -sin, 0.0],
        [0.0, 1.0, 0.0, 0.0],
        [sin, 0.0, cos, 0.0],
        matrix::IDENTITY[3],
    ];
    let bounds = prop
        .model
        .hull
        .bounds(&matrix::multiply(&unturn, &prop.transform));
    let ([x0, low, z0], [x1, high, z1]) = (bounds.min, bounds.max);
    let corners = [[x0, z0], [x1, z0], [x1, z1], [x0, z1]]
        .map(|[x, z]| [x * cos - z * sin, x * sin + z * cos]);
    Some(Footprint::new(Region::polygon(&corners).ok()?, [low, high]))
}
