//! Gives every prop, collision body and entity its transform, its bounds and its cell.

mod cell;
mod groups;
mod list;
mod pose;
mod references;
mod rows;
mod scene;
mod splitting;
mod template;

use std::borrow::Cow;
use std::ops::Range;

use openacre_foliage::Area;
use openacre_mesh_core::Matrix;
use openacre_worldpart::{self as worldpart, BlockKey, Bounds, CellKey};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::Value;

pub use list::{Bodies, ObjectList, Props};
pub use pose::Pose;
use template::Template;

use crate::assets::{Body, Library, Material, Model, PlacedBody};
use crate::error::{Error, Fault};
use crate::grids::{Grids, centre};
use crate::parallel::in_order;
use crate::source::{self, CellChoice, PlacementTable, WorldSource, rules::MAX_COORDINATE};
use crate::splines::Made;
use crate::terrain::Terrain;

/// A world's props, bodies and entities. The lists are [sorted](Self::sort).
#[derive(Default)]
#[non_exhaustive]
pub struct Objects<'a> {
    /// What is drawn.
    pub props: Props<'a>,
    /// What collides.
    pub bodies: Bodies<'a>,
    /// What has no mesh.
    pub entities: Vec<PlacedEntity>,
    /// The JSON objects that edits have given to props, by name.
    pub prop_properties: FxHashMap<&'a str, &'a str>,
    pub(crate) warnings: Vec<String>,
}

/// A model in the world.
#[derive(Clone)]
#[non_exhaustive]
pub struct PlacedProp<'a> {
    /// The cell that holds it.
    pub cell: CellKey,
    /// The point that decides its quarter of a split cell.
    pub anchor: [f64; 3],
    /// May be empty, or shared with others.
    pub name: Cow<'a, str>,
    /// What it draws.
    pub model: &'a Model,
    /// From the model's stored vertices to the world.
    pub transform: Matrix,
    /// In world space.
    pub bounds: Bounds,
    /// One that replaces all of the model's own.
    pub material: Option<&'a Material>,
    /// The name of the engine's material to draw it with.
    pub engine_material: Option<&'a str>,
    /// Its cell takes the highest of its props'.
    pub priority: i32,
    /// If it is set on the ground, the x and z of the ground that it rises and falls with.
    pub foot: Option<[f64; 2]>,
    /// Whether it is the surface of a lake or a river, which nothing cuts and no plant avoids.
    pub is_water: bool,
}

/// An entity in the world.
#[derive(Clone)]
pub struct PlacedEntity {
    /// The cell that holds it.
    pub cell: CellKey,
    pub(crate) anchor: [f64; 3],
    /// As its cell stores it.
    pub entity: worldpart::Entity<'static>,
    /// If it is set on the ground, the x and z of the ground that it rises and falls with.
    pub foot: Option<[f64; 2]>,
}

impl PlacedEntity {
    /// In the finest grid's cell under it.
    ///
    /// # Errors
    /// If it is past the limit on coordinates, or the world has no such data layer.
    pub fn new(
        entity: worldpart::Entity<'static>,
        layer: Option<&str>,
        grids: &Grids,
    ) -> Result<Self, Fault> {
        let choice = CellChoice {
            layer,
            ..CellChoice::default()
        };
        Self::with_choice(entity, choice, grids)
    }

    fn with_choice(
        entity: worldpart::Entity<'static>,
        choice: CellChoice<'_>,
        grids: &Grids,
    ) -> Result<Self, Fault> {
        let at = entity.position;
        Ok(Self {
            cell: cell_of(Bounds { min: at, max: at }, choice, grids)?,
            anchor: at,
            foot: None,
            entity,
        })
    }

    /// Moves it to a point within the limit on coordinates, and to the cell there.
    pub fn move_to(&mut self, position: [f64; 3], grids: &Grids) {
        self.cell = grids.cell_after_move(self.cell, self.anchor, position);
        (self.anchor, self.entity.position, self.foot) = (position, position, None);
    }
}

impl<'a> PlacedProp<'a> {
    /// A prop with its model's own materials, at priority 0, in the cell under its centre. `transform`
    /// is for the vertices of the model's file.
    ///
    /// # Errors
    /// If it is past the limit on coordinates, or the world has no such data layer.
    pub fn new(
        name: Cow<'a, str>,
        model: &'a Model,
        transform: &Matrix,
        layer: Option<&str>,
        grids: &Grids,
    ) -> Result<Self, Fault> {
        let choice = CellChoice {
            layer,
            ..CellChoice::default()
        };
        Self::with_choice(name, model, transform, choice, grids)
    }

    fn with_choice(
        name: Cow<'a, str>,
        model: &'a Model,
        transform: &Matrix,
        choice: CellChoice<'_>,
        grids: &Grids,
    ) -> Result<Self, Fault> {
        let transform = model.stored_transform(transform);
        let bounds = model.bounds(&transform);
        Ok(Self {
            cell: cell_of(bounds, choice, grids)?,
            anchor: centre(&bounds),
            name,
            model,
            transform,
            bounds,
            material: None,
            engine_material: None,
            priority: 0,
            foot: None,
            is_water: false,
        })
    }
}

