//! Builds one cell, and hashes all that building it reads. The two must be changed together.

use std::ops::Range;

use openacre_mesh_core::matrix;
use openacre_mesh_core::stored::{
    self, CollisionView, MaterialEntry, MaterialsView, PropModel, PropsView, StoredError,
    TerrainView,
};
use openacre_worldpart::{
    Bounds, BuiltCell, CellBuilder, CellKey, Channel, Channels, ContentHash, Grid, WorldWriter,
};
use rustc_hash::FxHashMap;

use super::collision::PlacedBody;
use super::fingerprint::Fingerprint;
use super::foliage::Bed;
use super::look::Look;
use super::navigation::NavPatch;
use super::patch::Plot;
use super::population::{PlacedEntity, PlacedProp};
use crate::error::{Error, Fault};
use crate::source::{WorldSource, rules::MAX_COORDINATE};

/// A cell's origin is at a multiple of this height, and so at y = 0 in most worlds.
const STOREY: f64 = 4096.0;

/// All that falls to one grid square.
pub(super) struct Contents<'a> {
    pub(super) key: CellKey,
    pub(super) grid: &'a Grid,
    pub(super) compress: Channels,
    pub(super) plot: Option<Plot<'a>>,
    pub(super) props: &'a [PlacedProp<'a>],
    pub(super) bodies: &'a [PlacedBody<'a>],
    pub(super) entities: &'a [PlacedEntity],
    pub(super) bed: Option<Bed<'a>>,
    pub(super) navigation: Option<NavPatch<'a>>,
}

impl<'a> Contents<'a> {
    /// Whether it has more than navigation.
    pub(super) fn has_content(&self) -> bool {
        self.plot.is_some()
            || self.bed.is_some_and(|bed| bed.has_stored())
            || !(self.props.is_empty() && self.bodies.is_empty() && self.entities.is_empty())
    }

    /// Drops ground that is all holes. `None` if nothing is then left.
    pub(super) fn fingerprint(mut self) -> Option<(Self, ContentHash)> {
        let mut print = Fingerprint::new();
        print
            .value(self.key)
            .value(self.grid.cell_size)
            .value(self.compress.bits());
        self.plot = self.plot.filter(|plot| plot.fingerprint(&mut print));
        print.value([self.props.len(), self.bodies.len(), self.entities.len()].map(|it| it as u64));
        for prop in self.props {
            print
                .text(&prop.name)
                .value(prop.model.hash)
                .value(prop.transform)
                .value(prop.bounds)
                .value(prop.priority);
            print
                .value(prop.look.map(|look| look.hash).unwrap_or_default())
                .text(prop.engine_material.unwrap_or_default());
        }
        for body in self.bodies {
            print
                .text(&body.name)
                .value(body.shapes.hash())
                .value(body.bounds);
            print
                .value(body.position)
                .value(body.rotation)
                .value(body.scale);
        }
        for PlacedEntity { entity, .. } in self.entities {
            print
                .text(&entity.id)
                .text(&entity.class)
                .text(&entity.properties);
            print
                .value(entity.position)
                .value(entity.rotation)
                .value(entity.scale);
        }
        if let Some(bed) = &self.bed {
            bed.fingerprint(self.plot, &mut print);
        }
        if let Some(patch) = &self.navigation {
            patch.fingerprint(&mut print);
        }
        (self.has_content() || self.navigation.is_some()).then(|| (self, print.finish()))
    }

