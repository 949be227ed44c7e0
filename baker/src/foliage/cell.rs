//! The foliage of one cell: what it reads, its hash, and its sections.

use openacre_foliage::Instance;
use openacre_foliage::stored::{self, FoliageView, GrassCover, GrassView, Trunk, TrunksView};
use openacre_worldpart::{BlockKey, Bounds, CellKey, Channel};

use super::FoliagePlan;
use super::growth::Growth;
use super::types::FoliageType;
use crate::cell::{CellWriter, Content, OriginRank, Part};
use crate::error::{Error, Fault};
use crate::fingerprint::Fingerprint;
use crate::terrain::CellTerrain;

/// Covers what packing a rotation and a scale can move a vertex, as a share of the plant's size.
const PACKING_SLACK: f64 = 0.005;

/// The plants and the grass of one cell.
struct Scattered<'a> {
    foliage: &'a FoliagePlan<'a>,
    plants: Vec<Instance>,
    covers: Vec<(&'a FoliageType<'a>, GrassCover)>,
    /// Round the plants, and the grass on the cell's terrain.
    bounds: Option<Bounds>,
}

/// Round a plant as it is stored, with its trunk.
fn bounds_of(plant: &Instance, model: &openacre_mesh_core::Bounds) -> Bounds {
    let bounds = plant.bounds(&model.union(openacre_mesh_core::Bounds::at([0.0; 3])));
    let slack = bounds.size().iter().sum::<f64>() * PACKING_SLACK + 0.01;
    Bounds {
        min: bounds.min.map(|at| at - slack),
        max: bounds.max.map(|at| at + slack),
    }
}

/// A scattered plant belongs to the cell whose terrain it stands on.
impl Content for FoliagePlan<'_> {
    /// Only blocks with stored plants. The terrain lists the rest.
    fn blocks(&self) -> Vec<BlockKey> {
        self.stored_plants.keys().map(|&(block, _)| block).collect()
    }

    fn cells(&self, block: BlockKey) -> Vec<CellKey> {
        let first = (block, CellKey::new(block.grid, i32::MIN, i32::MIN));
        let keys = self.stored_plants.range(first..).map(|(&key, _)| key);
        keys.take_while(|key| key.0 == block)
            .map(|key| key.1)
            .collect()
    }

    /// Hashes the inputs without running the scatter.
    fn fingerprint(&self, cell: CellKey, print: &mut Fingerprint) -> bool {
        let (terrain, stored) = (self.terrain_in(cell), self.stored_in(cell));
        if let Some(terrain) = terrain {
            self.fingerprint_growth(terrain.area(), print);
            if self.grows() {
                print.value(self.appearance_hash);
            }
        }
        for plant in stored {
            print.value(self.types[plant.species as usize].hash);
        }
        self.fingerprint_stored(stored.iter(), print);
        terrain.is_some() || !stored.is_empty()
    }

    fn build(&self, cell: CellKey) -> Result<Part<'_>, Error> {
        let scattered = self.scatter(cell).map_err(|it| self.source.explain(it))?;
        let hint = scattered.bounds.map(|it| (OriginRank::Foliage, it));
        Ok(Part::with_hint(hint, move |cell| scattered.write(cell)))
    }
}

impl FoliagePlan<'_> {
    fn terrain_in(&self, cell: CellKey) -> Option<CellTerrain<'_>> {
        self.terrain?.in_cell(cell).filter(|it| !it.is_all_holes())
    }

    /// The cell's plants from layers.
    fn stored_in(&self, cell: CellKey) -> &[Instance] {
        let plants = self.stored_plants.get(&(cell.block(), cell));
        plants.map_or(&[], Vec::as_slice)
    }

    fn scatter(&self, cell: CellKey) -> Result<Scattered<'_>, Fault> {
        let terrain = self.terrain_in(cell);
        let growth = terrain.map(|it| self.grow(it.area())).transpose()?;
        if growth.is_some() {
            self.record.count_cell();
        }
        let Growth { plants, covers } = growth.unwrap_or_default();
        let mut plants = terrain.map_or(Vec::new(), |it| self.standing(plants, it.area()));
        let covers = self.grass.iter().map(|it| &it.0).zip(covers);
        let covers: Vec<_> = covers.filter(|(_, cover)| !cover.is_bare()).collect();
        plants.extend(self.stored_in(cell));
        plants.sort_unstable_by_key(|plant| plant.id);
        let under_grass = (terrain.filter(|_| !covers.is_empty())).map(|it| it.sample().bounds);
        let tufts = covers.iter().filter_map(|(plant_type, _)| {
            let (species, Bounds { min, max }) = (&plant_type.source.species, under_grass?);
            let furthest = plant_type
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
            .map(|plant| bounds_of(plant, &self.local_bounds[plant.species as usize]));
        Ok(Scattered {
            foliage: self,
            bounds: boxes.chain(tufts).reduce(|a, b| a.union(b)),
            plants,
            covers,
        })
    }
}

impl<'a> Scattered<'a> {
    fn write(mut self, cell: &mut CellWriter<'a>) -> Result<(), Error> {
        let origin = cell.origin();
        if let Some(bounds) = self.bounds {
            cell.cover_instance(bounds);
        }
        let trunks = self.plants.iter().filter_map(|plant| {
            let ([base, top], radius) = self.foliage.trunk_of(plant)?;
            let trunk = Trunk {
                base: cell.local(base),
                top: cell.local(top),
                radius: radius as f32,
            };
            Some((trunk, plant.id))
        });
        let trunks: Vec<_> = trunks.collect();
        if !trunks.is_empty() {
            cell.section(
                TrunksView::TAG,
                TrunksView::VERSION,
                Channel::COLLISION,
                stored::write_trunks_with_ids(&trunks).map_err(|it| cell.error(it))?,
            );
        }

        // Only the types that grow here are named, so that others do not change the cell's bytes.
        let mut present: Vec<_> = self.plants.iter().map(|plant| plant.species).collect();
        present.sort_unstable();
        present.dedup();
        self.plants.iter_mut().for_each(|plant| {
            plant.species = present.partition_point(|&it| it < plant.species) as u32
        });
        let types = present
            .iter()
            .map(|&species| &self.foliage.types[species as usize]);
        let types: Vec<_> = types
            .chain(self.covers.iter().map(|(plant_type, _)| *plant_type))
            .collect();
        // Imported plants may be larger than any that the rules grow.
        let mut scales = Vec::from_iter(types.iter().map(|it| it.source.species.scale.max as f32));
        for plant in &self.plants {
            let largest = &mut scales[plant.species as usize];
            *largest = (plant.scale.iter()).fold(*largest, |most, it| most.max(it.abs()));
        }
        let materials: Vec<_> = (types.iter().zip(scales))
            .map(|(plant_type, scale)| plant_type.add_to(cell, scale))
            .collect();
        let lods: Vec<_> = types
            .iter()
            .zip(&materials)
            .map(|(plant_type, materials)| plant_type.lods(materials))
            .collect();
        let appearances: Vec<_> = types
            .iter()
            .zip(&lods)
            .map(|(plant_type, lods)| plant_type.appearance(lods))
            .collect();
        let (of_plants, of_grass) = appearances.split_at(present.len());
        if !of_plants.is_empty() {
            let bytes = stored::write_foliage(of_plants, &self.plants, origin)
                .map_err(|it| cell.error(it))?;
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
                stored::write_grass(&layers, origin).map_err(|it| cell.error(it))?,
            );
        }
        for asset in types.iter().flat_map(|plant_type| plant_type.assets()) {
            cell.list(asset)?;
        }
        Ok(())
    }
}
