//! The props, bodies and entities of one cell: their hash, and their sections.

use std::ops::Range;

use glam::DVec3;
use openacre_mesh_core::matrix;
use openacre_mesh_core::stored::{self, PropModel, PropsView};
use openacre_worldpart::{BlockKey, Bounds, CellKey, Channel};
use rustc_hash::FxHashMap;

use super::groups::group_sizes;
use super::{Objects, PlacedEntity, PlacedProp};
use crate::assets::{Material, PlacedBody};
use crate::cell::{CellWriter, Content, MaterialTable, OriginRank, Part, padded};
use crate::error::Error;
use crate::fingerprint::Fingerprint;

struct CellObjects<'a> {
    props: Vec<PlacedProp<'a>>,
    /// Each with its name, which must last until the cell is finished.
    bodies: Vec<(&'a str, PlacedBody<'a>)>,
    entities: &'a [PlacedEntity],
    prop_properties: &'a FxHashMap<&'a str, &'a str>,
}

impl Content for Objects<'_> {
    fn blocks(&self) -> Vec<BlockKey> {
        self.occupied(None).map(|cell| cell.block()).collect()
    }

    fn cells(&self, block: BlockKey) -> Vec<CellKey> {
        self.occupied(Some(block)).collect()
    }

    fn fingerprint(&self, cell: CellKey, print: &mut Fingerprint) -> bool {
        let [props, bodies, entities] = self.ranges_in(cell);
        let counts = [props.len(), bodies.len(), entities.len()];
        print.value(counts.map(|it| it as u64));
        for prop in props.map(|it| self.props.at(it)) {
            print
                .text(&prop.name)
                .text(self.prop_properties.get(&*prop.name).unwrap_or(&""))
                .value(prop.model.hash)
                .value(prop.transform)
                .value(prop.bounds)
                .value(prop.priority)
                .value(prop.material.map(|it| it.hash).unwrap_or_default())
                .text(prop.engine_material.unwrap_or_default());
        }
        // Placing each body would search its points for its bounds.
        for body in bodies {
            print
                .text(self.bodies.name(body))
                .value(self.bodies.body(body).0.hash)
                .value(self.bodies.transform(body));
        }
        for PlacedEntity { entity, .. } in &self.entities[entities] {
            print
                .text(&entity.id)
                .text(&entity.class)
                .text(&entity.properties)
                .value(entity.position)
                .value(entity.rotation)
                .value(entity.scale);
        }
        counts != [0; 3]
    }

    fn build(&self, cell: CellKey) -> Result<Part<'_>, Error> {
        let [props, bodies, entities] = self.ranges_in(cell);
        let own = CellObjects {
            props: props.map(|it| self.props.at(it)).collect(),
            bodies: Vec::from_iter(bodies.map(|it| (self.bodies.name(it), self.bodies.at(it)))),
            entities: &self.entities[entities],
            prop_properties: &self.prop_properties,
        };
        let bounds = own.instance_bounds().reduce(|a, b| a.union(b));
        let hint = bounds.map(|it| (OriginRank::Props, it));
        Ok(Part::with_hint(hint, move |cell| own.write(cell)))
    }
}

impl<'a> CellObjects<'a> {
    fn instance_bounds(&self) -> impl Iterator<Item = Bounds> {
        (self.props.iter().map(|it| it.bounds)).chain(self.bodies.iter().map(|it| it.1.bounds))
    }

    fn write(self, cell: &mut CellWriter<'a>) -> Result<(), Error> {
        self.instance_bounds()
            .for_each(|it| cell.cover_instance(it));
        if let Some(priority) = self.props.iter().map(|prop| prop.priority).max() {
            cell.priority = priority;
            write_props(&self.props, self.prop_properties, cell)?;
        }
        for (name, body) in self.bodies {
            cell.bodies.push(body.stored(name, cell.origin()));
            cell.list(&body.shapes)?;
        }
        for PlacedEntity { entity, .. } in self.entities {
            let at = entity.position;
            cell.cover(Bounds { min: at, max: at });
            cell.entities.push(entity);
        }
        Ok(())
    }
}

fn write_props<'a>(
    props: &[PlacedProp<'a>],
    properties: &FxHashMap<&str, &str>,
    cell: &mut CellWriter<'a>,
) -> Result<(), Error> {
    let mut numbers = Vec::new();
    let spans: Vec<Range<usize>> = (props.iter())
        .map(|prop| {
            let start = numbers.len();
            add_materials(prop, &mut cell.materials, &mut numbers);
            // An impostor shows the model's own materials.
            let is_own = prop.material.is_none() && prop.engine_material.is_none();
            let drawn = (prop.model, prop.model.impostor.as_ref().filter(|_| is_own));
            (cell.models).add(
                drawn,
                scale_of(prop),
                &numbers[start..],
                &mut cell.materials,
            );
            start..numbers.len()
        })
        .collect();
    let groups = group_sizes(&Vec::from_iter(props.iter().map(|it| it.bounds)));
    let stored = props
        .iter()
        .zip(spans)
        .zip(groups)
        .map(|((prop, span), group_size)| {
            let [x, y, z, position] = prop.transform.map(|[x, y, z, _]| [x, y, z]);
            let [x, y, z] = [x, y, z].map(|axis| axis.map(|it| it as f32));
            let bounds = padded(prop.bounds, cell.origin());
            let mut stored = stored::Prop::new(
                &prop.name,
                prop.model.stored(),
                [x, y, z, cell.local(position)],
                matrix::mirrors(&prop.transform),
                [cell.local(bounds.min), cell.local(bounds.max)],
                &numbers[span],
            );
            stored.group_size = group_size;
            stored.properties = properties.get(&*prop.name).unwrap_or(&"");
            stored
        });
    let bytes = stored::write_props(&stored.collect::<Vec<_>>()).map_err(|it| cell.error(it))?;
    cell.section(PropsView::TAG, PropsView::VERSION, Channel::RENDER, bytes);
    let mut assets = props.iter().flat_map(|prop| prop.model.assets());
    assets.try_for_each(|asset| cell.list(asset))
}

/// The length of its longest axis.
fn scale_of(prop: &PlacedProp<'_>) -> f32 {
    let lengths = prop.transform[..3]
        .iter()
        .map(|it| DVec3::from_slice(it).length());
    lengths.fold(0.0, f64::max) as f32
}

/// A mesh has a material for each part. An engine's asset has one only if the prop overrides its own.
fn add_materials<'a>(prop: &PlacedProp<'a>, table: &mut MaterialTable<'a>, numbers: &mut Vec<u32>) {
    let engine = prop.engine_material;
    if let PropModel::Mesh(_) = prop.model.stored() {
        for (own, scale) in prop.model.parts(scale_of(prop)) {
            numbers.push(table.number_of(prop.material.unwrap_or(own), engine, scale));
        }
    } else if let Some(material) = prop.material.or(engine.map(|_| Material::plain())) {
        // Its UVs are not known, so they are taken to span it once.
        let size = DVec3::from(prop.bounds.size()).max_element() as f32;
        numbers.push(table.number_of(material, engine, [size; 2]));
    }
}