/// The rectangle under a box.
pub fn area_under(Bounds { min, max }: Bounds) -> Area {
    Area::new([min[0], min[2]], [max[0], max[2]])
}

/// The area in which an object with these bounds can affect plants. They keep clear of a box that is
/// turned with it, whose corners reach past the upright one by less than half its longer side.
pub fn affected_area(bounds: Bounds) -> Area {
    let area = area_under(bounds);
    area.grown(area.size()[0].max(area.size()[1]) / 2.0)
}

/// One of [`Objects`], by its index in its list.
#[derive(Clone, Copy)]
enum ObjectIndex {
    Prop(usize),
    Body(usize),
    Entity(usize),
}

type Placed<'a> = (PlacedProp<'a>, Option<PlacedBody<'a>>);

/// What placing anything needs to know.
#[derive(Clone, Copy)]
struct Placer<'a, 'g> {
    library: &'a Library<'a>,
    grids: &'a Grids,
    terrain: Option<&'g Terrain<'g>>,
}

impl<'a> Objects<'a> {
    pub(crate) fn place(
        source: &'a WorldSource,
        tables: &'a [PlacementTable],
        made: &'a Made,
        library: &'a Library<'a>,
        grids: &'a Grids,
        terrain: Option<&Terrain<'_>>,
    ) -> Result<Self, Error> {
        let _span = tracing::info_span!("place").entered();
        let placer = Placer {
            library,
            grids,
            terrain,
        };
        let explain =
            |table, index, fault: Fault| source.explain(fault.within(format!("{table}[{index}]")));
        let mut objects = Self::default();
        objects.add(
            placer
                .props(&source.props)
                .map_err(|(index, fault)| explain("prop", index, fault))?,
        );
        rows::place(tables, placer, &mut objects)?;
        for (key, props) in &made.props {
            objects.add(
                placer
                    .props(props)
                    .map_err(|(_, it)| source.explain(it.within(key)))?,
            );
        }
        objects.warnings.extend_from_slice(&made.warnings);
        let mut owners = FxHashMap::default();
        for (index, entity) in source.entities.iter().enumerate() {
            owners.insert(entity.id.clone(), ("entity", index));
            objects.entities.push(
                placer
                    .listed_entity(entity)
                    .map_err(|fault| explain("entity", index, fault))?,
            );
        }
        for (index, scene) in source.scenes.iter().enumerate() {
            let known = objects.entities.len();
            scene::place(scene, placer, &mut objects)
                .map_err(|fault| explain("scene", index, fault))?;
            for PlacedEntity { entity, .. } in &objects.entities[known..] {
                if let Some((table, other)) = owners.insert(entity.id.to_string(), ("scene", index))
                {
                    let message = format!(
                        "the entity id {:?} is also used in {table}[{other}]; change one, or give the scene a `name`",
                        entity.id
                    );
                    return Err(explain("scene", index, Fault::new("file", message)));
                }
            }
        }
        references::gather(&mut objects, source, grids).map_err(|it| source.explain(it))?;
        objects.sort();
        splitting::split(&mut objects, grids, terrain);
        Ok(objects)
    }

    /// Sorts each list by block and then by cell. Within a cell, the order is kept.
    pub fn sort(&mut self) {
        self.props.sort();
        self.bodies.sort();
        self.entities.sort_by_key(|entity| order(entity.cell));
    }

    /// An object's name or id, its cell, and its anchor.
    fn label(&self, object: ObjectIndex) -> (&str, CellKey, [f64; 3]) {
        let (props, bodies) = (&self.props, &self.bodies);
        match object {
            ObjectIndex::Prop(it) => (props.name(it), props.cell(it), props.anchor(it)),
            ObjectIndex::Body(it) => (bodies.name(it), bodies.cell(it), bodies.anchor(it)),
            ObjectIndex::Entity(it) => {
                let placed = &self.entities[it];
                (&placed.entity.id, placed.cell, placed.anchor)
            }
        }
    }

    fn set_cell(&mut self, object: ObjectIndex, cell: CellKey) {
        match object {
            ObjectIndex::Prop(it) => self.props.set_cell(it, cell),
            ObjectIndex::Body(it) => self.bodies.set_cell(it, cell),
            ObjectIndex::Entity(it) => self.entities[it].cell = cell,
        }
    }

    fn set_anchor(&mut self, object: ObjectIndex, anchor: [f64; 3]) {
        match object {
            ObjectIndex::Prop(it) => self.props.set_anchor(it, anchor),
            ObjectIndex::Body(it) => self.bodies.set_anchor(it, anchor),
            ObjectIndex::Entity(it) => self.entities[it].anchor = anchor,
        }
    }

