//! Gives every prop and entity its transform, its bounds and its cell.

use std::borrow::Cow;

use openacre_mesh_core::Matrix;
use openacre_worldpart::{self as worldpart, BlockKey, Bounds, CellKey};
use rayon::prelude::*;
use rustc_hash::FxHashMap;
use serde_json::Value;

use super::collision::{Body, PlacedBody};
use super::grids::{Grids, centre};
use super::ground::Ground;
use super::library::Library;
use super::look::Look;
use super::model::Model;
use super::pose::Pose;
use super::{in_order, references, scene, splitting};
use crate::error::{Error, Fault};
use crate::placements::Table;
use crate::source::{self, Collision, Home, WorldSource, rules::MAX_COORDINATE};

/// The lists are sorted by block and then by cell. Within a cell they keep the source's order.
#[derive(Default)]
pub(super) struct Population<'a> {
    pub(super) props: Vec<PlacedProp<'a>>,
    pub(super) bodies: Vec<PlacedBody<'a>>,
    pub(super) entities: Vec<PlacedEntity>,
    pub(super) warnings: Vec<String>,
}

#[derive(Clone)]
pub(super) struct PlacedProp<'a> {
    pub(super) cell: CellKey,
    /// The point that decides its part of a split cell.
    pub(super) anchor: [f64; 3],
    pub(super) name: Cow<'a, str>,
    pub(super) model: &'a Model,
    /// From the model's stored vertices to the world.
    pub(super) transform: Matrix,
    pub(super) bounds: Bounds,
    pub(super) look: Option<&'a Look>,
    pub(super) engine_material: Option<&'a str>,
    pub(super) priority: i32,
}

#[derive(Clone)]
pub(super) struct PlacedEntity {
    pub(super) cell: CellKey,
    pub(super) anchor: [f64; 3],
    pub(super) entity: worldpart::Entity<'static>,
}

type Placed<'a> = (PlacedProp<'a>, Option<PlacedBody<'a>>);

/// What placing anything needs to know.
#[derive(Clone, Copy)]
pub(super) struct Site<'a, 'g> {
    pub(super) library: &'a Library<'a>,
    pub(super) grids: &'a Grids,
    pub(super) ground: Option<&'g Ground<'g>>,
}

impl<'a> Population<'a> {
    pub(super) fn place(
        source: &'a WorldSource,
        tables: &'a [Table],
        library: &'a Library<'a>,
        grids: &'a Grids,
        ground: Option<&Ground<'_>>,
    ) -> Result<Self, Error> {
        let _span = tracing::info_span!("place").entered();
        let site = Site {
            library,
            grids,
            ground,
        };
        let explain =
            |table, index, fault: Fault| source.explain(fault.within(format!("{table}[{index}]")));
        let mut population = Self::default();
        population.add(
            site.props(&source.props)
                .map_err(|(index, fault)| explain("prop", index, fault))?,
        );
        for table in tables {
            population.add(
                site.props(&table.props)
                    .map_err(|(row, fault)| table.explain(row, fault))?,
            );
        }
        let mut owners = FxHashMap::default();
        for (index, entity) in source.entities.iter().enumerate() {
            owners.insert(entity.id.clone(), ("entity", index));
            population.entities.push(
                site.listed_entity(entity)
                    .map_err(|fault| explain("entity", index, fault))?,
            );
        }
        for (index, scene) in source.scenes.iter().enumerate() {
            let known = population.entities.len();
            scene::place(scene, site, &mut population)
                .map_err(|fault| explain("scene", index, fault))?;
            for PlacedEntity { entity, .. } in &population.entities[known..] {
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
        references::gather(&mut population, source, grids).map_err(|it| source.explain(it))?;
        splitting::split(&mut population, grids, ground);
        population.sort();
        Ok(population)
    }

    pub(super) fn sort(&mut self) {
        self.props.par_sort_by_cached_key(|prop| order(prop.cell));
        self.bodies.par_sort_by_cached_key(|body| order(body.cell));
        self.entities.sort_by_key(|entity| order(entity.cell));
    }

    fn add(&mut self, placed: Vec<Placed<'a>>) {
        for (prop, body) in placed {
            self.props.push(prop);
            self.bodies.extend(body);
        }
    }
}

/// The places in `sorted` of the things in one cell.
pub(super) fn run_in<T>(
    sorted: &[T],
    cell: CellKey,
    cell_of: fn(&T) -> CellKey,
) -> std::ops::Range<usize> {
    let start = sorted.partition_point(|it| order(cell_of(it)) < order(cell));
    start..start + sorted[start..].partition_point(|it| cell_of(it) == cell)
}

fn order(cell: CellKey) -> (BlockKey, CellKey) {
    (cell.block(), cell)
}

impl<'a> Site<'a, '_> {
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
            .settle(prop.on_ground, self.ground)?;
        let material = prop
            .material
            .as_ref()
            .map(|name| self.library.material(name))
            .transpose()?;
        let (model, transform, home) = (self.library.model_of(prop)?, pose.matrix(), prop.home());
        let placed = PlacedProp {
            look: material.map(|named| &*named.look),
            engine_material: prop.engine_material.as_deref(),
            priority: prop.priority,
            ..self.prop(prop.name.as_str().into(), model, &transform, home)?
        };
        let body = model.body_at(placed.cell, placed.name.clone(), &transform);
        let body = body
            .filter(|_| prop.collision != Collision::None)
            .map(|body| PlacedBody {
                material: prop.material.as_deref(),
                anchor: placed.anchor,
                ..body
            });
        // It stays with its prop, but must be within the world's limits too.
        body.as_ref()
            .map(|body| self.cell_of(body.bounds, home))
            .transpose()?;
        Ok((placed, body))
    }