    pub(super) fn build(
        &self,
        source: &WorldSource,
        writer: &WorldWriter,
    ) -> Result<BuiltCell, Error> {
        let malformed = |cause: StoredError| {
            Error::cell(
                format_args!("{}.{}.{}", self.grid.name, self.key.x, self.key.z),
                cause,
            )
        };
        let patch = self.plot.map(Plot::cut);
        let ground = patch.as_ref().map(|patch| patch.bounds);
        ground
            .map_or(Ok(()), check_heights)
            .map_err(|fault| source.explain(fault))?;
        let grown = self.bed.map(|bed| bed.grow(self.plot, ground)).transpose();
        let grown = grown.map_err(|fault| source.explain(fault))?;
        let plants = grown.as_ref().and_then(|grown| grown.bounds);
        let origin = self.origin(ground.or(plants));
        let props = self
            .props
            .iter()
            .map(|prop| prop.bounds)
            .chain(self.bodies.iter().map(|body| body.bounds))
            .chain(plants);
        let navigation = self.navigation.as_ref().map(NavPatch::build).transpose();
        let navigation = navigation.map_err(|fault| source.explain(fault))?;
        let bounds = ground
            .into_iter()
            .chain(props.map(|bounds| padded(bounds, origin)))
            .chain(self.entity_points())
            .chain(navigation.as_ref().and_then(|it| it.bounds.ok()))
            .reduce(|a, b| a.union(&b))
            .or_else(|| {
                navigation
                    .as_ref()?
                    .bounds
                    .err()
                    .map(|at| Bounds { min: at, max: at })
            });
        let mut cell = CellBuilder::new(
            self.key,
            origin,
            without_negative_zero(bounds.expect("empty squares make no cell")),
        );

        let mut palette = Palette::default();
        if let Some(patch) = &patch {
            let bytes = patch.to_bytes(origin, &mut palette).map_err(malformed)?;
            cell.section(
                TerrainView::TAG,
                TerrainView::VERSION,
                Channel::RENDER,
                bytes,
            );
        }
        if let Some(priority) = self.props.iter().map(|prop| prop.priority).max() {
            let bytes = write_props(self.props, origin, &mut palette).map_err(malformed)?;
            cell.priority(priority).section(
                PropsView::TAG,
                PropsView::VERSION,
                Channel::RENDER,
                bytes,
            );
        }
        if let Some(grown) = grown {
            grown.add_to(&mut cell, origin, &mut palette, writer, malformed)?;
        }
        if !palette.entries.is_empty() {
            let bytes = stored::write_materials(&palette.entries).map_err(malformed)?;
            cell.section(
                MaterialsView::TAG,
                MaterialsView::VERSION,
                Channel::RENDER,
                bytes,
            );
        }
        let heightfield = patch.as_ref().and_then(|patch| patch.heightfield(origin));
        if heightfield.is_some() || !self.bodies.is_empty() {
            let ground = heightfield
                .as_ref()
                .map(|(ground, heights, holes)| (*ground, &heights[..], &holes[..]));
            let bodies: Vec<_> = self.bodies.iter().map(|body| body.stored(origin)).collect();
            let bytes = stored::write_collision(ground, &bodies).map_err(malformed)?;
            cell.section(
                CollisionView::TAG,
                CollisionView::VERSION,
                Channel::COLLISION,
                bytes,
            );
        }
        for (tag, bytes) in navigation.into_iter().flat_map(|it| it.sections) {
            cell.section(tag, 1, Channel::NAVIGATION, bytes);
        }
        let images = palette.looks.iter().flat_map(|look| &look.images);
        let meshes = self.props.iter().flat_map(|prop| prop.model.assets());
        for asset in images
            .chain(meshes)
            .chain(self.bodies.iter().map(|body| &body.shapes))
        {
            cell.asset(asset.store(writer)?);
        }
        cell.entities(self.entities.iter().map(|placed| &placed.entity));
        cell.compress(self.compress);
        Ok(cell.finish()?)
    }

    /// At the height of the ground, or else of the props.
    fn origin(&self, ground: Option<Bounds>) -> [f64; 3] {
        let props = || {
            self.props
                .iter()
                .map(|prop| prop.bounds)
                .chain(self.bodies.iter().map(|body| body.bounds))
                .reduce(|a, b| a.union(&b))
        };
        origin_of(self.key, self.grid, ground.or_else(props))
    }

    fn entity_points(&self) -> impl Iterator<Item = Bounds> {
        self.entities.iter().map(|placed| Bounds {
            min: placed.entity.position,
            max: placed.entity.position,
        })
    }
}