    /// The cells that have objects, of all blocks or of one. A cell comes once for each list that has it.
    fn occupied(&self, block: Option<BlockKey>) -> impl Iterator<Item = CellKey> {
        let of_entities = cells_of(&self.entities, block, |it| it.cell);
        (self.props.cells(block).chain(self.bodies.cells(block))).chain(of_entities)
    }

    /// The indices of one cell's props, bodies and entities.
    fn ranges_in(&self, cell: CellKey) -> [Range<usize>; 3] {
        [
            self.props.range_in_cell(cell),
            self.bodies.range_in_cell(cell),
            range_in_cell(&self.entities, cell, |it| it.cell),
        ]
    }

    fn add(&mut self, placed: Vec<Placed<'a>>) {
        for (prop, body) in placed {
            self.props.push(prop);
            body.into_iter().for_each(|it| self.bodies.push(it));
        }
    }
}

impl ObjectIndex {
    /// Given ranges of props, of bodies and of entities.
    fn all([props, bodies, entities]: [Range<usize>; 3]) -> impl Iterator<Item = Self> {
        (props.map(Self::Prop).chain(bodies.map(Self::Body))).chain(entities.map(Self::Entity))
    }
}

/// The cells of `sorted`, or only those in one block.
fn cells_of<T>(
    sorted: &[T],
    block: Option<BlockKey>,
    cell: fn(&T) -> CellKey,
) -> impl Iterator<Item = CellKey> {
    let range = block.map_or(0..sorted.len(), |block| {
        sorted.partition_point(|it| cell(it).block() < block)
            ..sorted.partition_point(|it| cell(it).block() <= block)
    });
    let runs = sorted[range].chunk_by(move |a, b| cell(a) == cell(b));
    runs.map(move |run| cell(&run[0]))
}

/// The indices of the objects of one cell, in a list that is [sorted](Objects::sort).
pub fn range_in_cell<T>(sorted: &[T], cell: CellKey, cell_of: fn(&T) -> CellKey) -> Range<usize> {
    let start = sorted.partition_point(|it| order(cell_of(it)) < order(cell));
    start..start + sorted[start..].partition_point(|it| cell_of(it) == cell)
}

fn order(cell: CellKey) -> (BlockKey, CellKey) {
    (cell.block(), cell)
}

impl<'a> Placer<'a, '_> {
    fn props(self, props: &'a [source::Prop]) -> Result<Vec<Placed<'a>>, (usize, Fault)> {
        in_order(
            props
                .par_iter()
                .enumerate()
                .map(|(index, prop)| self.listed_prop(prop).map_err(|fault| (index, fault))),
        )
    }

    fn listed_prop(self, prop: &'a source::Prop) -> Result<Placed<'a>, Fault> {
        let pose = Pose::new(prop.position, prop.rotation, prop.euler, prop.scale)
            .put_on_ground(prop.on_ground, self.terrain)?;
        Template::of(prop, self.library)?.place(&pose, self.grids)
    }

    /// A body that belongs to no prop, in the cell under its centre.
    fn body(
        self,
        name: String,
        body: &'a Body,
        transform: &Matrix,
        choice: CellChoice<'_>,
    ) -> Result<PlacedBody<'a>, Fault> {
        Ok(body.place(
            cell_of(body.bounds(transform), choice, self.grids)?,
            name.into(),
            transform,
        ))
    }

    fn listed_entity(self, entity: &source::Entity) -> Result<PlacedEntity, Fault> {
        let pose = Pose::new(entity.position, entity.rotation, entity.euler, entity.scale)
            .put_on_ground(entity.on_ground, self.terrain)?;
        self.entity(
            entity.id.clone(),
            &entity.class,
            pose,
            entity.properties.clone().into(),
            entity.cell_choice(),
        )
    }

    fn entity(
        self,
        id: String,
        class: &str,
        pose: Pose,
        mut properties: Value,
        choice: CellChoice<'_>,
    ) -> Result<PlacedEntity, Fault> {
        // Another crate in the build can make serde_json keep keys in their first order.
        properties.sort_all_objects();
        let mut entity = worldpart::Entity::new(id, class.to_owned(), pose.position);
        (entity.rotation, entity.scale) = (pose.rotation, pose.scale);
        entity.properties = properties.to_string().into();
        Ok(PlacedEntity {
            foot: pose.foot,
            ..PlacedEntity::with_choice(entity, choice, self.grids)?
        })
    }
}

fn cell_of(
    bounds @ Bounds { min, max }: Bounds,
    choice: CellChoice<'_>,
    grids: &Grids,
) -> Result<CellKey, Fault> {
    let is_within_reach = |at: &&f64| at.abs() <= MAX_COORDINATE;
    if let Some(far) = min.iter().chain(&max).find(|at| !is_within_reach(at)) {
        return Err(Fault::new(
            "position",
            format!("it reaches {far:e} m from the origin; the limit is {MAX_COORDINATE:e}"),
        ));
    }
    grids.cell_of(&bounds, choice)
}
