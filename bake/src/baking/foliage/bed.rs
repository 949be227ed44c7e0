//! The foliage of one cell: what it reads, its hash, and its sections.

use openacre_foliage::stored::{
    self, FoliageView, GrassCover, GrassView, StoredError, Trunk, TrunksView,
};
use openacre_foliage::{Area, Instance};
use openacre_worldpart::{Bounds, CellBuilder, Channel, WorldWriter};

use super::Planting;
use super::kind::Kind;
use super::soil::Unbared;
use crate::baking::cell::Palette;
use crate::baking::fingerprint::Fingerprint;
use crate::baking::patch::Plot;
use crate::error::{Error, Fault};

/// Covers what packing a rotation and a scale can move a vertex, as a share of the plant's size.
const PACKING_SLACK: f64 = 0.005;

/// A scattered plant belongs to the cell whose ground it stands on.
#[derive(Clone, Copy)]
pub(in crate::baking) struct Bed<'a> {
    pub(super) planting: &'a Planting<'a>,
    /// The cell's plants from layers.
    pub(super) stored: &'a [Instance],
}

/// A bed, grown.
pub(in crate::baking) struct Grown<'a> {
    planting: &'a Planting<'a>,
    plants: Vec<Instance>,
    covers: Vec<(&'a Kind<'a>, GrassCover)>,
    /// Round the plants, and the grass on the cell's ground.
    pub(in crate::baking) bounds: Option<Bounds>,
}

fn area_of(plot: Plot<'_>) -> Area {
    let corner = |end: fn(&std::ops::Range<usize>) -> usize| {
        [0, 1].map(|axis| plot.ground.axes[axis].coordinate(end(&plot.stretches[axis].squares)))
    };
    Area::new(
        corner(|squares| squares.start),
        corner(|squares| squares.end),
    )
}

/// Round a plant as it is stored, with its trunk.
pub(in crate::baking) fn bounds_of(plant: &Instance, model: &openacre_mesh_core::Bounds) -> Bounds {
    let bounds = plant.bounds(&model.union(openacre_mesh_core::Bounds::at([0.0; 3])));
    let slack = bounds.size().iter().sum::<f64>() * PACKING_SLACK + 0.01;
    Bounds {
        min: bounds.min.map(|at| at - slack),
        max: bounds.max.map(|at| at + slack),
    }
}

impl<'a> Bed<'a> {
    pub(in crate::baking) fn has_stored(&self) -> bool {
        !self.stored.is_empty()
    }

    /// Adds all that [`Bed::grow`] reads. Nothing is scattered for it.
    pub(in crate::baking) fn fingerprint(&self, plot: Option<Plot<'_>>, print: &mut Fingerprint) {
        if let Some(plot) = plot {
            self.planting.fingerprint_growth(area_of(plot), print);
        }
        self.planting.fingerprint_stored(self.stored.iter(), print);
    }

    pub(in crate::baking) fn grow(
        &self,
        plot: Option<Plot<'_>>,
        ground: Option<Bounds>,
    ) -> Result<Grown<'a>, Fault> {
        let planting = self.planting;
        let (mut plants, mut covers) = (Vec::new(), Vec::new());
        if let Some(area) = plot.map(area_of) {
            planting.with_site(area, |site| {
                plants = planting.scattered(site, area)?;
                planting.tally.count_plot();
                let (soil, mut site) = (Unbared(&planting.soil), *site);
                site.surface = &soil;
                for (index, (kind, species)) in planting.grass.iter().enumerate() {
                    let step = kind
                        .source
                        .resolution
                        .unwrap_or(planting.grid.cell_size.max(64.0) / 64.0);
                    let cover = site
                        .cover(species, area, step)
                        .map_err(|error| Fault::from(error).within(format!("grass[{index}]")))?;
                    covers.extend((!cover.is_bare()).then_some((kind, cover)));
                }
                Ok::<_, Fault>(())
            })?;
        }
        plants.extend(self.stored);
        plants.sort_unstable_by_key(|plant| plant.id);
        let tufts = covers.iter().filter_map(|(kind, _)| {
            let (species, Bounds { min, max }) = (&kind.source.species, ground?);
            let furthest = kind
                .bounds
                .corners()
                .map(|corner| glam::DVec3::from(corner).length())
                .into_iter()
                .fold(0.0, f64::max);
            let reach = furthest * species.scale.max + species.sink.abs();
            Some(Bounds {
                min: min.map(|at| at - reach),
                max: max.map(|at| at + reach),
            })
        });
        let boxes = plants
            .iter()
            .map(|plant| bounds_of(plant, &planting.hulls[plant.species as usize]));
        Ok(Grown {
            planting,
            bounds: boxes.chain(tufts).reduce(|a, b| a.union(&b)),
            plants,
            covers,
        })
    }
}

impl<'a> Grown<'a> {
    /// Adds its sections and assets to `cell`, and its materials to `palette`.
    pub(in crate::baking) fn add_to(
        mut self,
        cell: &mut CellBuilder,
        origin: [f64; 3],
        palette: &mut Palette<'a>,
        writer: &WorldWriter,
        malformed: impl Fn(StoredError) -> Error,
    ) -> Result<(), Error> {
        let local = |point: [f64; 3]| [0, 1, 2].map(|axis| (point[axis] - origin[axis]) as f32);
        let trunks = self
            .plants
            .iter()
            .filter_map(|plant| self.planting.trunk_of(plant));
        let trunks: Vec<_> = trunks
            .map(|([base, top], radius)| Trunk {
                base: local(base),
                top: local(top),
                radius: radius as f32,
            })
            .collect();
        if !trunks.is_empty() {
            cell.section(
                TrunksView::TAG,
                TrunksView::VERSION,
                Channel::COLLISION,
                stored::write_trunks(&trunks).map_err(&malformed)?,
            );
        }

        // Only the types that grow here are named, so that others do not change the cell's bytes.
        let mut present: Vec<_> = self.plants.iter().map(|plant| plant.species).collect();
        present.sort_unstable();
        present.dedup();
        self.plants.iter_mut().for_each(|plant| {
            plant.species = present.partition_point(|&it| it < plant.species) as u32
        });
        let kinds = present
            .iter()
            .map(|&species| &self.planting.kinds[species as usize]);
        let kinds: Vec<_> = kinds
            .chain(self.covers.iter().map(|(kind, _)| *kind))
            .collect();
        let materials: Vec<_> = kinds.iter().map(|kind| kind.materials(palette)).collect();
        let lods: Vec<_> = kinds
            .iter()
            .zip(&materials)
            .map(|(kind, materials)| kind.lods(materials))
            .collect();
        let looks: Vec<_> = kinds
            .iter()
            .zip(&lods)
            .map(|(kind, lods)| kind.appearance(lods))
            .collect();
        let (of_plants, of_grass) = looks.split_at(present.len());
        if !of_plants.is_empty() {
            let bytes =
                stored::write_foliage(of_plants, &self.plants, origin).map_err(&malformed)?;
            cell.section(
                FoliageView::TAG,
                FoliageView::VERSION,
                Channel::RENDER,
                bytes,
            );
        }
        if !of_grass.is_empty() {
            let layers: Vec<_> = of_grass
                .iter()
                .copied()
                .zip(self.covers.iter().map(|(_, cover)| cover))
                .collect();
            cell.section(
                GrassView::TAG,
                GrassView::VERSION,
                Channel::RENDER,
                stored::write_grass(&layers, origin).map_err(&malformed)?,
            );
        }
        for asset in kinds.iter().flat_map(|kind| kind.assets()) {
            cell.asset(asset.store(writer)?);
        }
        Ok(())
    }
}
