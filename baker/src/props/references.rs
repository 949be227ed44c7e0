//! Puts props and entities that refer to each other into one cell, so that they load together.

use std::collections::BTreeMap;

use openacre_worldpart::{Bounds, CellKey, NameId};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{ObjectIndex, Objects};
use crate::error::Fault;
use crate::grids::{Grids, cell_at, centre};
use crate::source::WorldSource;

/// Where all the objects with one name now lie.
type Members<'a> = FxHashMap<&'a str, Vec<Member>>;

struct Member {
    object: ObjectIndex,
    cell: CellKey,
    anchor: [f64; 3],
}

struct Reference<'a> {
    from: &'a str,
    to: &'a str,
    entry: (&'static str, usize),
}

impl Reference<'_> {
    fn fault(&self, message: String) -> Fault {
        let (table, index) = self.entry;
        Fault::new(format!("{table}[{index}].references"), message)
    }
}

pub(crate) fn gather(
    objects: &mut Objects<'_>,
    source: &WorldSource,
    grids: &Grids,
) -> Result<(), Fault> {
    let mut references = listed(source);
    if references.is_empty() {
        return Ok(());
    }
    let mut by_name = members_of(objects, &references);
    if let Some(it) = references.iter().find(|it| !by_name.contains_key(it.to)) {
        return Err(it.fault(format!("no prop or entity is called {:?}", it.to)));
    }
    let is_always = |cell: &CellKey| grids.with_id(cell.grid).always_loaded;
    // Each name is looked at once, since thousands of objects may share it and refer to it.
    let (mut layers, mut always_there) = (FxHashMap::default(), FxHashSet::default());
    for (&name, objects) in &by_name {
        let layer = objects[0].cell.layer;
        let is_on_one_layer = objects.iter().all(|it| it.cell.layer == layer);
        layers.insert(name, is_on_one_layer.then_some(layer));
        if layers[name] == Some(NameId::NONE) && objects.iter().all(|it| is_always(&it.cell)) {
            always_there.insert(name);
        }
    }
    // What is always there needs no company.
    references.retain(|it| !always_there.contains(it.to));
    for reference @ Reference { from, to, .. } in &references {
        if layers[from].is_none() || layers[from] != layers[to] {
            return Err(reference.fault(format!(
                "{from:?} and {to:?} are not on the same data layer, so they cannot load together"
            )));
        }
    }

    for (first, names) in clusters(&references) {
        let members: Vec<_> = names
            .iter()
            .filter_map(|it| by_name.remove(it))
            .flatten()
            .collect();
        let points = members.iter().map(|it| Bounds {
            min: it.anchor,
            max: it.anchor,
        });
        let anchor = centre(
            &points
                .reduce(|a, b| a.union(b))
                .expect("names have objects"),
        );
        let mut shared = members[0].cell;
        if members.iter().any(|it| it.cell != shared) {
            // The longest range among them, so that none appears later than it would alone.
            let reach = |id| {
                let grid = grids.with_id(id);
                (grid.always_loaded, grid.loading_range.to_bits(), id)
            };
            let widest = members.iter().map(|it| reach(it.cell.grid)).max();
            let grid = grids.with_id(widest.expect("names have objects").2);
            shared = cell_at(grid, anchor, shared.layer);
            // A cell of their own keeps their bounds from stretching their neighbours' range.
            shared.group = NameId::of(first);
        }
        for Member { object, .. } in members {
            objects.set_cell(object, shared);
            objects.set_anchor(object, anchor);
        }
    }
    Ok(())
}

fn listed(source: &WorldSource) -> Vec<Reference<'_>> {
    let props = (source.props.iter().enumerate())
        .map(|(index, it)| (("prop", index), &it.name, &it.references));
    let entities = (source.entities.iter().enumerate())
        .map(|(index, it)| (("entity", index), &it.id, &it.references));
    (props.chain(entities))
        .flat_map(|(entry, from, all)| all.iter().map(move |to| Reference { from, to, entry }))
        .collect()
}

fn members_of<'a>(objects: &Objects<'_>, references: &[Reference<'a>]) -> Members<'a> {
    let named: FxHashSet<_> = references.iter().flat_map(|it| [it.from, it.to]).collect();
    let counts = [
        objects.props.len(),
        objects.bodies.len(),
        objects.entities.len(),
    ];
    let mut by_name = Members::default();
    for object in ObjectIndex::all(counts.map(|it| 0..it)) {
        let (name, cell, anchor) = objects.label(object);
        if let Some(&name) = named.get(name).filter(|it| !it.is_empty()) {
            let member = Member {
                object,
                cell,
                anchor,
            };
            by_name.entry(name).or_default().push(member);
        }
    }
    by_name
}

/// The names that references join, each set under the first of them in alphabetical order.
fn clusters<'a>(references: &[Reference<'a>]) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut neighbours = BTreeMap::<_, Vec<_>>::new();
    for it in references {
        neighbours.entry(it.from).or_default().push(it.to);
        neighbours.entry(it.to).or_default().push(it.from);
    }
    let mut clusters = BTreeMap::new();
    while let Some((first, mut waiting)) = neighbours.pop_first() {
        let mut names = vec![first];
        while let Some(name) = waiting.pop() {
            if let Some(further) = neighbours.remove(name) {
                names.push(name);
                waiting.extend(further);
            }
        }
        clusters.insert(first, names);
    }
    clusters
}