    /// A prop with its model's own materials, at priority 0, in the cell under its centre.
    pub(super) fn prop(
        self,
        name: Cow<'a, str>,
        model: &'a Model,
        transform: &Matrix,
        home: Home<'_>,
    ) -> Result<PlacedProp<'a>, Fault> {
        let transform = model.place(transform);
        let bounds = model.hull.bounds(&transform);
        let cell = self.cell_of(bounds, home)?;
        Ok(PlacedProp {
            cell,
            anchor: centre(&bounds),
            name,
            model,
            transform,
            bounds,
            look: None,
            engine_material: None,
            priority: 0,
        })
    }

    /// A body that belongs to no prop, in the cell under its centre.
    pub(super) fn body(
        self,
        name: String,
        body: &'a Body,
        transform: &Matrix,
        home: Home<'_>,
    ) -> Result<PlacedBody<'a>, Fault> {
        Ok(body.place(
            self.cell_of(body.bounds(transform), home)?,
            name.into(),
            transform,
        ))
    }

    fn listed_entity(self, entity: &source::Entity) -> Result<PlacedEntity, Fault> {
        let pose = Pose::new(entity.position, entity.rotation, entity.euler, entity.scale)
            .settle(entity.on_ground, self.ground)?;
        self.entity(
            entity.id.clone(),
            &entity.class,
            pose,
            entity.properties.clone().into(),
            entity.home(),
        )
    }

    pub(super) fn entity(
        self,
        id: String,
        class: &str,
        pose: Pose,
        mut properties: Value,
        home: Home<'_>,
    ) -> Result<PlacedEntity, Fault> {
        let cell = self.cell_of(
            Bounds {
                min: pose.position,
                max: pose.position,
            },
            home,
        )?;
        // Another crate in the build can make serde_json keep keys in their first order.
        properties.sort_all_objects();
        let mut entity = worldpart::Entity::new(id, class.to_owned(), pose.position);
        (entity.rotation, entity.scale) = (pose.rotation, pose.scale);
        entity.properties = properties.to_string().into();
        Ok(PlacedEntity {
            cell,
            anchor: pose.position,
            entity,
        })
    }

    fn cell_of(
        self,
        bounds @ Bounds { min, max }: Bounds,
        home: Home<'_>,
    ) -> Result<CellKey, Fault> {
        let is_within_reach = |at: &&f64| at.abs() <= MAX_COORDINATE;
        if let Some(far) = min.iter().chain(&max).find(|at| !is_within_reach(at)) {
            return Err(Fault::new(
                "position",
                format!("it reaches {far:e} m from the origin; the limit is {MAX_COORDINATE:e}"),
            ));
        }
        self.grids.cell_of(&bounds, home)
    }
}
