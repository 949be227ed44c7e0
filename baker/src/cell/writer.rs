//! Gathers what the contents put in one cell. The material table and the collision section are
//! shared, so they are written last.

use std::fmt::Display;

use openacre_mesh_core::stored::{
    self, CollisionView, ImpostorsView, MaterialEntry, MaterialsView,
};
use openacre_worldpart::{
    AssetRef, Bounds, BuiltCell, CellBuilder, CellKey, Channel, Channels, ContentHash, Entity,
    FinerLevel, Grid, Tag, WorldWriter,
};
use rustc_hash::FxHashMap;

use super::models::ModelTable;
use crate::assets::{Asset, Material, UvScale};
use crate::error::{Error, Fault};
use crate::source::WorldSource;

/// A cell's origin is at a multiple of this height, and so at y = 0 in most worlds.
const ORIGIN_STEP: f64 = 4096.0;

/// A cell that is being built.
pub struct CellWriter<'a> {
    key: CellKey,
    grid: &'a Grid,
    origin: [f64; 3],
    source: &'a WorldSource,
    store: &'a WorldWriter,
    bounds: Option<Bounds>,
    sections: Vec<(Tag, u16, Channel, Vec<u8>)>,
    assets: Vec<AssetRef>,
    levels: Vec<FinerLevel>,
    /// Where the cell is if nothing gives it bounds.
    pub(crate) fallback_point: Option<[f64; 3]>,
    pub(crate) priority: i32,
    pub(crate) materials: MaterialTable<'a>,
    pub(crate) models: ModelTable<'a>,
    /// The collision heightfield's extent, heights and holes.
    pub(crate) heightfield: Option<(stored::Ground, Vec<f32>, Vec<bool>)>,
    pub(crate) bodies: Vec<stored::Body<'a>>,
    pub(crate) entities: Vec<&'a Entity<'a>>,
}

impl<'a> CellWriter<'a> {
    pub(super) fn new(
        key: CellKey,
        grid: &'a Grid,
        origin: [f64; 3],
        source: &'a WorldSource,
        store: &'a WorldWriter,
    ) -> Self {
        Self {
            key,
            grid,
            origin,
            source,
            store,
            bounds: None,
            sections: Vec::new(),
            assets: Vec::new(),
            levels: Vec::new(),
            fallback_point: None,
            priority: 0,
            materials: MaterialTable::default(),
            models: ModelTable::default(),
            heightfield: None,
            bodies: Vec::new(),
            entities: Vec::new(),
        }
    }

    /// The point that the cell's positions are measured from, so that they keep their digits as `f32`.
    pub fn origin(&self) -> [f64; 3] {
        self.origin
    }

    /// A point of the world, from the cell's origin.
    pub fn local(&self, point: [f64; 3]) -> [f32; 3] {
        [0, 1, 2].map(|axis| (point[axis] - self.origin[axis]) as f32)
    }

    /// Adds a section. Upper-case tags are Openacre's own, so put a lower-case letter in yours.
    /// [`Channel::GAME`] suits most data of a game's own.
    pub fn section(&mut self, tag: Tag, version: u16, channel: Channel, bytes: Vec<u8>) {
        self.sections.push((tag, version, channel, bytes));
    }

    /// Stores bytes that several cells may share, and has them resident whenever this cell is.
    ///
    /// # Errors
    /// If they cannot be written, or pass 1 GiB.
    pub fn asset(&mut self, kind: Tag, channel: Channel, bytes: &[u8]) -> Result<AssetRef, Error> {
        let asset = self.store.put_asset(kind, channel, bytes, None)?;
        self.assets.push(asset);
        Ok(asset)
    }

    /// An error that names this cell.
    pub fn error(&self, cause: impl Display) -> Error {
        let CellKey { x, z, .. } = self.key;
        Error::cell(format_args!("{}.{x}.{z}", self.grid.name), cause)
    }

    /// An error that names a place in the world file.
    pub(crate) fn explain(&self, fault: Fault) -> Error {
        self.source.explain(fault)
    }

    pub(crate) fn list(&mut self, asset: &Asset) -> Result<(), Error> {
        self.assets.push(asset.store(self.store)?);
        Ok(())
    }

    pub(crate) fn cover(&mut self, bounds: Bounds) {
        self.bounds = Some(self.bounds.map_or(bounds, |all| all.union(bounds)));
    }

    /// For what is stored as an `f32` transform.
    pub(crate) fn cover_instance(&mut self, bounds: Bounds) {
        self.cover(padded(bounds, self.origin));
    }