/// The square's corner in whole metres, at the multiple of [`STOREY`] nearest to `content`.
pub(super) fn origin_of(key: CellKey, grid: &Grid, content: Option<Bounds>) -> [f64; 3] {
    let middle = content.map_or(0.0, |bounds| bounds.min[1].midpoint(bounds.max[1]));
    let [x, z] = (key.square()).map(|at| (f64::from(at) * grid.cell_size_at(key.level)).floor());
    [x, (middle / STOREY).round() * STOREY + 0.0, z]
}

fn check_heights(Bounds { min, max }: Bounds) -> Result<(), Fault> {
    let Some(height) = [min[1], max[1]]
        .into_iter()
        .find(|height| height.abs() > MAX_COORDINATE)
    else {
        return Ok(());
    };
    let (x, z) = (min[0], min[2]);
    let message = format!(
        "a height near x = {x}, z = {z} is {height:e} m, past the limit of {MAX_COORDINATE:e}; if its stored value means \"no data\", set `nodata`"
    );
    Err(Fault::new("terrain", message))
}

/// `min` and `max` may return either zero, depending on the CPU.
fn without_negative_zero(Bounds { min, max }: Bounds) -> Bounds {
    Bounds {
        min: min.map(|at| at + 0.0),
        max: max.map(|at| at + 0.0),
    }
}

/// Bounds, widened by what storing a transform and those bounds as `f32` can move them.
pub(super) fn padded(Bounds { min, max }: Bounds, origin: [f64; 3]) -> Bounds {
    let reach: f64 = (0..3)
        .map(|axis| (min[axis] - origin[axis]).abs() + 2.0 * (max[axis] - min[axis]))
        .sum();
    let slack = (reach + 1.0) * 2.0 * f64::from(f32::EPSILON);
    Bounds {
        min: min.map(|at| at - slack),
        max: max.map(|at| at + slack),
    }
}

fn write_props<'a>(
    props: &'a [PlacedProp<'a>],
    origin: [f64; 3],
    palette: &mut Palette<'a>,
) -> Result<Vec<u8>, StoredError> {
    let mut numbers = Vec::new();
    let spans: Vec<Range<usize>> = (props.iter())
        .map(|prop| {
            let start = numbers.len();
            palette.add_materials_of(prop, &mut numbers);
            start..numbers.len()
        })
        .collect();
    let from_origin = |point: &[f64]| [0, 1, 2].map(|axis| (point[axis] - origin[axis]) as f32);
    let stored = props.iter().zip(spans).map(|(prop, span)| {
        let [x, y, z] =
            [0, 1, 2].map(|column| [0, 1, 2].map(|axis| prop.transform[column][axis] as f32));
        let bounds = padded(prop.bounds, origin);
        stored::Prop::new(
            &prop.name,
            prop.model.stored(),
            [x, y, z, from_origin(&prop.transform[3])],
            matrix::mirrors(&prop.transform),
            [from_origin(&bounds.min), from_origin(&bounds.max)],
            &numbers[span],
        )
    });
    stored::write_props(&stored.collect::<Vec<_>>())
}

/// A cell's material table, in order of first use.
#[derive(Default)]
pub(super) struct Palette<'a> {
    numbers: FxHashMap<(ContentHash, Option<&'a str>), u32>,
    entries: Vec<MaterialEntry<'a>>,
    looks: Vec<&'a Look>,
}

impl<'a> Palette<'a> {
    /// The entry for `look`, drawn with `engine` if that is given.
    pub(super) fn number_of(&mut self, look: &'a Look, engine: Option<&'a str>) -> u32 {
        *self.numbers.entry((look.hash, engine)).or_insert_with(|| {
            let mut entry = look.entry();
            entry.engine = engine.or(entry.engine);
            self.entries.push(entry);
            self.looks.push(look);
            self.entries.len() as u32 - 1
        })
    }

    fn add_materials_of(&mut self, prop: &PlacedProp<'a>, numbers: &mut Vec<u32>) {
        let engine = prop.engine_material;
        if let PropModel::Mesh(_) = prop.model.stored() {
            numbers.extend(
                prop.model
                    .looks
                    .iter()
                    .map(|own| self.number_of(prop.look.unwrap_or(own), engine)),
            );
        } else if let Some(look) = prop.look.or(engine.map(|_| Look::plain())) {
            numbers.push(self.number_of(look, engine));
        }
    }
}