    pub(super) fn finish(mut self, compress: Channels) -> Result<BuiltCell, Error> {
        self.write_models()?;
        self.write_materials()?;
        self.write_collision()?;
        let point = self.fallback_point.map(|at| Bounds { min: at, max: at });
        let bounds = self
            .bounds
            .or(point)
            .expect("every part gives bounds or a fallback point");
        let mut cell = CellBuilder::new(self.key, self.origin, without_negative_zero(bounds));
        for (tag, version, channel, bytes) in self.sections {
            cell.section(tag, version, channel, bytes);
        }
        for asset in self.assets {
            cell.asset(asset);
        }
        for level in self.levels {
            cell.finer_level(level);
        }
        cell.entities(self.entities);
        cell.priority(self.priority).compress(compress);
        Ok(cell.finish()?)
    }

    fn list_levels<'b>(
        &mut self,
        levels: impl Iterator<Item = (&'b Asset, ContentHash, f32)>,
    ) -> Result<(), Error> {
        for (level, of, distance) in levels {
            (self.levels).push(FinerLevel::new(level.store(self.store)?, of, distance));
        }
        Ok(())
    }

    fn write_models(&mut self) -> Result<(), Error> {
        let table = std::mem::take(&mut self.models);
        (table.models()).try_for_each(|(model, scale)| self.list_levels(model.levels(scale)))?;
        let impostors = table.impostors();
        if !impostors.is_empty() {
            let bytes = stored::write_impostors(&impostors).map_err(|it| self.error(it))?;
            self.section(
                ImpostorsView::TAG,
                ImpostorsView::VERSION,
                Channel::RENDER,
                bytes,
            );
        }
        Ok(())
    }

    fn write_materials(&mut self) -> Result<(), Error> {
        let table = std::mem::take(&mut self.materials);
        if !table.entries.is_empty() {
            let bytes = stored::write_materials(&table.entries).map_err(|it| self.error(it))?;
            self.section(
                MaterialsView::TAG,
                MaterialsView::VERSION,
                Channel::RENDER,
                bytes,
            );
        }
        for (material, scale) in table.materials {
            material.images().try_for_each(|image| self.list(image))?;
            self.list_levels(material.levels(scale))?;
        }
        Ok(())
    }

    fn write_collision(&mut self) -> Result<(), Error> {
        if self.heightfield.is_some() || !self.bodies.is_empty() {
            let heightfield = (self.heightfield.as_ref())
                .map(|(extent, heights, holes)| (*extent, &heights[..], &holes[..]));
            let bytes = stored::write_collision(heightfield, &self.bodies);
            let bytes = bytes.map_err(|it| self.error(it))?;
            self.section(
                CollisionView::TAG,
                CollisionView::VERSION,
                Channel::COLLISION,
                bytes,
            );
        }
        Ok(())
    }
}

/// The square's corner in whole metres, at the multiple of [`ORIGIN_STEP`] nearest to `content`.
pub(crate) fn origin_of(key: CellKey, grid: &Grid, content: Option<Bounds>) -> [f64; 3] {
    let middle = content.map_or(0.0, |bounds| bounds.min[1].midpoint(bounds.max[1]));
    let [x, z] = (key.square()).map(|at| (f64::from(at) * grid.cell_size_at(key.level)).floor());
    [x, (middle / ORIGIN_STEP).round() * ORIGIN_STEP + 0.0, z]
}

/// `min` and `max` may return either zero, depending on the CPU.
fn without_negative_zero(Bounds { min, max }: Bounds) -> Bounds {
    Bounds {
        min: min.map(|at| at + 0.0),
        max: max.map(|at| at + 0.0),
    }
}

/// Bounds, widened by what storing a transform and those bounds as `f32` can move them.
pub(crate) fn padded(Bounds { min, max }: Bounds, origin: [f64; 3]) -> Bounds {
    let reach: f64 = (0..3)
        .map(|axis| (min[axis] - origin[axis]).abs() + 2.0 * (max[axis] - min[axis]))
        .sum();
    let slack = (reach + 1.0) * 2.0 * f64::from(f32::EPSILON);
    Bounds {
        min: min.map(|at| at - slack),
        max: max.map(|at| at + slack),
    }
}

/// A cell's material table, in order of first use.
#[derive(Default)]
pub(crate) struct MaterialTable<'a> {
    numbers: FxHashMap<(ContentHash, Option<&'a str>), u32>,
    entries: Vec<MaterialEntry<'a>>,
    /// Each with the largest scale at which the cell draws it.
    materials: Vec<(&'a Material, UvScale)>,
}

impl<'a> MaterialTable<'a> {
    /// The entry for `material`, drawn with the engine's material `engine` if that is given.
    pub(crate) fn number_of(
        &mut self,
        material: &'a Material,
        engine: Option<&'a str>,
        scale: UvScale,
    ) -> u32 {
        let number = *(self.numbers.entry((material.hash, engine))).or_insert_with(|| {
            let mut entry = material.entry();
            entry.engine = engine.or(entry.engine);
            self.entries.push(entry);
            self.materials.push((material, UvScale::default()));
            self.entries.len() as u32 - 1
        });
        let largest = &mut self.materials[number as usize].1;
        *largest = [0, 1].map(|set| largest[set].max(scale[set]));
        number
    }
}
